/* ROIPooling, PSROIPooling and ROIAlign: a fixed grid of bins from each region of interest. */
#include "layers/boxes.h"
#include "layers/registry.h"
#include "layers/sampler.h"
#include <math.h>

enum { ASYMMETRIC, HALF_PIXEL_FOR_NN, HALF_PIXEL };
enum { MAX_SAMPLING_RATIO = 256 };

typedef struct roi_params roi_params;

/* Writes output pixel (row, column) of one region. */
typedef void bin_fn(const roi_params *p, const irr_sampler *map, irr_box region, int64_t row, int64_t column);

struct roi_params {
    bin_fn *bin;
    int64_t rows, columns;
    int64_t parts_y, parts_x; /* of bilinear PSROIPooling */
    int64_t sampling_ratio;
    float scale;
    int alignment;
    irr_combine combine;
};

typedef struct extent {
    int64_t begin, end;
} extent;

static void clear_bin(const irr_sampler *map, int64_t pixel) {
    static const irr_taps none;
    irr_sampler_write(map, &none, IRR_COMBINE_SET, pixel);
}

/* The pixels of a map of this size that an interval touches. */
static extent pixels_between(float low, float high, int64_t size) {
    return (extent){irr_clamp(irr_floor_index(low), 0, size),
                    irr_clamp(irr_floor_index(ceilf(high)), 0, size)};
}

/* ---- ROIPooling ---- */

static extent max_bin_extent(float low, float high, int64_t bin, int64_t bins, int64_t size) {
    const int64_t start = irr_floor_index(roundf(low)),
                  length = irr_max(irr_floor_index(roundf(high)) - start + 1, 1);
    return (extent){irr_clamp(start + bin * length / bins, 0, size),
                    irr_clamp(start + irr_ceil_div((bin + 1) * length, bins), 0, size)};
}

static void max_bin(const roi_params *p, const irr_sampler *map, irr_box region, int64_t row,
                    int64_t column) {
    const extent ys = max_bin_extent(region.y0 * p->scale, region.y1 * p->scale, row, p->rows, map->height);
    const extent xs =
        max_bin_extent(region.x0 * p->scale, region.x1 * p->scale, column, p->columns, map->width);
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
        clear_bin(map, row * p->columns + column);
}

/* One of `count` points from `low` to `high`, which are fractions of the map. */
static float spaced_point(float low, float high, int64_t index, int64_t count, int64_t size) {
    const float last = (float)(size - 1);
    if (count == 1)
        return (low + high) / 2 * last;
    return index == count - 1 ? high * last
                              : (float)index * ((high - low) * last / (float)(count - 1)) + low * last;
}

static void add_point(const roi_params *p, const irr_sampler *map, irr_box region, int64_t row,
                      int64_t column, float weight) {
    const float y = spaced_point(region.y0, region.y1, row, p->rows, map->height);
    const float x = spaced_point(region.x0, region.x1, column, p->columns, map->width);
    if (y >= 0 && y <= (float)(map->height - 1) && x >= 0 && x <= (float)(map->width - 1)) {
        irr_taps taps;
        irr_sampler_bilinear(map, &taps, y, x, weight);
        irr_sampler_write(map, &taps, IRR_COMBINE_ADD, row * p->columns + column);
    }
}

static void bilinear_bin(const roi_params *p, const irr_sampler *map, irr_box region, int64_t row,
                         int64_t column) {
    clear_bin(map, row * p->columns + column);
    add_point(p, map, region, row, column, 1);
}

/* ---- PSROIPooling: each bin, or each part of the region, has input channels of its own ---- */

static extent average_bin_extent(const roi_params *p, float low, float high, int64_t bin, int64_t size) {
    const float start = roundf(low) * p->scale;
    const float step = fmaxf((roundf(high) + 1) * p->scale - start, 0.1F) / (float)p->rows;
    return pixels_between((float)bin * step + start, (float)(bin + 1) * step + start, size);
}

static void sensitive_average_bin(const roi_params *p, const irr_sampler *map, irr_box region, int64_t row,
                                  int64_t column) {
    const extent ys = average_bin_extent(p, region.y0, region.y1, row, map->height);
    const extent xs = average_bin_extent(p, region.x0, region.x1, column, map->width);
    const int64_t bin = row * p->columns + column,
                  area = irr_max(ys.end - ys.begin, 1) * irr_max(xs.end - xs.begin, 1);
    for (int64_t c = 0; c < map->channels; c++) {
        const float *plane = map->src + (c * p->rows * p->columns + bin) * map->src_channel;
        float sum = 0;
        for (int64_t y = ys.begin; y < ys.end; y++)
            for (int64_t x = xs.begin; x < xs.end; x++)
                sum += plane[(y * map->width + x) * map->src_pixel];
        map->dst[c * map->dst_channel + bin * map->dst_pixel] = sum / (float)area;
    }
}

