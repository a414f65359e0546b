/* A box stands for a tensor whose shape changes from run to run, such as a mask that grows with a state. To
 * the planner it is a few bytes, which hold an irr_tensor, so its shape is no part of a compiled form. */
#ifndef IRR_RUNTIME_BOX_H
#define IRR_RUNTIME_BOX_H

#include "runtime/graph/graph.h"

/* An Input with this attribute gets a box of what the caller has bound, in any type and layout. All other
 * boxes hold plain tensors, which stay valid until the run ends. */
#define IRR_BOXED_ATTRIBUTE "@boxed"

static inline irr_tensor irr_box_of(const irr_tensor *tensor) {
    return (irr_tensor){.type = IRR_U8, .rank = 1, .dims = {sizeof *tensor}, .data = (void *)tensor};
}

static inline irr_status irr_declare_box(irr_value *value) {
    const irr_tensor box = irr_box_of(NULL);
    return irr_value_set(value, box.type, box.rank, box.dims);
}

#endif
