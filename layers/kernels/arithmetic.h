/* Element-wise arithmetic on floats. */
#ifndef IRR_KERNELS_ARITHMETIC_H
#define IRR_KERNELS_ARITHMETIC_H

#include "layers/kernels/vector/isa.h"

typedef enum irr_arithmetic {
    IRR_ARITHMETIC_NONE,
    IRR_ARITHMETIC_ADD,
    IRR_ARITHMETIC_SUBTRACT,
    IRR_ARITHMETIC_MULTIPLY,
    IRR_ARITHMETIC_DIVIDE,
    IRR_ARITHMETIC_MAXIMUM,
    IRR_ARITHMETIC_MINIMUM,
    IRR_ARITHMETIC_SQUARED_DIFFERENCE,
    IRR_ARITHMETIC_PRELU
} irr_arithmetic;

/* Rows of contiguous floats. An operand of step 0 has one value for a row; at most one is like that, unless
 * the rows have length 1. `dst` may be an operand. */
typedef struct irr_arithmetic_rows {
    const float *a, *b;
    float *dst;
    int64_t a_stride, b_stride, dst_stride;
    int64_t a_step, b_step;
    int64_t rows, length;
} irr_arithmetic_rows;

typedef struct irr_arithmetic_kernels {
    void (*apply)(irr_arithmetic operation, const irr_arithmetic_rows *rows);
} irr_arithmetic_kernels;

IRR_DECLARE_KERNELS(irr_arithmetic_kernels);

#endif
