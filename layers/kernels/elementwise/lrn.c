#include "layers/kernels/elementwise/lrn.h"
#include "layers/kernels/elementwise/elementary.h"

IRR_INLINE vec raised(vec base, float exponent) {
    if (exponent != 0.75F && exponent != 0.5F)
        return power(base, vec_splat(exponent));
    const vec root = vec_sqrt(base);
    return exponent == 0.5F ? root : root * vec_sqrt(root);
}

static void normalize_line(const irr_lrn *given, const irr_lrn_line *line, float *squares) {
    const irr_lrn lrn = *given;
    const irr_lrn_line l = *line;
    for (int64_t i = 0; i < l.length; i += VEC_LANES) {
        vec sum = vec_zero();
        for (int64_t row = 0; row < l.rows; row++) {
            const vec x = vec_load_upto(l.window + row * l.length + i, l.length - i);
            sum = vec_fma(x, x, sum);
        }
        vec_store(squares + lrn.reach + i, sum);
    }
    for (int64_t i = 0; i < l.length; i += VEC_LANES) {
        vec sum = vec_zero();
        for (int64_t k = 0; k <= 2 * lrn.reach; k++)
            sum += vec_load(squares + i + k);
        const vec divisor = raised(vec_fma(sum, vec_splat(lrn.gain), vec_splat(lrn.bias)), lrn.beta);
        vec_store_upto(l.dst + i, vec_load_upto(l.src + i, l.length - i) / divisor, l.length - i);
    }
}

const irr_lrn_kernels IRR_KERNELS(irr_lrn_kernels) = {normalize_line};
