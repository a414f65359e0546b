/* FakeQuantize. The level is found by one multiply-add and rounded half to even, as OpenVINO's CPU kernels
 * do. */
#ifndef IRR_KERNELS_QUANTIZE_H
#define IRR_KERNELS_QUANTIZE_H

#include "layers/kernels/vector/isa.h"

enum {
    IRR_QUANTIZE_DATA,
    IRR_INPUT_LOW,
    IRR_INPUT_HIGH,
    IRR_OUTPUT_LOW,
    IRR_OUTPUT_HIGH,
    IRR_QUANTIZE_OPERANDS
};

#define IRR_QUANTIZE_MOST_STEPS (1 << 20)

/* Rows of contiguous floats. An operand of step 0 has one value for a row. `dst` may be an operand. */
typedef struct irr_quantize_rows {
    const float *src[IRR_QUANTIZE_OPERANDS];
    int64_t stride[IRR_QUANTIZE_OPERANDS], step[IRR_QUANTIZE_OPERANDS];
    float *dst;
    int64_t dst_stride, rows, length;
    float steps; /* the levels less one */
} irr_quantize_rows;

typedef struct irr_quantize_kernels {
    void (*quantize)(const irr_quantize_rows *rows);
} irr_quantize_kernels;

IRR_DECLARE_KERNELS(irr_quantize_kernels);

#endif
