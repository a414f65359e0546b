#include "layers/random/seeds.h"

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

enum { WORDS = IRR_TWISTER_WORDS };

void irr_twister_seed(uint32_t state[WORDS], uint32_t seed) {
    for (uint32_t i = 0; i < WORDS; i++) {
        state[i] = seed;
        seed = 1812433253 * (seed ^ seed >> 30) + i + 1;
    }
}

static uint32_t fold(uint32_t x) {
    return x ^ x >> 27;
}

void irr_twister_seed_pair(uint32_t state[WORDS], irr_seeds seeds) {
    enum { NEAR = 306, FAR = 317 };
    const uint32_t fed[] = {2, (uint32_t)seeds.global, (uint32_t)seeds.layer};
    uint32_t *x = state;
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
}
