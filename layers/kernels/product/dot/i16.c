/* Products of pairs of 16-bit integers. Their sums are held as the bits of floats. */
#include "layers/kernels/product/pairs.h"
#include "layers/kernels/vector/dot.h"

#if VEC_LANES > 4
#define TILE_ADD(sum, a, b) (vec) ivec_add_pairs((ivec)(sum), (ivec)(a), (ivec)(b))
#include "layers/kernels/product/pair_tile.h"

SHAPES(TILE, I16_PAIRS)

static void multiply(const irr_gemm *product, const irr_pair_rows *rows) {
    static const tile_table tiles = {SHAPES(ENTRY, I16_PAIRS)};
    multiply_pairs(tiles, I16_PAIRS, product, rows);
}

const irr_i16_kernels IRR_DOT_KERNELS(irr_i16_kernels) = {&IRR_KERNELS(irr_i16_coder), 1, multiply};
#else
const irr_i16_kernels IRR_DOT_KERNELS(irr_i16_kernels) = {0};
#endif
