/* Backward-data, and forward convolution of stride 1 with a zero border, with pixels in the vector lanes and
 * all phases at once: for few output channels, and for backward-data of i16. */
#ifndef IRR_LAYERS_PLANAR_H
#define IRR_LAYERS_PLANAR_H

#include "runtime/graph/op.h"

/* Offers nothing unless the node's filter suits. */
void irr_offer_planar(const irr_node *node, irr_offers *offers);

#endif
