/* Transcendental functions on vectors, good to a few units in the last place of their range. NaN goes
 * through. */
#ifndef IRR_KERNELS_VECTOR_MATH_H
#define IRR_KERNELS_VECTOR_MATH_H

#include "layers/kernels/vector/vector.h"

IRR_INLINE vec vec_clamp(vec x, float low, float high) {
    return vec_min(vec_splat(high), vec_max(vec_splat(low), x));
}

#ifndef VEC_HAS_PRELU
IRR_INLINE vec vec_prelu(vec x, vec slope) {
    return vec_fma(vec_min(x, vec_zero()), slope, vec_max(vec_zero(), x));
}
#endif

IRR_INLINE vec vec_copy_sign(vec magnitude, vec sign) {
    return (vec)((ivec)magnitude | ((ivec)sign & INT32_MIN));
}

/* 2^(e - 127) from the sum of 0x1.8p23 and a whole number e in 0..255. */
IRR_INLINE vec vec_from_exponent(vec sum) {
    return (vec)((uvec)sum << 23);
}

/* Splits x into n ln 2 + r, and returns e^r - 1 with 2^(n-1) in *half_scale; n is in -126..128. */
IRR_INLINE vec vec_exp_parts(vec x, vec *half_scale) {
    const vec magic = vec_splat(0x1.8p23F + 126);
    x = vec_clamp(x, -87.6F, 89.0F);
    const vec shifted = vec_fma(x, vec_splat(1.44269504F), magic), n = shifted - magic;
    const vec r = vec_fma(n, vec_splat(2.12194440e-4F), vec_fma(n, vec_splat(-0.693359375F), x));
    *half_scale = vec_from_exponent(shifted);
    vec series = vec_fma(r, vec_splat(1.0F / 720), vec_splat(8.36915e-3F));
    series = vec_fma(r, series, vec_splat(4.166683e-2F));
    series = vec_fma(r, series, vec_splat(0.16666524F));
    series = vec_fma(r, series, vec_splat(0.5F));
    return vec_fma(r * r, series, r);
}

/* Exactly 0 below about -87, and infinite above 88.73. */
IRR_INLINE vec vec_exp(vec x) {
    vec half_scale;
    const vec excess = vec_exp_parts(x, &half_scale);
    return vec_fma(excess, vec_splat(2), vec_splat(2)) * half_scale;
}

/* (2^r - 1) / r for |r| <= 0.5. */
IRR_INLINE vec vec_exp2_series(vec r) {
    vec series = vec_fma(r, vec_splat(1.32647425e-3F), vec_splat(9.671518e-3F));
    series = vec_fma(r, series, vec_splat(5.55073376e-2F));
    series = vec_fma(r, series, vec_splat(0.24022242F));
    return vec_fma(r, series, vec_splat(0.693146978F));
}

/* 2^x for x <= 127, and exactly 0 below -126.5. Cheaper than vec_exp(). */
IRR_INLINE vec vec_exp2(vec x) {
    const vec magic = vec_splat(0x1.8p23F + 127);
    x = vec_max(vec_splat(-127), x);
    const vec shifted = x + magic, r = x - (shifted - magic);
    return vec_fma(r, vec_exp2_series(r), vec_splat(1)) * vec_from_exponent(shifted);
}

/* e^x - 1 for x <= 88, accurate near 0. */
IRR_INLINE vec vec_expm1(vec x) {
    vec half_scale;
    const vec excess = vec_exp_parts(x, &half_scale), scale = half_scale + half_scale;
    return vec_fma(excess, scale, scale - 1.0F);
}

IRR_INLINE vec vec_sigmoid(vec x) {
    return 1.0F / (1.0F + vec_exp(-x));
}

IRR_INLINE vec vec_tanh(vec x) {
    const vec less = vec_expm1(-2.0F * vec_abs(x));
    return vec_copy_sign(vec_abs(less / (less + 2.0F)), x);
}

/* 1 - erf(x) for x >= 0, within 2e-7 (Abramowitz and Stegun, 7.1.26). */
IRR_INLINE vec vec_erfc_positive(vec x) {
    const vec t = 1.0F / vec_fma(x, vec_splat(0.3275911F), vec_splat(1));
    vec series = vec_fma(t, vec_splat(1.061405429F), vec_splat(-1.453152027F));
    series = vec_fma(t, series, vec_splat(1.421413741F));
    series = vec_fma(t, series, vec_splat(-0.284496736F));
    series = vec_fma(t, series, vec_splat(0.254829592F));
    return series * t * vec_exp(-x * x);
}

IRR_INLINE vec vec_erf(vec x) {
    return vec_copy_sign(vec_abs(1.0F - vec_erfc_positive(vec_abs(x))), x);
}

#endif
