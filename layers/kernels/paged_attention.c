#include "layers/kernels/paged_attention.h"
#include "layers/kernels/vector/vector_math.h"
#include <math.h>

enum {
    TILE_ROWS = 6,
    TILE_VECTORS = VEC_REGISTERS / 8,
    TILE_WIDTH = TILE_VECTORS * VEC_LANES,
    SCORE_STRIDE = IRR_PAGED_SPAN * IRR_PAGED_KEYS,
    LINE = 16,
    LARGEST = 0,
    TOTAL = 1
};

/* A mask hides a key by lowering it this far below the row's best. Exports use -65504, the least f16. */
#define HIDING 30000.0F

/* c[row] (+)= a[row] x b, for a few rows. */
typedef struct product {
    const float *a[TILE_ROWS], *b, *upcoming;
    float *c[TILE_ROWS];
    int64_t depth, width; /* of b, whose rows are dense */
    bool adds;
} product;

IRR_INLINE void multiply_tile(const product *p, int64_t column, const int rows, const int vectors) {
    vec sums[TILE_ROWS][TILE_VECTORS];
    IRR_UNROLL
    for (int i = 0; i < rows * vectors; i++)
        sums[i / vectors][i % vectors] =
            p->adds ? vec_load(p->c[i / vectors] + column + (int64_t)(i % vectors) * VEC_LANES) : vec_zero();
    const float *b = p->b + column, *upcoming = p->upcoming + column;
    for (int64_t k = 0, depth = p->depth, width = p->width; k < depth; k++, b += width, upcoming += width) {
        vec right[TILE_VECTORS];
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            right[v] = vec_load(b + v * VEC_LANES);
            if (v * VEC_LANES % LINE == 0)
                __builtin_prefetch(upcoming + v * VEC_LANES, 0, 2);
        }
        IRR_UNROLL
        for (int row = 0; row < rows; row++) {
            const vec left = vec_splat(p->a[row][k]);
            IRR_UNROLL
            for (int v = 0; v < vectors; v++)
                sums[row][v] = vec_accumulate(sums[row][v], left, right[v]);
        }
    }
    IRR_UNROLL
    for (int i = 0; i < rows * vectors; i++)
        vec_store(p->c[i / vectors] + column + (int64_t)(i % vectors) * VEC_LANES,
                  sums[i / vectors][i % vectors]);
}

IRR_INLINE void multiply_rows(const product *p, const int rows) {
    int64_t column = 0;
    for (; column + TILE_WIDTH <= p->width; column += TILE_WIDTH)
        multiply_tile(p, column, rows, TILE_VECTORS);
    for (; TILE_WIDTH > 16 && column < p->width; column += VEC_LANES)
        multiply_tile(p, column, rows, 1);
}

/* Returns how many of the rows it took. */
static int multiply(const product *p, int rows) {
    if (rows >= TILE_ROWS)
        multiply_rows(p, TILE_ROWS);
    else if (rows >= 4)
        multiply_rows(p, 4);
    else if (rows == 3)
        multiply_rows(p, 3);
    else if (rows == 2)
        multiply_rows(p, 2);
    else
        multiply_rows(p, 1);
    return rows >= TILE_ROWS ? TILE_ROWS : rows >= 4 ? 4 : rows;
}

/* What the mask adds to the scores from `key` on, of which `left` > 0 exist. */
IRR_INLINE vec load_mask(const void *mask, irr_paged_mask kind, int64_t key, int64_t left) {
    if (!kind.boolean)
        return kind.uniform ? vec_splat(*(const float *)mask)
                            : vec_load_upto((const float *)mask + key, left);
    const uint8_t *bytes = (const uint8_t *)mask + (kind.uniform ? 0 : key);
    uint8_t padded[VEC_LANES];
    if (kind.uniform || left < VEC_LANES) {
        for (int i = 0; i < VEC_LANES; i++)
            padded[i] = bytes[kind.uniform || i >= left ? 0 : i];
        bytes = padded;
    }
    return vec_select(vec_load_u8(bytes) == 0, vec_splat(-INFINITY), vec_zero());
}

IRR_INLINE vec first_lanes(vec x, int64_t count) {
    return count >= VEC_LANES ? x : vec_select(ivec_iota() < (int32_t)count, x, vec_splat(-INFINITY));
}

/* Turns a row's scores into weights, and brings its record to their scale. */
static void weigh(const irr_paged_block *block, const irr_paged_row *row, float *scores) {
    const int64_t count = block->count, first = block->first, seen = row->visible - first;
    const int64_t visible = seen < count ? seen : count;
    const irr_paged_mask kind = block->mask;
    const vec scale = vec_splat(block->scale);
    const void *mask = row->mask;
    float *record = row->record;
    vec largest = vec_splat(record[LARGEST]), total = vec_zero();
    int64_t key = 0;
    for (; key < visible; key += VEC_LANES) {
        const vec bias = mask ? load_mask(mask, kind, first + key, visible - key) : vec_zero();
        vec score = vec_fma(vec_load(scores + key), scale, bias);
        score = first_lanes(kind.boolean ? vec_select(bias < 0, bias, score) : score, visible - key);
        largest = vec_max(score, largest);
        vec_store(scores + key, score);
    }
    for (; key < count; key += VEC_LANES)
        vec_store(scores + key, vec_zero());
    const float top = vec_largest(largest), shift = top == -INFINITY ? 0 : top;
    for (key = 0; key < visible; key += VEC_LANES) {
        const vec weight = vec_exp2((vec_load(scores + key) - shift) * 1.44269504F);
        total += weight;
        vec_store(scores + key, weight);
    }
    const vec decay = vec_exp2(vec_splat((record[LARGEST] - shift) * 1.44269504F));
    record[LARGEST] = top;
    record[TOTAL] = record[TOTAL] * decay[0] + vec_sum(total);
    for (int64_t i = IRR_PAGED_HEADER, past = i + block->pitch; i < past; i += VEC_LANES)
        vec_store(record + i, vec_load(record + i) * decay);
}

