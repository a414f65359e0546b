/* Laying out the parts of a node's scratch or work memory. */
#ifndef IRR_LAYERS_SCRATCH_H
#define IRR_LAYERS_SCRATCH_H

#include "runtime/graph/op.h"

/* Where the next part starts. It is added to *used, which stays aligned. */
static inline int64_t irr_claim_bytes(int64_t *used, int64_t bytes) {
    const int64_t start = *used;
    *used = irr_size_add(start, irr_round_up(bytes, IRR_ALIGNMENT));
    return start;
}

#endif
