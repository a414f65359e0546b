/* Depthwise convolution of u8 codes. The codes of several kernel rows are stacked in the 32-bit lane of their
 * channel, so that one instruction takes a column of the window. */
#ifndef IRR_KERNELS_BYTE_DEPTHWISE_H
#define IRR_KERNELS_BYTE_DEPTHWISE_H

#include "layers/kernels/integer/requantize.h"

/* Some rows of outputs, for up to IRR_SUMS_WIDTH channels. */
typedef struct irr_byte_depthwise {
    /* For each row of outputs, and each row of the kernel: channel 0 of the first column that is no padding,
     * or NULL for a row of padding. */
    const uint8_t *const *rows;
    int64_t height, kernel_rows, kernel_columns;
    int64_t channel, channels, pixel;
    int64_t before, inside, after; /* columns of padding, of the input, and of padding */
    int64_t width, stride, dilation;

    /* Kernel rows go by fours with weights of 8 bits, or by twos with 16. */
    int stack;

    /* These start at `channel`, and a whole vector can be read of each. */
    const uint8_t *zeros;   /* the codes of the padding */
    const int32_t *start;   /* of the sums */
    const int32_t *weights; /* [vectors][stacks][kernel_columns][lanes] */

    int32_t *stacked; /* room for [stacks][before + inside + after][lanes] */
    int32_t *sums;    /* [height][width][IRR_SUMS_WIDTH] */
} irr_byte_depthwise;

typedef struct irr_byte_depthwise_kernels {
    void (*convolve)(const irr_byte_depthwise *job);
    int most_stack;
    int centre; /* is subtracted from the codes of a stack of four */
} irr_byte_depthwise_kernels;

IRR_DECLARE_DOT_KERNELS(irr_byte_depthwise_kernels);

#endif
