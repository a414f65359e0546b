/* BatchNormInference, for the rewrite that turns it into a multiplication and an addition. */
#ifndef IRR_LAYERS_BATCH_NORM_H
#define IRR_LAYERS_BATCH_NORM_H

#include "runtime/graph/op.h"

/* Opset 1 has the data third, after gamma and beta; opset 5 has it first. */
static inline int irr_batch_norm_data_port(const irr_node *node) {
    return node->in[0]->rank == 1 ? 2 : 0;
}

/* What one channel is multiplied by, and what is then added, given the contents of the five inputs. */
void irr_batch_norm_map(const irr_node *node, const void *const *inputs, int64_t channel, float *scale,
                        float *shift);

#endif
