/* The one description of a convolution, be it forward, backward-data or region-restricted: each pixel of
 * `dst` gathers pixels of `src`, one for each tap of the kernel that has one. Those layers' params start with
 * it. */
#ifndef IRR_LAYERS_FILTER_H
#define IRR_LAYERS_FILTER_H

#include "layers/common/window.h"

#define IRR_FILTER_AXES 3

/* Attributes and sizes stay below this, so that a sum of a few of their products cannot overflow. */
#define IRR_FILTER_LIMIT (INT64_C(1) << 30)

typedef enum irr_border { IRR_BORDER_ZERO, IRR_BORDER_REFLECT, IRR_BORDER_EDGE } irr_border;

/* A forward convolution's pad may be negative. */
typedef struct irr_filter_axis {
    int64_t src, dst, kernel, stride, dilation, pad;
} irr_filter_axis;

typedef struct irr_filter {
    int64_t batch, groups;
    int64_t src_channels, dst_channels;    /* per group */
    irr_filter_axis axes[IRR_FILTER_AXES]; /* depth, height, width; absent ones have size 1 */
    int64_t src_pixels, dst_pixels, taps;
    irr_border border;  /* what lies outside `src`; other than zeros only for forward convolution */
    bool transposed;    /* backward-data: weights are [G, src, dst, taps], not [G, dst, src, taps] */
    bool flipped;       /* the weights have the taps in reverse order */
    bool weights_first; /* on port 0, with the data on port 1 */
    int src_labels_port,
        dst_labels_port; /* of labels [N, pixels], or 0; a product counts where they are equal */
} irr_filter;

/* Sets batch, channels, kernel and source sizes from the shapes of data [N, C, spatial...] and of weights,
 * which have the data's rank or, with groups, one more. `transposed` must be set. */
irr_status irr_filter_start(irr_filter *filter, const irr_value *src, int weights_rank,
                            const int64_t *weights_dims);

/* Reads the strides, dilations and begin pads of the last `count` axes, and gives their windows. */
irr_status irr_filter_read_window(irr_filter *filter, const irr_node *node, int count, int64_t least_pad,
                                  irr_window_axis *windows, irr_padding *padding);

/* The same for a forward convolution, whose `dst` sizes then follow. */
irr_status irr_filter_fit_window(irr_filter *filter, const irr_node *node, int count, int64_t least_pad);

/* Once the axes have their `dst`: counts pixels and operations. */
void irr_filter_finish(irr_filter *filter, irr_node *node);

/* Gives the node's output the shape of `dst`. */
irr_status irr_filter_set_output(const irr_filter *filter, irr_node *node, irr_type type, int rank);

static inline int64_t irr_filter_extent(const irr_filter_axis *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

/* How far the last window of a forward convolution reaches past the input. */
static inline int64_t irr_filter_overhang(const irr_filter_axis *axis) {
    return (axis->dst - 1) * axis->stride + irr_filter_extent(axis) - axis->pad - axis->src;
}

/* Whether any window of a forward convolution does, at either end. */
static inline bool irr_filter_reads_outside(const irr_filter *filter) {
    for (int k = 0; k < IRR_FILTER_AXES; k++)
        if (filter->axes[k].pad > 0 || irr_filter_overhang(&filter->axes[k]) > 0)
            return true;
    return false;
}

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

/* The position on an axis of this size that stands for `at`, or -1 for a zero. */
static inline int64_t irr_border_source(irr_border border, int64_t size, int64_t at) {
    if (at >= 0 && at < size)
        return at;
    if (border == IRR_BORDER_REFLECT)
        at = at < 0 ? -at : 2 * (size - 1) - at;
    return border == IRR_BORDER_ZERO ? -1 : irr_clamp(at, 0, size - 1);
}

/* The pixel of `src` that a pixel of `dst` reads through a tap, or -1 if there is none or its label differs.
 * All are row-major indices. */
int64_t irr_filter_matching_source(const irr_call *call, int64_t image, int64_t pixel, int64_t tap);

/* Where a weight lies in plain weights. */
static inline int64_t irr_filter_weight(const irr_filter *f, int64_t group, int64_t src_channel,
                                        int64_t dst_channel, int64_t tap) {
    const int64_t pair = f->transposed ? src_channel * f->dst_channels + dst_channel
                                       : dst_channel * f->src_channels + src_channel;
    return (group * f->src_channels * f->dst_channels + pair) * f->taps +
           (f->flipped ? f->taps - 1 - tap : tap);
}

/* The plain loop on plain weights, in f32 or in integers that wrap. It needs irr_filter_reference_scratch()
 * bytes. */
void irr_filter_reference(const irr_call *call, const void *weights);

static inline int64_t irr_filter_reference_scratch(const irr_filter *filter) {
    return irr_size_mul(irr_size_mul(filter->groups, filter->dst_channels), sizeof(double));
}

#endif
