/* Products of pairs of 16-bit integers. Their sums are held as the bits of floats. */
#include "layers/kernels/product/pairs.h"
#include "layers/kernels/vector/dot.h"

/* Elsewhere a pair takes as long as two floats. */
#if VEC_LANES == 8 || (VEC_LANES == 16 && defined(IRR_WITH_DOT))
IRR_INLINE vec add_pairs(vec sum, vec a, vec b) {
#if defined(__AVX512VNNI__) /* around the intrinsic, gcc moves the sums from register to register */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#elif defined(__AVXVNNI__)
    __asm__ volatile("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum) : "x"(a), "xm"(b));
    return sum;
#else
    return (vec)ivec_add_pairs((ivec)sum, (ivec)a, (ivec)b);
#endif
}

#define TILE_ADD add_pairs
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
