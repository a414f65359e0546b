/* A window that slides along the spatial axes: its attributes, its padding and the number of its places. */
#ifndef IRR_LAYERS_WINDOW_H
#define IRR_LAYERS_WINDOW_H

#include "runtime/graph/op.h"

#define IRR_WINDOW_AXES 3

typedef enum irr_padding {
    IRR_PADDING_EXPLICIT,
    IRR_PADDING_VALID,
    IRR_PADDING_SAME_UPPER,
    IRR_PADDING_SAME_LOWER
} irr_padding;

/* What becomes of a last window that overhangs the padding: it is dropped, kept, or kept unless it starts
 * after the input. */
typedef enum irr_rounding { IRR_ROUND_FLOOR, IRR_ROUND_CEIL, IRR_ROUND_CEIL_TORCH } irr_rounding;

/* Tap k of output o reads input o * stride + k * dilation - pad_begin. */
typedef struct irr_window_axis {
    int64_t in, out;
    int64_t kernel, stride, dilation, pad_begin, pad_end;
} irr_window_axis;

static inline int64_t irr_window_extent(const irr_window_axis *axis) {
    return irr_size_mul(axis->kernel - 1, axis->dilation) + 1;
}

static inline bool irr_padding_is_same(irr_padding padding) {
    return padding == IRR_PADDING_SAME_UPPER || padding == IRR_PADDING_SAME_LOWER;
}

/* Reads "auto_pad", and for each of `count` axes "strides", the dilations under `dilations_key`, "pads_begin"
 * and "pads_end". The pads are 0 unless the padding is explicit, and then at least `least_pad`. Leaves `in`,
 * `out` and `kernel` alone. */
irr_status irr_window_read(const irr_node *node, const char *dilations_key, int64_t least_pad, int count,
                           irr_window_axis *axes, irr_padding *padding);

/* Sets `out`, which is 0 if the window is larger than the padded input, and the pads of a "same" padding. */
void irr_window_place(irr_window_axis *axis, irr_padding padding, irr_rounding rounding);

/* The same, but fails if the window is larger than the padded input. */
irr_status irr_window_fit(irr_window_axis *axis, irr_padding padding, irr_rounding rounding);

#endif
