/* Convolution, GroupConvolution and BinaryConvolution: shape rule and reference loop. */
#include "layers/convolution/convolution.h"
#include "layers/common/fusion.h"
#include "layers/convolution/binary.h"
#include "layers/convolution/dispatch.h"
#include "layers/convolution/engines/phase.h"
#include <string.h>

enum { PLAIN, GROUPED, BINARY };

typedef struct params {
    irr_filter filter;
    irr_conv conv;   /* its one phase */
    float pad_value; /* of a binary convolution */
} params;

static irr_status check_operands(const irr_node *node) {
    const irr_value *x = node->in[0], *w = node->in[1];
    const int grouped = node->op->code == GROUPED;
    IRR_REQUIRE(x->rank >= 3 && x->rank <= 2 + IRR_FILTER_AXES,
                "the data must have rank 3 to 5, not shape %s", IRR_SHAPE_TEXT(x));
    IRR_REQUIRE(w->rank == x->rank + grouped && irr_count(w) > 0,
                "weights of shape %s do not suit data of shape %s", IRR_SHAPE_TEXT(w), IRR_SHAPE_TEXT(x));
    IRR_REQUIRE(node->op->code == BINARY ? x->type == IRR_F32 : x->type == w->type && x->type != IRR_BOOL,
                "cannot convolve data of type %s with weights of type %s", irr_type_name(x->type),
                irr_type_name(w->type));
    const int64_t needed = irr_size_mul(grouped ? w->dims[0] : 1, w->dims[grouped + 1]);
    IRR_REQUIRE(x->dims[1] == needed, "data of shape %s has %lld channels, but weights of shape %s need %lld",
                IRR_SHAPE_TEXT(x), (long long)x->dims[1], IRR_SHAPE_TEXT(w), (long long)needed);
    return IRR_OK;
}

static irr_status infer(irr_node *node) {
    params *self = node->params;
    irr_filter *filter = &self->filter;
    const irr_value *x = node->in[0];
    int border = IRR_BORDER_ZERO, mode = 0;
    IRR_TRY(check_operands(node));
    IRR_TRY(irr_filter_start(filter, x, node->in[1]->rank, node->in[1]->dims));
    IRR_TRY(irr_filter_fit_window(filter, node, x->rank - 2, -INT32_MAX));
    IRR_TRY(irr_attr_choice(node, IRR_BORDER_ATTRIBUTE, "zero|reflect|edge", &border));
    filter->border = (irr_border)border;
    irr_filter_finish(filter, node);
    IRR_TRY(irr_filter_set_output(filter, node, x->type, x->rank));
    if (filter->dst_pixels < IRR_TOO_LARGE) /* or else the output is refused */
        self->conv = irr_filter_phase(filter, 0);
    node->scratch_bytes = x->type == IRR_F32 ? 0 : irr_filter_reference_scratch(filter);
    if (node->op->code != BINARY)
        return irr_filter_allow_fusion(node);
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
    for (int64_t i = 0; conv->border != IRR_BORDER_ZERO && i < conv->output[2]; i++)
        if (i < x || i >= end)
            sums[i] += weight * row[irr_conv_source(conv, 2, i * stride + shift)];
    for (; stride == 1 && x + BLOCK <= end; x += BLOCK)
        for (int i = 0; i < BLOCK; i++)
            sums[x + i] += weight * row[x + i + shift];
    for (; x < end; x++)
        sums[x] += weight * row[x * stride + shift];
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
    const int64_t rows =
        irr_count(call->node->out[0]) / ((const irr_filter *)call->node->params)->axes[2].dst;
    if (call->node->out[0]->type != IRR_F32)
        irr_filter_reference(call, call->in[1]);
    else
        irr_parallel(call, rows, call->node->flops / (double)rows, reference_rows, (void *)call);
    return IRR_OK;
}

static irr_status infer_signs(irr_node *node) {
    IRR_TRY(infer(node));
    return irr_fusion_allow(node, 1);
}

const irr_op irr_op_sign_convolution = {.type = "SignConvolution",
                                        .max_inputs = 3,
                                        .params_size = sizeof(params),
                                        .code = BINARY,
                                        .flags = IRR_OP_READS_STORAGE,
                                        .infer = infer_signs,
                                        .offer = irr_binary_convolution_offer};

#define CONVOLUTION(name, kind, tuned)                                                                       \
    {                                                                                                        \
        .type = (name), .min_inputs = 2, .max_inputs = 2, .params_size = sizeof(params), .code = (kind),     \
        .flags = (kind) == BINARY ? IRR_OP_READS_STORAGE : 0, .infer = infer, .reference = reference,        \
        .offer = (tuned)                                                                                     \
    }

const irr_op irr_convolution_ops[] = {
    CONVOLUTION("Convolution", PLAIN, irr_filter_offer),
    CONVOLUTION("GroupConvolution", GROUPED, irr_filter_offer),
    CONVOLUTION("BinaryConvolution", BINARY, NULL),
    {0},
};
