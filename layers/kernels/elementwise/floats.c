#include "layers/kernels/elementwise/elementary.h"
#include "layers/kernels/elementwise/map.h"

#ifdef IRR_TARGET_PORTABLE
#define LARGEST_QUOTIENT 1 /* without a fused multiply-add, the remainders of others are not exact */
#else
#define LARGEST_QUOTIENT 0x1p22F
#endif

IRR_INLINE vec where(ivec mask, vec x) {
    return (vec)(mask & (ivec)x);
}

IRR_INLINE vec truth(ivec mask) {
    return (vec)(mask & 1);
}

IRR_INLINE vec round_down(vec x) {
    const vec nearest = round_to_even(x);
    return nearest - where(nearest > x, vec_splat(1));
}

IRR_INLINE vec round_away(vec x) {
    const vec whole = round_to_zero(vec_abs(x));
    return vec_copy_sign(whole + where(vec_abs(x) - whole >= 0.5F, vec_splat(1)), x);
}

/* Exact, as fmodf() is. The quotient may have been rounded up to a whole number. */
IRR_INLINE vec remainder_of(vec a, vec b) {
    const vec divisor = vec_abs(b), quotient = vec_abs(a) / divisor;
    const vec whole = vec_from_int(vec_truncate(vec_min(quotient, vec_splat(LARGEST_QUOTIENT))));
    const vec rest = vec_fma(-whole, divisor, vec_abs(a));
    const vec y = vec_copy_sign(rest + where(rest < 0, divisor), a);
    const ivec usual = (quotient < LARGEST_QUOTIENT) & (divisor <= FLT_MAX);
    return ivec_any(~usual) ? ask_library_of_two(y, usual, fmodf, a, b) : y;
}

