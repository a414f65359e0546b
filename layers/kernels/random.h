/* The inner loops of two generators of random words. Every instruction set gives the same bits. */
#ifndef IRR_KERNELS_RANDOM_H
#define IRR_KERNELS_RANDOM_H

#include "layers/kernels/vector/isa.h"

enum { IRR_PHILOX_BLOCKS = 64, IRR_PHILOX_WORDS = 4 * IRR_PHILOX_BLOCKS, IRR_TWISTER_WORDS = 624 };

typedef struct irr_random_kernels {
    /* Philox 4x32 with ten rounds (Salmon et al., 2011), which TensorFlow uses. A block is four words. */
    void (*philox)(uint64_t key, uint64_t stream, uint64_t first_block, uint32_t words[IRR_PHILOX_WORDS]);

    /* Renews the state of the Mersenne Twister MT19937, which PyTorch uses, and gives its words. */
    void (*twist)(uint32_t state[IRR_TWISTER_WORDS], uint32_t words[IRR_TWISTER_WORDS]);

    /* dst = low + range * (a word's lowest bits, as a fraction). Reads whole vectors of words. */
    void (*spread)(const uint32_t *words, int bits, float low, float range, float *dst, int64_t count);
} irr_random_kernels;

IRR_DECLARE_KERNELS(irr_random_kernels);

#endif
