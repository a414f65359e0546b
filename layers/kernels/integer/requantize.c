#include "layers/kernels/integer/requantize.h"
#include "layers/kernels/vector/codes.h"

/* All that decides which instructions a pass takes. */
typedef struct form {
    irr_held src;
    irr_combination combination;
    irr_held operand, dst;
    bool clamps, rounds, one_operand;
} form;

/* A vector's worth of columns, and what stays the same all the way down them. */
typedef struct strip {
    const char *src, *operand;
    char *dst;
    int64_t src_stride, operand_stride, dst_stride;
    vec gain, bias, operand_gain, operand_bias, after, low, high, only_operand;
} strip;

IRR_INLINE int64_t width_of(irr_held held) {
    return held == IRR_HELD_CODES ? 1 : 4;
}

IRR_INLINE vec load(irr_held held, const char *src, int n) {
    if (held == IRR_HELD_CODES)
        return vec_from_int(ivec_load_u8((const uint8_t *)src, n));
    if (held == IRR_HELD_SUMS) /* whose rows are whole vectors */
        return vec_from_int(ivec_load((const int32_t *)src));
    return vec_load_upto((const float *)src, n);
}

IRR_INLINE vec compute(form f, const strip *s, int64_t row, int n) {
    vec y = load(f.src, s->src + row * s->src_stride, n) * s->gain;
    y += s->bias;
    if (f.combination) {
        vec operand =
            f.one_operand ? s->only_operand : load(f.operand, s->operand + row * s->operand_stride, n);
        operand *= s->operand_gain;
        if (f.combination == IRR_COMBINE_ADD) {
            y += operand;
        } else {
            operand += s->operand_bias;
            y = f.combination == IRR_COMBINE_MULTIPLY ? y * operand : y / operand;
            y += s->after;
        }
    }
    if (f.clamps)
        y = vec_min(s->high, vec_max(s->low, y));
    return f.rounds ? vec_round(y) : y;
}

IRR_INLINE void take_rows(form f, strip *s, int count, int n) {
    vec y[4];
    IRR_UNROLL
    for (int i = 0; i < 4; i++)
        y[i] = i < count ? compute(f, s, i, n) : y[0];
    if (f.dst == IRR_HELD_CODES) {
        const bvec codes = vec_to_codes(y);
        IRR_UNROLL
        for (int i = 0; i < count; i++)
            codes_store((uint8_t *)s->dst + i * s->dst_stride, codes, i, n);
    } else {
        IRR_UNROLL
        for (int i = 0; i < count; i++)
            vec_store_upto((float *)(s->dst + i * s->dst_stride), y[i], n);
    }
    s->src += count * s->src_stride;
    s->dst += count * s->dst_stride;
    if (f.combination)
        s->operand += count * s->operand_stride;
}

IRR_INLINE vec parameter(const float *array, const irr_pass_rows *r, int64_t column) {
    return r->one_channel ? vec_splat(array[r->channel]) : vec_load(array + r->channel + column);
}

IRR_INLINE void take_strip(form f, const irr_pass *pass, const irr_pass_rows *r, int64_t column, int n) {
    strip s = {.src = r->src.data + column * width_of(f.src),
               .dst = r->dst.data + column * width_of(f.dst),
               .src_stride = f.src == IRR_HELD_SUMS ? IRR_SUMS_WIDTH * width_of(f.src) : r->src.stride,
               .dst_stride = r->dst.stride,
               .gain = parameter(pass->gain, r, column),
               .bias = parameter(pass->bias, r, column)};
    if (f.combination) {
        s.operand = r->operand.data + (f.one_operand ? 0 : column * width_of(f.operand));
        s.operand_stride = f.one_operand ? 0 : r->operand.stride;
        s.operand_gain = parameter(pass->operand_gain, r, column);
        if (f.one_operand)
            s.only_operand = vec_splat(load(f.operand, s.operand, 1)[0]);
    }
    if (f.combination > IRR_COMBINE_ADD) {
        s.operand_bias = parameter(pass->operand_bias, r, column);
        s.after = parameter(pass->after, r, column);
    }
    if (f.clamps) {
        s.low = parameter(pass->low, r, column);
        s.high = parameter(pass->high, r, column);
    }
    int64_t rows = r->rows;
    for (; rows >= 4; rows -= 4)
        take_rows(f, &s, 4, n);
    for (; rows; rows--)
        take_rows(f, &s, 1, n);
}

