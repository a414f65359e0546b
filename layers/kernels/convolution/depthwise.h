/* One output row of a depthwise convolution, in any layout whose channels come in contiguous vectors. */
#ifndef IRR_KERNELS_DEPTHWISE_H
#define IRR_KERNELS_DEPTHWISE_H

#include "layers/kernels/epilogue.h"

#define IRR_DEPTHWISE_MAX_WIDTH 128

/* A row of the input that the output row reads, and the number of the first tap that applies to it. */
typedef struct irr_depthwise_source {
    const float *row;
    int64_t tap;
} irr_depthwise_source;

/* Strides are from one pixel, or one vector of channels, to the next. Columns outside the input count as
 * zeros. The output must not overlap the input or the residual. */
typedef struct irr_depthwise_row {
    const irr_depthwise_source *sources;
    int64_t source_count;
    int64_t in_width, in_pixel, in_vector;
    int64_t kernel, stride, dilation, pad; /* along the row; kernel <= IRR_DEPTHWISE_MAX_WIDTH */
    const float *weights;                  /* [channels / lanes][taps][lanes] */
    int64_t taps, channels;
    float *out;
    int64_t out_width, out_pixel, out_vector;
    const irr_epilogue *epilogue; /* without a gain */
    int64_t channel;              /* of the first, in the epilogue's arrays */
    const float *residual;
    int64_t residual_pixel, residual_vector;
    bool in_is_cached, out_is_cached; /* hints: no use prefetching */
} irr_depthwise_row;

typedef struct irr_depthwise_kernels {
    void (*row)(const irr_depthwise_row *row);
} irr_depthwise_kernels;

IRR_DECLARE_KERNELS(irr_depthwise_kernels);

#endif
