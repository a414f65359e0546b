/* Each row over the root of its mean square plus "eps", times an optional gain of a row's length. Only a
 * rewrite makes it. node->params is eps, as a float. */
#ifndef IRR_LAYERS_RMS_NORM_H
#define IRR_LAYERS_RMS_NORM_H

#include "runtime/graph/op.h"

extern const irr_op irr_op_rms_norm;

#endif
