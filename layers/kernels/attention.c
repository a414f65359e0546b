#include "layers/kernels/attention.h"
#include "layers/kernels/vector/vector_math.h"
#include <math.h>

IRR_INLINE float scale_scores(float *scores, int64_t count, float scale, const float *bias, float sink) {
    vec largest = vec_splat(sink);
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES) {
        const vec x = vec_fma(vec_load(scores + i), vec_splat(scale), bias ? vec_load(bias + i) : vec_zero());
        largest = vec_max(x, largest);
        vec_store(scores + i, x);
    }
    if (i < count) {
        const int left = (int)(count - i);
        vec x =
            vec_fma(vec_load(scores + i), vec_splat(scale), bias ? vec_load_n(bias + i, left) : vec_zero());
        x = vec_select(ivec_iota() < left, x, vec_splat(-INFINITY));
        largest = vec_max(x, largest);
        vec_store(scores + i, x);
    }
    return vec_largest(largest);
}

static float weigh(float *scores, int64_t count, float scale, const float *bias, float sink) {
    float largest = bias ? scale_scores(scores, count, scale, bias, sink)
                         : scale_scores(scores, count, scale, NULL, sink);
    largest = largest == -INFINITY ? 0 : largest;
    vec total = vec_zero();
    for (int64_t i = 0; i < count; i += VEC_LANES) {
        const vec weight = vec_exp2((vec_load(scores + i) - largest) * (float)M_LOG2E);
        total += weight;
        vec_store(scores + i, weight);
    }
    return vec_sum(total) + (sink == -INFINITY ? 0 : expf(sink - largest));
}

static void scale(const float *src, float factor, int64_t count, float *dst) {
    for (int64_t i = 0; i < count; i += VEC_LANES)
        vec_store_upto(dst + i, vec_load_upto(src + i, count - i) * factor, count - i);
}

const irr_attention_kernels IRR_KERNELS(irr_attention_kernels) = {weigh, scale};
