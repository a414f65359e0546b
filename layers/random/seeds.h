/* How OpenVINO's random layers seed their generators, so that a seed gives the same numbers here. */
#ifndef IRR_LAYERS_SEEDS_H
#define IRR_LAYERS_SEEDS_H

#include "layers/kernels/random.h"
#include "runtime/graph/op.h"

typedef struct irr_seeds {
    uint64_t global, layer;
} irr_seeds;

/* From the attributes "global_seed" and "op_seed". */
irr_status irr_attr_seeds(const irr_node *node, irr_seeds *seeds);

static inline bool irr_is_seeded(irr_seeds seeds) {
    return seeds.global || seeds.layer;
}

/* Replaces seeds that are both 0 by unpredictable ones. */
irr_status irr_seeds_settle(irr_seeds *seeds);

void irr_twister_seed(uint32_t state[IRR_TWISTER_WORDS], uint32_t seed);

/* As C++ seeds it from a std::seed_seq of the two. */
void irr_twister_seed_pair(uint32_t state[IRR_TWISTER_WORDS], irr_seeds seeds);

#endif
