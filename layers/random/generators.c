#include "layers/random/generators.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

/* Files have the whole range of u64, and negative numbers too. */
static irr_status read_seed(const irr_node *node, const char *key, uint64_t *seed) {
    const char *text = irr_attr_text(node, key);
    char *end = NULL;
    errno = 0;
    *seed = text ? strtoull(text, &end, 10) : 0;
    IRR_REQUIRE(!text || (!*end && !errno), "attribute %s=\"%.200s\" is not an integer of 64 bits", key,
                text);
    return IRR_OK;
}

irr_status irr_attr_seeds(const irr_node *node, irr_seeds *seeds) {
    IRR_TRY(read_seed(node, "global_seed", &seeds->global));
    return read_seed(node, "op_seed", &seeds->layer);
}

irr_status irr_seeds_settle(irr_seeds *seeds) {
    if (!irr_is_seeded(*seeds) && getentropy(seeds, sizeof *seeds))
        return irr_fail(IRR_ERROR_UNSUPPORTED, "it has no seed, and the system gives no random bytes");
    return IRR_OK;
}

/* The blocks are side by side, which compilers turn into vectors. */
void irr_philox(irr_seeds seeds, uint64_t first_block, uint32_t words[IRR_PHILOX_WORDS]) {
    uint32_t x[4][IRR_PHILOX_BLOCKS], low_key = (uint32_t)seeds.global, high_key = seeds.global >> 32;
    for (int i = 0; i < IRR_PHILOX_BLOCKS; i++) {
        x[0][i] = (uint32_t)(first_block + i);
        x[1][i] = (first_block + i) >> 32;
        x[2][i] = (uint32_t)seeds.layer;
        x[3][i] = seeds.layer >> 32;
    }
    for (int round = 0; round < 10; round++, low_key += 0x9e3779b9, high_key += 0xbb67ae85)
        for (int i = 0; i < IRR_PHILOX_BLOCKS; i++) {
            const uint64_t a = UINT64_C(0xd2511f53) * x[0][i], b = UINT64_C(0xcd9e8d57) * x[2][i];
            x[0][i] = (uint32_t)(b >> 32) ^ x[1][i] ^ low_key;
            x[1][i] = (uint32_t)b;
            x[2][i] = (uint32_t)(a >> 32) ^ x[3][i] ^ high_key;
            x[3][i] = (uint32_t)a;
        }
    for (int i = 0; i < IRR_PHILOX_WORDS; i++)
        words[i] = x[i % 4][i / 4];
}

enum { WORDS = IRR_TWISTER_WORDS, MIDDLE = 397 };

void irr_twister_seed(irr_twister *twister, uint32_t seed) {
    for (uint32_t i = 0; i < WORDS; i++) {
        twister->state[i] = seed;
        seed = 1812433253 * (seed ^ seed >> 30) + i + 1;
    }
    twister->used = WORDS;
}

static uint32_t fold(uint32_t x) {
    return x ^ x >> 27;
}

void irr_twister_seed_pair(irr_twister *twister, irr_seeds seeds) {
    enum { NEAR = 306, FAR = 317 };
    const uint32_t fed[] = {2, (uint32_t)seeds.global, (uint32_t)seeds.layer};
    uint32_t *x = twister->state;
    for (int i = 0; i < WORDS; i++)
        x[i] = 0x8b8b8b8b;
    for (uint32_t i = 0; i < WORDS; i++) {
        const uint32_t mixed = 1664525 * fold(x[i] ^ x[(i + NEAR) % WORDS] ^ x[(i + WORDS - 1) % WORDS]);
        x[i] = mixed + i + (i < IRR_LENGTH(fed) ? fed[i] : 0);
        x[(i + NEAR) % WORDS] += mixed;
        x[(i + FAR) % WORDS] += x[i];
    }
    for (uint32_t i = 0; i < WORDS; i++) {
        const uint32_t mixed = 1566083941 * fold(x[i] + x[(i + NEAR) % WORDS] + x[(i + WORDS - 1) % WORDS]);
        x[i] = mixed - i;
        x[(i + NEAR) % WORDS] ^= mixed;
        x[(i + FAR) % WORDS] ^= x[i];
    }
    twister->used = WORDS;
}

/* Each word is twisted just before it is used. */
uint32_t irr_twister_next(irr_twister *twister) {
    uint32_t *x = twister->state;
    const int i = twister->used == WORDS ? 0 : twister->used;
    const uint32_t joined = (x[i] & 0x80000000) | (x[i + 1 < WORDS ? i + 1 : 0] & 0x7fffffff);
    uint32_t y = x[i + MIDDLE < WORDS ? i + MIDDLE : i + MIDDLE - WORDS] ^ joined >> 1;
    x[i] = y ^= (0 - (joined & 1)) & 0x9908b0df;
    twister->used = i + 1;
    y ^= y >> 11;
    y ^= y << 7 & 0x9d2c5680;
    y ^= y << 15 & 0xefc60000;
    return y ^ y >> 18;
}
