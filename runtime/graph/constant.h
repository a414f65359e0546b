/* Constant folding, as the planner sees it. Layers use the functions in op.h. */
#ifndef IRR_RUNTIME_CONSTANT_H
#define IRR_RUNTIME_CONSTANT_H

#include "runtime/graph/op.h"

/* Gives a constant its data, by running the nodes that it comes from. */
irr_status irr_constant_evaluate(irr_value *value);

/* The same for one use: the data is valid until the next call for this graph, or irr_constant_release(). */
irr_status irr_constant_borrow(irr_value *value, const void **data);

/* Frees data that was computed or read. It can be had again. */
void irr_constant_release(irr_value *value);

/* Makes a Const's value a stored one, if its data has not been loaded from the weights file. */
void irr_constant_defer(irr_value *value);

/* Makes these bytes of a stored constant readable at value->stored, for as long as the network lives. */
irr_status irr_constant_load(const irr_value *value, int64_t offset, int64_t bytes);

/* Runs a node's reference loop, or its choice if it has one, on the data of its inputs. Outputs that have no
 * data get some. */
irr_status irr_constant_fold(irr_node *node);

/* Packed weights, shared by the compiled forms of one plan. They are counted in `plan_bytes`. */
typedef struct irr_weight_store irr_weight_store;
irr_status irr_weight_store_create(irr_region *region, _Atomic int64_t *plan_bytes, irr_weight_store **store);

#endif
