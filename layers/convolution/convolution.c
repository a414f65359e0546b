/* Convolution, GroupConvolution and BinaryConvolution: shape rule and reference loop. */
#include "layers/convolution/convolution.h"
#include "layers/registry.h"
#include <string.h>

enum { PLAIN, GROUPED, BINARY };
enum { EXPLICIT, NOTSET, VALID, SAME_UPPER, SAME_LOWER };

typedef struct params {
    irr_conv conv;
    float pad_value; /* of a binary convolution */
} params;

static irr_status read_channels(const irr_node *node, irr_conv *conv) {
    const irr_value *x = node->in[0], *w = node->in[1];
    const int grouped = node->op->code == GROUPED;
    IRR_REQUIRE(x->rank >= 3 && x->rank <= 2 + IRR_CONV_AXES, "the data must have rank 3 to 5, not shape %s",
                IRR_SHAPE_TEXT(x));
    IRR_REQUIRE(w->rank == x->rank + grouped && irr_count(w) > 0,
                "weights of shape %s do not suit data of shape %s", IRR_SHAPE_TEXT(w), IRR_SHAPE_TEXT(x));
    if (x->type != IRR_F32 || (w->type != IRR_F32 && node->op->code != BINARY))
        return irr_fail(IRR_ERROR_UNSUPPORTED, "data and weights must be floating-point, not %s and %s",
                        irr_type_name(x->type), irr_type_name(w->type));
    conv->batch = x->dims[0];
    conv->groups = grouped ? w->dims[0] : 1;
    conv->out_channels = w->dims[grouped];
    conv->in_channels = w->dims[grouped + 1];
    IRR_REQUIRE(x->dims[1] == conv->groups * conv->in_channels,
                "data of shape %s has %lld channels, but weights of shape %s need %lld", IRR_SHAPE_TEXT(x),
                (long long)x->dims[1], IRR_SHAPE_TEXT(w), (long long)(conv->groups * conv->in_channels));
    for (int axis = 0; axis < IRR_CONV_AXES; axis++) {
        const int from_end = IRR_CONV_AXES - axis;
        conv->input[axis] = from_end <= x->rank - 2 ? x->dims[x->rank - from_end] : 1;
        conv->kernel[axis] = from_end <= x->rank - 2 ? w->dims[w->rank - from_end] : 1;
        conv->stride[axis] = conv->dilation[axis] = 1;
    }
    return IRR_OK;
}

static irr_status read_geometry(const irr_node *node, irr_conv *conv) {
    const int axes = node->in[0]->rank - 2, first = IRR_CONV_AXES - axes;
    int64_t pad_end[IRR_CONV_AXES] = {0};
    int padding = EXPLICIT;
    IRR_TRY(irr_attr_int_array(node, "strides", axes, 1, INT32_MAX, conv->stride + first));
    IRR_TRY(irr_attr_int_array(node, "dilations", axes, 1, INT32_MAX, conv->dilation + first));
    IRR_TRY(irr_attr_choice(node, "auto_pad", "explicit|notset|valid|same_upper|same_lower", &padding));
    if (padding <= NOTSET) {
        IRR_TRY(irr_attr_int_array(node, "pads_begin", axes, -INT32_MAX, INT32_MAX, conv->pad + first));
        IRR_TRY(irr_attr_int_array(node, "pads_end", axes, -INT32_MAX, INT32_MAX, pad_end + first));
    }
    for (int axis = 0; axis < IRR_CONV_AXES; axis++) {
        const int64_t size = conv->input[axis], stride = conv->stride[axis];
        const int64_t extent = (conv->kernel[axis] - 1) * conv->dilation[axis] + 1;
        if (padding >= SAME_UPPER) {
            const int64_t total = irr_max((irr_ceil_div(size, stride) - 1) * stride + extent - size, 0);
            conv->pad[axis] = (total + (padding == SAME_LOWER)) / 2;
            pad_end[axis] = total - conv->pad[axis];
        }
        const int64_t padded = size + conv->pad[axis] + pad_end[axis];
        IRR_REQUIRE(padded >= extent && extent <= INT32_MAX,
                    "a window of %lld does not fit in data of shape %s, padded to %lld", (long long)extent,
                    IRR_SHAPE_TEXT(node->in[0]), (long long)padded);
        conv->output[axis] = (padded - extent) / stride + 1;
    }
    return IRR_OK;
}

static irr_status infer(irr_node *node) {
    params *self = node->params;
    irr_conv *conv = &self->conv;
    IRR_TRY(read_channels(node, conv));
    IRR_TRY(read_geometry(node, conv));
    for (int axis = 0; axis < IRR_CONV_AXES; axis++) {
        conv->weights.tap[axis] = irr_dims_product(conv->kernel, axis + 1, IRR_CONV_AXES);
        conv->place.step[axis] = irr_dims_product(conv->output, axis + 1, IRR_CONV_AXES);
    }
    conv->weights.in = irr_conv_taps(conv);
    conv->weights.out = conv->weights.in * conv->in_channels;
    conv->weights.group = conv->weights.out * conv->out_channels;

    const int rank = node->in[0]->rank;
    int64_t dims[IRR_MAX_RANK] = {conv->batch, conv->groups * conv->out_channels};
    memcpy(dims + 2, conv->output + IRR_CONV_AXES - (rank - 2), (size_t)(rank - 2) * sizeof *dims);
    IRR_TRY(irr_value_set(node->out[0], IRR_F32, rank, dims));
    node->flops = 2.0 * (double)irr_count(node->out[0]) * (double)conv->weights.out;
    if (node->op->code != BINARY)
        return irr_fusion_allow(node, 1);
    int mode = 0;
    IRR_TRY(irr_attr_choice(node, "mode", "xnor-popcount", &mode));
    return irr_attr_float(node, "pad_value", &self->pad_value);
}

