/* Constant folding, as the planner sees it. Layers use the functions in op.h. */
#ifndef IRR_RUNTIME_CONSTANT_H
#define IRR_RUNTIME_CONSTANT_H

#include "runtime/graph/op.h"

/* Gives a constant its data, by running the nodes that it comes from. */
irr_status irr_constant_evaluate(irr_value *value);

/* Frees computed data, or drops the pages of mapped data. Either can be had again. */
void irr_constant_release(irr_value *value);

/* Runs a node's reference loop on the data of its inputs, giving data to its outputs. */
irr_status irr_constant_fold(irr_node *node);

/* Packed weights, shared by the compiled forms of one plan. They are counted in `plan_bytes`. */
typedef struct irr_weight_store irr_weight_store;
irr_status irr_weight_store_create(irr_region *region, _Atomic int64_t *plan_bytes, irr_weight_store **store);

#endif
