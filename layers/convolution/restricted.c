/* Region-restricted convolution: a product counts only if its two pixels carry the same label. */
#include "layers/convolution/restricted.h"
#include "layers/convolution/dispatch.h"

enum { BACKWARD_DATA = 1 };

static irr_status check_mask(const irr_value *mask, const char *name, int64_t batch, int64_t height,
                             int64_t width) {
    IRR_REQUIRE(mask->dims[0] == batch && mask->dims[1] == height && mask->dims[2] == width,
                "the mask %s is %s, not [%lld,%lld,%lld]", name, IRR_SHAPE_TEXT(mask), (long long)batch,
                (long long)height, (long long)width);
    return IRR_OK;
}

static irr_status check_operands(const irr_node *node, const irr_value *src) {
    const irr_value *rin = node->in[IRR_RESTRICTED_RIN], *rout = node->in[IRR_RESTRICTED_ROUT];
    int format = 0;
    IRR_TRY(irr_attr_choice(node, "format", "NCHW", &format));
    IRR_REQUIRE(node->in[0]->type == IRR_F32 && node->in[1]->type == IRR_F32,
                "data and weights must be floats, not %s and %s", irr_type_name(node->in[0]->type),
                irr_type_name(node->in[1]->type));
    IRR_REQUIRE(rin->type == rout->type && (rin->type == IRR_I32 || rin->type == IRR_U8),
                "the masks must both be i32 or both be u8, not %s and %s", irr_type_name(rin->type),
                irr_type_name(rout->type));
    IRR_REQUIRE(rin->rank == 3 && rout->rank == 3, "the masks %s and %s must have rank 3",
                IRR_SHAPE_TEXT(rin), IRR_SHAPE_TEXT(rout));
    IRR_REQUIRE(src->rank == 4, "the data %s must have rank 4", IRR_SHAPE_TEXT(src));
    IRR_REQUIRE(irr_count(src) > 0 && irr_count(rin) > 0, "the data %s or the mask %s is empty",
                IRR_SHAPE_TEXT(src), IRR_SHAPE_TEXT(rin));
    return IRR_OK;
}

static irr_status read_steps(irr_filter *filter, const irr_node *node) {
    irr_window_axis windows[2];
    irr_padding padding;
    int64_t pads[2] = {0};
    IRR_TRY(irr_filter_read_window(filter, node, 2, 0, windows, &padding));
    IRR_TRY(irr_attr_int_array(node, "pads", 2, 0, IRR_FILTER_LIMIT, pads));
    filter->axes[1].pad = pads[0];
    filter->axes[2].pad = pads[1];
    return IRR_OK;
}

/* Backward-data has the weights first, unless a rewrite has put them where the engines expect them. */
static bool has_weights_first(const irr_node *node) {
    return node->op->code == BACKWARD_DATA && !irr_attr_text(node, IRR_DATA_FIRST_ATTRIBUTE);
}

/* The masks have the sizes of x and y, whichever of them is computed. */
static irr_status size_axes(irr_filter *filter, const irr_node *node) {
    const irr_value *rin = node->in[IRR_RESTRICTED_RIN], *rout = node->in[IRR_RESTRICTED_ROUT];
    int64_t x[IRR_FILTER_AXES], y[IRR_FILTER_AXES];
    for (int k = 1; k < IRR_FILTER_AXES; k++) {
        irr_filter_axis *axis = &filter->axes[k];
        x[k] = filter->transposed ? rin->dims[k] : axis->src;
        IRR_REQUIRE(x[k] <= IRR_FILTER_LIMIT, "the mask rin %s is too large", IRR_SHAPE_TEXT(rin));
        const int64_t padded = x[k] + 2 * axis->pad, extent = irr_filter_extent(axis);
        IRR_REQUIRE(extent <= padded, "a kernel of extent %lld does not fit the padded size %lld",
                    (long long)extent, (long long)padded);
        y[k] = (padded - extent) / axis->stride + 1;
        axis->dst = filter->transposed ? x[k] : y[k];
        IRR_REQUIRE(!filter->transposed || axis->src == y[k], "dy %s does not suit the mask rin %s",
                    IRR_SHAPE_TEXT(node->in[1]), IRR_SHAPE_TEXT(rin));
    }
    IRR_TRY(check_mask(rin, "rin", filter->batch, x[1], x[2]));
    return check_mask(rout, "rout", filter->batch, y[1], y[2]);
}

