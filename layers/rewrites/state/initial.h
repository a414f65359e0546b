/* Moves the layers that only compute a variable's initial value into a body, which runs if it has no value.
 */
#ifndef IRR_LAYERS_INITIAL_H
#define IRR_LAYERS_INITIAL_H

#include "runtime/graph/op.h"

/* The graph needs sweeping afterwards. */
irr_status irr_defer_initial_values(irr_graph *graph);

#endif
