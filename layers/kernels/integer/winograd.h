/* Winograd's F(4x4, 3x3) in integers, on the points 0, 1, -1, 2, -2 and infinity.
 *
 * With the weights' transform scaled to whole numbers, both transformed operands fit in int16_t. The 32-bit
 * sums wrap, and come out as 576 times the result, which is recovered exactly if it is within
 * IRR_WINOGRAD_REACH. Weights stay 8-bit, and are transformed in the level-1 cache as they are used. */
#ifndef IRR_KERNELS_BYTE_WINOGRAD_H
#define IRR_KERNELS_BYTE_WINOGRAD_H

#include "layers/kernels/integer/requantize.h"

#define IRR_WINOGRAD_REACH ((1 << 25) - 1)

/* Channels come in chunks, each of which is within reach whatever its weights. A panel has two vectors of
 * columns. */
enum { IRR_WINOGRAD_POSITIONS = 36, IRR_WINOGRAD_CHUNK = 64, IRR_WINOGRAD_VECTORS = 2 };

typedef struct irr_byte_tiles {
    int64_t down, across, channels;
    int16_t *transformed; /* [chunks][positions][down * across][IRR_WINOGRAD_CHUNK] */
    int16_t *weights;     /* room for [6][IRR_WINOGRAD_CHUNK][columns] */
    int32_t *products;    /* [positions][down * across][columns] */
} irr_byte_tiles;

/* From one position to the next: an odd number of tiles, so that a tile's positions spread over the cache. */
static inline int64_t irr_byte_tiles_stride(int64_t tiles, int64_t width) {
    return (tiles | 1) * width;
}

typedef struct irr_byte_winograd_kernels {
    /* From dense pixels, padded to whole tiles and followed by IRR_WINOGRAD_CHUNK readable bytes. */
    void (*transform)(const irr_byte_tiles *tiles, const uint8_t *src, int64_t row_bytes);

    /* The products of channels [first, past), which starts a chunk. The weights of all the channels are
     * [pairs of channels][9][columns][2]; the same ones of the panel at `ahead` are prefetched. */
    void (*multiply)(const irr_byte_tiles *tiles, const int8_t *weights, int64_t first, int64_t past,
                     const int8_t *ahead);

    /* One row of tiles as sums[4][across * 4][IRR_SUMS_WIDTH], added to start[columns], or if that is NULL to
     * what is there. */
    void (*finish)(const irr_byte_tiles *tiles, int64_t row, const int32_t *start, int32_t *sums);
} irr_byte_winograd_kernels;

IRR_DECLARE_DOT_KERNELS(irr_byte_winograd_kernels);

#endif
