/* Up to three MatMuls of one input by compressed matrices, each with its epilogue, in one stage; or a
 * convolution. Only the last rewrites make it, and they fill its parameters themselves. */
#ifndef IRR_LAYERS_PROJECTION_H
#define IRR_LAYERS_PROJECTION_H

#include "layers/common/fusion.h"
#include "layers/product/compressed/matrix.h"
#include "layers/product/product.h"

enum { IRR_MOST_PARTS = 3 };

/* Its inputs. The ports of absent parts repeat the first weight; only a lone part can have a residual. */
enum { IRR_PROJECTION_WEIGHTS = 1, IRR_PROJECTION_RESIDUAL = IRR_PROJECTION_WEIGHTS + IRR_MOST_PARTS };

typedef struct irr_projection_part {
    irr_compressed_matrix matrix;
    irr_epilogue steps;
} irr_projection_part;

typedef void irr_row_fn(const void *argument, const float *input, int64_t row, float *dst);

/* node->params. */
typedef struct irr_projection {
    int64_t rows;
    const irr_product *product; /* of the first MatMul, for where the input's rows lie; */
    irr_row_fn *copy_row;       /* or else tensors are channels-last, and this makes a row */
    const void *argument;
    bool streamed; /* see IRR_STREAMED_ATTRIBUTE */
    int part_count;
    bool gated;      /* the only output is the product of two parts; else each part has its own */
    bool normalizes; /* the input first gets an RMS norm, with the two below */
    float eps;
    const float *gain;
    irr_projection_part parts[IRR_MOST_PARTS];
} irr_projection;

extern const irr_op irr_op_projection;

/* An attribute of a MatMul that runs once for each token of a text, so that memory sets its speed. It stays
 * in the form that is quickest to stream even if its weights are plain f16, and the fast precision may take
 * its activations to 8 bits. */
#define IRR_STREAMED_ATTRIBUTE "@streamed"

#endif
