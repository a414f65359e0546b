/* The generators behind OpenVINO's random layers, so that a seed gives the same numbers here. */
#ifndef IRR_LAYERS_GENERATORS_H
#define IRR_LAYERS_GENERATORS_H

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

/* Philox 4x32 with ten rounds (Salmon et al., 2011), which TensorFlow uses. A block is four words. */
enum { IRR_PHILOX_BLOCKS = 16, IRR_PHILOX_WORDS = 4 * IRR_PHILOX_BLOCKS };
void irr_philox(irr_seeds seeds, uint64_t first_block, uint32_t words[IRR_PHILOX_WORDS]);

/* The Mersenne Twister MT19937, which PyTorch uses. */
enum { IRR_TWISTER_WORDS = 624 };
typedef struct irr_twister {
    uint32_t state[IRR_TWISTER_WORDS];
    int used;
} irr_twister;

void irr_twister_seed(irr_twister *twister, uint32_t seed);

/* As C++ seeds it from a std::seed_seq of the two. */
void irr_twister_seed_pair(irr_twister *twister, irr_seeds seeds);

uint32_t irr_twister_next(irr_twister *twister);

#endif
