#include "layers/detection/roi_bins.h"
#include "layers/kernels/long_sum.h"
#include <math.h>

typedef struct extent {
    int64_t begin, end;
} extent;

void irr_bin_clear(const irr_sampler *map, int64_t pixel) {
    static const irr_taps none;
    irr_sampler_write(map, &none, IRR_COMBINE_SET, pixel);
}

/* roundf() without a call; a zero may lose its sign. */
static float rounded(float x) {
    return fabsf(x) < 0x1p23F ? (float)(int32_t)((double)x + copysign(0.5, x)) : x;
}

/* The pixels of a map of this size that an interval touches. */
static extent pixels_between(float low, float high, int64_t size) {
    return (extent){irr_clamp(irr_floor_index(low), 0, size),
                    isnan(high) ? 0 : irr_clamp(-irr_floor_index(-high), 0, size)};
}

/* ---- ROIPooling ---- */

static extent max_bin_extent(float low, float high, int64_t bin, int64_t bins, int64_t size) {
    const int64_t start = irr_floor_index(rounded(low)),
                  length = irr_max(irr_floor_index(rounded(high)) - start + 1, 1);
    return (extent){irr_clamp(start + bin * length / bins, 0, size),
                    irr_clamp(start + irr_ceil_div((bin + 1) * length, bins), 0, size)};
}

void irr_bin_maximum(const irr_roi_params *p, const irr_sampler *map, const irr_roi *region, int64_t row,
                     int64_t column) {
    const extent ys =
        max_bin_extent(region->box.y0 * p->scale, region->box.y1 * p->scale, row, p->rows, map->height);
    const extent xs =
        max_bin_extent(region->box.x0 * p->scale, region->box.x1 * p->scale, column, p->columns, map->width);
    if (map->kernels && ys.begin < ys.end && xs.begin < xs.end) {
        map->kernels->largest(&(irr_patch){map->src + (ys.begin * map->width + xs.begin) * map->src_pixel,
                                           ys.end - ys.begin, xs.end - xs.begin, map->width * map->src_pixel,
                                           map->src_pixel},
                              map->dst + (row * p->columns + column) * map->dst_pixel, map->channels);
        return;
    }
    irr_combine combine = IRR_COMBINE_SET;
    for (int64_t y = ys.begin; y < ys.end; y++)
        for (int64_t x = xs.begin; x < xs.end; x++) {
            irr_taps taps;
            taps.count = 0;
            irr_sampler_add_tap(map, &taps, y, x, 1);
            irr_sampler_write(map, &taps, combine, row * p->columns + column);
            combine = IRR_COMBINE_MAX;
        }
    if (combine == IRR_COMBINE_SET)
        irr_bin_clear(map, row * p->columns + column);
}

/* One of `count` points from `low` to `high`, which are fractions of the map. */
static float spaced_point(float low, float high, int64_t index, int64_t count, int64_t size) {
    const float last = (float)(size - 1);
    if (count == 1)
        return (low + high) / 2 * last;
    return index == count - 1 ? high * last
                              : (float)index * ((high - low) * last / (float)(count - 1)) + low * last;
}

static void add_point(const irr_roi_params *p, const irr_sampler *map, irr_box region, int64_t row,
                      int64_t column, float weight) {
    const float y = spaced_point(region.y0, region.y1, row, p->rows, map->height);
    const float x = spaced_point(region.x0, region.x1, column, p->columns, map->width);
    if (y >= 0 && y <= (float)(map->height - 1) && x >= 0 && x <= (float)(map->width - 1)) {
        irr_taps taps;
        irr_sampler_bilinear(map, &taps, y, x, weight);
        irr_sampler_write(map, &taps, IRR_COMBINE_ADD, row * p->columns + column);
    }
}

void irr_bin_bilinear(const irr_roi_params *p, const irr_sampler *map, const irr_roi *region, int64_t row,
                      int64_t column) {
    irr_bin_clear(map, row * p->columns + column);
    add_point(p, map, region->box, row, column, 1);
}

/* ---- PSROIPooling: each bin, or each part of the region, has input channels of its own ---- */

static extent average_bin_extent(const irr_roi_params *p, float low, float high, int64_t bin, int64_t size) {
    const float start = rounded(low) * p->scale;
    const float length = (rounded(high) + 1) * p->scale - start;
    const float step = (length > 0.1F ? length : 0.1F) / (float)p->rows;
    return pixels_between((float)bin * step + start, (float)(bin + 1) * step + start, size);
}

