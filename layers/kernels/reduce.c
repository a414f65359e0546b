#include "layers/kernels/copy.h"
#include "layers/kernels/lines.h"
#include "layers/kernels/vector/vector.h"

#include <math.h>

enum { WAYS = 4 }; /* independent accumulators */

/* The most elements that are summed in f32: of a contiguous line, which has many accumulators, and of
 * another. */
enum { ROW_RUN = 4096, LANE_RUN = 256, BATCH = 64, SHORT_LINE = 8, TURNED_LINES = 256 };

IRR_INLINE vec neutral(irr_fold fold) {
    return vec_splat(fold == IRR_FOLD_MAX   ? -INFINITY
                     : fold == IRR_FOLD_MIN ? INFINITY
                                            : (float)(fold == IRR_FOLD_PRODUCT));
}

IRR_INLINE vec merge(irr_fold fold, vec a, vec b) {
    return fold == IRR_FOLD_MAX       ? vec_max(b, a)
           : fold == IRR_FOLD_MIN     ? vec_min(b, a)
           : fold == IRR_FOLD_PRODUCT ? a * b
                                      : a + b;
}

IRR_INLINE vec take(irr_fold fold, vec total, vec x) {
    return fold == IRR_FOLD_SQUARES ? vec_fma(x, x, total)
                                    : merge(fold, total, fold == IRR_FOLD_MAGNITUDES ? vec_abs(x) : x);
}

IRR_INLINE float fold_row(irr_fold fold, const float *src, int64_t length) {
    vec totals[WAYS] = {neutral(fold), neutral(fold), neutral(fold), neutral(fold)};
    for (; length >= (int64_t)WAYS * VEC_LANES; length -= (int64_t)WAYS * VEC_LANES) {
        IRR_UNROLL
        for (int way = 0; way < WAYS; way++, src += VEC_LANES)
            totals[way] = take(fold, totals[way], vec_load(src));
    }
    vec total = merge(fold, merge(fold, totals[0], totals[1]), merge(fold, totals[2], totals[3]));
    for (int i = 0; i < length; i += VEC_LANES)
        total = take(
            fold, total,
            vec_select(ivec_iota() < (int)length - i, vec_load_upto(src + i, length - i), neutral(fold)));
    IRR_UNROLL
    for (int step = VEC_LANES / 2; step; step /= 2)
        total = merge(fold, total, vec_permute(total, ivec_iota() ^ step));
    return total[0];
}

/* Stores the results of `lanes` lines from `line` on. */
static void store_lanes(const irr_lines *l, int64_t line, vec results, int64_t lanes) {
    if (l->dst_line == 1)
        vec_store_upto(l->dst + line, results, lanes);
    else
        for (int lane = 0; lane < lanes; lane++)
            l->dst[(line + lane) * l->dst_line] = results[lane];
}

/* `ways` vectors of `lanes` neighbouring lines each. */
IRR_INLINE void fold_lanes(irr_fold fold, const irr_lines *l, int64_t line, int ways, int64_t lanes) {
    vec totals[WAYS] = {neutral(fold), neutral(fold), neutral(fold), neutral(fold)};
    for (int64_t i = 0; i < l->length; i++) {
        const float *src = l->src + line * l->src_line + i * l->src_step;
        IRR_UNROLL
        for (int64_t way = 0; way < ways; way++)
            totals[way] = take(fold, totals[way], vec_load_upto(src + way * VEC_LANES, lanes));
    }
    IRR_UNROLL
    for (int64_t way = 0; way < ways; way++)
        store_lanes(l, line + way * VEC_LANES, totals[way], lanes);
}

IRR_INLINE int64_t neighbours(const irr_lines *l, int64_t line) {
    return l->src_line != 1 ? 1 : l->count - line < VEC_LANES ? l->count - line : VEC_LANES;
}

IRR_INLINE void fold_lines(irr_fold fold, const irr_lines *l) {
    int64_t line = 0;
    for (; l->src_step == 1 && line < l->count; line++)
        l->dst[line * l->dst_line] = fold_row(fold, l->src + line * l->src_line, l->length);
    for (; l->src_line == 1 && l->count - line >= (int64_t)WAYS * VEC_LANES;
         line += (int64_t)WAYS * VEC_LANES)
        fold_lanes(fold, l, line, WAYS, VEC_LANES);
    for (; line < l->count; line += neighbours(l, line))
        fold_lanes(fold, l, line, 1, neighbours(l, line));
}

