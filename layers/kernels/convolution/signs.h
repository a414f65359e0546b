/* Products of signs, which are stored as bits, 32 to a word: a sum is a count of the bits that differ. */
#ifndef IRR_KERNELS_SIGNS_H
#define IRR_KERNELS_SIGNS_H

#include "layers/kernels/vector/isa.h"

enum { IRR_SIGN_PANEL = 16, IRR_SIGN_ROWS = 4, IRR_SIGN_PIXELS = 512 };

static inline int64_t irr_sign_words(int64_t channels) {
    return (channels + 31) / 32;
}

/* Pixels become their words, whose bit c is whether channel c is above its threshold. Spare bits are 0. One
 * of the strides is 1, and there are at most IRR_SIGN_PIXELS. */
typedef struct irr_sign_pixels {
    const float *src, *thresholds;
    uint32_t *dst;
    int64_t pixels, channels, pixel_stride, channel_stride;
} irr_sign_pixels;

/* sums[row][column] = terms - 2 * the number of bits in which they differ, for one panel of columns. */
typedef struct irr_sign_product {
    const uint32_t *a;       /* [rows][depth], with rows a multiple of IRR_SIGN_ROWS */
    const uint32_t *weights; /* [depth][IRR_SIGN_PANEL] */
    float *sums;
    int64_t rows, depth, sums_stride;
    float terms;
} irr_sign_product;

typedef struct irr_sign_kernels {
    void (*encode)(const irr_sign_pixels *pixels);
    void (*multiply)(const irr_sign_product *product);
} irr_sign_kernels;

IRR_DECLARE_KERNELS(irr_sign_kernels);

#endif
