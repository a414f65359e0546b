#include "layers/kernels/gemm.h"
#include "layers/kernels/epilogue_tile.h"

/* A tile is 6 rows by as many vectors as fill the registers. With 16 registers, 4 x 3 fits too. */
enum {
    PANEL_VECTORS = VEC_REGISTERS / 8,
    PANEL = PANEL_VECTORS * VEC_LANES,
    WIDENS_LAST = VEC_REGISTERS == 16,
    MAX_VECTORS = PANEL_VECTORS + WIDENS_LAST,
    TILE_ROWS = 6,
    MAX_ROWS = 8,
    UNROLL = 4
};

/* What stays in the level-2 cache while the other operand streams past: a block of A, or all of B. */
enum { BLOCK_BYTES = 192 << 10, RESIDENT_B_BYTES = 128 << 10 };

typedef enum reading { DENSE, GATHERED, HALF } reading;

/* A run of tiles of equal height down one panel. */
typedef struct strip {
    const irr_gemm *product;
    const irr_split_epilogue *epilogue;
    const char *b, *ahead;
    int64_t ahead_step; /* bytes prefetched per UNROLL steps */
    int64_t row, tiles, column, width;
    int64_t c_vector, residual_vector;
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
            sums[m * vectors + v] = vec_fma(x, weights[v], sums[m * vectors + v]);
    }
}

IRR_INLINE void accumulate(int rows, int vectors, reading mode, vec *sums, strip *self) {
    const irr_gemm *product = self->product;
    const int64_t depth = product->depth, ahead_step = self->ahead_step;
    const int32_t *offsets = product->offsets;
    const char *b = self->b, *ahead = self->ahead;
    int64_t tap = 0;
    do {
        const float *a[MAX_ROWS];
        IRR_UNROLL
        for (int m = 0; m < rows; m++)
            a[m] = product->table ? product->table[(self->row + m) * product->taps + tap]
                                  : product->a + (self->row + m) * product->a_stride;
        int64_t k = 0;
        for (; mode != GATHERED && k + UNROLL <= depth; k += UNROLL) {
            __builtin_prefetch(ahead, 0, 2);
            ahead += ahead_step;
            IRR_UNROLL
            for (int u = 0; u < UNROLL; u++)
                step(rows, vectors, mode, sums, a, k + u, &b);
            __asm__("" : "+r"(k)); /* one index for all the rows, not a pointer to advance for each */
        }
        for (; k < depth; k++)
            step(rows, vectors, mode, sums, a, mode == GATHERED ? offsets[k] : k, &b);
    } while (++tap < product->taps);
    self->ahead = ahead;
}

IRR_INLINE int64_t place_of(const int64_t *places, int64_t row) {
    return places ? places[row] : row;
}

/* `last` is the number of lanes of the last vector. */
IRR_INLINE void add_residual(int rows, int vectors, vec *sums, const strip *self, int last) {
    const int64_t stride = self->product->residual_stride, vector = self->residual_vector,
                  *places = self->product->places;
    const float *first = self->product->residual + self->column / VEC_LANES * vector;
    IRR_UNROLL
    for (int m = 0; m < rows; m++) {
        const float *residual = first + place_of(places, self->row + m) * stride;
        IRR_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[m * vectors + v] += vec_load_upto(residual + v * vector, v + 1 < vectors ? VEC_LANES : last);
    }
}

/* For a tile that ends in a partial vector, or whose rows are scattered. */
static __attribute__((noinline)) void store_any(int rows, int vectors, const vec *sums, const strip *self) {
    const irr_gemm *product = self->product;
    float *first = product->c + self->column / VEC_LANES * self->c_vector;
    for (int v = 0; v < vectors; v++, first += self->c_vector)
        for (int m = 0; m < rows; m++)
            vec_store_upto(first + place_of(product->places, self->row + m) * product->c_stride,
                           sums[m * vectors + v], self->width - (int64_t)v * VEC_LANES);
}

