/* What the pooling layers' shape rules tell their implementations. */
#ifndef IRR_LAYERS_POOLING_H
#define IRR_LAYERS_POOLING_H

#include "layers/kernels/pooling.h"
#include "runtime/graph/op.h"

#define IRR_POOLING_AXES 3

typedef struct irr_pooling_axis {
    int64_t in, out;
    int64_t kernel; /* 0 for adaptive windows */
    int64_t stride, dilation, pad_begin, pad_end;
} irr_pooling_axis;

typedef struct irr_pooling {
    irr_pooling_axis
        axes[IRR_POOLING_AXES]; /* depth, height, width; those that the tensor lacks have size 1 */
    bool mean, exclude_pad;
    int index_axis; /* indices count the elements from this axis on */
} irr_pooling;

irr_window irr_pooling_window(const irr_pooling *pooling, int axis, int64_t position);

void irr_pooling_offer(const irr_node *node, irr_offers *offers);

#endif
