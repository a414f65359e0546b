/* Many products of small matrices, read where they lie. */
#ifndef IRR_KERNELS_SMALL_H
#define IRR_KERNELS_SMALL_H

#include "layers/kernels/vector/isa.h"

#define IRR_SMALL_SIDE 16 /* the greatest depth, and the most columns */

typedef struct irr_small_operand {
    const float *data;
    int64_t item, row, column; /* strides */
} irr_small_operand;

/* `c` is dense [items, rows, columns], and overlaps neither operand. */
typedef struct irr_small_products {
    irr_small_operand a, b;
    float *c;
    int64_t items, rows, columns, depth;
} irr_small_products;

typedef struct irr_small_kernels {
    void (*multiply)(const irr_small_products *products);
} irr_small_kernels;

IRR_DECLARE_KERNELS(irr_small_kernels);

#endif
