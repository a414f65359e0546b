/* Maximum and mean over windows, with the channels in the lanes. */
#ifndef IRR_KERNELS_POOLING_H
#define IRR_KERNELS_POOLING_H

#include "layers/kernels/vector/isa.h"

/* The part of one window that lies inside the input, along one axis. */
typedef struct irr_pooling_span {
    int64_t first, taps;
    float scale; /* 1 over this axis's share of a mean's divisor */
} irr_pooling_span;

/* One row of output pixels. No window is empty, and `dst` does not overlap `src`. */
typedef struct irr_pooling_row {
    const float *src; /* column 0 of the first row and plane of the windows */
    float *dst;
    int64_t planes, rows;
    int64_t plane_step, row_step, tap_step; /* between the taps of a window */
    int64_t src_pixel, dst_pixel, channels;
    int64_t width;
    const irr_pooling_span *columns;
    float scale; /* that of the rows and planes */
} irr_pooling_row;

typedef void irr_pooling_fn(const irr_pooling_row *row);

typedef struct irr_pooling_kernels {
    irr_pooling_fn *maximum; /* ignores NaN */
    irr_pooling_fn *mean;
    irr_pooling_fn *long_mean; /* for windows of more than IRR_SUM_PIECE taps */
    /* Also writes dense [width, channels] positions of the first maxima, as pixels from `src`. */
    void (*find_maximum)(const irr_pooling_row *row, int32_t *positions);
} irr_pooling_kernels;

IRR_DECLARE_KERNELS(irr_pooling_kernels);

#endif
