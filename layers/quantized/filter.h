/* A convolution, backward-data or MatMul of u8 codes with constant 8-bit weights. Only rewrites make it. */
#ifndef IRR_LAYERS_BYTE_FILTER_NODE_H
#define IRR_LAYERS_BYTE_FILTER_NODE_H

#include "layers/quantized/engines/engine.h"

/* Its params are an irr_byte_filter. It has no shape rule. */
extern const irr_op irr_op_byte_filter;

/* Whether an engine can run this node. */
bool irr_byte_filter_runs(const irr_node *node);

#endif
