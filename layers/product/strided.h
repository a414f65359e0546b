/* An operand of MatMul or attention may be a view of a tensor, so that a transposition need not move
 * anything. The view is a pair of attributes that only a rewrite sets. */
#ifndef IRR_LAYERS_STRIDED_H
#define IRR_LAYERS_STRIDED_H

#include "runtime/graph/op.h"

/* Stands for output 0, where a port is asked for. */
enum { IRR_STRIDED_OUTPUT = 9 };

typedef struct irr_strided {
    irr_value seen; /* the type and shape that the layer works with */
    int64_t strides[IRR_MAX_RANK];
} irr_strided;

/* `tensor` itself, with plain strides, unless the port has a view. */
irr_status irr_strided_read(const irr_node *node, int port, const irr_value *tensor, irr_strided *operand);

irr_status irr_strided_write(irr_node *node, int port, const irr_value *seen, const int64_t *strides);

/* For a layer whose output has a view: the shape of the tensor that it writes. */
#define IRR_OUTPUT_SHAPE_ATTRIBUTE "@output_shape"

#endif
