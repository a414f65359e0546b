/* Convolution backward-data: ConvolutionBackpropData and GroupConvolutionBackpropData. */
#include "layers/convolution/deconvolution.h"
#include "layers/convolution/dispatch.h"

enum { DENSE, GROUPED };
enum { SMALL_KERNEL = 8 };

/* What decides the size of the output, per spatial axis. */
typedef struct sizing {
    irr_padding padding;
    irr_window_axis windows[IRR_FILTER_AXES];
    int64_t extra[IRR_FILTER_AXES];
    int64_t sizes[IRR_FILTER_AXES];
    bool fixed, checked; /* whether `sizes` is given, and whether the end pads must agree with it */
} sizing;

static irr_status read_sizing(const irr_node *node, int count, sizing *s) {
    IRR_TRY(irr_attr_int_array(node, "output_padding", count, 0, IRR_FILTER_LIMIT, s->extra));
    s->sizes[0] = -1;
    IRR_TRY(irr_attr_int_array(node, "output_size", count, 0, IRR_FILTER_LIMIT, s->sizes));
    s->fixed = s->sizes[0] >= 0;
    s->checked = s->fixed && !irr_padding_is_same(s->padding);
    if (node->input_count < 3)
        return IRR_OK;
    IRR_REQUIRE(!s->fixed, "the output size is given both as an input and as an attribute");
    int given;
    IRR_TRY(irr_constant_ints(node->in[2], IRR_FILTER_AXES, s->sizes, &given));
    IRR_REQUIRE(given == count, "the output shape has %d sizes for %d spatial axes", given, count);
    s->fixed = true;
    return IRR_OK;
}

static irr_status size_axis(irr_filter_axis *axis, const sizing *s, int k) {
    IRR_REQUIRE(axis->pad >= 0, "pads_begin must not be negative");
    const int64_t extent = irr_filter_extent(axis);
    const int64_t whole = axis->stride * (axis->src - 1) + extent + s->extra[k];
    axis->dst = s->fixed ? s->sizes[k] : whole - axis->pad - s->windows[k].pad_end;
    IRR_REQUIRE(axis->dst >= 0 && axis->dst <= IRR_FILTER_LIMIT, "the output size %lld is out of range",
                (long long)axis->dst);
    if (s->fixed && irr_padding_is_same(s->padding)) {
        const int64_t total = irr_max(whole - axis->dst, 0);
        axis->pad = s->padding == IRR_PADDING_SAME_LOWER ? total / 2 : total - total / 2;
    }
    const int64_t forward = (axis->dst - extent + axis->pad + s->windows[k].pad_end) / axis->stride + 1;
    IRR_REQUIRE(!s->checked || forward == axis->src,
                "the forward convolution of the output size %lld gives %lld, but the data has %lld",
                (long long)axis->dst, (long long)forward, (long long)axis->src);
    /* A single position has no stride. With this one, no tap of a phase multiplies padding. */
    if (axis->src == 1 && extent <= SMALL_KERNEL)
        axis->stride = extent;
    return IRR_OK;
}

static irr_status infer(irr_node *node) {
    irr_deconvolution *params = node->params;
    irr_filter *filter = &params->filter;
    const irr_value *data = node->in[0], *weights = node->in[1];
    const bool grouped = node->op->code == GROUPED;
    IRR_REQUIRE(data->rank >= 3 && data->rank <= 5, "the data %s must have rank 3, 4 or 5",
                IRR_SHAPE_TEXT(data));
    IRR_REQUIRE(data->type == weights->type && data->type != IRR_BOOL,
                "cannot convolve data of type %s with weights of type %s", irr_type_name(data->type),
                irr_type_name(weights->type));
    IRR_TRY(irr_weights_layout_read(node, weights, grouped, data->rank + grouped, &params->weights));
    filter->transposed = true;
    IRR_TRY(irr_filter_start(filter, data, params->weights.rank, params->weights.dims));

    const int count = data->rank - 2;
    sizing sizes = {0};
    IRR_TRY(irr_filter_read_window(filter, node, count, -IRR_FILTER_LIMIT, sizes.windows, &sizes.padding));
    IRR_TRY(read_sizing(node, count, &sizes));
    for (int k = 0; k < count; k++)
        IRR_TRY(size_axis(&filter->axes[IRR_FILTER_AXES - count + k], &sizes, k));
    irr_filter_finish(filter, node);
    node->scratch_bytes = irr_filter_reference_scratch(filter);
    node->work_bytes = params->weights.digit_count ? irr_bytes(weights) : 0;
    IRR_TRY(irr_filter_set_output(filter, node, data->type == IRR_I16 ? IRR_I32 : data->type, data->rank));
    return irr_filter_allow_fusion(node);
}

static irr_status reference(const irr_call *call) {
    const irr_weights_layout *layout = &((const irr_deconvolution *)call->node->params)->weights;
    if (layout->digit_count)
        irr_weights_layout_unpack(layout, call->node->in[1]->type, call->in[1], call->work);
    irr_filter_reference(call, layout->digit_count ? call->work : call->in[1]);
    return IRR_OK;
}

#define DECONVOLUTION(name, kind)                                                                            \
    {                                                                                                        \
        .type = (name), .min_inputs = 2, .max_inputs = 3, .params_size = sizeof(irr_deconvolution),          \
        .code = (kind), .infer = infer, .reference = reference, .offer = irr_filter_offer                    \
    }

const irr_op irr_deconvolution_ops[] = {
    DECONVOLUTION("ConvolutionBackpropData", DENSE),
    DECONVOLUTION("GroupConvolutionBackpropData", GROUPED),
    {0},
};
