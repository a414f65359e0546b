/* The tuned candidates of every layer whose params start with an irr_filter. */
#ifndef IRR_LAYERS_DISPATCH_H
#define IRR_LAYERS_DISPATCH_H

#include "runtime/graph/op.h"

/* For the shape rule, once the output is set: promises a fused epilogue if irr_filter_offer() has one. */
irr_status irr_filter_allow_fusion(irr_node *node);

void irr_filter_offer(const irr_node *node, irr_offers *offers);

#endif
