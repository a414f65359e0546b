#include "layers/kernels/special.h"
#include "layers/kernels/vector/vector_math.h"

#include <math.h>

/* Adding a power of two that is this much greater than a number pushes its other bits out. */
IRR_INLINE vec keep_bits(vec magnitude, int mantissa_bits, float least_normal) {
    const vec binade = vec_max((vec)((ivec)magnitude & 0x7f800000), vec_splat(least_normal));
    const vec large = binade * (float)(1 << (23 - mantissa_bits));
    return magnitude + large - large;
}

static void fake_convert(const irr_scaled_row *given, const irr_float_grid *given_grid) {
    const irr_scaled_row row = *given;
    const irr_float_grid grid = *given_grid;
    const vec one_x = vec_splat(*row.src[0]), one_scale = vec_splat(*row.src[1]),
              one_shift = vec_splat(*row.src[2]);
    for (int64_t i = 0; i < row.length; i += VEC_LANES) {
        const int64_t lanes = row.length - i;
        const vec x = row.step[0] ? vec_load_upto(row.src[0] + i, lanes) : one_x;
        const vec scale = row.step[1] ? vec_load_upto(row.src[1] + i, lanes) : one_scale;
        const vec shift = row.step[2] ? vec_load_upto(row.src[2] + i, lanes) : one_shift;
        const vec scaled = x * scale - shift;
        const vec half = keep_bits(vec_min(vec_splat(grid.greatest), vec_abs(scaled)), 10, 0x1p-14F);
        const vec rounded = vec_copy_sign(keep_bits(half, grid.mantissa_bits, grid.least_normal), scaled);
        vec_store_upto(row.dst + i, (rounded + shift) / scale, lanes);
    }
}

/* For normal numbers above 0. */
IRR_INLINE vec logarithm(vec x) {
    const ivec exponent = (ivec)((uvec)x - 0x3f3504f3) >> 23; /* so that the rest is near 1 */
    const vec rest = (vec)((uvec)x - ((uvec)exponent << 23)), t = (rest - 1.0F) / (rest + 1.0F),
              square = t * t;
    vec series = vec_fma(square, vec_splat(2.0F / 7), vec_splat(2.0F / 5));
    series = vec_fma(square, vec_fma(square, series, vec_splat(2.0F / 3)), vec_splat(2));
    return vec_fma(vec_from_int(exponent), vec_splat(0.693147181F), t * series);
}

IRR_INLINE vec polynomial(const float coefficients[9], vec x) {
    vec sum = vec_splat(coefficients[0]);
    IRR_UNROLL
    for (int i = 1; i < 9; i++)
        sum = vec_fma(sum, x, vec_splat(coefficients[i]));
    return sum;
}

/* The polynomials are from Giles, "Approximating the erfinv function" (2010). */
static void inverse_erf(const float *src, float *dst, int64_t length) {
    static const float middle[] = {2.81022636e-08F,  3.43273939e-07F, -3.5233877e-06F,
                                   -4.39150654e-06F, 2.1858087e-04F,  -1.25372503e-03F,
                                   -4.17768164e-03F, 0.246640727F,    1.50140941F};
    static const float tails[] = {-2.00214257e-04F, 1.00950558e-04F, 1.34934322e-03F,
                                  -3.67342844e-03F, 5.73950773e-03F, -7.6224613e-03F,
                                  9.43887047e-03F,  1.00167406F,     2.83297682F};
    for (int64_t i = 0; i < length; i += VEC_LANES) {
        const vec x = vec_load_upto(src + i, length - i), room = (1.0F - x) * (1.0F + x),
                  w = -logarithm(room);
        vec ratio = polynomial(middle, w - 2.5F);
        if (ivec_any(w >= 5.0F))
            ratio = vec_select(w < 5.0F, ratio, polynomial(tails, vec_sqrt(w) - 3.0F));
        const vec beyond = vec_select(room == 0.0F, vec_splat(INFINITY), vec_splat(NAN));
        vec_store_upto(dst + i, x * vec_select(room > 0.0F, ratio, beyond), length - i);
    }
}

const irr_special_kernels IRR_KERNELS(irr_special_kernels) = {fake_convert, inverse_erf};
