/* The register tile and its walk down a panel, which the products of floats and of 16-bit pairs share. */
#ifndef IRR_KERNELS_GEMM_TILE_H
#define IRR_KERNELS_GEMM_TILE_H

#include "layers/kernels/epilogue_tile.h"
#include "layers/kernels/product/gemm.h"

/* A tile is 6 rows by as many vectors as fill the registers. With 16 registers, 4 x 3 fits too. */
enum {
    PANEL_VECTORS = VEC_REGISTERS / 8,
    PANEL = PANEL_VECTORS * VEC_LANES,
    WIDENS_LAST = VEC_REGISTERS == 16,
    MAX_VECTORS = PANEL_VECTORS + WIDENS_LAST,
    TILE_ROWS = 6,
    MAX_ROWS = 8,
    LINE_FLOATS = 16,
    STEPS_PER_PREFETCH = VEC_LANES == 8 ? 2 : 1,
    UNROLL = VEC_LANES * VEC_REGISTERS == 128  ? 4
             : VEC_LANES * VEC_REGISTERS > 128 ? 2
                                               : 1
};

/* What stays in the level-2 cache while the other operand streams past: a block of A, or all of B. */
enum { BLOCK_BYTES = 192 << 10, RESIDENT_B_BYTES = 128 << 10 };

typedef enum reading { DENSE, GATHERED, HALF, I16_PAIRS, BF16_PAIRS, BF16_GATHERED } reading;

#ifndef TILE_ADD /* a file of pairs brings its own */
#define TILE_ADD vec_accumulate
#endif

/* A run of tiles of equal height down one panel. The pointers are the next tile's. */
typedef struct strip {
    const irr_gemm *product;
    const irr_split_epilogue *epilogue;
    int64_t row, tiles, column, width;
    bool scattered; /* the panel ends in a partial vector that masks cannot do, or the rows have places */
    const float *bias, *a, *const *table, *residual;
    const float *row_scales, *column_scales; /* for i16 */
    const int32_t *offsets;
    float *c;
    int64_t a_stride, taps, depth, c_stride, c_vector, residual_stride, residual_vector;
    const char *b, *ahead;
    int64_t ahead_step;              /* bytes from one prefetch to the next */
    int64_t c_ahead, residual_ahead; /* floats to what is prefetched beside each row */
} strip;

/* Gathered bf16 counts in codes, and its pairs need not be aligned. */
IRR_INLINE const float *advanced(reading mode, const float *a, int64_t distance) {
    return mode == BF16_GATHERED ? (const void *)((const uint16_t *)a + distance) : a + distance;
}

IRR_INLINE void step(int rows, int vectors, reading mode, vec *sums, const float *const *a, int64_t k,
                     const char **b) {
    vec weights[MAX_VECTORS];
    IRR_UNROLL
    for (int v = 0; v < vectors; v++) {
        weights[v] = mode == HALF ? vec_load_f16((const uint16_t *)*b) : vec_load((const float *)*b);
        *b += VEC_LANES * (mode == HALF ? sizeof(uint16_t) : sizeof(float));
    }
    IRR_UNROLL
    for (int m = 0; m < rows; m++) {
        float bits;
        memcpy(&bits, (const char *)advanced(mode, a[m], k), sizeof bits);
        const vec x = vec_splat(bits);
        IRR_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[m * vectors + v] = TILE_ADD(sums[m * vectors + v], x, weights[v]);
    }
}

/* A product of bf16 takes so long that one vector of columns needs two sets of sums, which take turns. */
IRR_INLINE int sets_of(int vectors, reading mode) {
    return mode >= BF16_PAIRS && vectors == 1 ? UNROLL : 1;
}

