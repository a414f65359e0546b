/* What turns sums into codes or floats, and codes into others. One pass does, in this order:
 *
 *     y = y * gain[c] + bias[c];
 *     y = y + operand * operand_gain[c],  or  y * or / (operand * operand_gain[c] + operand_bias[c]) +
 * after[c]; y = clamp(y, low[c], high[c]);  y = round(y)
 *
 * No multiplication is fused with an addition, so every target gives the same bits. */
#ifndef IRR_KERNELS_REQUANTIZE_H
#define IRR_KERNELS_REQUANTIZE_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

/* Integer kernels leave their sums in rows of this many int32_t. */
#define IRR_SUMS_WIDTH 64

typedef enum irr_held { IRR_HELD_FLOATS, IRR_HELD_SUMS, IRR_HELD_CODES } irr_held;

typedef enum irr_combination {
    IRR_COMBINE_NOTHING,
    IRR_COMBINE_ADD,
    IRR_COMBINE_MULTIPLY,
    IRR_COMBINE_DIVIDE
} irr_combination;

/* A whole vector can be read at any channel of the arrays. */
typedef struct irr_pass {
    float *gain, *bias;
    float *operand_gain, *operand_bias, *after; /* as the combination needs them */
    float *low, *high;                          /* or NULL. Codes saturate anyway, if they are below 2^31 */
    irr_combination combination;
    bool rounds; /* halves to even, below 2^22; codes are always rounded */
} irr_pass;

typedef struct irr_held_rows {
    char *data;
    int64_t stride; /* in bytes */
    irr_held held;
} irr_held_rows;

/* `dst` may be `src` or `operand`, if its elements are as wide. */
typedef struct irr_pass_rows {
    irr_held_rows src, operand, dst;
    int64_t rows, columns;
    int64_t channel;  /* of column 0 */
    bool one_channel; /* and of all the others too */
    bool one_operand; /* its first element serves for all */
} irr_pass_rows;

/* A pass without an operand, that a kernel does on its sums while they are in registers. */
typedef struct irr_early_pass {
    const irr_pass *pass; /* NULL for none */
    int64_t channel, columns;
    irr_held_rows dst;
    irr_held_rows soon; /* what this or a later pass will touch, to prefetch */
} irr_early_pass;

typedef struct irr_requantize_kernels {
    void (*pass)(const irr_pass *pass, const irr_pass_rows *rows);

    /* For weights with zero points: sums[row][c] becomes the float sums[row][c] - row_sums[row] * zeros[c].
     */
    void (*subtract_zeros)(int32_t *sums, int64_t rows, int64_t columns, const int32_t *row_sums,
                           const float *zeros);
} irr_requantize_kernels;

IRR_DECLARE_KERNELS(irr_requantize_kernels);

#endif
