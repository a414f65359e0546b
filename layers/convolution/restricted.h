/* What the region-restricted convolutions share with their implementations. Their params are an irr_filter.
 */
#ifndef IRR_LAYERS_RESTRICTED_H
#define IRR_LAYERS_RESTRICTED_H

#include "layers/convolution/engines/filter.h"

enum { IRR_RESTRICTED_RIN = 2, IRR_RESTRICTED_ROUT }; /* input ports */

/* An attribute that only a rewrite sets: backward-data has dy on port 0, and the weights on port 1. */
#define IRR_DATA_FIRST_ATTRIBUTE "@data_first"

/* For backward-filter. */
void irr_restricted_offer_gradient(const irr_node *node, irr_offers *offers);

#endif
