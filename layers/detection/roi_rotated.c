/* ROIAlignRotated: the mean of samples in each bin of a region that is a centre, a size and an angle. */
#include "layers/common/indices.h"
#include "layers/detection/roi_bins.h"

#include <math.h>

enum { FEATURES, REGIONS, IMAGES };
enum { NUMBERS = 5 };

typedef struct rotated_params {
    int64_t sampling_ratio;
    float scale;
    bool clockwise;
} rotated_params;

static irr_status infer_rotated(irr_node *node) {
    rotated_params *p = node->params;
    IRR_TRY(irr_require_floats(node->in[FEATURES], 4, "the feature map"));
    IRR_TRY(irr_require_floats(node->in[REGIONS], 2, "the regions"));
    int64_t dims[] = {node->in[REGIONS]->dims[0], node->in[FEATURES]->dims[1], 0, 0};
    IRR_TRY(irr_expect_shape(node, REGIONS, 2, (int64_t[]){dims[0], NUMBERS}));
    IRR_TRY(irr_expect_integer(node, IMAGES));
    IRR_TRY(irr_expect_shape(node, IMAGES, 1, dims));
    IRR_TRY(irr_attr_int_array(node, "pooled_h", 1, 1, INT32_MAX, &dims[2]));
    IRR_TRY(irr_attr_int_array(node, "pooled_w", 1, 1, INT32_MAX, &dims[3]));
    IRR_TRY(irr_attr_float(node, "spatial_scale", &p->scale));
    IRR_REQUIRE(dims[2] && dims[3] && p->scale > 0, "pooled_h, pooled_w and spatial_scale must be positive");
    IRR_TRY(irr_attr_int_array(node, "sampling_ratio", 1, 0, IRR_MAX_BIN_SAMPLES, &p->sampling_ratio));
    IRR_TRY(irr_attr_bool(node, "clockwise_mode", &p->clockwise));
    return irr_value_set(node->out[0], IRR_F32, 4, dims);
}

/* The samples of one bin along one of the region's own axes, from its centre. */
typedef struct sample_run {
    float start, step, count;
    int64_t begin, end; /* those that can touch the map, which bounds the work on a huge region */
} sample_run;

typedef struct frame {
    float x, y, cosine, sine;
} frame;

/* Along this axis the map lies within `radius` of `middle`. */
static sample_run samples_along(const rotated_params *p, float size, int64_t bin, int64_t bins, float middle,
                                float radius) {
    const float bin_size = size / (float)bins;
    const int64_t count =
        p->sampling_ratio ? p->sampling_ratio : irr_max(irr_floor_index(ceilf(bin_size)), 0);
    sample_run run = {-size / 2 + (float)bin * bin_size, bin_size / (float)count, (float)count, 0, count};
    if (count > IRR_MAX_BIN_SAMPLES) { /* then the step is about 1 */
        run.begin = irr_clamp(irr_floor_index((middle - radius - run.start) / run.step), 0, count);
        run.end = irr_min(run.begin + (int64_t)(2.02F * radius) + 2, count);
    }
    return run;
}

/* A sample within one pixel of the map moves onto it. Several samples share one pass over the channels. */
static void pool_bin(const irr_sampler *map, frame f, const sample_run *ys, const sample_run *xs,
                     int64_t pixel) {
    const float height = (float)map->height, width = (float)map->width;
    irr_combine combine = IRR_COMBINE_SET;
    irr_taps all, one;
    all.count = 0;
    for (int64_t i = ys->begin; i < ys->end; i++)
        for (int64_t j = xs->begin; j < xs->end; j++) {
            const float down = ys->start + ys->step * ((float)i + 0.5F),
                        across = xs->start + xs->step * ((float)j + 0.5F);
            const float y = down * f.cosine - across * f.sine + f.y,
                        x = down * f.sine + across * f.cosine + f.x;
            if (!(y >= -1 && y <= height && x >= -1 && x <= width))
                continue;
            irr_sampler_bilinear(map, &one, irr_confine(y, height - 1), irr_confine(x, width - 1),
                                 1 / (ys->count * xs->count));
            if (all.count + one.count > IRR_LENGTH(all.weights)) {
                irr_sampler_write(map, &all, combine, pixel);
                combine = IRR_COMBINE_ADD;
                all.count = 0;
            }
            for (int t = 0; t < one.count; t++, all.count++) {
                all.offsets[all.count] = one.offsets[t];
                all.weights[all.count] = one.weights[t];
            }
        }
    irr_sampler_write(map, &all, combine, pixel);
}

static void pool_regions(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const rotated_params *p = call->node->params;
    const int64_t rows = call->node->out[0]->dims[2], columns = call->node->out[0]->dims[3];
    for (int64_t r = begin; r < end; r++) {
        const irr_sampler map = irr_sampler_of(call, irr_index_at(call, IMAGES, r, 0), r);
        const float *region = (const float *)call->in[REGIONS] + NUMBERS * r,
                    angle = p->clockwise ? -region[4] : region[4];
        const frame f = {region[0] * p->scale - 0.5F, region[1] * p->scale - 0.5F, cosf(angle), sinf(angle)};
        const float dy = (float)map.height / 2 - f.y, dx = (float)map.width / 2 - f.x;
        const float radius = (float)(map.height + map.width) / 2 + 3;
        for (int64_t row = 0; row < rows; row++) {
            const sample_run ys =
                samples_along(p, region[3] * p->scale, row, rows, dy * f.cosine + dx * f.sine, radius);
            for (int64_t column = 0; column < columns; column++) {
                const sample_run xs = samples_along(p, region[2] * p->scale, column, columns,
                                                    dx * f.cosine - dy * f.sine, radius);
                pool_bin(&map, f, &ys, &xs, row * columns + column);
            }
        }
    }
}

static irr_status run_rotated(const irr_call *call) {
    const int64_t *dims = call->node->out[0]->dims;
    for (int64_t r = 0; r < dims[0]; r++) {
        const int64_t image = irr_index_at(call, IMAGES, r, 0);
        IRR_REQUIRE(image >= 0 && image < call->node->in[FEATURES]->dims[0],
                    "region %lld is of image %lld, which the batch lacks", (long long)r, (long long)image);
    }
    irr_parallel(call, dims[0], 4 * (double)irr_dims_product(dims, 1, 4), pool_regions, (void *)call);
    return IRR_OK;
}

const irr_op irr_roi_rotated_ops[] = {
    {.type = "ROIAlignRotated",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(rotated_params),
     .infer = infer_rotated,
     .reference = run_rotated,
     .offer = irr_offer_sampler},
    {0},
};