static void take_any_strip(form f, const irr_pass *pass, const irr_pass_rows *r, int64_t column, int n) {
    take_strip(f, pass, r, column, n);
}

#define KEY(src, combination, operand, dst, clamps, rounds, one_operand)                                     \
    ((src) | (combination) << 2 | (operand) << 4 | (dst) << 6 | (clamps) << 8 | (rounds) << 9 |              \
     (one_operand) << 10)

/* The usual forms have loops of their own. Returns the columns done. */
static int64_t take_usual(form f, const irr_pass *pass, const irr_pass_rows *r) {
    int64_t column = 0;
    switch (KEY(f.src, f.combination, f.operand, f.dst, f.clamps, f.rounds, f.one_operand)) {
#define FORM(...)                                                                                            \
    case KEY(__VA_ARGS__):                                                                                   \
        for (; column + VEC_LANES <= r->columns; column += VEC_LANES)                                        \
            take_strip((form){__VA_ARGS__}, pass, r, column, VEC_LANES);                                     \
        break
#define USUAL(src, combination, operand, dst, ...)                                                           \
    FORM(IRR_HELD_##src, IRR_COMBINE_##combination, IRR_HELD_##operand, IRR_HELD_##dst, __VA_ARGS__)
        USUAL(SUMS, NOTHING, FLOATS, CODES, true, false, false);
        USUAL(SUMS, NOTHING, FLOATS, FLOATS, true, true, false);
        USUAL(SUMS, NOTHING, FLOATS, FLOATS, false, false, false);
        USUAL(SUMS, ADD, CODES, CODES, true, false, false);
        USUAL(SUMS, ADD, FLOATS, FLOATS, false, false, false);
        USUAL(FLOATS, NOTHING, FLOATS, CODES, true, false, false);
        USUAL(FLOATS, ADD, CODES, CODES, true, false, false);
        USUAL(CODES, MULTIPLY, CODES, CODES, true, false, false);
#undef USUAL
#undef FORM
    default:
        break;
    }
    return column;
}

static void take_pass(const irr_pass *pass, const irr_pass_rows *r) {
    const form f = {r->src.held,
                    pass->combination,
                    pass->combination ? r->operand.held : IRR_HELD_FLOATS,
                    r->dst.held,
                    pass->low != NULL,
                    pass->rounds && r->dst.held != IRR_HELD_CODES,
                    pass->combination && r->one_operand};
    for (int64_t column = take_usual(f, pass, r); column < r->columns; column += VEC_LANES)
        take_any_strip(f, pass, r, column,
                       r->columns - column < VEC_LANES ? (int)(r->columns - column) : VEC_LANES);
}

/* The whole part of a zero point is subtracted in integers, where nothing cancels inexactly. */
static void subtract_zeros(int32_t *sums, int64_t rows, int64_t columns, const int32_t *row_sums,
                           const float *zeros) {
    for (int64_t column = 0; column < columns; column += VEC_LANES) {
        const vec zero = vec_load(zeros + column), whole = vec_round(zero), fraction = zero - whole;
        for (int64_t row = 0; row < rows; row++) {
            int32_t *at = sums + row * IRR_SUMS_WIDTH + column;
            const uvec exact = (uvec)ivec_load(at) - (uvec)vec_truncate(whole) * (uint32_t)row_sums[row];
            const vec rest = fraction * (float)row_sums[row];
            ivec_store(at, (ivec)(vec_from_int((ivec)exact) - rest));
        }
    }
}

const irr_requantize_kernels IRR_KERNELS(irr_requantize_kernels) = {take_pass, subtract_zeros};