static void sensitive_bilinear_bin(const roi_params *p, const irr_sampler *map, irr_box region, int64_t row,
                                   int64_t column) {
    const float left = region.x0 * p->scale, width = (region.x1 * p->scale - left) / (float)p->parts_x;
    const float top = region.y0 * p->scale, height = (region.y1 * p->scale - top) / (float)p->parts_y;
    irr_sampler channels = *map;
    clear_bin(map, row * p->columns + column);
    for (int64_t y = 0; y < p->parts_y; y++)
        for (int64_t x = 0; x < p->parts_x; x++) {
            const irr_box part = {left + (float)x * width, top + (float)y * height,
                                  left + (float)(x + 1) * width, top + (float)(y + 1) * height};
            channels.src = map->src + (y * p->parts_x + x) * map->channels * map->src_channel;
            add_point(p, &channels, part, row, column, 1 / (float)(p->parts_y * p->parts_x));
        }
}

/* ---- ROIAlign ---- */

/* The samples of one bin along one axis: sample i lies at start + step * (i + 0.5). */
typedef struct sample_run {
    float start, step, count;
    extent near; /* those that can touch the map, which bounds the work on a huge region */
} sample_run;

static sample_run samples_along(const roi_params *p, float low, float high, int64_t bin, int64_t bins,
                                int64_t size) {
    const float before = p->alignment == HALF_PIXEL ? 0.5F : 0,
                after = p->alignment == ASYMMETRIC ? 0 : -0.5F;
    const float origin = (low + before) * p->scale + after,
                length = (high + before) * p->scale + after - origin;
    const float bin_size = (p->alignment == ASYMMETRIC ? fmaxf(length, 1) : length) / (float)bins;
    const int64_t count =
        p->sampling_ratio ? p->sampling_ratio : irr_max(irr_floor_index(ceilf(bin_size)), 0);
    sample_run run = {origin + (float)bin * bin_size, bin_size / (float)count, (float)count, {0, count}};
    if (count > MAX_SAMPLING_RATIO) { /* then the step is about 1 */
        run.near.begin = irr_clamp(irr_floor_index((-2 - run.start) / run.step), 0, count);
        run.near.end = irr_min(run.near.begin + 2 * size + 8, count);
    }
    return run;
}

/* A sample within one pixel of the map moves onto it. */
static bool place_sample(const sample_run *run, int64_t index, int64_t size, float *position) {
    const float raw = run->start + run->step * ((float)index + 0.5F), last = (float)(size - 1);
    *position = raw < 0 ? 0 : raw > last ? last : raw;
    return raw >= -1 && raw <= (float)size;
}

static void aligned_bin(const roi_params *p, const irr_sampler *map, irr_box region, int64_t row,
                        int64_t column) {
    const sample_run ys = samples_along(p, region.y0, region.y1, row, p->rows, map->height);
    const sample_run xs = samples_along(p, region.x0, region.x1, column, p->columns, map->width);
    const float weight = p->combine == IRR_COMBINE_ADD ? 1 / (ys.count * xs.count) : 1;
    clear_bin(map, row * p->columns + column);
    for (int64_t i = ys.near.begin; i < ys.near.end; i++)
        for (int64_t j = xs.near.begin; j < xs.near.end; j++) {
            float y, x;
            irr_taps taps;
            if (place_sample(&ys, i, map->height, &y) && place_sample(&xs, j, map->width, &x)) {
                irr_sampler_bilinear(map, &taps, y, x, weight);
                irr_sampler_write(map, &taps, p->combine, row * p->columns + column);
            }
        }
}

/* ---- Running ---- */

typedef struct roi_job {
    const irr_call *call;
    int64_t valid; /* regions before the end mark */
} roi_job;

/* ROIAlign has the image numbers in an input of their own; the others have them in front of the corners. */
static double image_of(const irr_call *call, int64_t region) {
    return call->node->input_count > 2 ? irr_load_real(call->node->in[2]->type, call->in[2], region)
                                       : ((const float *)call->in[1])[5 * region];
}

static void pool_regions(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const roi_job *job = argument;
    const roi_params *p = job->call->node->params;
    const int64_t numbers = job->call->node->in[1]->dims[1];
    for (int64_t r = begin; r < end; r++) {
        const irr_sampler map =
            irr_sampler_of(job->call, r < job->valid ? (int64_t)image_of(job->call, r) : 0, r);
        const irr_box region = irr_box_load((const float *)job->call->in[1] + (r + 1) * numbers - 4);
        for (int64_t row = 0; row < p->rows; row++)
            for (int64_t column = 0; column < p->columns; column++)
                if (r < job->valid)
                    p->bin(p, &map, region, row, column);
                else
                    clear_bin(&map, row * p->columns + column);
    }
}

static irr_status run_regions(const irr_call *call) {
    const irr_node *node = call->node;
    const int64_t regions = node->in[1]->dims[0];
    roi_job job = {call, 0};
    for (; job.valid < regions; job.valid++) {
        const double image = image_of(call, job.valid);
        if (image == -1 && node->input_count == 2)
            break;
        IRR_REQUIRE(image >= 0 && image < (double)node->in[0]->dims[0],
                    "region %lld is of image %g, which the batch lacks", (long long)job.valid, image);
    }
    irr_parallel(call, regions, 4 * (double)irr_dims_product(node->out[0]->dims, 1, 4), pool_regions, &job);
    return IRR_OK;
}

