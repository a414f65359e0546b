/* Floats that lie on a grid, so that u8 codes can stand for them without loss. */
#ifndef IRR_RUNTIME_QUANTIZATION_H
#define IRR_RUNTIME_QUANTIZATION_H

#include "runtime/base/tensor.h"

/* An element is (code - zeros[i]) * scales[i], where i is its position along `axis`, or 0 if `count` is 1. */
typedef struct irr_quantization {
    int axis;
    int64_t count;
    const float *scales, *zeros;
} irr_quantization;

/* From a plain tensor. */
void irr_quantization_decode(const irr_quantization *grid, const irr_tensor *codes, float *floats);

#endif
