/* Pooling and interleaving of u8 codes, with a pixel's channels side by side. */
#ifndef IRR_KERNELS_BYTE_PIXELS_H
#define IRR_KERNELS_BYTE_PIXELS_H

#include "layers/kernels/integer/requantize.h"
#include "layers/kernels/pooling.h"

/* One row of output pixels. No window is empty, or has more than 2^23 taps. */
typedef struct irr_byte_pooling {
    const uint8_t *src; /* column 0 of the first row and plane of the windows */
    int64_t planes, rows;
    int64_t plane_step, row_step, tap_step; /* between the taps of a window */
    int64_t src_pixel, channels, width;
    const irr_pooling_span *columns;
} irr_byte_pooling;

typedef struct irr_byte_pixel_kernels {
    void (*maximum)(const irr_byte_pooling *row, uint8_t *dst, int64_t dst_pixel);

    /* Of the codes less zeros[c], a whole vector of which can be read; into rows of IRR_SUMS_WIDTH. `scale`
     * is that of the rows and planes. */
    void (*mean)(const irr_byte_pooling *row, const float *zeros, float scale, float *dst);

    /* Up to four planes into dense pixels. It may write three bytes past them. */
    void (*interleave)(const uint8_t *src, int64_t plane, int64_t channels, int64_t pixels, uint8_t *dst);
} irr_byte_pixel_kernels;

IRR_DECLARE_KERNELS(irr_byte_pixel_kernels);

#endif