IRR_INLINE void accumulate(int rows, int vectors, reading mode, vec *sums, strip *self) {
    const char *b = self->b, *ahead = self->ahead;
    int64_t tap = 0;
    do {
        const float *a[MAX_ROWS];
        if (mode < I16_PAIRS && self->table) {
            const float *const *entry = self->table + tap;
            IRR_UNROLL
            for (int m = 0; m < rows; m++, entry += self->taps)
                a[m] = *entry;
        } else {
            IRR_UNROLL
            for (int m = 0; m < rows; m++)
                a[m] = m ? advanced(mode, a[m - 1], self->a_stride) : self->a;
        }
        const bool gathers = mode == GATHERED || mode == BF16_GATHERED;
        const int32_t *offsets = self->offsets;
        int64_t k = 0;
        for (const int64_t whole = self->depth & -UNROLL; k < whole; k += UNROLL) {
            IRR_UNROLL
            for (int u = 0; u < UNROLL; u++) {
                if (u % STEPS_PER_PREFETCH == 0) {
                    __builtin_prefetch(ahead, 0, 2);
                    ahead += self->ahead_step;
                }
                step(rows, vectors, mode, sums + (int64_t)(u % sets_of(vectors, mode) * rows), a,
                     gathers ? offsets[k + u] : k + u, &b);
            }
            __asm__("" : "+r"(k)); /* one index for all the rows, not a pointer to advance for each */
        }
        for (; UNROLL > 1 && k < self->depth; k++)
            step(rows, vectors, mode, sums, a, gathers ? offsets[k] : k, &b);
    } while (mode < I16_PAIRS && ++tap < self->taps);
    self->ahead = ahead;
}

IRR_INLINE int64_t place_of(const int64_t *places, int64_t row) {
    return places ? places[row] : row;
}

static __attribute__((noinline)) void finish_scattered(int rows, int vectors, const vec *sums,
                                                       const strip *self) {
    const irr_gemm *product = self->product;
    const irr_split_epilogue epilogue = *self->epilogue;
    for (int v = 0; v < vectors; v++) {
        const int64_t vector = self->column / VEC_LANES + v, lanes = self->width - (int64_t)v * VEC_LANES;
        float *c = product->c + vector * self->c_vector;
        for (int m = 0; m < rows; m++) {
            const int64_t place = place_of(product->places, self->row + m);
            vec y = sums[m * vectors + v];
            if (epilogue.adds_residual)
                y += vec_load_upto(product->residual + vector * self->residual_vector +
                                       place * self->residual_stride,
                                   lanes);
            irr_tile_activate(&epilogue, &y, 1, 1, product->channel + vector * VEC_LANES);
            vec_store_upto(c + place * self->c_stride, y, lanes);
        }
    }
}

IRR_INLINE void finish(int rows, int vectors, vec *sums, strip *self) {
    const int last = (int)self->width - (vectors - 1) * VEC_LANES;
    if (self->residual) {
        const float *residual = self->residual;
        IRR_UNROLL
        for (int m = 0; m < rows; m++, residual += self->residual_stride) {
            IRR_UNROLL
            for (int v = 0; v < vectors; v++)
                sums[m * vectors + v] += vec_load_if_free(residual + v * self->residual_vector,
                                                          v + 1 < vectors ? VEC_LANES : last);
            /* Apart, because a branch in the loop above makes gcc keep the sums in memory. */
            IRR_UNROLL
            for (int v = 0; v < vectors; v += LINE_FLOATS / VEC_LANES)
                __builtin_prefetch(residual + v * self->residual_vector + self->residual_ahead, 0, 2);
        }
        self->residual = residual;
    }
    irr_tile_activate(self->epilogue, sums, rows, vectors, self->product->channel + self->column);
    const int64_t stride = self->c_stride, vector = self->c_vector, ahead = self->c_ahead;
    float *c = self->c;
    IRR_UNROLL
    for (int m = 0; m < rows; m++, c += stride) {
        IRR_UNROLL
        for (int v = 0; v < vectors; v++)
            vec_store_if_free(c + v * vector, sums[m * vectors + v], v + 1 < vectors ? VEC_LANES : last);
    }
    if (ahead) {
        IRR_UNROLL
        for (int m = 1; m <= rows; m++) {
            IRR_UNROLL
            for (int v = 0; v < vectors; v += LINE_FLOATS / VEC_LANES)
                __builtin_prefetch(c - m * stride + v * vector + ahead, 1, 2);
        }
    }
    self->c = c;
}

