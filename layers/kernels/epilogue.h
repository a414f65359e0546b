/* What a kernel does to its results before they leave the cache, in this order:
 *
 *     y = y * gain[c] + bias[c];  y += residual;  y = activation(y);
 *     y = y * scale[c] + shift[c];  y += late residual */
#ifndef IRR_KERNELS_EPILOGUE_H
#define IRR_KERNELS_EPILOGUE_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

typedef enum irr_activation_kind {
    IRR_ACT_NONE,
    IRR_ACT_CLAMP, /* to [alpha, beta]; ReLU too */
    IRR_ACT_PRELU, /* slope[c] * y below 0 */
    IRR_ACT_SIGMOID,
    IRR_ACT_TANH,
    IRR_ACT_ELU,          /* alpha * (e^y - 1) below 0 */
    IRR_ACT_SWISH,        /* y * sigmoid(alpha * y) */
    IRR_ACT_HARD_SIGMOID, /* alpha * y + beta, clamped to [0, 1] */
    IRR_ACT_HSWISH,
    IRR_ACT_MISH,
    IRR_ACT_GELU_ERF,
    IRR_ACT_GELU_TANH
} irr_activation_kind;

typedef struct irr_activation {
    irr_activation_kind kind;
    float alpha, beta;
} irr_activation;

typedef enum irr_residual { IRR_RESIDUAL_NONE, IRR_RESIDUAL_EARLY, IRR_RESIDUAL_LATE } irr_residual;

/* Floats that can be read past the last channel of the per-channel arrays. */
#define IRR_EPILOGUE_SLACK 64

typedef struct irr_epilogue {
    const float *gain;          /* or NULL; needs a bias. Kernels with weights want it folded into those */
    const float *bias;          /* or NULL */
    const float *slope;         /* for IRR_ACT_PRELU */
    const float *scale, *shift; /* both or neither */
    irr_activation activation;
    irr_residual residual;
} irr_epilogue;

/* Rows of contiguous floats. `src` may be `dst`, and so may `residual`. */
typedef struct irr_epilogue_rows {
    const float *src, *residual;
    float *dst;
    int64_t src_stride, residual_stride, dst_stride;
    int64_t rows, length;
    int64_t channel; /* of the first float */
} irr_epilogue_rows;

typedef struct irr_epilogue_kernels {
    /* Each row is a pixel, and channels run along it. */
    void (*pixels)(const irr_epilogue *epilogue, const irr_epilogue_rows *rows);
    /* Each row is a run of pixels of one channel, and the next row is of the next channel. */
    void (*planes)(const irr_epilogue *epilogue, const irr_epilogue_rows *rows);
} irr_epilogue_kernels;

IRR_DECLARE_KERNELS(irr_epilogue_kernels);

#endif
