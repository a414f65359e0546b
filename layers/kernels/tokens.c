#include "layers/kernels/tokens.h"
#include "layers/kernels/vector/vector.h"

enum { RUN = 64 * VEC_LANES }; /* floats that are summed in single precision */

static void normalize(const float *src, const float *gain, float eps, float *dst, int64_t count) {
    double total = 0;
    for (int64_t first = 0; first < count; first += RUN) {
        vec squares = vec_zero();
        for (int64_t i = first; i < count && i < first + RUN; i += VEC_LANES) {
            const vec x = vec_load_upto(src + i, count - i);
            squares = vec_fma(x, x, squares);
        }
        total += vec_sum(squares);
    }
    const vec factor = vec_splat(1 / __builtin_sqrtf((float)(total / (double)count) + eps));
    for (int64_t i = 0; i < count; i += VEC_LANES) {
        const vec y = vec_load_upto(src + i, count - i) * factor;
        vec_store_upto(dst + i, gain ? y * vec_load_upto(gain + i, count - i) : y, count - i);
    }
}

static void rotate(const float *src, const float *cosines, const float *sines, float *dst, int64_t half) {
    for (int64_t i = 0, j = half; i < half; i += VEC_LANES, j += VEC_LANES) {
        const int64_t n = half - i;
        const vec a = vec_load_upto(src + i, n), b = vec_load_upto(src + j, n);
        vec_store_upto(dst + i, a * vec_load_upto(cosines + i, n) - b * vec_load_upto(sines + i, n), n);
        vec_store_upto(dst + j, b * vec_load_upto(cosines + j, n) + a * vec_load_upto(sines + j, n), n);
    }
}

static void gate(const float *a, const float *b, int64_t stride, float *dst, int64_t dst_stride, int64_t rows,
                 int64_t count) {
    for (; rows--; a += stride, b += stride, dst += dst_stride)
        for (int64_t i = 0; i < count; i += VEC_LANES)
            vec_store_upto(dst + i, vec_load_upto(a + i, count - i) * vec_load_upto(b + i, count - i),
                           count - i);
}

const irr_token_kernels IRR_KERNELS(irr_token_kernels) = {normalize, rotate, gate};
