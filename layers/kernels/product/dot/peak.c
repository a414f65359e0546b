#include "layers/kernels/product/peak.h"
#include "layers/kernels/vector/dot.h"

enum { CHAINS = VEC_REGISTERS * 3 / 4 };

static double multiply_add(int64_t rounds, float *sink) {
    const ivec factor = ivec_broadcast(sink);
    ivec sums[CHAINS], total = {0};
    IRR_UNROLL
    for (int i = 0; i < CHAINS; i++)
        sums[i] = factor ^ i;
    for (int64_t round = 0; round < rounds; round++) {
        IRR_UNROLL
        for (int i = 0; i < CHAINS; i++) {
            const ivec *other = &sums[(i + 1) % CHAINS]; /* so that no product is the same twice */
#if QUADS
            sums[i] = ivec_add_quads(sums[i], factor, *other);
#else
            sums[i] = ivec_add_pairs(sums[i], factor, *other);
#endif
        }
    }
    IRR_UNROLL
    for (int i = 0; i < CHAINS; i++)
        total ^= sums[i];
    *sink = (float)total[0];
    return (QUADS ? 8.0 : 4.0) * (double)rounds * CHAINS * VEC_LANES;
}

const irr_integer_peak_kernels IRR_DOT_KERNELS(irr_integer_peak_kernels) = {multiply_add};
