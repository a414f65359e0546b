/* Selected coefficients of the DCT-II of a strip of square tiles, with one tile in each vector lane. */
#ifndef IRR_KERNELS_DCT_H
#define IRR_KERNELS_DCT_H

#include "layers/kernels/vector/isa.h"

#define IRR_DCT_MAX_BLOCK 8
#define IRR_DCT_STRIP 64 /* tiles */
#define IRR_DCT_SCRATCH_BYTES (sizeof(float) * IRR_DCT_MAX_BLOCK * IRR_DCT_MAX_BLOCK * IRR_DCT_STRIP)

/* Coefficient (u, v) is gains[u][v] * the sum over the tile of pixel (p, q) * cosines[u][p] * cosines[v][q].
 * The second half of a row of cosines mirrors the first, negated if the frequency is odd. */
typedef struct irr_dct_basis {
    float cosines[IRR_DCT_MAX_BLOCK][IRR_DCT_MAX_BLOCK / 2];
    float gains[IRR_DCT_MAX_BLOCK][IRR_DCT_MAX_BLOCK];
} irr_dct_basis;

typedef struct irr_dct_strip {
    const irr_dct_basis *basis;
    const uint8_t *src;
    int64_t src_stride, tiles; /* at most IRR_DCT_STRIP tiles, side by side */
    const int32_t *selected;   /* u * block + v */
    int64_t count;
    /* With a scale of 0, a row of floats per coefficient. Otherwise a row per four coefficients, which has
     * four quantised bytes per tile. Either way the rows are dst_stride tiles apart. */
    float scale;
    void *dst;
    int64_t dst_stride;
    void *scratch; /* IRR_DCT_SCRATCH_BYTES, aligned to a vector */
} irr_dct_strip;

typedef struct irr_dct_kernels {
    void (*block_4)(const irr_dct_strip *strip);
    void (*block_8)(const irr_dct_strip *strip);
} irr_dct_kernels;

IRR_DECLARE_KERNELS(irr_dct_kernels);

#endif
