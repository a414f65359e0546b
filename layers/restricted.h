/* What the region-restricted convolutions share with their implementations. Their params are an irr_filter.
 */
#ifndef IRR_LAYERS_RESTRICTED_H
#define IRR_LAYERS_RESTRICTED_H

#include "layers/filter.h"

enum { IRR_RESTRICTED_FORWARD, IRR_RESTRICTED_BACKWARD_DATA, IRR_RESTRICTED_BACKWARD_FILTER }; /* op->code */
enum { IRR_RESTRICTED_RIN = 2, IRR_RESTRICTED_ROUT }; /* input ports */

/* For forward and backward-data. */
irr_filter_operands irr_restricted_operands(const irr_call *call);

#endif
