/* What computes one phase of a convolution, from input 0 of a node into its output 0, with the node's fused
 * epilogue. */
#ifndef IRR_LAYERS_ENGINE_H
#define IRR_LAYERS_ENGINE_H

#include "layers/convolution/engines/phase.h"

typedef struct irr_estimate {
    double cycles; /* infinite if the engine cannot do it */
    int granule;   /* the rows that `rows` takes at a time; 0 if it cannot go band by band */
} irr_estimate;

typedef struct irr_engine {
    irr_estimate (*estimate)(const irr_node *node, const irr_conv *conv, irr_layout input_layout,
                             int variant);

    /* Packs the weights, and raises the node's scratch and work to what it needs. */
    irr_status (*prepare)(irr_node *node, const irr_conv *conv, int variant, const void **state);

    /* The tail of a blocked output is left to the caller. */
    void (*run)(const irr_call *call, const void *state);

    /* Rows [begin, end) of one image, counted over depth and height, on the calling thread: whole granules,
     * or up to the last row. It reads the input of whole granules. */
    void (*rows)(const irr_call *call, const void *state, int64_t image, int64_t begin, int64_t end);

    bool overwrites_residual; /* an early residual may be the output's memory */
} irr_engine;

/* On the register tile, which reads the input where it lies. The input may have any layout, except blocked
 * with several groups. The output is channels-last, or with one group blocked by the vector width. Weights
 * that are not constant are packed in each run. The only engine that knows labels.
 *
 * The variant is an irr_product_format. Pairs need constant weights, and channels-last. */
extern const irr_engine irr_direct_engine;

/* In bf16 on the register tile, for the fast precision. One group and constant weights; the input is plain or
 * channels-last, and the output channels-last. */
extern const irr_engine irr_lines_engine;

/* One channel per group, constant weights and a zero border. Input and output are both channels-last, or
 * both blocked by the vector width. */
extern const irr_engine irr_depthwise_engine;

/* One group, two spatial axes, constant weights, channels-last, and IRR_OPTION_WINOGRAD on.
 *
 * Kernels of 2 to 5 taps a side fit one transform, along both axes or along one. A larger kernel is cut into
 * square parts, and a strided one into its phases; each part sees a shifted tile of the input as further
 * input channels. A dilated convolution is done as interleaved dense ones.
 *
 * The variants have 4 or 6 points a side, and at most one of two additions. Lean weights are transformed as
 * they are used, which is slower unless memory is what limits, and takes a quarter of it. With i16, pairs of
 * 16-bit integers are multiplied. */
extern const irr_engine irr_winograd_engine;
enum { IRR_WINOGRAD_LARGE, IRR_WINOGRAD_SMALL, IRR_WINOGRAD_LEAN = 2, IRR_WINOGRAD_I16 = 4 };

/* Copies windows out for OpenBLAS. Constant weights, and channels-last. */
extern const irr_engine irr_im2col_engine;

#endif