/* Adds one tap's products to a row of the output. Blocks of fixed length let the compiler use vectors. */
static void add_tap(const irr_conv *conv, const float *restrict row, int64_t shift, float weight,
                    float *restrict sums) {
    enum { BLOCK = 8 };
    const int64_t stride = conv->stride[2];
    const int64_t end = irr_min(irr_ceil_div(irr_max(conv->input[2] - shift, 0), stride), conv->output[2]);
    int64_t x = irr_ceil_div(irr_max(-shift, 0), stride);
    for (; stride == 1 && x + BLOCK <= end; x += BLOCK)
        for (int i = 0; i < BLOCK; i++)
            sums[x + i] += weight * row[x + i + shift];
    for (; x < end; x++)
        sums[x] += weight * row[x * stride + shift];
}

/* Files pack these weights from the low bit on, unlike any other u1, and that is how OpenVINO reads them. */
bool irr_binary_weight(irr_type type, const void *weights, int64_t index) {
    return irr_load_real(type, weights, type == IRR_U1 ? index ^ 7 : index) > 0;
}

/* Both operands stand for their signs, and the padding for pad_value. */
static void add_binary_tap(const params *self, const float *row, int64_t shift, bool weight, float *sums) {
    for (int64_t x = 0; x < self->conv.output[2]; x++) {
        const int64_t at = irr_conv_source(&self->conv, 2, x * self->conv.stride[2] + shift);
        const float value = !row || at < 0 ? self->pad_value : row[at] > 0 ? 1.0F : -1.0F;
        sums[x] += weight ? value : -value;
    }
}

/* An item is one row of one output channel. */
static void reference_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const params *self = call->node->params;
    const irr_conv *conv = &self->conv;
    const int64_t rows = conv->output[0] * conv->output[1], kernel_rows = conv->kernel[0] * conv->kernel[1];
    for (int64_t item = begin; item < end; item++) {
        const int64_t plane = item / rows, z = item % rows / conv->output[1], y = item % conv->output[1];
        int64_t weight = plane % (conv->groups * conv->out_channels) * conv->weights.out;
        float *sums = memset((float *)call->out[0] + item * conv->output[2], 0,
                             (size_t)conv->output[2] * sizeof(float));
        for (int64_t k = 0; k < conv->in_channels * kernel_rows; k++) {
            const int64_t channel = plane / conv->out_channels * conv->in_channels + k / kernel_rows;
            const int64_t at_z = irr_conv_source(
                conv, 0,
                z * conv->stride[0] + k % kernel_rows / conv->kernel[1] * conv->dilation[0] - conv->pad[0]);
            const int64_t at_y = irr_conv_source(
                conv, 1, y * conv->stride[1] + k % conv->kernel[1] * conv->dilation[1] - conv->pad[1]);
            const float *row =
                at_z < 0 || at_y < 0
                    ? NULL
                    : (const float *)call->in[0] +
                          ((channel * conv->input[0] + at_z) * conv->input[1] + at_y) * conv->input[2];
            for (int64_t kx = 0; kx < conv->kernel[2]; kx++, weight++) {
                const int64_t shift = kx * conv->dilation[2] - conv->pad[2];
                if (call->node->op->code == BINARY)
                    add_binary_tap(self, row, shift,
                                   irr_binary_weight(call->node->in[1]->type, call->in[1], weight), sums);
                else if (row)
                    add_tap(conv, row, shift, ((const float *)call->in[1])[weight], sums);
            }
        }
    }
}

static irr_status reference(const irr_call *call) {
    const irr_conv *conv = call->node->params;
    const int64_t rows = irr_count(call->node->out[0]) / conv->output[2];
    irr_parallel(call, rows, call->node->flops / (double)rows, reference_rows, (void *)call);
    return IRR_OK;
}

#define CONVOLUTION(name, kind, tuned)                                                                       \
    {                                                                                                        \
        .type = (name), .min_inputs = 2, .max_inputs = 2, .params_size = sizeof(params), .code = (kind),     \
        .flags = (kind) == BINARY ? IRR_OP_READS_STORAGE : 0, .infer = infer, .reference = reference,        \
        .offer = (tuned)                                                                                     \
    }

const irr_op irr_convolution_ops[] = {
    CONVOLUTION("Convolution", PLAIN, irr_conv_offer),
    CONVOLUTION("GroupConvolution", GROUPED, irr_conv_offer),
    CONVOLUTION("BinaryConvolution", BINARY, NULL),
    {0},
};
