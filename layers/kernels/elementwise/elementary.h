/* Logarithms, powers, and circular and hyperbolic functions on vectors, good to a few units in the last
 * place. Their series are Taylor's. The rare lanes that lie outside a function's usual range go to the C
 * library. */
#ifndef IRR_KERNELS_ELEMENTARY_H
#define IRR_KERNELS_ELEMENTARY_H

#include "layers/kernels/vector/vector_math.h"

#include <float.h>
#include <math.h>

/* Too wide for a register, so it is never passed or compared. */
typedef double dvec __attribute__((vector_size(2 * sizeof(vec))));
#define WIDE(x) __builtin_convertvector((x), dvec)
#define NARROW(x) __builtin_convertvector((x), vec)

#define OUT_OF_LINE static __attribute__((noinline, unused))

OUT_OF_LINE vec ask_library(vec y, ivec usual, float (*function)(float), vec x) {
    for (int lane = 0; lane < VEC_LANES; lane++)
        if (!usual[lane])
            y[lane] = function(x[lane]);
    return y;
}

OUT_OF_LINE vec ask_library_of_two(vec y, ivec usual, float (*function)(float, float), vec a, vec b) {
    for (int lane = 0; lane < VEC_LANES; lane++)
        if (!usual[lane])
            y[lane] = function(a[lane], b[lane]);
    return y;
}

/* `y` in the usual lanes, and function(x) in the others. */
IRR_INLINE vec mended(vec y, ivec usual, float (*function)(float), vec x) {
    return ivec_any(~usual) ? ask_library(y, usual, function, x) : y;
}

IRR_INLINE vec flip_sign(vec x, ivec top_bit) {
    return (vec)((ivec)x ^ (top_bit & INT32_MIN));
}

/* Halves go to even. Any x. */
IRR_INLINE vec round_to_even(vec x) {
    const vec size = vec_abs(x);
    return vec_copy_sign(vec_select(size < 0x1p23F, (size + 0x1p23F) - 0x1p23F, size), x);
}

IRR_INLINE vec round_to_zero(vec x) {
    const vec size = vec_abs(x), whole = vec_from_int(vec_truncate(vec_min(size, vec_splat(0x1p23F))));
    return vec_copy_sign(vec_select(size < 0x1p23F, whole, size), x);
}

/* 1 + z/3 + z^2/5 + ..., which is atanh(s)/s for z = s^2, and atan(s)/s for z = -s^2. */
IRR_INLINE vec odd_series(vec z, int terms) {
    vec sum = vec_splat(1.0F / (float)(2 * terms - 1));
    IRR_UNROLL
    for (int k = terms - 2; k >= 0; k--)
        sum = vec_fma(sum, z, vec_splat(1.0F / (float)(2 * k + 1)));
    return sum;
}

/* For positive normal x, to 12 digits: results that are whole numbers must come out whole. */
IRR_INLINE void wide_logarithm(vec x, dvec *result) {
    const ivec exponent = (ivec)((uvec)x - 0x3f3504f3U) >> 23; /* leaves a factor from sqrt(1/2) to sqrt(2) */
    const dvec factor = WIDE((vec)((uvec)x - ((uvec)exponent << 23)));
    const dvec s = (factor - 1) / (factor + 1), z = s * s, zz = z * z;
    const dvec tail = (2.0 / 9 + z * (2.0 / 11)) + zz * (2.0 / 13);
    const dvec series = (2 + z * (2.0 / 3)) + zz * ((2.0 / 5 + z * (2.0 / 7)) + zz * tail);
    *result = WIDE(vec_from_int(exponent)) * M_LN2 + s * series;
}

OUT_OF_LINE vec logarithm(vec x) {
    dvec wide;
    wide_logarithm(x, &wide);
    const vec y = vec_select(x == 0, vec_splat(-INFINITY), NARROW(wide));
    return mended(y, ((x >= FLT_MIN) & (x <= FLT_MAX)) | (x == 0), logf, x);
}

/* For finite x >= 0. */
IRR_INLINE vec log_of_one_plus(vec x) {
    const vec sum = 1 + x;
    return logarithm(sum) + (x - (sum - 1)) / sum;
}

IRR_INLINE vec power(vec base, vec exponent) {
    const vec size = vec_abs(base);
    dvec t;
    wide_logarithm(size, &t);
    t *= WIDE(exponent);
    const vec rough = NARROW(t), doublings = vec_round(vec_clamp(rough, -87, 87) * (float)M_LOG2E);
    const dvec r = t - WIDE(doublings) * M_LN2, rr = r * r, fourth = rr * rr;
    const dvec low = (1 + r) + rr * (1.0 / 2 + r * (1.0 / 6));
    const dvec middle = (1.0 / 24 + r * (1.0 / 120)) + rr * (1.0 / 720 + r * (1.0 / 5040));
    const dvec series = low + fourth * (middle + fourth * (1.0 / 40320 + r * (1.0 / 362880)));
    const ivec vanishes = (size == 0) & (exponent > 0), negative = (ivec)base < 0;
    const ivec whole = round_to_even(exponent) == exponent;
    const ivec odd = whole & (round_to_even(exponent / 2) * 2 != exponent);
    vec y =
        vec_select(vanishes, vec_zero(), NARROW(series) * vec_from_exponent(doublings + (0x1.8p23F + 127)));
    y = flip_sign(y, negative & odd);
    const ivec usual =
        vanishes | ((size >= FLT_MIN) & (size <= FLT_MAX) & (vec_abs(rough) < 87) & (whole | ~negative));
    return ivec_any(~usual) ? ask_library_of_two(y, usual, powf, base, exponent) : y;
}

