#include "layers/kernels/sampling.h"
#include "layers/kernels/vector.h"

enum { TILE = 4 };

IRR_INLINE void sample_tile(const irr_taps *taps, const float *src, irr_combine combine, float *dst,
                            int vectors, int64_t lanes) {
    vec sum[TILE] = {0};
    for (int t = 0; t < taps->count; t++) {
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            sum[v] = vec_fma(vec_load_upto(src + taps->offsets[t] + v * VEC_LANES, lanes),
                             vec_splat(taps->weights[t]), sum[v]);
    }
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        if (combine != IRR_COMBINE_SET) {
            const vec held = vec_load_upto(dst + v * VEC_LANES, lanes);
            sum[v] = combine == IRR_COMBINE_ADD ? sum[v] + held : vec_max(sum[v], held);
        }
        vec_store_upto(dst + v * VEC_LANES, sum[v], lanes);
    }
}

static void sample(const irr_taps *taps, const float *src, irr_combine combine, float *dst,
                   int64_t channels) {
    const int64_t tile = (int64_t)TILE * VEC_LANES;
    int64_t c = 0;
    for (; c + tile <= channels; c += tile)
        sample_tile(taps, src + c, combine, dst + c, TILE, VEC_LANES);
    for (; c < channels; c += VEC_LANES)
        sample_tile(taps, src + c, combine, dst + c, 1, channels - c);
}

const irr_sampling_kernels IRR_KERNELS(irr_sampling_kernels) = {sample};
