/* Products of pairs of bf16 in vectors. */
#include "layers/kernels/vector/vector.h"

#define TILE_ADD(sum, a, b) (vec) _mm512_dpbf16_ps(sum, (__m512bh)(a), (__m512bh)(b))
#include "layers/kernels/product/pair_tile.h"

SHAPES(TILE, BF16_PAIRS)
SHAPES(TILE, BF16_GATHERED)

static void multiply(const irr_gemm *product, const irr_pair_rows *rows) {
    static const tile_table dense = {SHAPES(ENTRY, BF16_PAIRS)}, gathered = {SHAPES(ENTRY, BF16_GATHERED)};
    multiply_pairs(rows->offsets ? gathered : dense, BF16_PAIRS, product, rows);
}

const irr_bf16_kernels irr_bf16_kernels_avx512 = {&irr_bf16_coder, 1, multiply};
