/* A weighted sum of a few pixels, with the channels in the lanes. */
#ifndef IRR_KERNELS_SAMPLING_H
#define IRR_KERNELS_SAMPLING_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

typedef struct irr_taps {
    int count;
    int64_t offsets[16];
    float weights[16];
} irr_taps;

/* How a sample meets what `dst` holds. */
typedef enum irr_combine { IRR_COMBINE_SET, IRR_COMBINE_ADD, IRR_COMBINE_MAX } irr_combine;

/* A rectangle of pixels that is not empty. */
typedef struct irr_patch {
    const float *src;
    int64_t rows, columns, row_stride, pixel_stride;
} irr_patch;

/* The largest map that `warp` takes: floats hold its pixel numbers exactly. */
#define IRR_WARP_MAX_PIXELS (1 << 22)

typedef enum irr_outside { IRR_OUTSIDE_ZEROS, IRR_OUTSIDE_BORDER, IRR_OUTSIDE_REFLECTION } irr_outside;

/* Bilinear or nearest samples of one image, at `count` (x, y) pairs from -1 to 1. Either both channel strides
 * are 1, or both pixel strides are. */
typedef struct irr_warp {
    const float *src, *grid;
    float *dst;
    int64_t height, width, channels, count;
    int64_t src_pixel, src_channel, dst_pixel, dst_channel;
    bool align_corners, nearest;
    irr_outside outside;
} irr_warp;

typedef struct irr_sampling_kernels {
    void (*sample)(const irr_taps *taps, const float *src, irr_combine combine, float *dst, int64_t channels);
    /* As setting `dst` to the first pixel, and combining it with the others by IRR_COMBINE_MAX. */
    void (*largest)(const irr_patch *patch, float *dst, int64_t channels);
    void (*warp)(const irr_warp *warp);
} irr_sampling_kernels;

IRR_DECLARE_KERNELS(irr_sampling_kernels);

#endif
