/* The maximum or mean of windows of u8 codes. Nearest resizing is the maximum of one pixel. Only rewrites
 * make it. */
#ifndef IRR_LAYERS_BYTE_POOLING_H
#define IRR_LAYERS_BYTE_POOLING_H

#include "layers/common/window.h"
#include "layers/kernels/pooling.h"
#include "layers/quantized/actions/actions.h"

#define IRR_MOST_POOLED (1 << 23)

typedef struct irr_pooled_axis {
    int64_t in, out, dilation;
    const irr_pooling_span *spans; /* none is empty */
} irr_pooled_axis;

/* A maximum is on the input's grid, and has no actions. Those of a mean start from codes less their zero
 * points.
 */
typedef struct irr_byte_pool {
    irr_pooled_axis axes[IRR_WINDOW_AXES];
    bool mean;
    irr_per_channel zeros;
    irr_actions actions;
} irr_byte_pool;

/* Its params are an irr_byte_pool. The output may lack its spatial axes if they are all 1. It has no shape
 * rule. */
extern const irr_op irr_op_byte_pool;

#endif
