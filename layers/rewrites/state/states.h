/* Rewrites of a whole network for its state. They come before any shape is known, and take what depends on a
 * state's length out of the compiled forms, so that one form serves every length. */
#ifndef IRR_LAYERS_STATES_H
#define IRR_LAYERS_STATES_H

#include "runtime/graph/network.h"

/* irr_dialect.plan_states */
irr_status irr_plan_states(irr_graph *graph, const irr_context *context, int *count, irr_state_info **states);

#endif
