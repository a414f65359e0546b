/* Layers on boxes (runtime/graph/box.h). Only rewrites make them. */
#ifndef IRR_LAYERS_BOXED_H
#define IRR_LAYERS_BOXED_H

#include "runtime/graph/op.h"

/* Runs the shape rule and a kernel of the layer that IRR_BOXED_TYPE names, anew in each run. Its
 * outputs are boxes, and so are the inputs whose bits are set in IRR_BOXED_INPUTS. */
extern const irr_op irr_op_boxed;
#define IRR_BOXED_TYPE "@boxed_type"
#define IRR_BOXED_INPUTS "@boxed_inputs"
#define IRR_MOST_BOXED_INPUTS 62

/* From a boxed Input to a box of a plain tensor of the type IRR_BOXED_TYPE. */
extern const irr_op irr_op_receive;

/* From a box to an ordinary tensor, whose shape and type the run gives. */
extern const irr_op irr_op_unbox;

#endif
