#include "layers/kernels/product/whole.h"
#include "layers/kernels/vector/dot.h"

enum { VECTORS = 3, WIDTH = VECTORS * VEC_LANES, ROWS = VEC_REGISTERS == 32 ? 6 : 3 };

/* Of row k of b, from `column` on; zeros outside. */
IRR_INLINE uvec load_b(const irr_whole_product *p, int64_t k, int64_t column) {
    const int64_t lanes = k < p->depth ? p->columns - column : 0;
    uvec x = {0};
    if (lanes > 0 && p->b_column == 1)
        return (uvec)vec_load_upto((const float *)p->b + k * p->b_row + column, lanes);
    for (int lane = 0; lane < lanes && lane < VEC_LANES; lane++)
        x[lane] = (uint32_t)p->b[k * p->b_row + (column + lane) * p->b_column];
    return x;
}

/* As pairs, a lane has the low halves of two rows. Returns whether all elements fit such a half. */
static bool pack(const irr_whole_product *product, int64_t column, bool pairs, int32_t *panel) {
    const irr_whole_product p = *product;
    uvec sizes = {0};
    for (int64_t k = 0; k < p.depth; k += 1 + pairs)
        for (int64_t at = column; at < column + WIDTH; at += VEC_LANES, panel += VEC_LANES) {
            const uvec low = load_b(&p, k, at), high = pairs ? load_b(&p, k + 1, at) : low;
            sizes |= (low + 0x8000) | (high + 0x8000);
            ivec_store(panel, (ivec)(pairs ? (low & 0xffff) | high << 16 : low));
        }
    return !ivec_any((ivec)(sizes >> 16) != 0);
}

/* Spare rows repeat the last one. */
IRR_INLINE void multiply_tile(const irr_whole_product *p, bool pairs, const int32_t *panel, int64_t row,
                              int64_t column) {
    ivec sums[ROWS][VECTORS] = {{{0}}};
    int64_t rows[ROWS];
    IRR_UNROLL
    for (int r = 0; r < ROWS; r++)
        rows[r] = row + r < p->rows ? row + r : p->rows - 1;
    for (int64_t k = 0; k < p->depth; k += 1 + pairs, panel += WIDTH) {
        IRR_UNROLL
        for (int r = 0; r < ROWS; r++) {
            const int64_t at = rows[r] * p->a_row + (pairs ? k : k * p->a_column);
            const ivec a = ivec_broadcast(pairs ? (const void *)(p->short_a + at) : p->a + at);
            IRR_UNROLL
            for (int64_t v = 0; v < VECTORS; v++) {
                const ivec b = ivec_load(panel + v * VEC_LANES);
                sums[r][v] =
                    pairs ? ivec_add_pairs(sums[r][v], a, b) : (ivec)((uvec)sums[r][v] + (uvec)a * (uvec)b);
            }
        }
    }
    int32_t results[ROWS][WIDTH];
    IRR_UNROLL
    for (int64_t i = 0; i < (int64_t)ROWS * VECTORS; i++)
        ivec_store(results[i / VECTORS] + i % VECTORS * VEC_LANES, sums[i / VECTORS][i % VECTORS]);
    const int64_t width = p->columns - column < WIDTH ? p->columns - column : WIDTH;
    for (int r = 0; r < ROWS && row + r < p->rows; r++)
        memcpy(p->c + (row + r) * p->c_row + column, results[r], (size_t)width * sizeof *p->c);
}

static void multiply(const irr_whole_product *product, int32_t *panel) {
    const irr_whole_product p = *product;
    for (int64_t column = 0; column < p.columns; column += WIDTH) {
        const bool pairs = p.short_a && pack(&p, column, true, panel);
        if (!pairs)
            pack(&p, column, false, panel);
        for (int64_t row = 0; row < p.rows; row += ROWS)
            if (pairs)
                multiply_tile(&p, true, panel, row, column);
            else
                multiply_tile(&p, false, panel, row, column);
    }
}

const irr_whole_kernels IRR_DOT_KERNELS(irr_whole_kernels) = {multiply};
