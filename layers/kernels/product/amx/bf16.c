/* Products of bf16 on AMX. Tiles 0 to 3 are the sums of 32 rows by 32 columns, 4 and 5 hold A, and 6 and 7 B.
 */
#include "layers/kernels/product/pairs.h"
#include "layers/kernels/vector/tiles.h"
#include <assert.h>

enum { PANEL = 4 * VEC_LANES, BLOCK_ROWS = 2 * TILE_ROWS, LINE = 64 };

/* Rows of one panel. Strides count pairs. */
typedef struct block {
    const irr_pair *a, *b;
    int64_t a_stride, width, pairs, term_pairs;
    int b_terms;
    bool split;
    const char *ahead;
    int64_t ahead_lines; /* for each step of tiles */
} block;

IRR_INLINE void load_a(bool tall, const block *self, int term, int64_t k) {
    const irr_pair *a = self->a + term * self->term_pairs + k;
    TILE_LOAD(4, a, self->a_stride * sizeof *a);
    if (tall)
        TILE_LOAD(5, a + TILE_ROWS * self->a_stride, self->a_stride * sizeof *a);
}

IRR_INLINE void load_b(bool wide, const block *self, int term, int64_t k, int64_t column) {
    const irr_pair *b = self->b + (term * self->term_pairs + k) * self->width + column;
    TILE_STREAM(6, b, self->width * sizeof *b);
    if (wide)
        TILE_STREAM(7, b + VEC_LANES, self->width * sizeof *b);
}

IRR_INLINE void add_products(bool tall, bool wide) {
    TILE_ADD_PAIRS(0, 4, 6);
    if (wide)
        TILE_ADD_PAIRS(1, 4, 7);
    if (tall)
        TILE_ADD_PAIRS(2, 5, 6);
    if (tall && wide)
        TILE_ADD_PAIRS(3, 5, 7);
}

/* All but the product of the first terms, changing one operand at a time. Leaves A's first term loaded. */
IRR_INLINE void add_lesser_terms(bool tall, bool wide, const block *self, int64_t k, int64_t column) {
    load_b(wide, self, 0, k, column);
    load_a(tall, self, 2, k);
    add_products(tall, wide);
    load_a(tall, self, 1, k);
    add_products(tall, wide);
    load_b(wide, self, 1, k, column);
    add_products(tall, wide);
    load_a(tall, self, 0, k);
    add_products(tall, wide);
    if (self->b_terms == 3) {
        load_b(wide, self, 2, k, column);
        add_products(tall, wide);
    }
}

IRR_INLINE void sum_tiles(bool tall, bool wide, block *self, int64_t column, float sums[][PANEL]) {
    TILE_ZERO(0);
    TILE_ZERO(1);
    TILE_ZERO(2);
    TILE_ZERO(3);
    for (int64_t k = 0; k < self->pairs; k += TILE_ROWS) {
        if (self->split)
            add_lesser_terms(tall, wide, self, k, column);
        else
            load_a(tall, self, 0, k);
        load_b(wide, self, 0, k, column);
        add_products(tall, wide);
        for (int64_t i = 0; i < self->ahead_lines; i++, self->ahead += LINE)
            __builtin_prefetch(self->ahead, 0, 2);
    }
    TILE_STORE(0, &sums[0][column], sizeof *sums);
    if (wide)
        TILE_STORE(1, &sums[0][column + VEC_LANES], sizeof *sums);
    if (tall)
        TILE_STORE(2, &sums[TILE_ROWS][column], sizeof *sums);
    if (tall && wide)
        TILE_STORE(3, &sums[TILE_ROWS][column + VEC_LANES], sizeof *sums);
}

static void sum_block(block *self, bool tall, float sums[][PANEL]) {
    for (int64_t column = 0; column < self->width; column += 2L * VEC_LANES) {
        const bool wide = column + VEC_LANES < self->width;
        if (tall && wide)
            sum_tiles(true, true, self, column, sums);
        else
            sum_tiles(tall, wide, self, column, sums);
    }
}

static void finish_block(const irr_gemm *product, float sums[][PANEL], int64_t row, int64_t count,
                         int64_t column) {
    static const irr_epilogue none;
    const irr_epilogue *epilogue = product->epilogue ? product->epilogue : &none;
    irr_epilogue_rows rows = {.src_stride = PANEL,
                              .residual_stride = product->residual_stride,
                              .dst_stride = product->c_stride,
                              .rows = product->places ? 1 : count,
                              .length = product->columns - column < PANEL ? product->columns - column : PANEL,
                              .channel = product->channel + column};
    for (int64_t i = 0; i < count; i += rows.rows) {
        const int64_t place = product->places ? product->places[row + i] : row + i;
        rows.src = sums[i];
        rows.dst = product->c + place * product->c_stride + column;
        if (epilogue->residual)
            rows.residual = product->residual + place * product->residual_stride + column;
        IRR_KERNELS(irr_epilogue_kernels).pixels(epilogue, &rows);
    }
}

/* What follows a panel is prefetched evenly while it is used. */
static void aim_ahead(block *self, const irr_gemm *product, const irr_pair_rows *rows) {
    const int64_t panel_bytes = self->pairs * self->b_terms * self->width * (int64_t)sizeof(irr_pair);
    const int64_t steps = (rows->end - rows->begin + BLOCK_ROWS - 1) / BLOCK_ROWS *
                          ((self->width / VEC_LANES + 1) / 2) * (self->pairs / TILE_ROWS);
    const int64_t bytes = product->upcoming       ? product->upcoming_bytes
                          : rows->prefetches_rows ? 0
                                                  : panel_bytes;
    self->ahead = product->upcoming ? product->upcoming : (const char *)self->b + panel_bytes;
    self->ahead_lines = (bytes / LINE + steps - 1) / steps;
}

static void multiply(const irr_gemm *product, const irr_pair_rows *rows) {
    const irr_pair_form *form = rows->form;
    assert(rows->begin < rows->end && rows->pairs > 0 && rows->pairs % TILE_ROWS == 0 && !product->c_vector);
    _Alignas(LINE) float sums[BLOCK_ROWS][PANEL];
    block self = {.a_stride = form->stride,
                  .pairs = rows->pairs,
                  .term_pairs = form->pairs,
                  .b_terms = form->b_terms,
                  .split = form->a_terms > 1};
    tiles_configure_whole();
    for (int64_t column = 0; column < product->columns; column += PANEL) {
        const int64_t left = product->columns - column;
        self.width = left < PANEL ? (left + VEC_LANES - 1) / VEC_LANES * VEC_LANES : PANEL;
        self.b = (const irr_pair *)product->b + column * form->pairs * form->b_terms;
        aim_ahead(&self, product, rows);
        for (int64_t row = rows->begin; row < rows->end; row += BLOCK_ROWS) {
            const int64_t count = rows->end - row < BLOCK_ROWS ? rows->end - row : BLOCK_ROWS;
            self.a = rows->codes + (row - rows->begin) * form->stride;
            sum_block(&self, count > TILE_ROWS, sums);
            finish_block(product, sums, row, count, column);
        }
    }
    tiles_release();
}

const irr_bf16_kernels irr_bf16_kernels_amx = {&irr_bf16_coder, TILE_ROWS, multiply};
