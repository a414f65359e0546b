#include "layers/kernels/integer/requantize.h"
#include "layers/kernels/vector/codes.h"

/* All that decides which instructions a pass takes. */
typedef struct form {
    irr_held src;
    irr_combination combination;
    irr_held operand, dst;
    bool clamps, rounds, one_operand;
} form;

/* What stays the same all the way down a vector's worth of columns. */
typedef struct numbers {
    vec gain, bias, operand_gain, operand_bias, after, low, high, only_operand;
} numbers;

/* One, two or four vectors of columns. Four vectors of codes are packed at once, from as few rows as can be.
 */
typedef struct strip {
    const char *src, *operand;
    char *dst;
    int64_t src_stride, operand_stride, dst_stride;
    numbers of[4];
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

IRR_INLINE vec compute(form f, const strip *s, int64_t row, int64_t vector, int n) {
    const numbers *k = &s->of[vector];
    const int64_t column = vector * VEC_LANES;
    vec y = load(f.src, s->src + row * s->src_stride + column * width_of(f.src), n) * k->gain;
    y += k->bias;
    if (f.combination) {
        vec operand =
            f.one_operand
                ? k->only_operand
                : load(f.operand, s->operand + row * s->operand_stride + column * width_of(f.operand), n);
        operand *= k->operand_gain;
        if (f.combination == IRR_COMBINE_ADD) {
            y += operand;
        } else {
            operand += k->operand_bias;
            y = f.combination == IRR_COMBINE_MULTIPLY ? y * operand : y / operand;
            y += k->after;
        }
    }
    if (f.clamps)
        y = vec_min(k->high, vec_max(k->low, y));
    return f.rounds ? vec_round(y) : y;
}

IRR_INLINE void take_rows(form f, strip *s, int rows, int vectors, int n) {
    vec y[4];
    IRR_UNROLL
    for (int i = 0; i < 4; i++)
        y[i] = i < rows * vectors ? compute(f, s, i / vectors, i % vectors, n) : y[0];
    if (f.dst == IRR_HELD_CODES)
        codes_store_rows(s->dst, s->dst_stride, y, rows, vectors, vectors * n);
    IRR_UNROLL
    for (int i = 0; i < rows * vectors; i++)
        if (f.dst != IRR_HELD_CODES)
            vec_store_upto((float *)(s->dst + i / vectors * s->dst_stride) +
                               (int64_t)(i % vectors) * VEC_LANES,
                           y[i], n);
    s->dst += rows * s->dst_stride;
    s->src += rows * s->src_stride;
    if (f.combination)
        s->operand += rows * s->operand_stride;
}

IRR_INLINE vec parameter(const float *array, const irr_pass_rows *r, int64_t column) {
    return r->one_channel ? vec_splat(array[r->channel]) : vec_load(array + r->channel + column);
}

IRR_INLINE numbers numbers_at(form f, const irr_pass *pass, const irr_pass_rows *r, int64_t column) {
    numbers k = {.gain = parameter(pass->gain, r, column), .bias = parameter(pass->bias, r, column)};
    if (f.combination)
        k.operand_gain = parameter(pass->operand_gain, r, column);
    if (f.one_operand)
        k.only_operand = vec_splat(load(f.operand, r->operand.data, 1)[0]);
    if (f.combination > IRR_COMBINE_ADD) {
        k.operand_bias = parameter(pass->operand_bias, r, column);
        k.after = parameter(pass->after, r, column);
    }
    if (f.clamps) {
        k.low = parameter(pass->low, r, column);
        k.high = parameter(pass->high, r, column);
    }
    return k;
}

IRR_INLINE void take_strip(form f, const irr_pass *pass, const irr_pass_rows *r, int64_t column, int vectors,
                           int n) {
    strip s;
    s.src = r->src.data + column * width_of(f.src);
    s.dst = r->dst.data + column * width_of(f.dst);
    s.operand = f.combination && !f.one_operand ? r->operand.data + column * width_of(f.operand) : s.src;
    s.src_stride = f.src == IRR_HELD_SUMS ? IRR_SUMS_WIDTH * width_of(f.src) : r->src.stride;
    s.dst_stride = r->dst.stride;
    s.operand_stride = f.combination && !f.one_operand ? r->operand.stride : 0;
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        s.of[v] = numbers_at(f, pass, r, column + v * VEC_LANES);
    int64_t rows = r->rows;
    for (; rows >= 4 / vectors; rows -= 4 / vectors)
        take_rows(f, &s, 4 / vectors, vectors, n);
    for (; vectors < 4 && rows; rows--)
        take_rows(f, &s, 1, vectors, n);
}

static void take_any_strip(form f, const irr_pass *pass, const irr_pass_rows *r, int64_t column, int n) {
    take_strip(f, pass, r, column, 1, n);
}

/* Returns the columns done. Where masks are free, that is all of them. */
IRR_INLINE int64_t take_strips(form f, const irr_pass *pass, const irr_pass_rows *r) {
    int64_t column = 0;
    const int64_t lanes = VEC_LANES;
    for (; VEC_REGISTERS > 16 && column + 4 * lanes <= r->columns; column += 4 * lanes)
        take_strip(f, pass, r, column, 4, VEC_LANES);
    for (; column + 2 * lanes <= r->columns; column += 2 * lanes)
        take_strip(f, pass, r, column, 2, VEC_LANES);
    if (column + lanes <= r->columns) {
        take_strip(f, pass, r, column, 1, VEC_LANES);
        column += lanes;
    }
    if (!VEC_FREE_MASKS || column == r->columns)
        return column;
    take_strip(f, pass, r, column, 1, (int)(r->columns - column));
    return r->columns;
}

#define KEY(src, combination, operand, dst, clamps, rounds, one_operand)                                     \
    ((src) | (combination) << 2 | (operand) << 4 | (dst) << 6 | (clamps) << 8 | (rounds) << 9 |              \
     (one_operand) << 10)

/* The usual forms have loops of their own. Returns the columns done. */
static int64_t take_usual(form f, const irr_pass *pass, const irr_pass_rows *r) {
    switch (KEY(f.src, f.combination, f.operand, f.dst, f.clamps, f.rounds, f.one_operand)) {
#define FORM(...)                                                                                            \
    case KEY(__VA_ARGS__):                                                                                   \
        return take_strips((form){__VA_ARGS__}, pass, r)
#define USUAL(src, combination, operand, dst, ...)                                                           \
    FORM(IRR_HELD_##src, IRR_COMBINE_##combination, IRR_HELD_##operand, IRR_HELD_##dst, __VA_ARGS__)
        USUAL(SUMS, NOTHING, FLOATS, CODES, false, false, false);
        USUAL(SUMS, NOTHING, FLOATS, CODES, true, false, false);
        USUAL(SUMS, NOTHING, FLOATS, FLOATS, true, true, false);
        USUAL(SUMS, NOTHING, FLOATS, FLOATS, false, false, false);
        USUAL(SUMS, ADD, CODES, CODES, false, false, false);
        USUAL(SUMS, ADD, FLOATS, FLOATS, false, false, false);
        USUAL(FLOATS, NOTHING, FLOATS, FLOATS, false, false, false);
        USUAL(FLOATS, ADD, FLOATS, FLOATS, false, false, false);
        USUAL(FLOATS, NOTHING, FLOATS, CODES, true, false, false);
        USUAL(FLOATS, ADD, CODES, CODES, false, false, false);
        USUAL(FLOATS, ADD, CODES, CODES, true, false, false);
        USUAL(FLOATS, NOTHING, FLOATS, FLOATS, true, true, false);
        USUAL(CODES, MULTIPLY, CODES, CODES, false, false, false);
#undef USUAL
#undef FORM
    default:
        return 0;
    }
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
