#include "layers/convolution/engines/filter.h"
#include <string.h>

irr_status irr_filter_start(irr_filter *filter, const irr_value *src, int weights_rank,
                            const int64_t *weights_dims) {
    const irr_dims_string shape = irr_dims_text(weights_rank, weights_dims);
    for (int axis = 0; axis < weights_rank; axis++)
        IRR_REQUIRE(weights_dims[axis] > 0 && weights_dims[axis] <= IRR_FILTER_LIMIT,
                    "the weights %s are empty or too large", shape.text);
    const int64_t *dims = weights_dims + (weights_rank - src->rank);
    filter->batch = src->dims[0];
    filter->groups = weights_rank > src->rank ? weights_dims[0] : 1;
    filter->src_channels = dims[filter->transposed ? 0 : 1];
    filter->dst_channels = dims[filter->transposed ? 1 : 0];
    IRR_REQUIRE(src->dims[1] == filter->groups * filter->src_channels,
                "the channels of the data %s disagree with the weights %s", IRR_SHAPE_TEXT(src), shape.text);
    for (int k = 0; k < IRR_FILTER_AXES; k++) {
        const int axis = src->rank - IRR_FILTER_AXES + k;
        filter->axes[k] = (irr_filter_axis){.src = axis >= 2 ? src->dims[axis] : 1,
                                            .dst = 1,
                                            .kernel = axis >= 2 ? dims[axis] : 1,
                                            .stride = 1,
                                            .dilation = 1};
        IRR_REQUIRE(filter->axes[k].src <= IRR_FILTER_LIMIT, "the data %s is too large", IRR_SHAPE_TEXT(src));
    }
    filter->taps = irr_dims_product(dims, 2, src->rank);
    filter->src_pixels = irr_dims_product(src->dims, 2, src->rank);
    return IRR_OK;
}

irr_status irr_filter_read_window(irr_filter *filter, const irr_node *node, int count, int64_t least_pad,
                                  irr_window_axis *windows, irr_padding *padding) {
    IRR_TRY(irr_window_read(node, "dilations", least_pad, count, windows, padding));
    for (int k = 0; k < count; k++) {
        irr_filter_axis *axis = &filter->axes[IRR_FILTER_AXES - count + k];
        windows[k].in = axis->src;
        windows[k].kernel = axis->kernel;
        axis->stride = windows[k].stride;
        axis->dilation = windows[k].dilation;
        axis->pad = windows[k].pad_begin;
        IRR_REQUIRE(irr_filter_extent(axis) <= INT32_MAX, "a window of %lld is too large",
                    (long long)irr_filter_extent(axis));
    }
    return IRR_OK;
}

irr_status irr_filter_fit_window(irr_filter *filter, const irr_node *node, int count, int64_t least_pad) {
    irr_window_axis windows[IRR_WINDOW_AXES];
    irr_padding padding;
    IRR_TRY(irr_filter_read_window(filter, node, count, least_pad, windows, &padding));
    for (int k = 0; k < count; k++) {
        irr_filter_axis *axis = &filter->axes[IRR_FILTER_AXES - count + k];
        IRR_TRY(irr_window_fit(&windows[k], padding, IRR_ROUND_FLOOR));
        axis->dst = windows[k].out;
        axis->pad = windows[k].pad_begin;
    }
    return IRR_OK;
}

void irr_filter_finish(irr_filter *filter, irr_node *node) {
    filter->dst_pixels = 1;
    for (int k = 0; k < IRR_FILTER_AXES; k++)
        filter->dst_pixels = irr_size_mul(filter->dst_pixels, filter->axes[k].dst);
    node->flops = 2.0 * (double)filter->batch * (double)filter->groups * (double)filter->src_channels *
                  (double)filter->dst_channels * (double)filter->taps *
                  (double)(filter->transposed ? filter->src_pixels : filter->dst_pixels);
}

irr_status irr_filter_set_output(const irr_filter *filter, irr_node *node, irr_type type, int rank) {
    int64_t dims[IRR_MAX_RANK] = {filter->batch, filter->groups * filter->dst_channels};
    for (int axis = 2; axis < rank; axis++)
        dims[axis] = filter->axes[IRR_FILTER_AXES - rank + axis].dst;
    return irr_value_set(node->out[0], type, rank, dims);
}

