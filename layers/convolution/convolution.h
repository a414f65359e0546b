/* What the rewrites need to know of the forward convolutions, whose params start with an irr_filter. */
#ifndef IRR_LAYERS_CONVOLUTION_H
#define IRR_LAYERS_CONVOLUTION_H

#include "layers/convolution/engines/filter.h"

/* An attribute that only a rewrite sets: "reflect" or "edge", for what the padding holds in place of zeros.
 */
#define IRR_BORDER_ATTRIBUTE "@border"

/* Whether a weight of a BinaryConvolution stands for 1 rather than -1. */
bool irr_binary_weight(irr_type type, const void *weights, int64_t index);

#endif
