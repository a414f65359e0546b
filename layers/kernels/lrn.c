#include "layers/kernels/lrn.h"
#include "layers/kernels/vector/vector.h"

#include <math.h>

IRR_INLINE vec power(vec base, float exponent) {
    if (exponent == 0.75F || exponent == 0.5F) {
        const vec root = vec_sqrt(base);
        return exponent == 0.5F ? root : root * vec_sqrt(root);
    }
    for (int lane = 0; lane < VEC_LANES; lane++)
        base[lane] = powf(base[lane], exponent);
    return base;
}

static void pixel(const irr_lrn *given, const float *src, float *dst, int64_t channels, float *squares) {
    const irr_lrn lrn = *given;
    for (int64_t c = 0; c < channels; c += VEC_LANES) {
        const vec x = vec_load_upto(src + c, channels - c);
        vec_store(squares + lrn.reach + c, x * x);
    }
    for (int64_t c = 0; c < channels; c += VEC_LANES) {
        vec sum = vec_zero();
        for (int64_t k = 0; k <= 2 * lrn.reach; k++)
            sum += vec_load(squares + c + k);
        const vec divisor = power(vec_fma(sum, vec_splat(lrn.gain), vec_splat(lrn.bias)), lrn.beta);
        vec_store_upto(dst + c, vec_load_upto(src + c, channels - c) / divisor, channels - c);
    }
}

const irr_lrn_kernels IRR_KERNELS(irr_lrn_kernels) = {pixel};
