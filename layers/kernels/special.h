/* Element-wise functions that few networks have. */
#ifndef IRR_KERNELS_SPECIAL_H
#define IRR_KERNELS_SPECIAL_H

#include "layers/kernels/vector/isa.h"

/* A float type of 8 bits. */
typedef struct irr_float_grid {
    int mantissa_bits;
    float least_normal, greatest;
} irr_float_grid;

/* The operands of FakeConvert: data, scale and shift. One of step 0 has one value for the row. */
typedef struct irr_scaled_row {
    const float *src[3];
    int64_t step[3];
    float *dst;
    int64_t length;
} irr_scaled_row;

/* Rows are contiguous, and `dst` may be an operand. */
typedef struct irr_special_kernels {
    /* Scales and shifts, rounds to f16 and then to the grid, saturating, and undoes shift and scale. */
    void (*fake_convert)(const irr_scaled_row *row, const irr_float_grid *grid);
    void (*inverse_erf)(const float *src, float *dst, int64_t length);
} irr_special_kernels;

IRR_DECLARE_KERNELS(irr_special_kernels);

#endif
