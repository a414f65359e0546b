/* The product of gemm.h on floats. */
#include "layers/kernels/product/gemm_tile.h"
#include <assert.h>

enum { LONE_VECTORS = 8 };

#define ALL_TILES(each) SHAPES(each, DENSE) SHAPES(each, GATHERED) SHAPES(each, HALF)

ALL_TILES(TILE)
static const tile_table tiles[] = {
    [DENSE] = {SHAPES(ENTRY, DENSE)}, [GATHERED] = {SHAPES(ENTRY, GATHERED)}, [HALF] = {SHAPES(ENTRY, HALF)}};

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
    assert(product->rows > 0 && product->columns > 0 && product->taps > 0 && product->depth >= 0);
    assert(product->table || product->taps == 1);
    assert(!(product->b_is_f16 && product->offsets) && !(product->epilogue && product->epilogue->gain));
    const irr_split_epilogue epilogue = irr_split(product->epilogue);
    const reading mode = product->b_is_f16 ? HALF : product->offsets ? GATHERED : DENSE;
    const int64_t column_bytes = product->taps * product->depth * (mode == HALF ? 2 : 4);
    const int64_t b_bytes = column_bytes * product->columns, block = block_rows(product, b_bytes);
    strip self;
    start_product(&self, product, &epilogue);
    follow_hint(&self);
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
            run_panel(&self, tiles[mode], mode, (unsigned)(end - begin), streams_b);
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
