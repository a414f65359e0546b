/* From floats to the bf16 and split codes of pairs.h. */
#include "layers/kernels/product/pairs.h"
#include "layers/kernels/vector/vector.h"
#include <assert.h>
#include <math.h>

enum { STEPS = 2 * VEC_LANES, TERMS = 3 };

IRR_INLINE vec truncated(vec x) {
    return (vec)((uvec)x & 0xffff0000);
}

IRR_INLINE ivec is_finite(vec x) {
    return vec_abs(x) < INFINITY;
}

/* The first `count` of 32 codes. */
IRR_INLINE void store_codes(uint16_t *dst, vec low, vec high, int64_t count) {
    const __m512i codes = (__m512i)_mm512_cvtne2ps_pbh(high, low);
    if (count == STEPS)
        _mm512_storeu_si512(dst, codes);
    else
        _mm512_mask_storeu_epi16(dst, (1U << count) - 1, codes);
}

IRR_INLINE void put(int terms, uint16_t *dst, int64_t term_stride, vec low, vec high, int64_t count) {
    IRR_UNROLL
    for (int term = 1; term < terms; term++, dst += term_stride) {
        const vec low_term = truncated((vec)((ivec)low & is_finite(low))),
                  high_term = truncated((vec)((ivec)high & is_finite(high)));
        store_codes(dst, low_term, high_term, count);
        low -= low_term;
        high -= high_term;
    }
    store_codes(dst, low, high, count);
}

IRR_INLINE void encode_run(int terms, const float *src, int64_t count, uint16_t *dst, int64_t term_stride) {
    for (; count >= STEPS; count -= STEPS, src += STEPS, dst += STEPS)
        put(terms, dst, term_stride, vec_load(src), vec_load(src + VEC_LANES), STEPS);
    if (count > VEC_LANES)
        put(terms, dst, term_stride, vec_load(src), vec_load_n(src + VEC_LANES, (int)count - VEC_LANES),
            count);
    else if (count)
        put(terms, dst, term_stride, vec_load_n(src, (int)count), vec_zero(), count);
}

IRR_INLINE void encode_terms(int terms, const irr_gemm *given, const irr_pair_rows *rows) {
    const irr_pair_form form = *rows->form;
    const float *const a = given->a, *const *const table = given->table;
    const int32_t *const offsets = given->offsets;
    const int64_t a_stride = given->a_stride, taps = given->taps, end = rows->end, steps = 2 * form.pairs,
                  run = table ? given->depth : rows->run;
    uint16_t *dst = (uint16_t *)rows->codes;
    if (terms == 1 && !table && !offsets && a_stride == form.depth && a_stride == 2 * form.stride) {
        encode_run(1, a + rows->begin * a_stride, (end - rows->begin) * a_stride, dst, 0);
        return;
    }
    for (int64_t row = rows->begin; row < end; row++, dst += 2 * form.stride) {
        if (table)
            for (int64_t tap = 0; tap < taps; tap++)
                encode_run(terms, table[row * taps + tap], run, dst + tap * run, steps);
        else if (offsets)
            for (int64_t k = 0; k < form.depth; k += run)
                encode_run(terms, a + row * a_stride + offsets[k], run, dst + k, steps);
        else
            encode_run(terms, a + row * a_stride, form.depth, dst, steps);
        if (steps > form.depth)
            put(terms, dst + form.depth, steps, vec_zero(), vec_zero(), steps - form.depth);
    }
}

static void encode_rows(const irr_gemm *product, const irr_pair_rows *rows) {
    assert(2 * rows->form->pairs - rows->form->depth < STEPS);
    if (rows->form->a_terms == 1)
        encode_terms(1, product, rows);
    else
        encode_terms(TERMS, product, rows);
}

/* Takes the nearest bf16 out of *x. The largest floats stay finite, and adding zero keeps a NaN one. */
IRR_INLINE uvec take_term(vec *x) {
    const vec nearest = truncated((vec)((uvec)*x + 0x7fff + ((uvec)*x >> 16 & 1)));
    const vec term = vec_select(is_finite(*x) & is_finite(nearest), nearest, truncated(*x + 0.0F));
    *x = (vec)((ivec)(*x - term) & is_finite(*x));
    return (uvec)term;
}

IRR_INLINE vec pairs_of(vec even, vec odd) {
    const ivec places = ivec_iota() * 0x10001 + (VEC_LANES << 16);
    return (vec)_mm512_permutexvar_epi16((__m512i)places, (__m512i)_mm512_cvtne2ps_pbh(odd, even));
}

IRR_INLINE void encode_step_terms(bool split, const irr_pair_steps *given) {
    const irr_pair_steps steps = *given;
    const irr_pair_form form = *steps.form;
    const int64_t past = steps.k + steps.count < form.depth ? steps.count : 2 * form.pairs - steps.k;
    for (int64_t i = 0; i < past; i += 2)
        for (int64_t column = 0; column < steps.width; column += VEC_LANES) {
            const int64_t at = i * steps.width + column;
            vec even = i < steps.count ? vec_load(steps.floats + at) : vec_zero(),
                odd = i + 1 < steps.count ? vec_load(steps.floats + at + steps.width) : vec_zero();
            irr_pair *dst = steps.panel + (steps.k + i) / 2 * steps.width + column;
            if (!split)
                vec_store(dst, pairs_of(even, odd));
            for (int term = 0; split && term < form.b_terms; term++)
                vec_store(dst + term * form.pairs * steps.width,
                          (vec)(take_term(&even) >> 16 | take_term(&odd)));
        }
}

static void encode_steps(const irr_pair_steps *steps) {
    assert(steps->k % 2 == 0);
    if (steps->form->b_terms == 1)
        encode_step_terms(false, steps);
    else
        encode_step_terms(true, steps);
}

static void encode_line(const float *src, int64_t stride, int64_t count, int64_t width, uint16_t *codes) {
    if (stride == width) {
        width *= count;
        count = 1;
    }
    for (int64_t i = 0; i < count; i++)
        encode_run(1, src + i * stride, width, codes + i * width, 0);
}

const irr_pair_coder irr_bf16_coder = {.rows = encode_rows, .steps = encode_steps, .line = encode_line};
