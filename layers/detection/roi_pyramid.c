/* ExperimentalDetectronROIFeatureExtractor: ROIAlign of each region on the level of a feature pyramid that
 * suits its size (Lin et al., 2017). */
#include "layers/detection/roi_bins.h"

#include <math.h>

enum { REGIONS, FIRST_LEVEL };

typedef struct pyramid_params {
    irr_roi_params bins;
    int64_t *strides; /* of the levels, in pixels of the image */
    bool aligned;
} pyramid_params;

static irr_status infer_pyramid(irr_node *node) {
    pyramid_params *p = node->params;
    const irr_value *regions = node->in[REGIONS];
    const int64_t channels = node->in[FIRST_LEVEL]->dims[1];
    int levels;
    p->bins = (irr_roi_params){.scale = 1, .alignment = IRR_ROI_ASYMMETRIC, .combine = IRR_COMBINE_ADD};
    IRR_TRY(irr_require_floats(regions, 2, "the regions"));
    IRR_TRY(irr_expect_shape(node, REGIONS, 2, (int64_t[]){regions->dims[0], 4}));
    IRR_TRY(irr_attr_require(node, "output_size"));
    IRR_TRY(irr_attr_int_array(node, "output_size", 1, 1, INT32_MAX, &p->bins.rows));
    IRR_TRY(irr_attr_int_array(node, "sampling_ratio", 1, 0, IRR_MAX_BIN_SAMPLES, &p->bins.sampling_ratio));
    IRR_TRY(irr_attr_bool(node, "aligned", &p->aligned));
    IRR_TRY(irr_attr_ints(node, "pyramid_scales", &p->strides, &levels));
    for (int port = FIRST_LEVEL; port < node->input_count; port++) {
        const irr_value *map = node->in[port];
        IRR_TRY(irr_require_floats(map, 4, "a feature map"));
        IRR_TRY(irr_expect_shape(node, port, 4, (int64_t[]){1, channels, map->dims[2], map->dims[3]}));
        IRR_REQUIRE(port <= levels && p->strides[port - FIRST_LEVEL] > 0,
                    "pyramid_scales must have a positive number for each feature map");
    }
    p->bins.columns = p->bins.rows;
    if (node->output_count > 1)
        IRR_TRY(irr_value_set(node->out[1], IRR_F32, 2, regions->dims));
    return irr_value_set(node->out[0], IRR_F32, 4,
                         (int64_t[]){regions->dims[0], channels, p->bins.rows, p->bins.rows});
}

/* A region of 224 pixels belongs on level 2. */
static int level_of(float area, int levels) {
    return (int)irr_clamp(irr_floor_index(log2f(sqrtf(area) / 224 + 1e-6F) + 2), 0, levels - 1);
}

/* A region without an area, as the filling of a list is, gives zeros. */
static void pool_regions(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const pyramid_params *p = call->node->params;
    for (int64_t r = begin; r < end; r++) {
        const irr_box box = irr_box_load((const float *)call->in[REGIONS] + 4 * r);
        const float area = (box.x1 - box.x0) * (box.y1 - box.y0);
        const int level = level_of(area, call->node->input_count - FIRST_LEVEL);
        const float scale = 1 / (float)p->strides[level], shift = p->aligned ? 0.5F : 0;
        const irr_roi region = {.box = {box.x0 * scale - shift, box.y0 * scale - shift,
                                        box.x1 * scale - shift, box.y1 * scale - shift}};
        const irr_sampler map = irr_sampler_of_port(call, FIRST_LEVEL + level, 0, r);
        for (int64_t row = 0; row < p->bins.rows; row++)
            for (int64_t column = 0; column < p->bins.columns; column++)
                if (area > 0)
                    irr_bin_aligned(&p->bins, &map, &region, row, column);
                else
                    irr_bin_clear(&map, row * p->bins.columns + column);
    }
}

static irr_status run_pyramid(const irr_call *call) {
    const int64_t *dims = call->node->out[0]->dims;
    if (dims[1])
        irr_parallel(call, dims[0], 4 * (double)irr_dims_product(dims, 1, 4), pool_regions, (void *)call);
    if (call->node->output_count > 1)
        memcpy(call->out[1], call->in[REGIONS], (size_t)irr_bytes(call->node->in[REGIONS]));
    return IRR_OK;
}

static void offer_pyramid(const irr_node *node, irr_offers *offers) {
    irr_offer_sampler_of(node, offers, IRR_ALL_INPUTS << FIRST_LEVEL);
}

const irr_op irr_roi_pyramid_ops[] = {
    {.type = "ExperimentalDetectronROIFeatureExtractor",
     .min_inputs = 2,
     .max_inputs = IRR_MANY,
     .max_outputs = 2,
     .params_size = sizeof(pyramid_params),
     .infer = infer_pyramid,
     .reference = run_pyramid,
     .offer = offer_pyramid},
    {0},
};