static int64_t axis_source(const irr_filter_axis *axis, bool transposed, int64_t position, int64_t tap) {
    const int64_t shift = tap * axis->dilation - axis->pad;
    if (transposed && (position - shift) % axis->stride)
        return -1;
    const int64_t source = transposed ? (position - shift) / axis->stride : position * axis->stride + shift;
    return source < axis->src ? source : -1;
}

static int64_t find_source(const irr_filter *filter, int64_t pixel, int64_t tap) {
    int64_t source = 0, step = 1;
    for (int k = IRR_FILTER_AXES - 1; k >= 0; k--) {
        const irr_filter_axis *axis = &filter->axes[k];
        const int64_t position = axis_source(axis, filter->transposed, pixel % axis->dst, tap % axis->kernel);
        if (position < 0)
            return -1;
        source += position * step;
        step *= axis->src;
        pixel /= axis->dst;
        tap /= axis->kernel;
    }
    return source;
}

/* ---- Reference ---- */

typedef struct job {
    const irr_call *call;
    const void *src, *weights;
    irr_type type;
} job;

typedef union sum {
    double real;
    uint64_t whole;
} sum;

static void add_tap(const job *j, int64_t image, int64_t source, int64_t tap, sum *sums) {
    const irr_filter *f = j->call->node->params;
    for (int64_t group = 0; group < f->groups; group++, sums += f->dst_channels)
        for (int64_t s = 0; s < f->src_channels; s++) {
            const int64_t at = ((image * f->groups + group) * f->src_channels + s) * f->src_pixels + source;
            for (int64_t d = 0; d < f->dst_channels; d++) {
                const int64_t weight = irr_filter_weight(f, group, s, d, tap);
                if (j->type == IRR_F32)
                    sums[d].real += (double)((const float *)j->src)[at] * ((const float *)j->weights)[weight];
                else
                    sums[d].whole += (uint64_t)irr_load_integer(j->type, j->src, at) *
                                     (uint64_t)irr_load_integer(j->type, j->weights, weight);
            }
        }
}

int64_t irr_filter_matching_source(const irr_call *call, int64_t image, int64_t pixel, int64_t tap) {
    const irr_filter *f = call->node->params;
    const int64_t source = find_source(f, pixel, tap);
    if (source < 0 || !f->src_labels_port)
        return source;
    const int32_t found = irr_label(irr_labels_of(call, f->src_labels_port), image * f->src_pixels + source);
    return found == irr_label(irr_labels_of(call, f->dst_labels_port), image * f->dst_pixels + pixel) ? source
                                                                                                      : -1;
}

static void reference_pixels(void *argument, int64_t begin, int64_t end, void *scratch) {
    const job *j = argument;
    const irr_filter *f = j->call->node->params;
    const int64_t channels = f->groups * f->dst_channels;
    sum *sums = scratch;
    for (int64_t item = begin; item < end; item++) {
        const int64_t image = item / f->dst_pixels, pixel = item % f->dst_pixels;
        memset(sums, 0, (size_t)channels * sizeof *sums);
        for (int64_t tap = 0; tap < f->taps; tap++) {
            const int64_t source = irr_filter_matching_source(j->call, image, pixel, tap);
            if (source >= 0)
                add_tap(j, image, source, tap, sums);
        }
        for (int64_t c = 0; c < channels; c++) {
            const int64_t index = (image * channels + c) * f->dst_pixels + pixel;
            if (j->type == IRR_F32)
                ((float *)j->call->out[0])[index] = (float)sums[c].real;
            else
                irr_store_integer(j->call->node->out[0]->type, j->call->out[0], index,
                                  (int64_t)sums[c].whole);
        }
    }
}

void irr_filter_reference(const irr_call *call, const void *weights) {
    const irr_filter *filter = call->node->params;
    const int64_t pixels = filter->batch * filter->dst_pixels;
    irr_parallel(call, pixels, call->node->flops / (double)pixels, reference_pixels,
                 &(job){call, call->in[filter->weights_first], weights, call->node->in[0]->type});
}