IRR_INLINE void decode_sums(int rows, int vectors, vec *sums, strip *self) {
    IRR_UNROLL
    for (int m = 0; m < rows; m++) {
        const vec scale = vec_splat(self->row_scales[m]);
        IRR_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[m * vectors + v] = vec_fma(vec_from_int((ivec)sums[m * vectors + v]) * scale,
                                            vec_load(self->column_scales + (int64_t)v * VEC_LANES),
                                            vec_load(self->bias + (int64_t)v * VEC_LANES));
    }
    self->row_scales += rows;
}

IRR_INLINE void run_tiles(int rows, int vectors, reading mode, strip *self) {
    do {
        vec sums[MAX_ROWS * MAX_VECTORS];
        IRR_UNROLL
        for (int i = 0; i < rows * vectors; i++)
            sums[i] =
                mode == I16_PAIRS ? vec_zero() : vec_load(self->bias + (int64_t)(i % vectors) * VEC_LANES);
        IRR_UNROLL
        for (int i = rows; i < rows * sets_of(vectors, mode); i++)
            sums[i] = vec_zero();
        accumulate(rows, vectors, mode, sums, self);
        IRR_UNROLL
        for (int i = rows; i < rows * sets_of(vectors, mode); i++)
            sums[i % rows] += sums[i];
        __asm__ volatile("" : "+r"(self)); /* keeps what the epilogue needs out of the loop's registers */
        if (mode == I16_PAIRS)
            decode_sums(rows, vectors, sums, self);
        if (self->scattered) {
            vec spilled[MAX_ROWS * MAX_VECTORS];
            IRR_UNROLL
            for (int i = 0; i < rows * vectors; i++)
                spilled[i] = sums[i];
            finish_scattered(rows, vectors, spilled, self);
        } else {
            finish(rows, vectors, sums, self);
        }
        if (mode < I16_PAIRS && self->table)
            self->table += rows * self->taps;
        else
            self->a = advanced(mode, self->a, rows * self->a_stride);
        self->row += rows;
    } while (--self->tiles);
}

typedef void tiles_fn(strip *self);
typedef tiles_fn *tile_table[MAX_VECTORS][MAX_ROWS];

#define TILE(rows, vectors, mode)                                                                            \
    static void tile_##rows##x##vectors##_##mode(strip *self) {                                              \
        run_tiles(rows, vectors, mode, self);                                                                \
    }
#define ENTRY(rows, vectors, mode) [(vectors)-1][(rows)-1] = tile_##rows##x##vectors##_##mode,
#define UP_TO_4(each, vectors, mode)                                                                         \
    each(1, vectors, mode) each(2, vectors, mode) each(3, vectors, mode) each(4, vectors, mode)
#define UP_TO_6(each, vectors, mode)                                                                         \
    UP_TO_4(each, vectors, mode) each(5, vectors, mode) each(6, vectors, mode)
#define UP_TO_8(each, vectors, mode)                                                                         \
    UP_TO_6(each, vectors, mode) each(7, vectors, mode) each(8, vectors, mode)
#if VEC_REGISTERS == 16
#define SHAPES(each, mode) UP_TO_8(each, 1, mode) UP_TO_6(each, 2, mode) UP_TO_4(each, 3, mode)
#else
#define SHAPES(each, mode)                                                                                   \
    UP_TO_8(each, 1, mode) UP_TO_6(each, 2, mode) UP_TO_6(each, 3, mode) UP_TO_6(each, 4, mode)
#endif

static inline int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* Field by field, since gcc would clear a whole strip with an instruction that costs as much as a small tile.
 */
IRR_INLINE void start_product(strip *self, const irr_gemm *product, const irr_split_epilogue *epilogue) {
    self->product = product;
    self->epilogue = epilogue;
    self->a = self->residual = NULL;
    self->table = NULL;
    self->offsets = product->offsets;
    self->a_stride = product->a_stride;
    self->taps = product->taps;
    self->depth = product->depth;
    self->c_stride = product->c_stride;
    self->c_vector = product->c_vector ? product->c_vector : VEC_LANES;
    self->residual_stride = product->residual_stride;
    self->residual_vector = product->residual_vector ? product->residual_vector : VEC_LANES;
    self->ahead = NULL;
    self->ahead_step = self->c_ahead = self->residual_ahead = 0;
}

