/* Products of i32 matrices, whose sums wrap. */
#ifndef IRR_KERNELS_WHOLE_H
#define IRR_KERNELS_WHOLE_H

#include "layers/kernels/vector/isa.h"

/* Columns that every kernel takes in whole panels. */
#define IRR_WHOLE_COLUMNS 48

/* c[rows, columns] = a[rows, depth] b[depth, columns]. No size is 0. */
typedef struct irr_whole_product {
    const int32_t *a, *b;
    /* NULL, or `a` again, if it fits 16 bits and its `a_column` is 1. One more element is readable. */
    const int16_t *short_a;
    int32_t *c;
    int64_t rows, columns, depth;
    int64_t a_row, a_column, b_row, b_column, c_row;
} irr_whole_product;

typedef struct irr_whole_kernels {
    /* `panel` has room for depth * IRR_WHOLE_COLUMNS. */
    void (*multiply)(const irr_whole_product *product, int32_t *panel);
} irr_whole_kernels;

IRR_DECLARE_DOT_KERNELS(irr_whole_kernels);

#endif
