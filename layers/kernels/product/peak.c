#include "layers/kernels/product/peak.h"
#include "layers/kernels/vector/vector.h"

enum { CHAINS = VEC_REGISTERS * 3 / 4 };

static double multiply_add(int64_t rounds, float *sink) {
    const vec factor = vec_splat(0.5F), term = vec_splat(*sink);
    vec sums[CHAINS], total = vec_zero();
    IRR_UNROLL
    for (int i = 0; i < CHAINS; i++)
        sums[i] = term + (float)i;
    for (int64_t round = 0; round < rounds; round++) {
        IRR_UNROLL
        for (int i = 0; i < CHAINS; i++)
            sums[i] = vec_fma(sums[i], factor, term);
    }
    IRR_UNROLL
    for (int i = 0; i < CHAINS; i++)
        total += sums[i];
    *sink = total[0];
    return 2.0 * (double)rounds * CHAINS * VEC_LANES;
}

const irr_peak_kernels IRR_KERNELS(irr_peak_kernels) = {multiply_add};