static inline void start_panel(strip *self, int64_t row) {
    static const float no_bias[MAX_VECTORS * VEC_LANES];
    const irr_gemm *product = self->product;
    const int64_t vector = self->column / VEC_LANES;
    self->row = row;
    self->scattered = product->places || (!VEC_FREE_MASKS && self->width % VEC_LANES);
    self->bias = self->epilogue->bias ? self->epilogue->bias + product->channel + self->column : no_bias;
    if (product->table)
        self->table = product->table + row * self->taps;
    else if (product->a)
        self->a = product->a + row * self->a_stride;
    self->c = product->c + row * self->c_stride + vector * self->c_vector;
    if (self->epilogue->adds_residual)
        self->residual = product->residual + row * self->residual_stride + vector * self->residual_vector;
}

/* The next `rows` rows of one panel, in tiles whose heights differ by at most one. */
IRR_INLINE void run_panel(strip *self, const tile_table tiles, reading mode, unsigned rows,
                          bool prefetches_b) {
    const unsigned vectors = (unsigned)(self->width + VEC_LANES - 1) / VEC_LANES;
    const unsigned count = vectors == 1              ? (rows + 7) / 8
                           : vectors > PANEL_VECTORS ? (rows + 3) / 4
                                                     : (rows + TILE_ROWS - 1) / TILE_ROWS;
    const unsigned height = rows / count, taller = rows % count;
    if (prefetches_b) {
        const unsigned step_bytes = vectors * VEC_LANES * (mode == HALF ? 2 : 4);
        self->ahead = self->b + step_bytes * self->taps * self->depth;
        self->ahead_step = least(64, (STEPS_PER_PREFETCH * step_bytes + count - 1) / count);
    }
    if ((self->tiles = taller))
        tiles[vectors - 1][height](self);
    self->tiles = count - taller;
    tiles[vectors - 1][height - 1](self);
}

static inline void finish_block(const strip *self, int64_t begin, int64_t end) {
    const irr_gemm *product = self->product;
    irr_epilogue_rows rows = {.dst_stride = product->c_stride,
                              .residual_stride = product->residual_stride,
                              .rows = product->places ? 1 : end - begin,
                              .length = product->columns,
                              .channel = product->channel};
    for (int64_t row = begin; row < end; row += rows.rows) {
        rows.dst = product->c + place_of(product->places, row) * product->c_stride;
        if (self->epilogue->rest.residual)
            rows.residual = product->residual + place_of(product->places, row) * product->residual_stride;
        irr_tile_finish(self->epilogue, rows, self->c_vector, self->residual_vector);
    }
}

/* While B stays cached, it is the next `rows` rows of A and C, from `next`, that are prefetched. */
static inline void look_ahead(strip *self, int64_t rows, int64_t next) {
    const irr_gemm *product = self->product;
    self->c_ahead = product->c_is_cached ? 0 : rows * product->c_stride;
    self->residual_ahead = rows * product->residual_stride;
    if (!rows || !product->a)
        return;
    const int64_t panels = (product->columns + PANEL - 1) / PANEL;
    self->ahead = (const char *)(product->a + next * product->a_stride);
    self->ahead_step = least(64, product->a_stride * TILE_ROWS * STEPS_PER_PREFETCH * (int64_t)sizeof(float) /
                                         (self->depth * panels + 1) +
                                     1);
}

IRR_INLINE void follow_hint(strip *self) {
    const irr_gemm *product = self->product;
    if (product->upcoming) {
        const float steps = (float)(product->rows * product->columns * self->taps * self->depth) /
                            (TILE_ROWS * PANEL * STEPS_PER_PREFETCH);
        self->ahead = product->upcoming;
        self->ahead_step = least(64, (int64_t)((float)product->upcoming_bytes / (steps + 1)) + 1);
    }
}

#endif