static void fold_run(irr_fold fold, const irr_lines *lines) {
    /* clang-format off */
    switch (fold) {
    case IRR_FOLD_SUM:        fold_lines(IRR_FOLD_SUM, lines);        break;
    case IRR_FOLD_MAGNITUDES: fold_lines(IRR_FOLD_MAGNITUDES, lines); break;
    case IRR_FOLD_SQUARES:    fold_lines(IRR_FOLD_SQUARES, lines);    break;
    case IRR_FOLD_PRODUCT:    fold_lines(IRR_FOLD_PRODUCT, lines);    break;
    case IRR_FOLD_MAX:        fold_lines(IRR_FOLD_MAX, lines);        break;
    case IRR_FOLD_MIN:        fold_lines(IRR_FOLD_MIN, lines);        break;
    }
    /* clang-format on */
}

/* For at most BATCH lines. */
static void sum_runs(irr_fold fold, const irr_lines *l, int64_t run) {
    double totals[BATCH] = {0};
    float sums[BATCH];
    for (int64_t done = 0; done < l->length; done += run) {
        const int64_t length = l->length - done < run ? l->length - done : run;
        fold_run(fold, &(irr_lines){l->src + done * l->src_step, sums, l->count, length, l->src_line,
                                    l->src_step, 1, 0});
        for (int64_t line = 0; line < l->count; line++)
            totals[line] += sums[line];
    }
    for (int64_t line = 0; line < l->count; line++)
        l->dst[line * l->dst_line] = (float)totals[line];
}

/* Short lines would leave most lanes idle, so batches of them are turned on their side. */
static void fold_turned(irr_fold fold, const irr_lines *l) {
    float turned[SHORT_LINE * TURNED_LINES];
    for (int64_t first = 0; first < l->count; first += TURNED_LINES) {
        const int64_t count = l->count - first < TURNED_LINES ? l->count - first : TURNED_LINES;
        IRR_KERNELS(irr_copy_kernels)
            .transpose(&(irr_copy_rows){l->src + first * l->src_line, turned, l->src_line, TURNED_LINES,
                                        l->length, count});
        fold_run(fold, &(irr_lines){turned, l->dst + first * l->dst_line, count, l->length, 1, TURNED_LINES,
                                    l->dst_line, 0});
    }
}

static void fold_any(irr_fold fold, const irr_lines *l) {
    if (l->src_step == 1 && l->length <= SHORT_LINE) {
        fold_turned(fold, l);
        return;
    }
    const int64_t run = l->src_step == 1 ? ROW_RUN : LANE_RUN, width = l->src_step == 1 ? 1 : BATCH;
    if (fold > IRR_FOLD_SQUARES || l->length <= run) {
        fold_run(fold, l);
        return;
    }
    for (int64_t first = 0; first < l->count; first += width) {
        irr_lines batch = *l;
        batch.src += first * l->src_line;
        batch.dst += first * l->dst_line;
        batch.count = l->count - first < width ? l->count - first : width;
        sum_runs(fold, &batch, run);
    }
}

typedef struct leader {
    vec value, position;
} leader;

IRR_INLINE leader challenge(leader best, vec value, vec position) {
    const ivec wins = value > best.value;
    return (leader){vec_max(value, best.value), vec_select(wins, position, best.position)};
}

static float find_in_row(const float *src, int64_t length, float sign) {
    leader best = {vec_splat(-INFINITY), vec_zero()};
    for (int i = 0; i < length; i += VEC_LANES) {
        const vec value = vec_load_upto(src + i, length - i) * sign;
        best = challenge(best, vec_select(ivec_iota() < (int)length - i, value, best.value),
                         vec_from_int(ivec_iota() + i));
    }
    return -vec_largest(
        vec_select(best.value == vec_largest(best.value), -best.position, vec_splat(-INFINITY)));
}

static void find(bool largest, const irr_lines *l) {
    const float sign = largest ? 1 : -1;
    int64_t line = 0;
    for (; l->src_step == 1 && line < l->count; line++)
        l->dst[line * l->dst_line] = find_in_row(l->src + line * l->src_line, l->length, sign);
    for (; line < l->count; line += neighbours(l, line)) {
        const int64_t lanes = neighbours(l, line);
        leader best = {vec_splat(-INFINITY), vec_zero()};
        for (int64_t i = 0; i < l->length; i++)
            best = challenge(best, vec_load_upto(l->src + line * l->src_line + i * l->src_step, lanes) * sign,
                             vec_splat((float)i));
        store_lanes(l, line, best.position, lanes);
    }
}

const irr_reduce_kernels IRR_KERNELS(irr_reduce_kernels) = {fold_any, find};