void irr_bin_sensitive_average(const irr_roi_params *p, const irr_sampler *map, const irr_roi *region,
                               int64_t row, int64_t column) {
    const extent ys = average_bin_extent(p, region->box.y0, region->box.y1, row, map->height);
    const extent xs = average_bin_extent(p, region->box.x0, region->box.x1, column, map->width);
    const int64_t bin = row * p->columns + column,
                  area = irr_max(ys.end - ys.begin, 1) * irr_max(xs.end - xs.begin, 1);
    /* Several channels share the loops, whose lengths are hard to predict. Spare ones repeat the last. */
    enum { WAYS = 4 };
    for (int64_t c = 0; c < map->channels; c += WAYS) {
        const float *planes[WAYS];
        double sums[WAYS] = {0};
        for (int k = 0; k < WAYS; k++)
            planes[k] = map->src +
                        (irr_min(c + k, map->channels - 1) * p->rows * p->columns + bin) * map->src_channel;
        for (int64_t y = ys.begin; y < ys.end; y++)
            for (int64_t x = xs.begin; x < xs.end; x++)
#pragma GCC unroll 4
                for (int k = 0; k < WAYS; k++)
                    sums[k] += planes[k][(y * map->width + x) * map->src_pixel];
        for (int k = 0; k < WAYS && c + k < map->channels; k++)
            map->dst[(c + k) * map->dst_channel + bin * map->dst_pixel] = (float)(sums[k] / (double)area);
    }
}

void irr_bin_sensitive_bilinear(const irr_roi_params *p, const irr_sampler *map, const irr_roi *region,
                                int64_t row, int64_t column) {
    const float left = region->box.x0 * p->scale,
                width = (region->box.x1 * p->scale - left) / (float)p->parts_x;
    const float top = region->box.y0 * p->scale,
                height = (region->box.y1 * p->scale - top) / (float)p->parts_y;
    irr_sampler channels = *map;
    irr_bin_clear(map, row * p->columns + column);
    for (int64_t y = 0; y < p->parts_y; y++)
        for (int64_t x = 0; x < p->parts_x; x++) {
            const irr_box part = {left + (float)x * width, top + (float)y * height,
                                  left + (float)(x + 1) * width, top + (float)(y + 1) * height};
            channels.src = map->src + (y * p->parts_x + x) * map->channels * map->src_channel;
            add_point(p, &channels, part, row, column, 1 / (float)(p->parts_y * p->parts_x));
        }
}

/* ---- DeformablePSROIPooling ---- */

/* The mean of the samples that lie on the map; `bin` has its top left corner and its size. */
static float mean_of_samples(const irr_roi_params *p, const irr_sampler *map, const float *plane,
                             irr_box bin) {
    const float bottom = (float)(map->height - 1), right = (float)(map->width - 1);
    double sum = 0, count = 0;
    for (int64_t i = 0; i < p->parts_y; i++)
        for (int64_t j = 0; j < p->parts_x; j++) {
            const float y = bin.y0 + (float)i * (bin.y1 / (float)p->parts_y),
                        x = bin.x0 + (float)j * (bin.x1 / (float)p->parts_x);
            if (!(y >= -0.5F && y <= bottom + 0.5F && x >= -0.5F && x <= right + 0.5F))
                continue;
            irr_taps taps;
            irr_sampler_bilinear(map, &taps, irr_confine(y, bottom), irr_confine(x, right), 1);
            for (int t = 0; t < taps.count; t++)
                sum += taps.weights[t] * plane[taps.offsets[t]];
            count++;
        }
    return count > 0 ? (float)(sum / count) : 0;
}

void irr_bin_deformable(const irr_roi_params *p, const irr_sampler *map, const irr_roi *region, int64_t row,
                        int64_t column) {
    const float left = roundf(region->box.x0) * p->scale - 0.5F,
                top = roundf(region->box.y0) * p->scale - 0.5F;
    const float width = fmaxf((roundf(region->box.x1) + 1) * p->scale - 0.5F - left, 0.1F);
    const float height = fmaxf((roundf(region->box.y1) + 1) * p->scale - 0.5F - top, 0.1F);
    const float step_x = width / (float)p->columns, step_y = height / (float)p->rows;
    const int64_t bin = row * p->columns + column, parts = p->part_size * p->part_size;
    const int64_t part = row * p->part_size / p->rows * p->part_size + column * p->part_size / p->columns;
    for (int64_t c = 0; c < map->channels; c++) {
        irr_box place = {left + (float)column * step_x, top + (float)row * step_y, step_x, step_y};
        if (region->shifts) {
            const float *shift = region->shifts + c / (map->channels / p->shift_classes) * 2 * parts + part;
            place.x0 += shift[0] * p->shift_scale * width;
            place.y0 += shift[parts] * p->shift_scale * height;
        }
        map->dst[c * map->dst_channel + bin * map->dst_pixel] =
            mean_of_samples(p, map, map->src + (c * p->rows * p->columns + bin) * map->src_channel, place);
    }
}

