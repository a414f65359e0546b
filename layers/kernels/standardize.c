#include "layers/kernels/standardize.h"
#include "layers/kernels/vector/vector.h"

enum { WAYS = 4, STRIDE = WAYS * VEC_LANES, RUN = 4096 };

/* The sum of (x - centre), or of its square. */
IRR_INLINE float sum_about(const float *src, int length, float centre, bool squared) {
    vec sums[WAYS] = {{0}};
    int i = 0;
    for (; i + STRIDE <= length; i += STRIDE) {
        IRR_UNROLL
        for (int64_t way = 0; way < WAYS; way++) {
            const vec x = vec_load(src + i + way * VEC_LANES) - centre;
            sums[way] = squared ? vec_fma(x, x, sums[way]) : sums[way] + x;
        }
    }
    for (; i < length; i += VEC_LANES) {
        const vec x =
            vec_select(ivec_iota() < length - i, vec_load_upto(src + i, length - i) - centre, vec_zero());
        sums[0] = squared ? vec_fma(x, x, sums[0]) : sums[0] + x;
    }
    return vec_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

/* Two passes over each run that fits the cache; the runs are merged in double precision. */
static irr_moments measure_row(const float *src, int64_t length) {
    irr_moments total = {0, 0};
    for (int64_t done = 0; done < length; done += RUN) {
        const int count = length - done < RUN ? (int)(length - done) : RUN;
        const float mean = src[done] + sum_about(src + done, count, src[done], false) / (float)count;
        const irr_moments run = {mean, sum_about(src + done, count, mean, true)};
        total = done ? irr_moments_merge(total, done, run, count) : run;
    }
    return total;
}

IRR_INLINE void map_lanes(const float *src, float *dst, int64_t i, int64_t lanes, irr_affine map,
                          const float *gain, const float *bias) {
    vec y = vec_fma(vec_load_upto(src + i, lanes) - map.mean, vec_splat(map.scale), vec_splat(map.shift));
    if (gain)
        y = vec_fma(y, vec_load_upto(gain + i, lanes), vec_load_upto(bias + i, lanes));
    vec_store_upto(dst + i, y, lanes);
}

static void map_row(const float *src, float *dst, int64_t length, irr_affine map, const float *gain,
                    const float *bias) {
    int64_t i = 0;
    for (; gain && i + VEC_LANES <= length; i += VEC_LANES)
        map_lanes(src, dst, i, VEC_LANES, map, gain, bias);
    for (; i + VEC_LANES <= length; i += VEC_LANES)
        map_lanes(src, dst, i, VEC_LANES, map, NULL, NULL);
    if (i < length)
        map_lanes(src, dst, i, length - i, map, gain, bias);
}

IRR_INLINE vec median_pixel(const irr_pixel_run *r, int64_t channel, int64_t lanes) {
    const vec a = vec_load_upto(r->src + channel, lanes),
              b = vec_load_upto(r->src + r->pixels / 2 * r->src_pitch + channel, lanes),
              c = vec_load_upto(r->src + (r->pixels - 1) * r->src_pitch + channel, lanes);
    return vec_max(vec_min(a, b), vec_min(vec_max(a, b), c));
}

/* One pass about the median of three pixels, which is near enough to the mean of a short run to keep the
 * precision. */
IRR_INLINE void measure_channels(irr_pixel_run r, int64_t c, int ways, int64_t lanes, float *means,
                                 float *spreads) {
    vec centres[WAYS], sums[WAYS] = {{0}}, squares[WAYS] = {{0}};
    IRR_UNROLL
    for (int64_t way = 0; way < ways; way++)
        centres[way] = median_pixel(&r, c + way * VEC_LANES, lanes);
    for (int64_t p = 0; p < r.pixels; p++) {
        IRR_UNROLL
        for (int64_t way = 0; way < ways; way++) {
            const vec x = vec_load_upto(r.src + p * r.src_pitch + c + way * VEC_LANES, lanes) - centres[way];
            sums[way] += x;
            squares[way] = vec_fma(x, x, squares[way]);
        }
    }
    IRR_UNROLL
    for (int64_t way = 0; way < ways; way++) {
        const vec offset = sums[way] / (float)r.pixels;
        vec_store_upto(means + c + way * VEC_LANES, centres[way] + offset, lanes);
        vec_store_upto(spreads + c + way * VEC_LANES, vec_max(vec_zero(), squares[way] - offset * sums[way]),
                       lanes);
    }
}

static void measure_pixels(const irr_pixel_run *run, float *means, float *spreads) {
    int64_t c = 0;
    for (; c + STRIDE <= run->channels; c += STRIDE)
        measure_channels(*run, c, WAYS, VEC_LANES, means, spreads);
    for (; c < run->channels; c += VEC_LANES)
        measure_channels(*run, c, 1, run->channels - c, means, spreads);
}

static void map_pixels(const irr_pixel_run *run, const float *means, const float *scales,
                       const float *shifts) {
    const irr_pixel_run r = *run;
    for (int64_t p = 0; p < r.pixels; p++) {
        const float *src = r.src + p * r.src_pitch;
        float *dst = r.dst + p * r.dst_pitch;
        int64_t c = 0;
        for (; c + VEC_LANES <= r.channels; c += VEC_LANES)
            vec_store(dst + c, vec_fma(vec_load(src + c) - vec_load(means + c), vec_load(scales + c),
                                       vec_load(shifts + c)));
        const int rest = (int)(r.channels - c);
        if (rest)
            vec_store_n(dst + c,
                        vec_fma(vec_load_n(src + c, rest) - vec_load_n(means + c, rest),
                                vec_load_n(scales + c, rest), vec_load_n(shifts + c, rest)),
                        rest);
    }
}

const irr_standardize_kernels IRR_KERNELS(irr_standardize_kernels) = {measure_row, map_row, measure_pixels,
                                                                      map_pixels};
