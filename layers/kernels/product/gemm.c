#include "layers/kernels/product/gemm.h"
#include "layers/kernels/epilogue_tile.h"
#include <assert.h>

/* A tile is 6 rows by as many vectors as fill the registers. With 16 registers, 4 x 3 fits too. */
enum {
    PANEL_VECTORS = VEC_REGISTERS / 8,
    PANEL = PANEL_VECTORS * VEC_LANES,
    WIDENS_LAST = VEC_REGISTERS == 16,
    MAX_VECTORS = PANEL_VECTORS + WIDENS_LAST,
    TILE_ROWS = 6,
    MAX_ROWS = 8,
    LONE_VECTORS = 8,
    LINE_FLOATS = 16,
    STEPS_PER_PREFETCH = VEC_LANES == 8 ? 2 : 1,
    UNROLL = VEC_LANES * VEC_REGISTERS == 128  ? 4
             : VEC_LANES * VEC_REGISTERS > 128 ? 2
                                               : 1
};

/* What stays in the level-2 cache while the other operand streams past: a block of A, or all of B. */
enum { BLOCK_BYTES = 192 << 10, RESIDENT_B_BYTES = 128 << 10 };

typedef enum reading { DENSE, GATHERED, HALF } reading;

/* A run of tiles of equal height down one panel. The pointers are the next tile's. */
typedef struct strip {
    const irr_gemm *product;
    const irr_split_epilogue *epilogue;
    int64_t row, tiles, column, width;
    bool scattered; /* the panel ends in a partial vector that masks cannot do, or the rows have places */
    const float *bias, *a, *const *table, *residual;
    float *c;
    int64_t a_stride, taps, depth, c_stride, c_vector, residual_stride, residual_vector;
    const char *b, *ahead;
    int64_t ahead_step;              /* bytes from one prefetch to the next */
    int64_t c_ahead, residual_ahead; /* floats to what is prefetched beside each row */
} strip;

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
        const vec x = vec_splat(a[m][k]);
        IRR_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[m * vectors + v] = vec_accumulate(sums[m * vectors + v], x, weights[v]);
    }
}

IRR_INLINE void accumulate(int rows, int vectors, reading mode, vec *sums, strip *self) {
    const char *b = self->b, *ahead = self->ahead;
    int64_t tap = 0;
    do {
        const float *a[MAX_ROWS];
        if (self->table) {
            const float *const *entry = self->table + tap;
            IRR_UNROLL
            for (int m = 0; m < rows; m++, entry += self->taps)
                a[m] = *entry;
        } else {
            IRR_UNROLL
            for (int m = 0; m < rows; m++)
                a[m] = m ? a[m - 1] + self->a_stride : self->a;
        }
        const int32_t *offsets = mode == GATHERED ? self->product->offsets : NULL;
        int64_t k = 0;
        for (const int64_t whole = self->depth & -UNROLL; k < whole; k += UNROLL) {
            IRR_UNROLL
            for (int u = 0; u < UNROLL; u++) {
                if (u % STEPS_PER_PREFETCH == 0) {
                    __builtin_prefetch(ahead, 0, 2);
                    ahead += self->ahead_step;
                }
                step(rows, vectors, mode, sums, a, mode == GATHERED ? offsets[k + u] : k + u, &b);
            }
            __asm__("" : "+r"(k)); /* one index for all the rows, not a pointer to advance for each */
        }
        for (; UNROLL > 1 && k < self->depth; k++)
            step(rows, vectors, mode, sums, a, mode == GATHERED ? offsets[k] : k, &b);
    } while (++tap < self->taps);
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

IRR_INLINE void run_tiles(int rows, int vectors, reading mode, strip *self) {
    do {
        vec sums[MAX_ROWS * MAX_VECTORS];
        IRR_UNROLL
        for (int i = 0; i < rows * vectors; i++)
            sums[i] = vec_load(self->bias + (int64_t)(i % vectors) * VEC_LANES);
        accumulate(rows, vectors, mode, sums, self);
        __asm__ volatile("" : "+r"(self)); /* keeps what the epilogue needs out of the loop's registers */
        if (self->scattered) {
            vec spilled[MAX_ROWS * MAX_VECTORS];
            IRR_UNROLL
            for (int i = 0; i < rows * vectors; i++)
                spilled[i] = sums[i];
            finish_scattered(rows, vectors, spilled, self);
        } else {
            finish(rows, vectors, sums, self);
        }
        if (self->table)
            self->table += rows * self->taps;
        else
            self->a += rows * self->a_stride;
        self->row += rows;
    } while (--self->tiles);
}

typedef void tiles_fn(strip *self);

#define TILE(rows, vectors, mode)                                                                            \
    static void tile_##rows##x##vectors##_##mode(strip *self) {                                              \
        run_tiles(rows, vectors, mode, self);                                                                \
    }
