/* A variable that attention reads, kept as an irr_cache. Only rewrites make these layers. Each gives a box
 * (runtime/graph/box.h) whose `data` is the cache, and changes the variable that variable_id names. */
#ifndef IRR_LAYERS_CACHE_H
#define IRR_LAYERS_CACHE_H

#include "runtime/graph/op.h"

/* ReadValue, with its inputs and attributes. IRR_CACHE_TRANSPOSED is true for keys. */
extern const irr_op irr_op_open_cache;
#define IRR_CACHE_TRANSPOSED "@transposed"

/* Gather along the batch: a box, and indices. */
extern const irr_op irr_op_pick_from_cache;

/* Concat along the length: a box, and the new positions. */
extern const irr_op irr_op_append_to_cache;

#endif
