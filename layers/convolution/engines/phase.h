/* An irr_filter as the forward convolutions that the tuned engines compute. Backward-data with stride s falls
 * into s phases per axis: the pixels whose positions leave the same remainder use the same taps, so no zeros
 * are inserted. Any other filter is a single phase. */
#ifndef IRR_LAYERS_PHASE_H
#define IRR_LAYERS_PHASE_H

#include "layers/common/fusion.h"
#include "layers/common/paired_packing.h"
#include "layers/convolution/engines/filter.h"

/* Depth, height and width. Convolutions of lower rank have leading axes of size 1. */
#define IRR_CONV_AXES IRR_FILTER_AXES

/* One phase. That of a strided backward-data takes every s-th weight, backwards, and writes every s-th pixel.
 */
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

static inline int64_t irr_conv_taps(const irr_conv *conv) {
    return irr_dims_product(conv->kernel, 0, IRR_CONV_AXES);
}

static inline bool irr_conv_is_depthwise(const irr_conv *conv) {
    return conv->groups > 1 && conv->in_channels == 1 && conv->out_channels == 1;
}

/* Per image. */
static inline int64_t irr_conv_pixels(const irr_conv *conv) {
    return irr_dims_product(conv->output, 0, IRR_CONV_AXES);
}

/* The positions of the input that this many outputs span along one axis. */
static inline int64_t irr_conv_span(const irr_conv *conv, int axis, int64_t outputs) {
    return (outputs - 1) * conv->stride[axis] + irr_max(conv->kernel[axis] - 1, 0) * conv->dilation[axis] + 1;
}

/* The position inside the input that stands for `at` on one axis, or -1 for a zero. */
static inline int64_t irr_conv_source(const irr_conv *conv, int axis, int64_t at) {
    return irr_border_source(conv->border, conv->input[axis], at);
}

/* Where a weight of group 0, output channel 0 and input channel 0 is, by row-major tap number. */
static inline int64_t irr_conv_tap_offset(const irr_conv *conv, int64_t tap) {
    int64_t offset = conv->weights.origin;
    for (int axis = IRR_CONV_AXES - 1; axis >= 0; tap /= conv->kernel[axis--])
        offset += tap % conv->kernel[axis] * conv->weights.tap[axis];
    return offset;
}

static inline int64_t irr_axis_phases(const irr_filter *filter, int axis) {
    const irr_filter_axis *a = &filter->axes[axis];
    return filter->transposed ? irr_min(a->stride, a->dst) : 1;
}

int64_t irr_filter_phase_count(const irr_filter *filter);

/* Phases are numbered row-major by their remainders. */
irr_conv irr_filter_phase(const irr_filter *filter, int64_t index);

/* All of them, in the node's region; NULL if memory runs out. */
irr_conv *irr_filter_phases(const irr_node *node);

/* The cycles that streaming the input and the output adds to an engine's own. */
double irr_conv_traffic(const irr_node *node, const irr_conv *conv);

/* Whether a tensor is likely to be in or near a core's own cache, so that prefetching it would only cost
 * time. */
bool irr_stays_cached(const irr_value *value);

/* Asks for some floats to be brought into the level-2 cache. */
static inline void irr_prefetch_floats(const float *first, int64_t count) {
    for (int64_t at = 0; at < count; at += IRR_ALIGNMENT / sizeof *first)
        __builtin_prefetch(first + at, 0, 2);
    __asm__ volatile(""); /* or gcc drops the calls of a function that does nothing else */
}

/* Packs `source`, which has the node's weights, for these phases. The engine's own facts may fill the first
 * two pieces of the format. */
irr_status irr_conv_pack(irr_node *node, irr_value *source, const irr_conv *phases, int64_t count,
                         irr_packing packing, const void **packed);

/* The same in pairs, for one phase. `packer` needs only its function and argument. */
irr_status irr_conv_pack_pairs(irr_node *node, const irr_conv *conv, irr_piece format, irr_pair_packer packer,
                               irr_paired_weights *weights);

/* An irr_impl's rows_needed. */
void irr_filter_rows_needed(const irr_node *node, int64_t begin, int64_t end, int64_t *first, int64_t *past);

/* Computes output rows [begin, end) of one slice of one image on the calling thread. */
typedef void irr_slice_rows_fn(const irr_call *call, int64_t image, int64_t z, int64_t begin, int64_t end);

/* Spreads the output over the pool, in bands of up to `height` rows. */
void irr_filter_run_rows(const irr_call *call, int64_t height, irr_slice_rows_fn *rows);

/* The same for an engine's `rows`, on one phase that takes `cycles` in all. */
typedef void irr_conv_rows_fn(const irr_call *call, const void *state, int64_t image, int64_t begin,
                              int64_t end);
void irr_conv_run_rows(const irr_call *call, const irr_conv *conv, double cycles, irr_conv_rows_fn *rows,
                       const void *state);

/* Weights in a kernel's format: packed once if they are constant, else by each run. */
typedef struct irr_filter_weights {
    irr_packing packing;
    const void *packed;
} irr_filter_weights;

/* Weights that are not constant take the start of the work memory. */
irr_status irr_filter_weights_prepare(irr_node *node, const irr_conv *phases, irr_filter_weights *weights);

/* A run calls the first once, and the second from any thread after that. */
void irr_filter_weights_refresh(const irr_call *call, const irr_filter_weights *weights);
static inline const float *irr_filter_weights_of(const irr_call *call, const irr_filter_weights *weights) {
    return weights->packed ? weights->packed : call->work;
}

/* Adds an offer, unless its cost is infinite. */
void irr_filter_add_offer(const irr_node *node, irr_offers *offers, irr_offer offer,
                          bool overwrites_residual);

#endif
