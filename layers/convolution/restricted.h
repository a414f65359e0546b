/* What the region-restricted convolutions share with their implementations. Their params are an irr_filter.
 */
#ifndef IRR_LAYERS_RESTRICTED_H
#define IRR_LAYERS_RESTRICTED_H

#include "layers/convolution/engines/filter.h"

enum { IRR_RESTRICTED_RIN = 2, IRR_RESTRICTED_ROUT }; /* input ports */

/* For backward-filter. */
void irr_restricted_offer_gradient(const irr_node *node, irr_offers *offers);

#endif
