/* A constant of floats as the file stores it. Files keep weights small and widen them with ordinary layers:
 *
 *     [Reshape] ( [Multiply] ( [Subtract] ( Convert(codes), zeros ), scales ) )
 *
 * Whoever reads the codes themselves never needs the whole weight in f32. */
#ifndef IRR_LAYERS_STORED_WEIGHT_H
#define IRR_LAYERS_STORED_WEIGHT_H

#include "runtime/graph/op.h"

/* Element i of the weight is (codes[i] - zeros[j]) * scales[j], where j is i / run % count. */
typedef struct irr_stored_weight {
    irr_value *codes;          /* of any type; the weight itself if it is made in another way */
    irr_value *zeros, *scales; /* f32 constants of `count` elements or one; or NULL for 0 and 1 */
    int64_t run, count;
} irr_stored_weight;

irr_stored_weight irr_stored_weight_of(irr_value *weight);

/* What a packer of floats reads: the f16 constant that only has to be widened, or else the weight itself. */
irr_value *irr_stored_floats(irr_value *weight);

#endif
