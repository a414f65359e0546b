/* ROIPooling, ROIAlign and the position-sensitive forms: a fixed grid of bins from each region of interest.
 */
#include "layers/detection/roi_bins.h"

/* ROIAlign has the image numbers in an input of their own; the others have them in front of the corners. */
enum { NUMBERED_IN_FRONT, NUMBERED_APART };

/* ---- Running ---- */

static double image_of(const irr_call *call, int64_t region) {
    return call->node->op->code == NUMBERED_APART
               ? irr_load_real(call->node->in[2]->type, call->in[2], region)
               : ((const float *)call->in[1])[5 * region];
}

static void pool_regions(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const bool *valid = call->work;
    const irr_roi_params *p = call->node->params;
    const int64_t numbers = call->node->in[1]->dims[1];
    for (int64_t r = begin; r < end; r++) {
        const irr_sampler map = irr_sampler_of(call, valid[r] ? (int64_t)image_of(call, r) : 0, r);
        irr_roi region = {.box = irr_box_load((const float *)call->in[1] + (r + 1) * numbers - 4)};
        if (p->shift_classes)
            region.shifts =
                (const float *)call->in[2] + r * p->shift_classes * 2 * p->part_size * p->part_size;
        for (int64_t row = 0; row < p->rows; row++)
            for (int64_t column = 0; column < p->columns; column++)
                if (valid[r])
                    p->bin(p, &map, &region, row, column);
                else
                    irr_bin_clear(&map, row * p->columns + column);
    }
}

/* Proposal ends each image's regions with one of image -1. What follows is filling, up to a later image's. */
static irr_status find_valid_regions(const irr_call *call, bool *valid) {
    const irr_node *node = call->node;
    const double images = (double)node->in[0]->dims[0];
    double latest = 0;
    bool ended = false;
    for (int64_t r = 0; r < node->in[1]->dims[0]; r++) {
        const double image = image_of(call, r);
        ended = ended ? !(image > latest && image < images) : image == -1 && node->op->code != NUMBERED_APART;
        valid[r] = !ended;
        IRR_REQUIRE(ended || (image >= 0 && image < images),
                    "region %lld is of image %g, which the batch lacks", (long long)r, image);
        latest = ended ? latest : image;
    }
    return IRR_OK;
}

static irr_status run_regions(const irr_call *call) {
    const int64_t *dims = call->node->out[0]->dims;
    IRR_TRY(find_valid_regions(call, call->work));
    irr_parallel(call, dims[0], 4 * (double)irr_dims_product(dims, 1, 4), pool_regions, (void *)call);
    return IRR_OK;
}

/* ---- Shape rules ---- */

static irr_status read_count(const irr_node *node, const char *key, int64_t *value) {
    IRR_TRY(irr_attr_int_array(node, key, 1, 1, INT32_MAX, value));
    IRR_REQUIRE(*value, "attribute '%s' is missing", key);
    return IRR_OK;
}

static irr_status check_inputs(const irr_node *node) {
    const int numbers = node->op->code == NUMBERED_APART ? 4 : 5;
    irr_roi_params *p = node->params;
    IRR_TRY(irr_require_floats(node->in[0], 4, "the feature map"));
    IRR_TRY(irr_require_floats(node->in[1], 2, "the regions"));
    IRR_REQUIRE(node->in[1]->dims[1] == numbers, "the regions %s must have %d numbers each",
                IRR_SHAPE_TEXT(node->in[1]), numbers);
    IRR_TRY(irr_attr_float(node, "spatial_scale", &p->scale));
    IRR_REQUIRE(p->scale > 0, "'spatial_scale' must be positive");
    return IRR_OK;
}

static irr_status set_output(irr_node *node, int64_t channels) {
    const irr_roi_params *p = node->params;
    node->work_bytes = node->in[1]->dims[0] * (int64_t)sizeof(bool);
    return irr_value_set(node->out[0], IRR_F32, 4,
                         (int64_t[]){node->in[1]->dims[0], channels, p->rows, p->columns});
}

static irr_status infer_pooled(irr_node *node) {
    irr_roi_params *p = node->params;
    IRR_TRY(check_inputs(node));
    IRR_TRY(read_count(node, "pooled_h", &p->rows));
    IRR_TRY(read_count(node, "pooled_w", &p->columns));
    return set_output(node, node->in[0]->dims[1]);
}

static irr_status infer_roi_pooling(irr_node *node) {
    int bilinear = 0;
    IRR_TRY(irr_attr_choice(node, "method", "max|bilinear", &bilinear));
    ((irr_roi_params *)node->params)->bin = bilinear ? irr_bin_bilinear : irr_bin_maximum;
    return infer_pooled(node);
}

