/* Depthwise region-restricted convolution, forward and backward-data, in all its phases at once. */
#ifndef IRR_LAYERS_MASKED_DEPTHWISE_H
#define IRR_LAYERS_MASKED_DEPTHWISE_H

#include "runtime/graph/op.h"

void irr_offer_masked_depthwise(const irr_node *node, irr_offers *offers);

#endif
