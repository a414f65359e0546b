#include "layers/kernels/sampling.h"
#include "layers/kernels/vector/vector.h"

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

IRR_INLINE void sample_pixel(const irr_taps *taps, const float *src, irr_combine combine, float *dst,
                             int64_t channels) {
    const int64_t tile = (int64_t)TILE * VEC_LANES;
    int64_t c = 0;
    for (; c + tile <= channels; c += tile)
        sample_tile(taps, src + c, combine, dst + c, TILE, VEC_LANES);
    for (; c < channels; c += VEC_LANES)
        sample_tile(taps, src + c, combine, dst + c, 1, channels - c);
}

static void sample(const irr_taps *taps, const float *src, irr_combine combine, float *dst,
                   int64_t channels) {
    sample_pixel(taps, src, combine, dst, channels);
}

IRR_INLINE void largest_tile(const irr_patch *patch, int64_t channel, float *dst, int vectors,
                             int64_t lanes) {
    const float *src = patch->src + channel;
    vec best[TILE];
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        best[v] = vec_load_upto(src + v * VEC_LANES, lanes);
    for (int64_t y = 0; y < patch->rows; y++)
        for (int64_t x = 0; x < patch->columns; x++) {
            const float *pixel = src + y * patch->row_stride + x * patch->pixel_stride;
            IRR_UNROLL
            for (int64_t v = 0; v < vectors; v++)
                best[v] = vec_max(vec_load_upto(pixel + v * VEC_LANES, lanes), best[v]);
        }
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++) /* a sum of taps is never -0 */
        vec_store_upto(dst + channel + v * VEC_LANES, best[v] + 0.0F, lanes);
}

static void largest(const irr_patch *patch, float *dst, int64_t channels) {
    const int64_t tile = (int64_t)TILE * VEC_LANES;
    int64_t c = 0;
    for (; c + tile <= channels; c += tile)
        largest_tile(patch, c, dst, TILE, VEC_LANES);
    for (; c < channels; c += VEC_LANES)
        largest_tile(patch, c, dst, 1, channels - c);
}

/* ---- Warping, with the output pixels in the lanes ---- */

enum { CORNERS = 4 };

typedef struct neighbours {
    ivec index[2];
    vec weight[2];
} neighbours;

/* A corner outside the map stands on its border with a weight of 0. What it finds there may be NaN, and must
 * not count. */
typedef struct corners {
    int32_t pixels[CORNERS][VEC_LANES];
    vec weights[CORNERS];
} corners;

IRR_INLINE ivec choose(ivec mask, ivec a, ivec b) {
    return (ivec)vec_select(mask, (vec)a, (vec)b);
}

/* The mirrors stand on the centres of the end pixels, or on their outer edges. */
IRR_INLINE ivec reflected(ivec index, int32_t size, bool align_corners) {
    const int32_t period = 2 * (size - align_corners), gap = !align_corners;
    ivec phase = choose(index < 0, -index - gap, index);
    if (ivec_any(phase >= period))
        for (int lane = 0; lane < VEC_LANES; lane++)
            phase[lane] %= period;
    return choose(phase < size, phase, period - gap - phase);
}

IRR_INLINE neighbours neighbours_along(const irr_warp *warp, vec coordinate, int64_t size) {
    const int32_t last = (int32_t)size - 1;
    const vec raw =
        warp->align_corners ? (coordinate + 1) / 2 * (float)last : ((coordinate + 1) * (float)size - 1) / 2;
    vec position = vec_min(vec_max(raw, vec_splat(-0x1p30F)), vec_splat(0x1p30F));
    if (warp->nearest)
        position = vec_select(vec_abs(position) < 0x1p22F, vec_round(position), position);
    const ivec whole = vec_truncate(position), below = whole + (vec_from_int(whole) > position);
    const vec fraction = position - vec_from_int(below);
    neighbours result = {{below, below + 1}, {1 - fraction, fraction}};
    IRR_UNROLL
    for (int i = 0; i < 2; i++) {
        const ivec index = result.index[i];
        result.index[i] = warp->outside == IRR_OUTSIDE_REFLECTION && last > 0
                              ? reflected(index, last + 1, warp->align_corners)
                              : choose(index > last, ivec_splat(last), index & (index > 0));
        if (warp->outside == IRR_OUTSIDE_ZEROS)
            result.weight[i] = vec_select(result.index[i] == index, result.weight[i], vec_zero());
    }
    return result;
}

/* Lanes 0, 2, 4, ... of two vectors, or the odd ones. */
IRR_INLINE vec alternate_lanes(vec low, vec high, int32_t odd) {
    const ivec lanes = (ivec_iota() * 2 & (VEC_LANES - 1)) + odd;
    return vec_select(ivec_iota() < VEC_LANES / 2, vec_permute(low, lanes), vec_permute(high, lanes));
}

IRR_INLINE void find_corners(const irr_warp *warp, const float *grid, int64_t lanes, corners *found) {
    const vec low = vec_load_upto(grid, 2 * lanes);
    const vec high =
        2 * lanes > VEC_LANES ? vec_load_upto(grid + VEC_LANES, 2 * lanes - VEC_LANES) : vec_zero();
    const neighbours x = neighbours_along(warp, alternate_lanes(low, high, 0), warp->width);
    const neighbours y = neighbours_along(warp, alternate_lanes(low, high, 1), warp->height);
    IRR_UNROLL
    for (int k = 0; k < CORNERS; k++) {
        ivec_store(found->pixels[k], y.index[k / 2] * (int32_t)warp->width + x.index[k % 2]);
        found->weights[k] = y.weight[k / 2] * x.weight[k % 2];
    }
}

