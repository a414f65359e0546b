/* Turns the variables that only attention reads into caches, which grow in place. */
#ifndef IRR_LAYERS_CACHES_H
#define IRR_LAYERS_CACHES_H

#include "layers/rewrites/state/parsed.h"

/* A chain may be empty. What is left to read a cache, besides attention, is ShapeOf. */
irr_status irr_make_caches(irr_graph *graph, const irr_state_chain *chains, int count, bool *any);

#endif
