/* The constant weights of a product, as 8-bit integers with a scale and a zero point for each output channel.
 */
#ifndef IRR_LAYERS_INTEGER_WEIGHTS_H
#define IRR_LAYERS_INTEGER_WEIGHTS_H

#include "layers/quantized/filter.h"

typedef struct irr_integer_weights {
    irr_value *codes; /* NULL if the weights are not such, or sums of them might not fit in 32 bits */
    float *scales;
    uint8_t *offsets;
    float *zeros; /* these two as in irr_byte_filter */
} irr_integer_weights;

/* A quick look at how an f32 constant is made. */
bool irr_looks_quantized(irr_value *weights);

/* `weights` is f32 or i32. Any constant layers that it needs go in front of `node`. */
irr_status irr_integer_weights_of(irr_node *node, irr_value *weights, const irr_filter *filter,
                                  irr_integer_weights *found);

#endif