static float floor_remainder_of_one(float a, float b) {
    const float rest = fmodf(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* The same bits: what the nearest multiple leaves is exact, and a zero has the sign of `a`. */
IRR_INLINE vec floor_remainder(vec a, vec b) {
    const vec size = vec_abs(a), step = flip_sign(b, (ivec)a), quotient = size / step;
    const vec rest = flip_sign(vec_fma(-vec_round(quotient), step, size), (ivec)a);
    const vec y = vec_select(flip_sign(rest, (ivec)b) < 0, rest + b, rest);
    const ivec unusual = /* an infinite `b` too; as integers, NaN is the largest */
        (ivec)vec_abs(vec_fma(b, vec_zero(), quotient)) >= (ivec)vec_splat(LARGEST_QUOTIENT);
    return ivec_any(unusual) ? ask_library_of_two(y, ~unusual, floor_remainder_of_one, a, b) : y;
}

/* The same again for one divisor, without divisions. The inverse errs low, so that less than half a step is
 * never rounded up, which would not be exact. Returns how many it did before it met unusual numbers. */
static int64_t floor_remainders_by(const float *a, float b, float *dst, int64_t count) {
    enum { VECTORS = 4 };
    const float step = fabsf(b);
    if (!(step > 0x1p-60F && step < 0x1p60F))
        return 0;
    const float inverse = (1 - 0x1p-22F) / step;
    const ivec limit = (ivec)vec_splat(step * (LARGEST_QUOTIENT / 8.0F));
    for (int64_t i = 0; i < count; i += (int64_t)VECTORS * VEC_LANES) {
        vec y[VECTORS];
        ivec room = {0}; /* negative past the limit */
        IRR_UNROLL
        for (int64_t v = 0; v < VECTORS; v++) {
            const vec x = vec_load(a + i + v * VEC_LANES), size = vec_abs(x);
            const vec rest = flip_sign(vec_fma(vec_round(size * inverse), vec_splat(-step), size), (ivec)x);
            y[v] = rest - where(flip_sign(rest, (ivec)vec_splat(b)) < 0, vec_splat(-b));
            room |= limit - (ivec)size;
        }
        if (ivec_any(room < 0))
            return i;
        IRR_UNROLL
        for (int64_t v = 0; v < VECTORS; v++)
            vec_store(dst + i + v * VEC_LANES, y[v]);
    }
    return count;
}

static void floor_remainders(const float *a, const float *b, bool one_divisor, float *dst, int64_t count) {
    for (int64_t i = one_divisor ? floor_remainders_by(a, *b, dst, count) : 0; i < count; i += VEC_LANES)
        vec_store(dst + i, floor_remainder(vec_load(a + i), vec_load(b + i)));
}

IRR_INLINE vec whole_power(vec x, int64_t exponent) {
    vec y = exponent & 1 ? x : vec_splat(1);
    while (exponent >>= 1) {
        x *= x;
        if (exponent & 1)
            y *= x;
    }
    return y;
}

IRR_INLINE vec classify(vec x, int32_t wanted) {
    const ivec finite = vec_abs(x) <= FLT_MAX, number = vec_abs(x) <= INFINITY;
    const ivec classes = (finite & IRR_CLASS_FINITE) | (~number & IRR_CLASS_NAN) |
                         ((x > FLT_MAX) & IRR_CLASS_PLUS_INFINITY) |
                         ((x < -FLT_MAX) & IRR_CLASS_MINUS_INFINITY);
    return truth((classes & wanted) != 0);
}

/* One case of a switch over operations. */
#define EACH(expression)                                                                                     \
    for (int64_t i = 0; i < count; i += VEC_LANES)                                                           \
        vec_store(dst + i, (expression));                                                                    \
    break
#define A vec_load(a + i)
#define B vec_load(b + i)
#define C vec_load(c + i)

static void map_floats(irr_operation operation, const irr_span *span) {
    const float *a = span->in[0], *b = span->in[1], *c = span->in[2];
    const int64_t count = span->count, parameter = span->parameters[0];
    float *dst = span->dst;
    /* clang-format off */
    switch (operation) {
    case IRR_MAP_POWER:         EACH(power(A, B));
    case IRR_MAP_MOD:           EACH(remainder_of(A, B));
    case IRR_MAP_FLOOR_MOD:     floor_remainders(a, b, span->second_is_uniform, dst, count); break;
    case IRR_MAP_EQUAL:         EACH(truth(A == B));
    case IRR_MAP_NOT_EQUAL:     EACH(truth(A != B));
    case IRR_MAP_LESS:          EACH(truth(A < B));
    case IRR_MAP_LESS_EQUAL:    EACH(truth(A <= B));
    case IRR_MAP_GREATER:       EACH(truth(A > B));
    case IRR_MAP_GREATER_EQUAL: EACH(truth(A >= B));
    case IRR_MAP_LOGICAL_AND:   EACH(truth((A != 0) & (B != 0)));
    case IRR_MAP_LOGICAL_OR:    EACH(truth((A != 0) | (B != 0)));
    case IRR_MAP_LOGICAL_XOR:   EACH(truth((A != 0) ^ (B != 0)));
    case IRR_MAP_SELU:          EACH(C * vec_select(A > 0, A, B * vec_expm1(A)));
    case IRR_MAP_ABS:           EACH(vec_abs(A));
    case IRR_MAP_NEGATIVE:      EACH(-A);
    case IRR_MAP_SIGN:          EACH(vec_select(vec_abs(A) > 0, vec_copy_sign(vec_splat(1), A), A));
    case IRR_MAP_FLOOR:         EACH(round_down(A));
    case IRR_MAP_CEILING:       EACH(-round_down(-A));
    case IRR_MAP_ROUND_TO_EVEN: EACH(round_to_even(A));
    case IRR_MAP_ROUND_AWAY:    EACH(round_away(A));
    case IRR_MAP_CLASSIFY:      EACH(classify(A, (int32_t)parameter));
    case IRR_MAP_WHOLE_POWER:   EACH(whole_power(A, parameter));
    case IRR_MAP_INVERSE:       EACH(1 / A);
    case IRR_MAP_SQRT:          EACH(vec_sqrt(A));
    case IRR_MAP_INVERSE_SQRT:  EACH(1 / vec_sqrt(A));
    case IRR_MAP_SOFT_SIGN:     EACH(A / (1 + vec_abs(A)));
    case IRR_MAP_EXP:           EACH(vec_exp(A));
    case IRR_MAP_ERF:           EACH(vec_erf(A));
    case IRR_MAP_SOFT_PLUS:     EACH(soft_plus(A));
    case IRR_MAP_LOG:           EACH(logarithm(A));
    case IRR_MAP_SIN:           EACH(sine(A));
    case IRR_MAP_COS:           EACH(cosine(A));
    case IRR_MAP_TAN:           EACH(tangent(A));
    case IRR_MAP_ASIN:          EACH(arc_sine(A));
    case IRR_MAP_ACOS:          EACH(arc_cosine(A));
    case IRR_MAP_ATAN:          EACH(arc_tangent(A));
    case IRR_MAP_SINH:          EACH(hyperbolic_sine(A));
    case IRR_MAP_COSH:          EACH(hyperbolic_cosine(A));
    case IRR_MAP_ASINH:         EACH(area_sine(A));
    case IRR_MAP_ACOSH:         EACH(area_cosine(A));
    case IRR_MAP_ATANH:         EACH(area_tangent(A));
    /* clang-format on */
    default:
        IRR_KERNELS(irr_arithmetic_kernels)
            .apply((irr_arithmetic)operation,
                   &(irr_arithmetic_rows){
                       .a = a, .b = b, .dst = dst, .a_step = 1, .b_step = 1, .rows = 1, .length = count});
    }
}

const irr_float_map_kernels IRR_KERNELS(irr_float_map_kernels) = {map_floats};
