/* What the pooling layers' shape rules tell their implementations. */
#ifndef IRR_LAYERS_POOLING_H
#define IRR_LAYERS_POOLING_H

#include "layers/common/window.h"
#include "layers/kernels/pooling.h"

typedef struct irr_pooling {
    /* Depth, height, width; those that the tensor lacks have size 1. An adaptive window has a kernel of 0. */
    irr_window_axis axes[IRR_WINDOW_AXES];
    bool mean, exclude_pad;
    int index_axis; /* indices count the elements from this axis on */
} irr_pooling;

irr_pooling_span irr_pooling_window(const irr_pooling *pooling, int axis, int64_t position);

void irr_pooling_offer(const irr_node *node, irr_offers *offers);

#endif
