/* Depthwise convolution in which a product counts only if its two pixels carry the same label.
 *
 * For a tile of pixels, the labels are compared once per tap, which gives a list of the taps that any of them
 * uses, with the place that each reads: its source pixel, or a pixel of zeros. All the channels then go
 * through that list. Where a tile's outputs have one label, a source pixel counts for all of them or for
 * none, and the window slides as in a dense kernel. */
#ifndef IRR_KERNELS_MASKED_H
#define IRR_KERNELS_MASKED_H

#include "layers/kernels/vector/isa.h"

/* Labels that must be readable before the first and after the last, and int32_t per entry of the list. */
#define IRR_MASKED_MARGIN 32

/* A row of the source that the output row reads, by its first pixel, and the first tap that applies to it. */
typedef struct irr_masked_source {
    int32_t pixel, tap;
} irr_masked_source;

/* Output x reads, through tap k of a source row, column first + x * stride + k * dilation, if it exists. */
typedef struct irr_masked_tile {
    const irr_masked_source *sources;
    int64_t source_count;
    int32_t width, first, stride, dilation, kernel;
    int count; /* of outputs, at most the kernels' `pixels` */
    const int32_t *src_labels;
    int32_t dst_labels[IRR_MASKED_MARGIN];
    const float *src;     /* [blocks][1 + pixels][block], where the first pixel is zeros; aligned */
    const float *weights; /* [blocks][taps][block] */
    int64_t blocks, src_block, weights_block;
    float *dst; /* whole blocks are written for the kernels' `pixels`, whatever the count */
    int64_t dst_stride;
    void *list; /* room for one entry more than there are taps; aligned */
} irr_masked_tile;

/* sums[c] += a[a_offsets[i] + c] * b[b_offsets[i] + c], for each i < count in order. */
typedef struct irr_masked_products {
    const float *a, *b;
    const int64_t *a_offsets, *b_offsets;
    int64_t count, channels;
    float *sums;
} irr_masked_products;

typedef struct irr_masked_kernels {
    int pixels, block;
    void (*tile)(const irr_masked_tile *tile);
    /* Copies `channels`, at most a block, of each of `count` pixels, and fills the block up with zeros. */
    void (*spread)(const float *src, int64_t src_stride, int64_t count, int64_t channels, float *dst);
    void (*products)(const irr_masked_products *products); /* for backward-filter */
} irr_masked_kernels;

IRR_DECLARE_KERNELS(irr_masked_kernels);

#endif
