/* What the reductions' shape rule tells their implementations. */
#ifndef IRR_LAYERS_REDUCE_H
#define IRR_LAYERS_REDUCE_H

#include "layers/kernels/lines.h"
#include "runtime/graph/op.h"

/* op->code. The reductions that are a plain fold share its number. */
enum { IRR_REDUCE_MEAN = IRR_FOLD_MIN + 1, IRR_REDUCE_L2, IRR_REDUCE_ALL, IRR_REDUCE_ANY };

typedef struct irr_reduction {
    unsigned axes;
    bool keeps_axes;
    irr_fold fold;
    int64_t length; /* elements for each result */
} irr_reduction;

void irr_offer_integer_reduction(const irr_node *node, irr_offers *offers);

#endif