#define ENTRY(rows, vectors, mode) [mode][(vectors)-1][(rows)-1] = tile_##rows##x##vectors##_##mode,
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
#define ALL_TILES(each) SHAPES(each, DENSE) SHAPES(each, GATHERED) SHAPES(each, HALF)

ALL_TILES(TILE)
static tiles_fn *const tile_functions[HALF + 1][MAX_VECTORS][MAX_ROWS] = {ALL_TILES(ENTRY)};

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* Field by field, since gcc would clear a whole strip with an instruction that costs as much as a small tile.
 */
IRR_INLINE void start_product(strip *self, const irr_gemm *product, const irr_split_epilogue *epilogue) {
    self->product = product;
    self->epilogue = epilogue;
    self->a = self->residual = NULL;
    self->table = NULL;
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

static void start_panel(strip *self, int64_t row) {
    static const float no_bias[MAX_VECTORS * VEC_LANES];
    const irr_gemm *product = self->product;
    const int64_t vector = self->column / VEC_LANES;
    self->row = row;
    self->scattered = product->places || (!VEC_FREE_MASKS && self->width % VEC_LANES);
    self->bias = self->epilogue->bias ? self->epilogue->bias + product->channel + self->column : no_bias;
    if (product->table)
        self->table = product->table + row * self->taps;
    else
        self->a = product->a + row * self->a_stride;
    self->c = product->c + row * self->c_stride + vector * self->c_vector;
    if (self->epilogue->adds_residual)
        self->residual = product->residual + row * self->residual_stride + vector * self->residual_vector;
}

/* The next `rows` rows of one panel, in tiles whose heights differ by at most one. */
IRR_INLINE void run_panel(strip *self, reading mode, unsigned rows, bool prefetches_b) {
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
        tile_functions[mode][vectors - 1][height](self);
    self->tiles = count - taller;
    tile_functions[mode][vectors - 1][height - 1](self);
}

/* A single row takes several panels at a time, so that its sums do not wait for each other. */
IRR_INLINE void run_lone_row(reading mode, strip *self) {
    const int64_t size = mode == HALF ? 2 : 4, panel_bytes = self->depth * PANEL * size;
    const char *b = (const char *)self->product->b + self->column / PANEL * panel_bytes;
    self->width = PANEL;
    start_panel(self, 0);
    vec sums[LONE_VECTORS];
    IRR_UNROLL
    for (int64_t v = 0; v < LONE_VECTORS; v++)
        sums[v] = self->epilogue->bias ? vec_load(self->bias + v * VEC_LANES) : vec_zero();
    for (int64_t k = 0; k < self->depth; k++, b += PANEL * size) {
        IRR_UNROLL
        for (int64_t v = 0; v < LONE_VECTORS; v += PANEL_VECTORS) {
            const char *next = b + v / PANEL_VECTORS * panel_bytes;
            step(1, PANEL_VECTORS, mode, sums + v, &self->a, k, &next);
        }
    }
    vec spilled[LONE_VECTORS];
    IRR_UNROLL
    for (int v = 0; v < LONE_VECTORS; v++)
        spilled[v] = sums[v];
    self->width = (int64_t)LONE_VECTORS * VEC_LANES;
    finish_scattered(1, LONE_VECTORS, spilled, self);
}

/* Whole panels, of which the last is not one that is widened. */
static bool fits_lone_row(const irr_gemm *product, int64_t left) {
    const int64_t rest = left - (int64_t)LONE_VECTORS * VEC_LANES;
    return product->rows == 1 && !product->table && !product->offsets &&
           (rest == 0 || rest > (int64_t)WIDENS_LAST * VEC_LANES);
}

static void finish_block(const strip *self, int64_t begin, int64_t end) {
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

/* With a small B, short blocks keep A and C in the level-1 cache. Otherwise each panel is fetched once for a
 * block of A that fills half of level 2, while the next panel is prefetched. */
static int64_t block_rows(const irr_gemm *product, int64_t b_bytes) {
    const int64_t row_bytes = product->taps * product->depth * (int64_t)sizeof(float), unit = 24;
    if (b_bytes <= RESIDENT_B_BYTES || product->rows <= unit)
        return unit * (row_bytes + product->columns * (int64_t)sizeof(float) <= 256 ? 2 : 1);
    const int64_t fitting = BLOCK_BYTES / (product->table ? (row_bytes + 1) / 2 : row_bytes);
    const int64_t blocks = (product->rows + fitting / 4) / (fitting > 2 * unit ? fitting : 2 * unit) + 1;
    return ((product->rows + blocks - 1) / blocks + TILE_ROWS - 1) / TILE_ROWS * TILE_ROWS;
}

/* While B stays cached, it is the next `rows` rows of A and C, from `next`, that are prefetched. */
static void look_ahead(strip *self, int64_t rows, int64_t next) {
    const irr_gemm *product = self->product;
    self->c_ahead = product->c_is_cached ? 0 : rows * product->c_stride;
    self->residual_ahead = rows * product->residual_stride;
    if (!rows)
        return;
    const int64_t panels = (product->columns + PANEL - 1) / PANEL;
    self->ahead = (const char *)(product->a + next * product->a_stride);
    self->ahead_step = least(64, product->a_stride * TILE_ROWS * STEPS_PER_PREFETCH * (int64_t)sizeof(float) /
                                         (product->depth * panels + 1) +
                                     1);
}

static void multiply(const irr_gemm *product) {
    assert(product->rows > 0 && product->columns > 0 && product->taps > 0 && product->depth >= 0);
    assert(product->table || product->taps == 1);
    assert(!(product->b_is_f16 && product->offsets) && !(product->epilogue && product->epilogue->gain));
    const irr_split_epilogue epilogue = irr_split(product->epilogue);
    const reading mode = product->b_is_f16 ? HALF : product->offsets ? GATHERED : DENSE;
    const int64_t column_bytes = product->taps * product->depth * (mode == HALF ? 2 : 4);
    const int64_t b_bytes = column_bytes * product->columns, block = block_rows(product, b_bytes);
    strip self;
    start_product(&self, product, &epilogue);
    if (product->upcoming) {
        const float steps = (float)(product->rows * product->columns * product->taps * product->depth) /
                            (TILE_ROWS * PANEL * STEPS_PER_PREFETCH);
        self.ahead = product->upcoming;
        self.ahead_step = least(64, (int64_t)((float)product->upcoming_bytes / (steps + 1)) + 1);
    }
    for (int64_t begin = 0, end; begin < product->rows; begin = end) {
        end = product->rows - begin < block + block / 4 ? product->rows : begin + block;
        const bool streams_b =
            !product->upcoming && (b_bytes > RESIDENT_B_BYTES || product->rows <= 2 * block || !product->a);
        if (!product->upcoming)
            look_ahead(&self, streams_b ? 0 : end - begin, end);
        for (self.column = 0; self.column < product->columns; self.column += self.width) {
            const int64_t left = product->columns - self.column;
            if (fits_lone_row(product, left)) {
                if (mode == HALF)
                    run_lone_row(HALF, &self);
                else
                    run_lone_row(DENSE, &self);
                continue;
            }
            self.width = left <= (int64_t)MAX_VECTORS * VEC_LANES ? left : PANEL;
            self.b = (const char *)product->b + self.column * column_bytes;
            start_panel(&self, begin);
            run_panel(&self, mode, (unsigned)(end - begin), streams_b);
        }
        if (epilogue.has_rest)
            finish_block(&self, begin, end);
    }
}

void IRR_KERNELS(irr_gemm_pack)(const irr_gemm_source *source, void *packed);

const irr_gemm_kernels IRR_KERNELS(irr_gemm_kernels) = {.lanes = VEC_LANES,
                                                        .panel = PANEL,
                                                        .rows = TILE_ROWS,
                                                        .lone_row = LONE_VECTORS * VEC_LANES,
                                                        .depth = PANEL > 16 ? 768 : 384,
                                                        .widens_last = WIDENS_LAST,
                                                        .widens_f16 = VEC_HAS_F16,
                                                        .multiply = multiply,
                                                        .pack = IRR_KERNELS(irr_gemm_pack)};
