/* What a language model does to the row of one token between its products. Any count and alignment. */
#ifndef IRR_KERNELS_TOKENS_H
#define IRR_KERNELS_TOKENS_H

#include "layers/kernels/vector/isa.h"

typedef struct irr_token_kernels {
    /* dst = src / sqrt(mean(src^2) + eps) * gain. `gain` may be NULL, and `dst` may be `src`. */
    void (*normalize)(const float *src, const float *gain, float eps, float *dst, int64_t count);

    /* With a and b the halves of src: dst = (a, b) * cosines + (-b, a) * sines. `dst` may be `src`. */
    void (*rotate)(const float *src, const float *cosines, const float *sines, float *dst, int64_t half);

    /* dst = a * b, for rows. */
    void (*gate)(const float *a, const float *b, int64_t stride, float *dst, int64_t dst_stride, int64_t rows,
                 int64_t count);
} irr_token_kernels;

IRR_DECLARE_KERNELS(irr_token_kernels);

#endif
