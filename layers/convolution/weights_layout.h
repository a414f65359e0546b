/* Convolution weights in the memory layouts that mkl-dnn names, such as "hwio" and "gOIhw8o16i2o". */
#ifndef IRR_LAYERS_WEIGHTS_LAYOUT_H
#define IRR_LAYERS_WEIGHTS_LAYOUT_H

#include "runtime/graph/op.h"

#define IRR_WEIGHTS_DIGITS 12

/* A position in memory is a number of several digits, outermost first. Each is a digit of one logical axis:
 * the index along that axis, divided by `unit`, modulo `size`. */
typedef struct irr_weights_layout {
    int rank;
    int64_t dims[IRR_MAX_RANK]; /* logical: [G,] O, I, spatial... */
    int digit_count;            /* 0 for plain weights */
    struct irr_weights_digit {
        int axis;
        int64_t unit, size;
    } digits[IRR_WEIGHTS_DIGITS];
} irr_weights_layout;

/* From the attributes "weights_layout" and "filter_shape"; without them the weights are plain. */
irr_status irr_weights_layout_read(const irr_node *node, const irr_value *weights, bool grouped, int rank,
                                   irr_weights_layout *layout);

/* Writes the weights in plain layout. */
void irr_weights_layout_unpack(const irr_weights_layout *layout, irr_type type, const void *src, void *dst);

#endif
