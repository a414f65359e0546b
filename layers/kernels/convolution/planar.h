/* A convolution with neighbouring pixels in the vector lanes, which keeps them full whatever the channels:
 *
 *     dst[c][x] = sum over terms t of weights[t][c] * src[offsets[t] + x]
 *
 * All elements have 32 bits. They are floats, or else pairs of int16_t whose products add up in an int32_t.
 */
#ifndef IRR_KERNELS_PLANAR_H
#define IRR_KERNELS_PLANAR_H

#include "layers/kernels/epilogue.h"

/* Rows are read and written in whole vectors. */
typedef struct irr_planar_row {
    const float *src, *weights;
    const int64_t *offsets;
    int64_t terms, channels, length;
    float *dst;
    int64_t dst_stride;
    const float *bias;           /* per channel, or NULL */
    const irr_activation *clamp; /* or NULL */
} irr_planar_row;

typedef struct irr_planar_kernels {
    void (*floats)(const irr_planar_row *row);
    void (*pairs)(const irr_planar_row *row);
} irr_planar_kernels;

IRR_DECLARE_KERNELS(irr_planar_kernels);

#endif
