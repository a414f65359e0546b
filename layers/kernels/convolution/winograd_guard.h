/* Keeps the values of a Winograd tile from reaching outputs whose windows do not hold them. */
#ifndef IRR_KERNELS_WINOGRAD_GUARD_H
#define IRR_KERNELS_WINOGRAD_GUARD_H

#include "layers/kernels/convolution/winograd.h"

/* `count` transformed kernels, each a row of `width` floats at every position, become [count][taps][width].
 */
typedef struct irr_winograd_restoring {
    const float *transformed;
    int64_t position_stride, count, width;
    float *kernels;
} irr_winograd_restoring;

typedef struct irr_winograd_guard_kernels {
    /* Whether the transforms are harmless for a tile of `rows` (n, or 1) by n pixels, which the input
     * transform has not vouched for. A window of zeros counts as one of energy 1, having no size of its own.
     */
    bool (*is_even)(int rows, int n, const irr_winograd_input *tile);

    /* Undoes the weight transform, along both axes or one. */
    void (*restore)(int n, int r, bool square, const irr_winograd_restoring *weights);
} irr_winograd_guard_kernels;

IRR_DECLARE_KERNELS(irr_winograd_guard_kernels);

#endif