/* ---- ROIAlign ---- */

/* The samples of one bin along one axis: sample i lies at start + step * (i + 0.5). */
typedef struct sample_run {
    float start, step, count;
    extent near; /* those that can touch the map, which bounds the work on a huge region */
} sample_run;

static sample_run samples_along(const irr_roi_params *p, float low, float high, int64_t bin, int64_t bins,
                                int64_t size) {
    const float before = p->alignment == IRR_ROI_HALF_PIXEL ? 0.5F : 0,
                after = p->alignment == IRR_ROI_ASYMMETRIC ? 0 : -0.5F;
    const float origin = (low + before) * p->scale + after,
                length = (high + before) * p->scale + after - origin;
    const float bin_size = (p->alignment == IRR_ROI_ASYMMETRIC ? fmaxf(length, 1) : length) / (float)bins;
    const int64_t count =
        p->sampling_ratio ? p->sampling_ratio : irr_max(irr_floor_index(ceilf(bin_size)), 0);
    sample_run run = {origin + (float)bin * bin_size, bin_size / (float)count, (float)count, {0, count}};
    if (count > IRR_MAX_BIN_SAMPLES) { /* then the step is about 1 */
        run.near.begin = irr_clamp(irr_floor_index((-2 - run.start) / run.step), 0, count);
        run.near.end = irr_min(run.near.begin + 2 * size + 8, count);
    }
    return run;
}

/* A sample within one pixel of the map moves onto it. */
static bool place_sample(const sample_run *run, int64_t index, int64_t size, float *position) {
    const float raw = run->start + run->step * ((float)index + 0.5F);
    *position = irr_confine(raw, (float)(size - 1));
    return raw >= -1 && raw <= (float)size;
}

/* Combines the samples of both runs that are near the map with an output pixel. */
static void add_samples(const irr_sampler *map, const sample_run *ys, const sample_run *xs, float weight,
                        irr_combine combine, int64_t pixel) {
    for (int64_t i = ys->near.begin; i < ys->near.end; i++)
        for (int64_t j = xs->near.begin; j < xs->near.end; j++) {
            float y, x;
            irr_taps taps;
            if (place_sample(ys, i, map->height, &y) && place_sample(xs, j, map->width, &x)) {
                irr_sampler_bilinear(map, &taps, y, x, weight);
                irr_sampler_write(map, &taps, combine, pixel);
            }
        }
}

static void mean_in_pieces(const irr_sampler *map, const sample_run *ys, const sample_run *xs,
                           int64_t pixel) {
    for (int64_t c = 0; c < map->channels; c += IRR_SUM_WIDTH) {
        irr_long_sums sums = {0};
        irr_sampler piece = *map;
        piece.src += c * map->src_channel;
        piece.channels = irr_min(map->channels - c, IRR_SUM_WIDTH);
        piece.dst = sums.piece;
        piece.dst_channel = 1;
        sample_run row = *ys, part = *xs;
        for (int64_t i = ys->near.begin; i < ys->near.end; i++)
            for (int64_t j = xs->near.begin; j < xs->near.end; j += IRR_SUM_PIECE) {
                row.near = (extent){i, i + 1};
                part.near = (extent){j, irr_min(j + IRR_SUM_PIECE, xs->near.end)};
                irr_bin_clear(&piece, 0);
                add_samples(&piece, &row, &part, 1, IRR_COMBINE_ADD, 0);
                irr_long_sums_add_piece(&sums, piece.channels);
            }
        irr_long_sums_store(&sums, piece.channels, 1 / ((double)ys->count * xs->count),
                            map->dst + pixel * map->dst_pixel + c * map->dst_channel, map->dst_channel);
    }
}

void irr_bin_aligned(const irr_roi_params *p, const irr_sampler *map, const irr_roi *region, int64_t row,
                     int64_t column) {
    const sample_run ys = samples_along(p, region->box.y0, region->box.y1, row, p->rows, map->height);
    const sample_run xs = samples_along(p, region->box.x0, region->box.x1, column, p->columns, map->width);
    const bool mean = p->combine == IRR_COMBINE_ADD;
    const int64_t pixel = row * p->columns + column;
    if (mean && ys.count * xs.count > IRR_SUM_PIECE) {
        mean_in_pieces(map, &ys, &xs, pixel);
        return;
    }
    irr_bin_clear(map, pixel);
    add_samples(map, &ys, &xs, mean ? 1 / (ys.count * xs.count) : 1, p->combine, pixel);
}