IRR_INLINE void warp_planes(const irr_warp *warp, const corners *found, float *dst, int64_t lanes) {
    for (int64_t c = 0; c < warp->channels; c++) {
        const float *plane = warp->src + c * warp->src_channel;
        vec sum = vec_zero();
        for (int k = 0; k < (warp->nearest ? 1 : CORNERS); k++) {
            vec values = vec_zero();
            IRR_UNROLL
            for (int lane = 0; lane < VEC_LANES; lane++)
                values[lane] = plane[found->pixels[k][lane]];
            sum = vec_fma((vec)((ivec)values & (found->weights[k] != 0)), found->weights[k], sum);
        }
        vec_store_upto(dst + c * warp->dst_channel, sum, lanes);
    }
}

/* Half a vector's worth of pixels, each with the one after it. */
IRR_INLINE vec load_pairs(const float *plane, const int32_t *pixels) {
    double pairs[VEC_LANES / 2];
    IRR_UNROLL
    for (int i = 0; i < VEC_LANES / 2; i++)
        memcpy(&pairs[i], plane + pixels[i], sizeof *pairs);
    vec both;
    memcpy(&both, pairs, sizeof both);
    return both;
}

/* The same for bilinear samples of at least two pixels. The corners of one row are equal or neighbours, and
 * are loaded together. */
IRR_INLINE void warp_planes_in_pairs(const irr_warp *warp, const corners *found, float *dst, int64_t lanes) {
    const ivec last = ivec_splat((int32_t)(warp->height * warp->width - 2));
    int32_t starts[2][VEC_LANES];
    for (int64_t row = 0; row < 2; row++) {
        const ivec left = ivec_load(found->pixels[2 * row]), right = ivec_load(found->pixels[2 * row + 1]);
        const ivec least = choose(left < right, left, right);
        ivec_store(starts[row], choose(least < last, least, last));
    }
    for (int64_t c = 0; c < warp->channels; c++) {
        const float *plane = warp->src + c * warp->src_channel;
        vec sum = vec_zero();
        for (int64_t row = 0; row < 2; row++) {
            const vec low = load_pairs(plane, starts[row]),
                      high = load_pairs(plane, starts[row] + VEC_LANES / 2);
            IRR_UNROLL
            for (int64_t k = 0; k < 2; k++) {
                const vec weights = found->weights[2 * row + k];
                const vec values = vec_select(ivec_load(found->pixels[2 * row + k]) == ivec_load(starts[row]),
                                              alternate_lanes(low, high, 0), alternate_lanes(low, high, 1));
                sum = vec_fma((vec)((ivec)values & (weights != 0)), weights, sum);
            }
        }
        vec_store_upto(dst + c * warp->dst_channel, sum, lanes);
    }
}

static void sample_weighty(const irr_taps *all, const float *src, float *dst, int64_t channels) {
    irr_taps taps;
    taps.count = 0;
    for (int k = 0; k < CORNERS; k++) {
        taps.offsets[taps.count] = all->offsets[k];
        taps.weights[taps.count] = all->weights[k];
        taps.count += all->weights[k] != 0;
    }
    sample(&taps, src, IRR_COMBINE_SET, dst, channels);
}

IRR_INLINE void warp_pixels(const irr_warp *warp, const corners *found, float *dst, int64_t lanes) {
    const ivec weightless = (found->weights[0] == 0) | (found->weights[1] == 0) | (found->weights[2] == 0) |
                            (found->weights[3] == 0);
    for (int lane = 0; lane < lanes; lane++) {
        irr_taps taps;
        taps.count = CORNERS;
        IRR_UNROLL
        for (int k = 0; k < CORNERS; k++) {
            taps.offsets[k] = found->pixels[k][lane] * warp->src_pixel;
            taps.weights[k] = found->weights[k][lane];
        }
        float *to = dst + lane * warp->dst_pixel;
        if (weightless[lane])
            sample_weighty(&taps, warp->src, to, warp->channels);
        else
            sample_pixel(&taps, warp->src, IRR_COMBINE_SET, to, warp->channels);
    }
}

static void warp_image(const irr_warp *warp) {
    for (int64_t i = 0; i < warp->count; i += VEC_LANES) {
        const int64_t lanes = warp->count - i < VEC_LANES ? warp->count - i : VEC_LANES;
        corners found;
        find_corners(warp, warp->grid + 2 * i, lanes, &found);
        const bool planes = warp->src_pixel == 1 && warp->dst_pixel == 1;
        if (planes && !warp->nearest && warp->height * warp->width > 1)
            warp_planes_in_pairs(warp, &found, warp->dst + i, lanes);
        else if (planes)
            warp_planes(warp, &found, warp->dst + i, lanes);
        else
            warp_pixels(warp, &found, warp->dst + i * warp->dst_pixel, lanes);
    }
}

const irr_sampling_kernels IRR_KERNELS(irr_sampling_kernels) = {sample, largest, warp_image};