static irr_status infer_roi_align(irr_node *node) {
    irr_roi_params *p = node->params;
    const irr_value *images = node->in[2];
    int maximum = 0;
    IRR_TRY(infer_pooled(node));
    IRR_REQUIRE(irr_type_is_integer(images->type) && images->rank == 1 &&
                    images->dims[0] == node->in[1]->dims[0],
                "the batch indices must be one integer for each region");
    IRR_TRY(irr_attr_choice(node, "mode", "avg|max", &maximum));
    IRR_TRY(irr_attr_choice(node, "aligned_mode", "asymmetric|half_pixel_for_nn|half_pixel", &p->alignment));
    p->bin = irr_bin_aligned;
    p->combine = maximum ? IRR_COMBINE_MAX : IRR_COMBINE_ADD;
    return irr_attr_int_array(node, "sampling_ratio", 1, 0, IRR_MAX_BIN_SAMPLES, &p->sampling_ratio);
}

static irr_status infer_sensitive(irr_node *node, irr_bin_fn *bin) {
    irr_roi_params *p = node->params;
    int64_t channels = 0;
    *p = (irr_roi_params){.bin = bin, .rows = 1, .parts_y = 1, .parts_x = 1};
    IRR_TRY(check_inputs(node));
    IRR_TRY(read_count(node, "output_dim", &channels));
    IRR_TRY(read_count(node, "group_size", &p->rows));
    p->columns = p->rows;
    if (bin != irr_bin_sensitive_average) {
        IRR_TRY(irr_attr_int_array(node, "spatial_bins_y", 1, 1, IRR_MAX_BIN_SAMPLES, &p->parts_y));
        IRR_TRY(irr_attr_int_array(node, "spatial_bins_x", 1, 1, IRR_MAX_BIN_SAMPLES, &p->parts_x));
    }
    const int64_t needed = irr_size_mul(channels, bin == irr_bin_sensitive_bilinear ? p->parts_y * p->parts_x
                                                                                    : p->rows * p->columns);
    IRR_REQUIRE(node->in[0]->dims[1] == needed, "the feature map %s must have %lld channels",
                IRR_SHAPE_TEXT(node->in[0]), (long long)needed);
    return set_output(node, channels);
}

static irr_status infer_psroi_pooling(irr_node *node) {
    int bilinear = 0;
    IRR_TRY(irr_attr_choice(node, "mode", "average|bilinear", &bilinear));
    return infer_sensitive(node, bilinear ? irr_bin_sensitive_bilinear : irr_bin_sensitive_average);
}

static irr_status infer_deformable(irr_node *node) {
    irr_roi_params *p = node->params;
    IRR_TRY(infer_sensitive(node, irr_bin_deformable));
    if (node->input_count < 3)
        return IRR_OK;
    const int64_t *dims = node->in[2]->dims;
    p->part_size = 1;
    p->shift_scale = 1;
    IRR_TRY(read_count(node, "part_size", &p->part_size));
    IRR_TRY(irr_attr_float(node, "trans_std", &p->shift_scale));
    IRR_TRY(irr_require_floats(node->in[2], 4, "the offsets"));
    p->shift_classes = dims[1] / 2;
    IRR_REQUIRE(dims[0] == node->in[1]->dims[0] && dims[1] > 0 && dims[1] % 2 == 0 &&
                    node->out[0]->dims[1] % p->shift_classes == 0 && dims[2] == p->part_size &&
                    dims[3] == p->part_size,
                "the offsets %s do not suit the regions, 'output_dim' and 'part_size'",
                IRR_SHAPE_TEXT(node->in[2]));
    return IRR_OK;
}

#define REGIONS(name, numbering, most_inputs, rule, candidates)                                              \
    {                                                                                                        \
        .type = (name), .min_inputs = (numbering) == NUMBERED_APART ? 3 : 2, .max_inputs = (most_inputs),    \
        .params_size = sizeof(irr_roi_params), .code = (numbering), .infer = (rule),                         \
        .reference = run_regions, .offer = (candidates)                                                      \
    }

const irr_op irr_roi_pooling_ops[] = {
    REGIONS("ROIPooling", NUMBERED_IN_FRONT, 2, infer_roi_pooling, irr_offer_sampler),
    REGIONS("ROIAlign", NUMBERED_APART, 3, infer_roi_align, irr_offer_sampler),
    REGIONS("PSROIPooling", NUMBERED_IN_FRONT, 2, infer_psroi_pooling, NULL),
    REGIONS("DeformablePSROIPooling", NUMBERED_IN_FRONT, 3, infer_deformable, NULL),
    {0},
};
