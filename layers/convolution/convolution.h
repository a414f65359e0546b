/* What the rewrites need to know of the forward convolutions, whose params start with an irr_filter. */
#ifndef IRR_LAYERS_CONVOLUTION_H
#define IRR_LAYERS_CONVOLUTION_H

#include "layers/convolution/engines/filter.h"

/* An attribute that only a rewrite sets: "reflect" or "edge", for what the padding holds in place of zeros.
 */
#define IRR_BORDER_ATTRIBUTE "@border"

/* A BinaryConvolution with constant weights and a third input of thresholds, which only a rewrite makes. */
extern const irr_op irr_op_sign_convolution;

#endif