IRR_INLINE vec soft_plus(vec x) {
    const vec small = vec_exp(-vec_abs(x)), s = small / (2 + small);
    return vec_fma(s + s, odd_series(s * s, 7), vec_max(vec_zero(), x));
}

/* ---- Circular functions ---- */

#define LARGEST_ANGLE 0x1p20F

/* Of what is left of an angle after whole quarter turns. */
typedef struct turned {
    vec sine, cosine;
    ivec quarters;
} turned;

IRR_INLINE turned turn(vec x) {
    const vec quarters = vec_round(vec_min(vec_abs(x), vec_splat(LARGEST_ANGLE)) * (float)M_2_PI);
    const dvec count = WIDE(quarters);
    const vec r = NARROW(WIDE(vec_abs(x)) - count * 0x1.921fb544p0 - count * 6.077100506506192e-11),
              z = r * r;
    vec sine = vec_fma(z, vec_splat(1.0F / 362880), vec_splat(-1.0F / 5040));
    sine = vec_fma(z, vec_fma(z, sine, vec_splat(1.0F / 120)), vec_splat(-1.0F / 6));
    vec cosine = vec_fma(z, vec_splat(-1.0F / 3628800), vec_splat(1.0F / 40320));
    cosine = vec_fma(z, vec_fma(z, cosine, vec_splat(-1.0F / 720)), vec_splat(1.0F / 24));
    cosine = vec_fma(z, vec_fma(z, cosine, vec_splat(-0.5F)), vec_splat(1));
    return (turned){vec_fma(r * z, sine, r), cosine, vec_truncate(quarters)};
}

IRR_INLINE vec sine_after(turned angle, ivec quarters) {
    return flip_sign(vec_select((quarters & 1) != 0, angle.cosine, angle.sine), (ivec)((uvec)quarters << 30));
}

IRR_INLINE vec sine(vec x) {
    const turned angle = turn(x);
    return mended(flip_sign(sine_after(angle, angle.quarters), (ivec)x), vec_abs(x) < LARGEST_ANGLE, sinf, x);
}

IRR_INLINE vec cosine(vec x) {
    const turned angle = turn(x);
    return mended(sine_after(angle, angle.quarters + 1), vec_abs(x) < LARGEST_ANGLE, cosf, x);
}

IRR_INLINE vec tangent(vec x) {
    const turned angle = turn(x);
    const vec y = sine_after(angle, angle.quarters) / sine_after(angle, angle.quarters + 1);
    return mended(flip_sign(y, (ivec)x), vec_abs(x) < LARGEST_ANGLE, tanf, x);
}

/* Of a point in the first quadrant. */
OUT_OF_LINE vec angle_of(vec y, vec x) {
    const float tan_of_a_sixteenth_turn = 0.41421356F;
    const ivec flat = y < x * tan_of_a_sixteenth_turn, steep = x < y * tan_of_a_sixteenth_turn;
    const vec t =
        vec_select(flat, y, vec_select(steep, -x, y - x)) / vec_select(flat, x, vec_select(steep, y, y + x));
    const vec start = vec_select(flat, vec_zero(), vec_select(steep, vec_splat(M_PI_2), vec_splat(M_PI_4)));
    return vec_fma(t, odd_series(-t * t, 9), start);
}

IRR_INLINE vec arc_tangent(vec x) {
    return flip_sign(angle_of(vec_abs(x), vec_splat(1)), (ivec)x);
}

IRR_INLINE vec arc_sine(vec x) {
    return flip_sign(angle_of(vec_abs(x), vec_sqrt((1 - x) * (1 + x))), (ivec)x);
}

IRR_INLINE vec arc_cosine(vec x) {
    const vec acute = angle_of(vec_sqrt((1 - x) * (1 + x)), vec_abs(x));
    return vec_select(x < 0, (float)M_PI - acute, acute);
}

/* ---- Hyperbolic functions ---- */

IRR_INLINE vec hyperbolic_sine(vec x) {
    const vec less = vec_expm1(vec_abs(x));
    return mended(flip_sign((less + less / (less + 1)) / 2, (ivec)x), vec_abs(x) < 88, sinhf, x);
}

IRR_INLINE vec hyperbolic_cosine(vec x) {
    const vec grown = vec_exp(vec_abs(x));
    return mended((grown + 1 / grown) / 2, vec_abs(x) < 88, coshf, x);
}

IRR_INLINE vec area_sine(vec x) {
    const vec y = log_of_one_plus(vec_abs(x) + x * x / (1 + vec_sqrt(1 + x * x)));
    return mended(flip_sign(y, (ivec)x), vec_abs(x) < 0x1p60F, asinhf, x);
}

IRR_INLINE vec area_cosine(vec x) {
    return mended(log_of_one_plus((x - 1) + vec_sqrt((x - 1) * (x + 1))), (x >= 1) & (x < 0x1p60F), acoshf,
                  x);
}

IRR_INLINE vec area_tangent(vec x) {
    const vec size = vec_abs(x);
    return mended(flip_sign(log_of_one_plus(2 * size / (1 - size)) / 2, (ivec)x), size < 1, atanhf, x);
}

#endif
