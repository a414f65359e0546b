/* Floats that lie on a grid, so that small integers can stand for them without loss. */
#ifndef IRR_RUNTIME_QUANTIZATION_H
#define IRR_RUNTIME_QUANTIZATION_H

#include "runtime/base/tensor.h"

/* An element is (code - zeros[i]) * scales[i], where i is its position along `axis`, or 0 if `count` is 1. */
typedef struct irr_quantization {
    irr_type type; /* of the codes */
    int axis;
    int64_t count;
    const float *scales, *zeros;
} irr_quantization;

#endif
