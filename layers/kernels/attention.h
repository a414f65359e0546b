/* The softmax between the two products of attention. Its division waits until after the second. */
#ifndef IRR_KERNELS_ATTENTION_H
#define IRR_KERNELS_ATTENTION_H

#include "layers/kernels/vector/isa.h"

typedef struct irr_attention_kernels {
    /* Turns scores into e^(scale * score + bias - the largest of those and the sink), and returns their sum
     * with the sink's. `bias` may be NULL. The scores have room up to a whole vector, which gets zeros. */
    float (*weigh)(float *scores, int64_t count, float scale, const float *bias, float sink);

    void (*scale)(const float *src, float factor, int64_t count, float *dst);
} irr_attention_kernels;

IRR_DECLARE_KERNELS(irr_attention_kernels);

#endif
