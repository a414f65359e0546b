/* A convolution as its engines see it: direct.h, winograd.h and depthwise.h. Each computes from input 0 of a
 * node into its output 0, with the node's fused epilogue. One phase of a strided backward-data is such a
 * problem too: it takes every s-th weight, backwards, and writes every s-th pixel. */
#ifndef IRR_LAYERS_CONVOLUTION_H
#define IRR_LAYERS_CONVOLUTION_H

#include "layers/common/fusion.h"

/* Depth, height and width. Convolutions of lower rank have leading axes of size 1. */
#define IRR_CONV_AXES 3

typedef enum irr_border { IRR_BORDER_ZERO, IRR_BORDER_REFLECT, IRR_BORDER_EDGE } irr_border;

typedef struct irr_conv {
    int64_t batch, groups, in_channels, out_channels; /* channels per group */
    int64_t input[IRR_CONV_AXES], output[IRR_CONV_AXES];

    /* Tap k of output o reads input o * stride + k * dilation - pad. A kernel size may be 0, a pad negative.
     */
    int64_t kernel[IRR_CONV_AXES], stride[IRR_CONV_AXES], dilation[IRR_CONV_AXES], pad[IRR_CONV_AXES];
    irr_border border; /* what lies outside the input; the depthwise engine knows only zeros */

    /* Input 1 holds the weight of (g, o, i, k...) at origin + g * group + o * out + i * in + k . tap. */
    struct {
        int64_t origin, group, out, in, tap[IRR_CONV_AXES];
    } weights;

    /* Output o... is pixel origin + o . step of the output tensor, counted row-major within an image. */
    struct {
        int64_t origin, step[IRR_CONV_AXES];
    } place;

    /* Ports of i32 or u8 labels [N, pixels] for the input and the output tensor, or 0. With labels, a tap
     * reads zeros where the two differ. Only the direct engine knows them, with channels-last output. */
    struct {
        int src_port, dst_port;
    } labels;
} irr_conv;

typedef struct irr_labels {
    const void *data;
    bool exist, wide;
} irr_labels;

static inline irr_labels irr_labels_of(const irr_call *call, int port) {
    return (irr_labels){call->in[port], port != 0, call->node->in[port]->type == IRR_I32};
}

static inline int32_t irr_label(irr_labels labels, int64_t pixel) {
    return labels.wide ? ((const int32_t *)labels.data)[pixel] : ((const uint8_t *)labels.data)[pixel];
}

static inline int64_t irr_conv_taps(const irr_conv *conv) {
    return irr_dims_product(conv->kernel, 0, IRR_CONV_AXES);
}

/* Per image. */
static inline int64_t irr_conv_pixels(const irr_conv *conv) {
    return irr_dims_product(conv->output, 0, IRR_CONV_AXES);
}

/* The position inside the input that stands for `at` on one axis, or -1 for a zero. */
static inline int64_t irr_conv_source(const irr_conv *conv, int axis, int64_t at) {
    const int64_t last = conv->input[axis] - 1;
    if (at >= 0 && at <= last)
        return at;
    if (conv->border == IRR_BORDER_REFLECT)
        at = at < 0 ? -at : 2 * last - at;
    return conv->border == IRR_BORDER_ZERO ? -1 : irr_clamp(at, 0, last);
}

/* Where a weight of group 0, output channel 0 and input channel 0 is, by row-major tap number. */
static inline int64_t irr_conv_tap_offset(const irr_conv *conv, int64_t tap) {
    int64_t offset = conv->weights.origin;
    for (int axis = IRR_CONV_AXES - 1; axis >= 0; tap /= conv->kernel[axis--])
        offset += tap % conv->kernel[axis] * conv->weights.tap[axis];
    return offset;
}

/* A hash of all that packed weights depend on, for an engine's own `seed`. */
uint64_t irr_conv_format(const irr_node *node, const irr_conv *conv, uint64_t seed);

/* The cycles that streaming the input and the output adds to an engine's own. */
double irr_conv_traffic(const irr_conv *conv);

/* Whether a tensor is likely to be in or near a core's own cache, so that prefetching it would only cost
 * time. */
bool irr_stays_cached(const irr_value *value);

/* The cycles that it takes to fetch this many floats of weights, which seldom stay cached from run to run. */
static inline double irr_weight_cycles(int64_t floats) {
    return (double)floats * 0.7;
}

/* Blocked layouts lose a little: they cannot be concatenated for free at any width, nor chained. */
#define IRR_BLOCKED_HANDICAP 1.05

/* Whether a weight of a BinaryConvolution stands for 1 rather than -1. */
bool irr_binary_weight(irr_type type, const void *weights, int64_t index);

/* The tuned candidates of a node whose params are an irr_conv. */
void irr_conv_offer(const irr_node *node, irr_offers *offers);

/* Candidates with pixels in the vector lanes, if they suit: for a zero border and stride 1, or backward-data.
 */
void irr_offer_planar(const irr_node *node, irr_offers *offers);

#endif