static void score_page(const irr_paged_block *block, int64_t page, const float *upcoming) {
    product p;
    p.b = block->keys[page];
    p.depth = block->depth;
    p.width = IRR_PAGED_KEYS;
    p.adds = false;
    for (int row = 0; row < block->rows; row += multiply(&p, block->rows - row)) {
        p.upcoming = row ? p.b : upcoming;
        for (int64_t i = 0; i < TILE_ROWS && row + i < block->rows; i++) {
            p.a[i] = block->row[row + i].query;
            p.c[i] = block->scores + (row + i) * SCORE_STRIDE + page * IRR_PAGED_KEYS;
        }
    }
}

static void mix_page(const irr_paged_block *block, int64_t page, const float *upcoming) {
    const int64_t left = block->count - page * IRR_PAGED_KEYS;
    product p;
    p.b = block->values[page];
    p.depth = left < IRR_PAGED_KEYS ? left : IRR_PAGED_KEYS;
    p.width = block->pitch;
    p.adds = true;
    for (int row = 0; row < block->rows; row += multiply(&p, block->rows - row)) {
        p.upcoming = row || !upcoming ? p.b : upcoming;
        for (int64_t i = 0; i < TILE_ROWS && row + i < block->rows; i++) {
            p.a[i] = block->scores + (row + i) * SCORE_STRIDE + page * IRR_PAGED_KEYS;
            p.c[i] = block->row[row + i].record + IRR_PAGED_HEADER;
        }
    }
}

static void attend(const irr_paged_block *block) {
    const int64_t pages = (block->count + IRR_PAGED_KEYS - 1) / IRR_PAGED_KEYS;
    for (int row = 0; block->starts && row < block->rows; row++) {
        float *record = block->row[row].record;
        for (int64_t i = 0; i < IRR_PAGED_HEADER + block->pitch; i += VEC_LANES)
            vec_store(record + i, vec_zero());
        record[LARGEST] = -INFINITY;
    }
    for (int64_t page = 0; page < pages; page++)
        score_page(block, page, page + 1 < pages ? block->keys[page + 1] : block->values[0]);
    for (int64_t row = 0; row < block->rows; row++)
        weigh(block, &block->row[row], block->scores + row * SCORE_STRIDE);
    for (int64_t page = 0; page < pages; page++)
        mix_page(block, page, page + 1 < pages ? block->values[page + 1] : block->upcoming);
}

IRR_INLINE float weight_of(float score, float shift) {
    return vec_exp2(vec_splat((score - shift) * 1.44269504F))[0];
}

static void finish(const float *records, int64_t count, int64_t stride, float sink, int64_t depth,
                   float *dst) {
    const float *past = records + count * stride;
    float shift = sink;
    for (const float *record = records; record < past; record += stride)
        shift = record[LARGEST] > shift ? record[LARGEST] : shift;
    shift = shift == -INFINITY ? 0 : shift;
    float total = weight_of(sink, shift);
    for (const float *record = records; record < past; record += stride)
        total += record[TOTAL] * weight_of(record[LARGEST], shift);
    const float factor = total == 0 ? 0 : 1 / total;
    for (const float *record = records; record < past; record += stride) {
        const vec weight = vec_splat(weight_of(record[LARGEST], shift) * factor);
        for (int64_t i = 0; i < depth; i += VEC_LANES) {
            const vec sum = record == records ? vec_zero() : vec_load_upto(dst + i, depth - i);
            vec_store_upto(dst + i, vec_fma(vec_load(record + IRR_PAGED_HEADER + i), weight, sum), depth - i);
        }
    }
}

IRR_INLINE bool all_hidden(const void *mask, irr_paged_mask kind, int64_t key, int64_t count, float limit) {
    return !ivec_any(~(first_lanes(load_mask(mask, kind, key, count - key), count - key) < limit));
}

static void unmasked(const void *mask, irr_paged_mask kind, int64_t count, int64_t range[2]) {
    vec largest = vec_splat(-INFINITY);
    int64_t first = 0, past = 0;
    for (; past < count; past += VEC_LANES)
        largest = vec_max(first_lanes(load_mask(mask, kind, past, count - past), count - past), largest);
    const float limit = vec_largest(largest) - HIDING;
    while (past > 0 && all_hidden(mask, kind, past - VEC_LANES, count, limit))
        past -= VEC_LANES;
    while (first < past && all_hidden(mask, kind, first, count, limit))
        first += VEC_LANES;
    range[0] = first;
    range[1] = past < count ? past : count;
}

const irr_paged_kernels IRR_KERNELS(irr_paged_kernels) = {attend, finish, unmasked};
