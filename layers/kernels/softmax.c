#include "layers/kernels/lines.h"
#include "layers/kernels/vector/vector_math.h"

#include <math.h>

enum { SHORT_LINE = 8, SHORT_ROW = 32, BATCH = 64 };

/* A long sum is a sum of runs of this many vectors, so that its late terms still count. */
enum { RUN = 256 };

static void along_row(bool logarithm, const float *src, float *dst, int64_t length) {
    const int64_t whole = length / VEC_LANES * VEC_LANES;
    const int rest = (int)(length - whole);
    const ivec in_tail = ivec_iota() < rest;
    const vec tail = vec_select(in_tail, vec_load_n(src + whole, rest), vec_splat(src[0]));
    vec top = tail;
    for (int64_t i = 0; i < whole; i += VEC_LANES)
        top = vec_max(top, vec_load(src + i));
    top = vec_splat(vec_largest(top));

    const vec tail_powers = rest ? vec_select(in_tail, vec_exp(tail - top), vec_zero()) : vec_zero();
    double total = 0;
    vec sums = tail_powers;
    int64_t done = 0;
    do {
        const int64_t past =
            whole - done < (int64_t)RUN * VEC_LANES ? whole : done + (int64_t)RUN * VEC_LANES;
        for (; done < past; done += VEC_LANES) {
            const vec shifted = vec_load(src + done) - top, powers = vec_exp(shifted);
            vec_store(dst + done, logarithm ? shifted : powers);
            sums += powers;
        }
        total += vec_sum(sums);
        sums = vec_zero();
    } while (done < whole);
    const float sum = (float)total;
    const vec scale = vec_splat(logarithm ? 1 : 1 / sum), shift = vec_splat(logarithm ? -logf(sum) : 0);
    for (int64_t i = 0; i < whole; i += VEC_LANES)
        vec_store(dst + i, vec_fma(vec_load(dst + i), scale, shift));
    vec_store_n(dst + whole, vec_fma(logarithm ? tail - top : tail_powers, scale, shift), rest);
}

/* One line in each of the first `lanes` lanes. */
IRR_INLINE void across_lanes(bool logarithm, irr_lines l, int64_t lanes) {
    vec top = vec_load_upto(l.src, lanes), sums = vec_zero();
    for (int64_t i = 1; i < l.length; i++)
        top = vec_max(top, vec_load_upto(l.src + i * l.src_step, lanes));
    for (int64_t i = 0; i < l.length;) {
        vec run = vec_zero();
        for (const int64_t past = l.length - i < RUN ? l.length : i + RUN; i < past; i++) {
            const vec shifted = vec_load_upto(l.src + i * l.src_step, lanes) - top, powers = vec_exp(shifted);
            vec_store_upto(l.dst + i * l.dst_step, logarithm ? shifted : powers, lanes);
            run += powers;
        }
        sums += run;
    }
    const vec scale = logarithm ? vec_splat(1) : 1 / sums;
    vec shift = vec_zero();
    for (int lane = 0; logarithm && lane < VEC_LANES; lane++)
        shift[lane] = -logf(sums[lane]);
    for (int64_t i = 0; i < l.length; i++) {
        float *dst = l.dst + i * l.dst_step;
        vec_store_upto(dst, vec_fma(vec_load_upto(dst, lanes), scale, shift), lanes);
    }
}

static void across_lines(bool logarithm, irr_lines l) {
    const int64_t width = l.src_line == 1 && l.dst_line == 1 ? VEC_LANES : 1;
    for (int64_t line = 0; line < l.count; line += width) {
        irr_lines part = l;
        part.src += line * l.src_line;
        part.dst += line * l.dst_line;
        if (width > 1 && line + width <= l.count)
            across_lanes(logarithm, part, VEC_LANES);
        else
            across_lanes(logarithm, part, width > 1 ? l.count - line : 1);
    }
}

/* Short lines would leave most lanes idle, so batches of them are turned on their side. */
static void turned_batches(bool logarithm, irr_lines l) {
    float turned[SHORT_LINE][BATCH];
    for (int64_t first = 0; first < l.count; first += BATCH) {
        const int64_t count = l.count - first < BATCH ? l.count - first : BATCH;
        for (int64_t i = 0; i < l.length; i++)
            for (int64_t k = 0; k < count; k++)
                turned[i][k] = l.src[(first + k) * l.src_line + i * l.src_step];
        across_lines(logarithm, (irr_lines){turned[0], turned[0], count, l.length, 1, BATCH, 1, BATCH});
        for (int64_t i = 0; i < l.length; i++)
            for (int64_t k = 0; k < count; k++)
                l.dst[(first + k) * l.dst_line + i * l.dst_step] = turned[i][k];
    }
}

/* The same for rows of contiguous elements, a vector's worth of them at a time. */
static void turned_rows(bool logarithm, irr_lines l) {
    vec turned[SHORT_ROW];
    for (int64_t first = 0; first < l.count; first += VEC_LANES) {
        const int64_t count = l.count - first < VEC_LANES ? l.count - first : VEC_LANES;
        for (int64_t i = 0; i < l.length; i += VEC_LANES) {
            for (int64_t k = 0; k < VEC_LANES; k++)
                turned[i + k] =
                    vec_load_upto(l.src + (first + (k < count ? k : 0)) * l.src_line + i, l.length - i);
            vec_transpose(turned + i);
        }
        across_lines(logarithm, (irr_lines){(float *)turned, (float *)turned, VEC_LANES, l.length, 1,
                                            VEC_LANES, 1, VEC_LANES});
        for (int64_t i = 0; i < l.length; i += VEC_LANES) {
            vec_transpose(turned + i);
            for (int64_t k = 0; k < count; k++)
                vec_store_upto(l.dst + (first + k) * l.dst_line + i, turned[i + k], l.length - i);
        }
    }
}

static void softmax(bool logarithm, const irr_lines *l) {
    if (l->length <= SHORT_LINE && (l->src_line != 1 || l->dst_line != 1))
        turned_batches(logarithm, *l);
    else if (l->src_step != 1 || l->dst_step != 1)
        across_lines(logarithm, *l);
    else if (l->length <= SHORT_ROW)
        turned_rows(logarithm, *l);
    else

        for (int64_t line = 0; line < l->count; line++)
            along_row(logarithm, l->src + line * l->src_line, l->dst + line * l->dst_line, l->length);
}

const irr_softmax_kernels IRR_KERNELS(irr_softmax_kernels) = {softmax};
