#include "layers/kernels/elementwise/colour.h"
#include "layers/kernels/vector/vector.h"

IRR_INLINE vec level(vec x, float bias) {
    return vec_min(vec_max(x, vec_zero()), vec_splat(255)) + bias;
}

static void to_planes(const irr_video_run *run) {
    const irr_video_run r = *run;
    for (int64_t x = 0; x < r.pixels; x += VEC_LANES) {
        const int64_t left = r.pixels - x;
        vec u, v;
        if (r.v) {
            u = vec_permute(vec_load_upto(r.u + x / 2, left / 2), ivec_iota() >> 1) - 128;
            v = vec_permute(vec_load_upto(r.v + x / 2, left / 2), ivec_iota() >> 1) - 128;
        } else {
            const vec both = vec_load_upto(r.u + x, left) - 128;
            u = vec_permute(both, ivec_iota() & ~1);
            v = vec_permute(both, ivec_iota() | 1);
        }
        const vec y = 1.164F * (vec_load_upto(r.luma + x, left) - 16);
        vec_store(r.planes[0] + x, level(y + 1.596F * v, r.bias));
        vec_store(r.planes[1] + x, level(y - 0.391F * u - 0.813F * v, r.bias));
        vec_store(r.planes[2] + x, level(y + 2.018F * u, r.bias));
    }
}

const irr_colour_kernels IRR_KERNELS(irr_colour_kernels) = {to_planes};