/* ---- Shape rules ---- */

static irr_status read_count(const irr_node *node, const char *key, int64_t *value) {
    IRR_TRY(irr_attr_int_array(node, key, 1, 1, INT32_MAX, value));
    IRR_REQUIRE(*value, "attribute '%s' is missing", key);
    return IRR_OK;
}

static irr_status check_inputs(const irr_node *node) {
    const int numbers = node->input_count > 2 ? 4 : 5;
    roi_params *p = node->params;
    IRR_TRY(irr_require_floats(node->in[0], 4, "the feature map"));
    IRR_TRY(irr_require_floats(node->in[1], 2, "the regions"));
    IRR_REQUIRE(node->in[1]->dims[1] == numbers, "the regions %s must have %d numbers each",
                IRR_SHAPE_TEXT(node->in[1]), numbers);
    IRR_TRY(irr_attr_float(node, "spatial_scale", &p->scale));
    IRR_REQUIRE(p->scale > 0, "'spatial_scale' must be positive");
    return IRR_OK;
}

static irr_status set_output(irr_node *node, int64_t channels) {
    const roi_params *p = node->params;
    return irr_value_set(node->out[0], IRR_F32, 4,
                         (int64_t[]){node->in[1]->dims[0], channels, p->rows, p->columns});
}

static irr_status infer_pooled(irr_node *node) {
    roi_params *p = node->params;
    IRR_TRY(check_inputs(node));
    IRR_TRY(read_count(node, "pooled_h", &p->rows));
    IRR_TRY(read_count(node, "pooled_w", &p->columns));
    return set_output(node, node->in[0]->dims[1]);
}

static irr_status infer_roi_pooling(irr_node *node) {
    int bilinear = 0;
    IRR_TRY(irr_attr_choice(node, "method", "max|bilinear", &bilinear));
    ((roi_params *)node->params)->bin = bilinear ? bilinear_bin : max_bin;
    return infer_pooled(node);
}

static irr_status infer_roi_align(irr_node *node) {
    roi_params *p = node->params;
    const irr_value *images = node->in[2];
    int maximum = 0;
    IRR_TRY(infer_pooled(node));
    IRR_REQUIRE(irr_type_is_integer(images->type) && images->rank == 1 &&
                    images->dims[0] == node->in[1]->dims[0],
                "the batch indices must be one integer for each region");
    IRR_TRY(irr_attr_choice(node, "mode", "avg|max", &maximum));
    IRR_TRY(irr_attr_choice(node, "aligned_mode", "asymmetric|half_pixel_for_nn|half_pixel", &p->alignment));
    p->bin = aligned_bin;
    p->combine = maximum ? IRR_COMBINE_MAX : IRR_COMBINE_ADD;
    return irr_attr_int_array(node, "sampling_ratio", 1, 0, MAX_SAMPLING_RATIO, &p->sampling_ratio);
}

static irr_status infer_psroi_pooling(irr_node *node) {
    roi_params *p = node->params;
    int64_t channels = 0;
    int bilinear = 0;
    *p = (roi_params){.rows = 1, .parts_y = 1, .parts_x = 1};
    IRR_TRY(check_inputs(node));
    IRR_TRY(irr_attr_choice(node, "mode", "average|bilinear", &bilinear));
    IRR_TRY(read_count(node, "output_dim", &channels));
    IRR_TRY(read_count(node, "group_size", &p->rows));
    if (bilinear) {
        IRR_TRY(read_count(node, "spatial_bins_y", &p->parts_y));
        IRR_TRY(read_count(node, "spatial_bins_x", &p->parts_x));
    }
    p->columns = p->rows;
    p->bin = bilinear ? sensitive_bilinear_bin : sensitive_average_bin;
    const int64_t needed = irr_size_mul(channels, bilinear ? p->parts_y * p->parts_x : p->rows * p->columns);
    IRR_REQUIRE(node->in[0]->dims[1] == needed, "the feature map %s must have %lld channels",
                IRR_SHAPE_TEXT(node->in[0]), (long long)needed);
    return set_output(node, channels);
}

#define REGIONS(name, inputs, rule, candidates)                                                              \
    {                                                                                                        \
        .type = (name), .min_inputs = (inputs), .max_inputs = (inputs), .params_size = sizeof(roi_params),   \
        .infer = (rule), .reference = run_regions, .offer = (candidates)                                     \
    }

const irr_op irr_roi_pooling_ops[] = {
    REGIONS("ROIPooling", 2, infer_roi_pooling, irr_offer_sampler),
    REGIONS("ROIAlign", 3, infer_roi_align, irr_offer_sampler),
    REGIONS("PSROIPooling", 2, infer_psroi_pooling, NULL),
    {0},
};
