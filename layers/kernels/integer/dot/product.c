#include "layers/kernels/integer/product.h"
#include "layers/kernels/vector/codes.h"
#include "layers/kernels/vector/dot.h"

enum { ROWS = 6, VECTORS = VEC_REGISTERS / 8, LINE = 64 };

typedef uint16_t wvec __attribute__((vector_size(sizeof(vec))));

typedef struct tile {
    ivec sums[ROWS][VECTORS];
    const uint8_t *rows[ROWS];
    const char *ahead;
    int64_t ahead_step;
} tile;

/* Which of a step's four bytes are multiplied. Two are widened to 16 bits. */
typedef enum part { ALL_BYTES, EVEN, ODD, WIDENED_EVEN, WIDENED_ODD } part;

IRR_INLINE ivec weights_of(ivec bytes, part which) {
    const svec high = which == EVEN || which == WIDENED_EVEN ? (svec)((wvec)bytes << 8) : (svec)bytes;
    return which == ALL_BYTES ? bytes : (ivec)(high >> 8);
}

IRR_INLINE void add_step(tile *t, int64_t offset, const ivec *weights, part which, int rows, int vectors) {
    IRR_UNROLL
    for (int r = 0; r < rows; r++) {
        const wvec bytes = (wvec)ivec_broadcast(t->rows[r] + offset);
        const ivec codes = (ivec)(which == EVEN ? bytes & UINT8_MAX : which == ODD ? bytes >> 8 : bytes);
        IRR_UNROLL
        for (int v = 0; v < vectors; v++) {
#if QUADS != QUADS_ABSENT
            if (which == ALL_BYTES) {
                t->sums[r][v] = ivec_add_quads(t->sums[r][v], codes, weights[v]);
                continue;
            }
#endif
            t->sums[r][v] = ivec_add_pairs(t->sums[r][v], codes, weights[v]);
        }
    }
}

IRR_INLINE void add_steps(tile *t, const irr_byte_product *p, int64_t begin, int64_t end, part which,
                          int rows, int vectors) {
    const int32_t *src = (const int32_t *)p->weights + begin * vectors * VEC_LANES, *offsets = p->offsets;
    for (int64_t step = begin; step < end; step++, src += (int64_t)vectors * VEC_LANES) {
        ivec weights[VECTORS];
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            weights[v] = weights_of(ivec_load(src + v * VEC_LANES), which);
        if (which != ODD && which != WIDENED_ODD) {
            __builtin_prefetch(t->ahead, 0, 2);
            t->ahead += t->ahead_step;
        }
        const int64_t index = QUADS == QUADS_SATURATE ? p->order[step] : step;
        add_step(t, which >= WIDENED_EVEN ? 4 * index : offsets[index], weights, which, rows, vectors);
    }
}

IRR_INLINE void add_widened(tile *t, const irr_byte_product *p, int64_t first, int64_t begin, part which,
                            int rows, int vectors) {
    IRR_UNROLL
    for (int r = 0; r < rows; r++)
        t->rows[r] = (const uint8_t *)(p->widened + (2 * (first + r) + (which == WIDENED_ODD)) * p->steps);
    add_steps(t, p, begin, p->steps, which, rows, vectors);
}

/* With one vector of columns, there are too few sums to hide their latency, so odd steps have their own. */
IRR_INLINE void add_steps_in_pairs(tile *t, const irr_byte_product *p, int rows) {
    const int32_t *src = (const int32_t *)p->weights, *offsets = p->offsets;
    tile odd = *t;
    IRR_UNROLL
    for (int r = 0; r < rows; r++)
        odd.sums[r][0] = (ivec){0};
    for (int64_t step = 0, steps = p->steps; step + 1 < steps; step += 2) {
        const ivec weights[] = {ivec_load(src + step * VEC_LANES), ivec_load(src + (step + 1) * VEC_LANES)};
        add_step(t, offsets[step], weights, ALL_BYTES, rows, 1);
        add_step(&odd, offsets[step + 1], weights + 1, ALL_BYTES, rows, 1);
    }
    add_steps(t, p, p->steps & ~1, p->steps, ALL_BYTES, rows, 1);
    IRR_UNROLL
    for (int r = 0; r < rows; r++)
        t->sums[r][0] = (ivec)((uvec)t->sums[r][0] + (uvec)odd.sums[r][0]);
}

/* Over the rows r and the vectors v of a tile. */
#define EACH_SUM()                                                                                           \
    IRR_UNROLL                                                                                               \
    for (int64_t v = 0; v < vectors; v++)                                                                    \
        IRR_UNROLL                                                                                           \
    for (int64_t r = 0; r < rows; r++)

