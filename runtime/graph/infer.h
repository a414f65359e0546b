/* Shape inference, as the planner sees it. Layers use the functions in op.h. */
#ifndef IRR_RUNTIME_INFER_H
#define IRR_RUNTIME_INFER_H

#include "runtime/graph/op.h"

/* Fails unless the shape is static and within the limits. */
irr_status irr_check_static(const irr_options *options, irr_type type, int rank, const int64_t *dims);

#endif