IRR_INLINE void store(int rows, int vectors, const vec *sums, const strip *self, int last) {
    const int64_t stride = self->product->c_stride, vector = self->c_vector;
    if (last == VEC_LANES && !self->product->places) {
        float *c = self->product->c + self->row * stride + self->column / VEC_LANES * vector;
        IRR_UNROLL
        for (int m = 0; m < rows; m++, c += stride) {
            IRR_UNROLL
            for (int v = 0; v < vectors; v++)
                vec_store(c + v * vector, sums[m * vectors + v]);
        }
        return;
    }
    vec spilled[MAX_ROWS * MAX_VECTORS];
    IRR_UNROLL
    for (int i = 0; i < rows * vectors; i++)
        spilled[i] = sums[i];
    store_any(rows, vectors, spilled, self);
}

IRR_INLINE void run_tiles(int rows, int vectors, reading mode, strip *self) {
    for (; self->tiles > 0; self->tiles--, self->row += rows) {
        vec sums[MAX_ROWS * MAX_VECTORS];
        IRR_UNROLL
        for (int v = 0; v < vectors; v++) {
            const vec bias =
                irr_tile_bias(self->epilogue, self->product->channel + self->column + (int64_t)v * VEC_LANES);
            IRR_UNROLL
            for (int m = 0; m < rows; m++)
                sums[m * vectors + v] = bias;
        }
        accumulate(rows, vectors, mode, sums, self);
        __asm__ volatile("" ::: "memory"); /* keeps the epilogue's constants out of the loop's registers */
        const int last = (int)self->width - (vectors - 1) * VEC_LANES;
        if (self->epilogue->adds_residual)
            add_residual(rows, vectors, sums, self, last);
        IRR_UNROLL
        for (int v = 0; v < vectors; v++)
            irr_tile_activate(self->epilogue, sums + v, rows, vectors,
                              self->product->channel + self->column + (int64_t)v * VEC_LANES);
        store(rows, vectors, sums, self, last);
    }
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

/* Rows [begin, end) of one panel, in tiles whose heights differ by at most one. */
IRR_INLINE void run_panel(strip *self, reading mode, int64_t begin, int64_t end, bool prefetches) {
    const int vectors = (int)((self->width + VEC_LANES - 1) / VEC_LANES), rows = (int)(end - begin);
    const int count = vectors == 1              ? (rows + 7) / 8
                      : vectors > PANEL_VECTORS ? (rows + 3) / 4
                                                : (rows + TILE_ROWS - 1) / TILE_ROWS;
    const int height = rows / count, taller = rows % count;
    const int step_bytes = UNROLL * vectors * VEC_LANES * (mode == HALF ? 2 : 4);
    self->ahead_step = prefetches ? least(64, (step_bytes + count - 1) / count) : 0;
    self->row = begin;
    if ((self->tiles = taller))
        tile_functions[mode][vectors - 1][height](self);
    self->tiles = count - taller;
    tile_functions[mode][vectors - 1][height - 1](self);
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

static void multiply(const irr_gemm *product) {
    const irr_split_epilogue epilogue = irr_split(product->epilogue);
    const reading mode = product->b_is_f16 ? HALF : product->offsets ? GATHERED : DENSE;
    const int64_t column_bytes = product->taps * product->depth * (mode == HALF ? 2 : 4);
    const int64_t b_bytes = column_bytes * product->columns, block = block_rows(product, b_bytes);
    strip self = {.product = product,
                  .epilogue = &epilogue,
                  .c_vector = product->c_vector ? product->c_vector : VEC_LANES,
                  .residual_vector = product->residual_vector ? product->residual_vector : VEC_LANES};
    for (int64_t begin = 0, end; begin < product->rows; begin = end) {
        end = product->rows - begin < block + block / 4 ? product->rows : begin + block;
        for (self.column = 0; self.column < product->columns; self.column += self.width) {
            const int64_t left = product->columns - self.column;
            self.width = left <= (int64_t)MAX_VECTORS * VEC_LANES ? left : PANEL;
            self.b = (const char *)product->b + self.column * column_bytes;
            self.ahead = self.b + self.width * column_bytes;
            run_panel(&self, mode, begin, end, begin == 0 || b_bytes > RESIDENT_B_BYTES);
        }
        if (epilogue.has_rest)
            finish_block(&self, begin, end);
    }
}

void IRR_KERNELS(irr_gemm_pack)(const irr_gemm_source *source, void *packed);

const irr_gemm_kernels IRR_KERNELS(irr_gemm_kernels) = {VEC_LANES,   PANEL,    TILE_ROWS,
                                                        WIDENS_LAST, multiply, IRR_KERNELS(irr_gemm_pack)};
