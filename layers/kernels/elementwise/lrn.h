/* Local response normalisation along a line: the channels of a pixel, or a row of a plane. */
#ifndef IRR_KERNELS_LRN_H
#define IRR_KERNELS_LRN_H

#include "layers/kernels/vector/isa.h"

/* x / (bias + gain * the sum of squares within `reach` places) ^ beta */
typedef struct irr_lrn {
    int64_t reach;
    float bias, gain, beta;
} irr_lrn;

#define IRR_LRN_SLACK 16

/* The window also covers `rows` lines of dense memory, the first of them at `window`. */
typedef struct irr_lrn_line {
    const float *src, *window;
    float *dst;
    int64_t length, rows;
} irr_lrn_line;

typedef struct irr_lrn_kernels {
    /* `squares` is length + 2 * reach + IRR_LRN_SLACK floats, zeroed before the first call. `dst` may be
     * `src`. */
    void (*line)(const irr_lrn *lrn, const irr_lrn_line *line, float *squares);
} irr_lrn_kernels;

IRR_DECLARE_KERNELS(irr_lrn_kernels);

#endif