static irr_status describe(irr_node *node, const irr_value *src, int weights_rank,
                           const int64_t *weights_dims) {
    irr_filter *filter = node->params;
    int mode = 0;
    IRR_TRY(check_operands(node, src));
    IRR_REQUIRE(weights_rank == 4 || weights_rank == 5, "the weights must have rank 4 or 5, not %d",
                weights_rank);
    IRR_TRY(irr_attr_choice(node, "mode", "cross_correlation|convolution", &mode));
    filter->flipped = mode;
    filter->transposed = node->op->code == BACKWARD_DATA;
    filter->weights_first = has_weights_first(node);
    filter->src_labels_port = filter->transposed ? IRR_RESTRICTED_ROUT : IRR_RESTRICTED_RIN;
    filter->dst_labels_port = filter->transposed ? IRR_RESTRICTED_RIN : IRR_RESTRICTED_ROUT;
    IRR_TRY(irr_filter_start(filter, src, weights_rank, weights_dims));
    IRR_TRY(read_steps(filter, node));
    IRR_TRY(size_axes(filter, node));
    irr_filter_finish(filter, node);
    return IRR_OK;
}

static irr_status infer_gather(irr_node *node) {
    const int data_port = has_weights_first(node);
    const irr_value *weights = node->in[!data_port];
    IRR_TRY(describe(node, node->in[data_port], weights->rank, weights->dims));
    node->scratch_bytes = irr_filter_reference_scratch(node->params);
    IRR_TRY(irr_filter_set_output(node->params, node, IRR_F32, 4));
    return irr_filter_allow_fusion(node);
}

static irr_status infer_backward_filter(irr_node *node) {
    const irr_filter *f = node->params;
    const irr_value *dy = node->in[1];
    int64_t *dims;
    int rank;
    IRR_TRY(irr_attr_require(node, "filter_shape"));
    IRR_TRY(irr_attr_ints(node, "filter_shape", &dims, &rank));
    IRR_TRY(describe(node, node->in[0], rank, dims));
    IRR_REQUIRE(dy->rank == 4 && dy->dims[0] == f->batch && dy->dims[1] == f->groups * f->dst_channels &&
                    dy->dims[2] == f->axes[1].dst && dy->dims[3] == f->axes[2].dst,
                "dy %s disagrees with x %s and the filter %s", IRR_SHAPE_TEXT(dy),
                IRR_SHAPE_TEXT(node->in[0]), irr_dims_text(rank, dims).text);
    node->scratch_bytes = irr_size_mul(irr_dims_product(dims, 0, rank - 2), sizeof(double));
    return irr_value_set(node->out[0], IRR_F32, rank, dims);
}

static irr_status reference_gather(const irr_call *call) {
    irr_filter_reference(call, call->in[!((const irr_filter *)call->node->params)->weights_first]);
    return IRR_OK;
}

/* Adds the products of one pixel of x and one of dy to sums [G, dst, src]. */
static void add_products(const irr_filter *f, const float *x, const float *dy, double *sums) {
    for (int64_t d = 0; d < f->groups * f->dst_channels; d++)
        for (int64_t s = 0; s < f->src_channels; s++)
            *sums++ += (double)dy[d * f->dst_pixels] *
                       x[(d / f->dst_channels * f->src_channels + s) * f->src_pixels];
}

static void reference_taps(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const irr_filter *f = call->node->params;
    const float *x = call->in[0], *dy = call->in[1];
    const int64_t pairs = f->groups * f->dst_channels * f->src_channels;
    double *sums = scratch;
    for (int64_t tap = begin; tap < end; tap++) {
        for (int64_t i = 0; i < pairs; i++)
            sums[i] = 0;
        for (int64_t item = 0; item < f->batch * f->dst_pixels; item++) {
            const int64_t image = item / f->dst_pixels, pixel = item % f->dst_pixels;
            const int64_t source = irr_filter_matching_source(call, image, pixel, tap);
            if (source >= 0)
                add_products(f, x + image * f->groups * f->src_channels * f->src_pixels + source,
                             dy + image * f->groups * f->dst_channels * f->dst_pixels + pixel, sums);
        }
        float *dw = (float *)call->out[0] + irr_filter_weight(f, 0, 0, 0, tap);
        for (int64_t i = 0; i < pairs; i++)
            dw[i * f->taps] = (float)sums[i];
    }
}

static irr_status reference_backward_filter(const irr_call *call) {
    const irr_filter *f = call->node->params;
    irr_parallel(call, f->taps, call->node->flops / (double)f->taps, reference_taps, (void *)call);
    return IRR_OK;
}

#define RESTRICTED(name) .type = (name), .min_inputs = 4, .max_inputs = 4, .params_size = sizeof(irr_filter)
#define GATHERS .infer = infer_gather, .reference = reference_gather, .offer = irr_filter_offer

const irr_op irr_restricted_ops[] = {
    {RESTRICTED("RegionRestrictedConvolution"), GATHERS},
    {RESTRICTED("RegionRestrictedConvolutionBackwardData"), GATHERS, .code = BACKWARD_DATA},
    {RESTRICTED("RegionRestrictedConvolutionBackwardFilter"), .infer = infer_backward_filter,
     .reference = reference_backward_filter, .offer = irr_restricted_offer_gradient},
    {0},
};