IRR_INLINE void finish(const tile *t, const irr_early_pass *early, int64_t first, int rows, int vectors) {
    const irr_pass *pass = early->pass;
    const int64_t channel = early->channel, stride = early->dst.stride;
    const int columns = VEC_FREE_MASKS ? (int)early->columns : vectors * VEC_LANES;
    char *dst = early->dst.data + first * stride;
    vec y[ROWS][VECTORS];
    EACH_SUM() {
        y[r][v] = vec_from_int(t->sums[r][v]) * vec_load(pass->gain + channel + v * VEC_LANES);
        y[r][v] += vec_load(pass->bias + channel + v * VEC_LANES);
    }
    if (pass->low) {
        EACH_SUM()
        y[r][v] = vec_min(vec_load(pass->high + channel + v * VEC_LANES),
                          vec_max(vec_load(pass->low + channel + v * VEC_LANES), y[r][v]));
    }
    if (early->dst.held == IRR_HELD_CODES) {
        const int together = 4 / vectors;
        IRR_UNROLL
        for (int r = 0; r < rows; r += together) {
            const int count = rows - r < together ? rows - r : together;
            vec four[4];
            IRR_UNROLL
            for (int i = 0; i < 4; i++)
                four[i] = i < count * vectors ? y[r + i / vectors][i % vectors] : y[r][0];
            codes_store_rows(dst + r * stride, stride, four, count, vectors, columns);
        }
        return;
    }
    if (pass->rounds) {
        EACH_SUM()
        y[r][v] = vec_round(y[r][v]);
    }
    IRR_UNROLL
    for (int r = 0; r < rows; r++, dst += stride) {
        IRR_UNROLL
        for (int64_t v = 0; v < vectors - 1; v++)
            vec_store((float *)dst + v * VEC_LANES, y[r][v]);
        vec_store_if_free((float *)dst + (int64_t)(vectors - 1) * VEC_LANES, y[r][vectors - 1],
                          columns - (vectors - 1) * VEC_LANES);
    }
}

IRR_INLINE void multiply_tile(const irr_byte_product *p, const int32_t *start, int64_t first, int64_t pace,
                              int rows, int vectors) {
    tile t;
    t.ahead_step = pace;
    t.ahead = p->ahead + first / ROWS * p->steps * pace;
    IRR_UNROLL
    for (int r = 0; r < rows; r++) {
        t.rows[r] = p->rows[first + r];
        if (p->early.soon.data)
            __builtin_prefetch(p->early.soon.data + (first + r) * p->early.soon.stride);
    }
    EACH_SUM()
    t.sums[r][v] = ivec_load(start + v * VEC_LANES);
    const int64_t easy = QUADS == QUADS_EXACT ? p->steps : QUADS == QUADS_SATURATE ? p->easy_steps : 0;
    if (QUADS == QUADS_EXACT && vectors == 1)
        add_steps_in_pairs(&t, p, rows);
    else
        add_steps(&t, p, 0, easy, ALL_BYTES, rows, vectors);
    if (QUADS != QUADS_EXACT && p->widened) {
        add_widened(&t, p, first, easy, WIDENED_EVEN, rows, vectors);
        add_widened(&t, p, first, easy, WIDENED_ODD, rows, vectors);
    } else {
        add_steps(&t, p, easy, p->steps, EVEN, rows, vectors);
        add_steps(&t, p, easy, p->steps, ODD, rows, vectors);
    }
    if (p->early.pass) {
        finish(&t, &p->early, first, rows, vectors);
        return;
    }
    int32_t *sums = p->sums + first * IRR_SUMS_WIDTH;
    EACH_SUM()
    ivec_store(sums + r * IRR_SUMS_WIDTH + v * VEC_LANES, t.sums[r][v]);
}

IRR_INLINE void multiply_rows(const irr_byte_product *p, int vectors) {
    _Alignas(vec) int32_t start[VECTORS * VEC_LANES];
    for (int64_t v = 0; v < vectors; v++)
        ivec_store(start + v * VEC_LANES,
                   ivec_load(p->column_sums + v * VEC_LANES) * (QUADS_CENTRE - p->zero));
    const int64_t tiles = (p->row_count + ROWS - 1) / ROWS;
    const int64_t even = (int64_t)((float)p->ahead_bytes / (float)(tiles * p->steps + 1)) + 1,
                  pace = even < LINE ? even : LINE;
    int64_t row = 0;
    for (; row + ROWS <= p->row_count; row += ROWS)
        multiply_tile(p, start, row, pace, ROWS, vectors);
    for (; row + 2 <= p->row_count; row += 2)
        multiply_tile(p, start, row, pace, 2, vectors);
    if (row < p->row_count)
        multiply_tile(p, start, row, pace, 1, vectors);
}

static void multiply(const irr_byte_product *p) {
    if (p->vectors == 1)
        multiply_rows(p, 1);
    else if (p->vectors == VECTORS)
        multiply_rows(p, VECTORS);
#if VEC_REGISTERS > 16
    else if (p->vectors == 2)
        multiply_rows(p, 2);
    else
        multiply_rows(p, 3);
#endif
}

/* The last vector of a run overlaps the one before. */
static void widen(const uint8_t *row, const int32_t *offsets, int64_t steps, int64_t run, int32_t *dst) {
    for (int64_t first = 0; first < steps; first += run, dst += run) {
        for (int64_t next = 0; run >= VEC_LANES && next < run; next += VEC_LANES) {
            const int64_t step = next + VEC_LANES <= run ? next : run - VEC_LANES;
            wvec bytes;
            memcpy(&bytes, row + offsets[first] + 4 * step, sizeof bytes);
            ivec_store(dst + step, (ivec)(bytes & UINT8_MAX));
            ivec_store(dst + steps + step, (ivec)(bytes >> 8));
        }
        for (int64_t step = 0; run < VEC_LANES && step < run; step++) {
            const wvec bytes = (wvec)ivec_broadcast(row + offsets[first] + 4 * step);
            dst[step] = ((ivec)(bytes & UINT8_MAX))[0];
            dst[steps + step] = ((ivec)(bytes >> 8))[0];
        }
    }
}

const irr_byte_product_kernels IRR_DOT_KERNELS(irr_byte_product_kernels) = {
    multiply,
    VECTORS,
    .step_granule = 1,
    .row_granule = 1,
    .saturates = QUADS == QUADS_SATURATE,
    .widen = QUADS == QUADS_EXACT ? NULL : widen,
    .early_granule = VEC_FREE_MASKS ? 1 : VEC_LANES};
