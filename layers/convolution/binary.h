/* BinaryConvolution with constant weights, on bits. */
#ifndef IRR_LAYERS_BINARY_CONVOLUTION_H
#define IRR_LAYERS_BINARY_CONVOLUTION_H

#include "runtime/graph/op.h"

/* Whether a weight of a BinaryConvolution stands for 1 rather than -1. */
bool irr_binary_weight(irr_type type, const void *weights, int64_t index);

/* For a node whose params start with an irr_filter. Input 2 has a threshold for each channel of the data,
 * above which it stands for 1. */
void irr_binary_convolution_offer(const irr_node *node, irr_offers *offers);

#endif
