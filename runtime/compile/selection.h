/* Choosing a kernel for a node that is computed by itself, outside any compiled form. */
#ifndef IRR_RUNTIME_SELECTION_H
#define IRR_RUNTIME_SELECTION_H

#include "runtime/graph/op.h"

/* Prepares the cheapest offer that reads and writes plain tensors, for irr_constant_fold() to run. Without
 * one, the node stays as it is. */
irr_status irr_select_alone(irr_node *node);

#endif
