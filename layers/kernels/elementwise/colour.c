#include "layers/kernels/elementwise/colour.h"
#include "layers/kernels/vector/vector.h"

/* For one of the three vectors that VEC_LANES pixels make: each lane's pixel, and the chroma's share in it.
 */
typedef struct third {
    ivec pixel;
    vec of_u, of_v;
} third;

IRR_INLINE third third_of(int k, bool bgr) {
    const ivec element = ivec_iota() + k * VEC_LANES, colour = bgr ? 2 - element % 3 : element % 3;
    return (third){
        element / 3,
        vec_select(colour == 1, vec_splat(-0.391F), (vec)((ivec)vec_splat(2.018F) & (colour == 2))),
        vec_select(colour == 1, vec_splat(-0.813F), (vec)((ivec)vec_splat(1.596F) & (colour == 0)))};
}

/* Even a NaN counts for nothing in a colour that it has no share in. */
IRR_INLINE vec share(vec chroma, ivec lanes, vec factors) {
    return (vec)((ivec)(vec_permute(chroma, lanes) * factors) & (factors != 0));
}

IRR_INLINE void convert_pixels(const irr_video_run *r, const third *thirds, int64_t x, int64_t count) {
    const vec u = (r->v ? vec_load_upto(r->u + x / 2, count / 2) : vec_load_upto(r->u + x, count)) - 128;
    const vec v = r->v ? vec_load_upto(r->v + x / 2, count / 2) - 128 : u;
    const vec lumas[] = {1.164F * (vec_load_upto(r->luma[0] + x, count) - 16),
                         1.164F * (vec_load_upto(r->luma[1] + x, count) - 16)};
    IRR_UNROLL
    for (int64_t k = 0; k < 3; k++) {
        const ivec pixel = thirds[k].pixel;
        const vec from_u = share(u, r->v ? pixel >> 1 : pixel & ~1, thirds[k].of_u),
                  from_v = share(v, r->v ? pixel >> 1 : pixel | 1, thirds[k].of_v);
        IRR_UNROLL
        for (int row = 0; row < 2; row++) {
            const vec level = vec_permute(lumas[row], pixel) + from_u + from_v;
            if (3 * count > k * VEC_LANES)
                vec_store_upto(r->rows[row] + 3 * x + k * VEC_LANES,
                               vec_min(vec_max(level, vec_zero()), vec_splat(255)) + r->bias,
                               3 * count - k * VEC_LANES);
        }
    }
}

static void convert(const irr_video_run *run) {
    const irr_video_run r = *run;
    const third thirds[] = {third_of(0, r.bgr), third_of(1, r.bgr), third_of(2, r.bgr)};
    for (int64_t x = 0; x < r.pixels; x += VEC_LANES)
        convert_pixels(&r, thirds, x, r.pixels - x);
}

const irr_colour_kernels IRR_KERNELS(irr_colour_kernels) = {convert};
