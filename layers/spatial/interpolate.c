/* Interpolate of opsets 1, 4 and 11. Positions are found in f32 as OpenVINO finds them, so that the nearest
 * mode breaks ties alike. */
#include "layers/spatial/resize.h"
#include <math.h>

enum { NEAREST, LINEAR, LINEAR_ONNX, CUBIC, BILINEAR_PILLOW, BICUBIC_PILLOW, AREA };
enum { HALF_PIXEL, PYTORCH_HALF_PIXEL, ASYMMETRIC, TF_HALF_PIXEL_FOR_NN, ALIGN_CORNERS };
enum { ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL, FLOOR, CEIL, SIMPLE };
enum { BY_SIZES, BY_SCALES };

typedef struct interpolation {
    int mode, transform, rounding, sizing;
    bool antialias;
    float cube_coefficient;
    int axis_count, axes[IRR_MAX_RANK];
    /* By axis of the tensor. */
    int64_t pads_begin[IRR_MAX_RANK], pads_end[IRR_MAX_RANK], padded[IRR_MAX_RANK], dims[IRR_MAX_RANK];
    float scales[IRR_MAX_RANK];
} interpolation;

typedef struct interpolated_axis {
    const interpolation *all;
    int index;
} interpolated_axis;

static float source_position(const interpolation *all, int axis, float x) {
    const float scale = all->scales[axis], in = (float)all->padded[axis], out = (float)all->dims[axis];
    if (scale == 1 || in == out)
        return x;
    switch (all->transform) {
    case ASYMMETRIC:
        return x / scale;
    case TF_HALF_PIXEL_FOR_NN:
        return (x + 0.5F) / scale;
    case ALIGN_CORNERS:
        return out > 1 ? x * (in - 1) / (out - 1) : 0;
    default:
        return all->transform == HALF_PIXEL || out > 1 ? (x + 0.5F) / scale - 0.5F : 0;
    }
}

static double centre(const void *argument, int64_t position) {
    const interpolated_axis *axis = argument;
    const interpolation *all = axis->all;
    const double x = source_position(all, axis->index, (float)position);
    if (all->mode != NEAREST)
        return x;
    switch (all->rounding) {
    case ROUND_PREFER_FLOOR:
        return ceil(x - 0.5);
    case ROUND_PREFER_CEIL:
        return floor(x + 0.5);
    case SIMPLE:
        return all->scales[axis->index] < 1 ? ceil(x) : floor(x);
    default:
        return all->rounding == CEIL ? ceil(x) : floor(x);
    }
}

static bool is_pillow(const interpolation *all) {
    return all->mode == BILINEAR_PILLOW || all->mode == BICUBIC_PILLOW;
}

static irr_status set_tables(irr_node *node, const interpolation *all) {
    const int rank = node->in[0]->rank;
    bool shrinks = false;
    for (int axis = 0; axis < rank; axis++)
        shrinks |= all->scales[axis] < 1;
    for (int axis = 0; axis < rank; axis++) {
        const double step = 1.0 / all->scales[axis];
        const bool same = step == 1 && all->dims[axis] == all->padded[axis];
        if (same && !all->pads_begin[axis] && !all->pads_end[axis])
            continue;
        const bool cubic = all->mode == CUBIC || all->mode == BICUBIC_PILLOW;
        const bool antialias = all->mode == LINEAR && all->antialias && shrinks;
        const irr_sampling sampling = {
            .filter = same || all->mode == NEAREST ? IRR_FILTER_NEAREST
                      : cubic                      ? IRR_FILTER_CUBIC
                                                   : IRR_FILTER_LINEAR,
            .stretch = antialias || (is_pillow(all) && step > 1) ? step : 1,
            .cube_coefficient = all->cube_coefficient,
            .renormalize = all->mode == LINEAR || is_pillow(all),
            .pad_begin = all->pads_begin[axis],
            .pad_end = all->pads_end[axis],
            .centre = centre,
            .argument = &(interpolated_axis){all, axis},
        };
        IRR_TRY(irr_resize_set_axis(node, axis, &sampling));
    }
    return IRR_OK;
}

/* A short list is filled up with zeros. The limit keeps the filters, which span the padding too, short. */
static irr_status read_pads(const irr_node *node, const char *key, int64_t *pads) {
    enum { MAX_PAD = 1 << 20 };
    int64_t *values;
    int count;
    IRR_TRY(irr_attr_ints(node, key, &values, &count));
    for (int axis = 0; axis < count; axis++) {
        IRR_REQUIRE(values[axis] >= -MAX_PAD && values[axis] <= MAX_PAD, "'%s' is out of range", key);
        IRR_REQUIRE(axis < node->in[0]->rank || values[axis] == 0, "'%s' is longer than the rank", key);
        if (axis < node->in[0]->rank)
            pads[axis] = values[axis];
    }
    return IRR_OK;
}

static irr_status read_attributes(const irr_node *node, interpolation *all) {
    IRR_TRY(irr_attr_require(node, "mode"));
    IRR_TRY(irr_attr_choice(
        node, "mode", "nearest|linear|linear_onnx|cubic|bilinear_pillow|bicubic_pillow|area", &all->mode));
    if (all->mode == AREA)
        return irr_fail(IRR_ERROR_UNSUPPORTED, "mode 'area' is not supported");
    IRR_TRY(irr_attr_choice(node, "shape_calculation_mode", "sizes|scales", &all->sizing));
    IRR_TRY(irr_attr_choice(node, "coordinate_transformation_mode",
                            "half_pixel|pytorch_half_pixel|asymmetric|tf_half_pixel_for_nn|align_corners",
                            &all->transform));
    IRR_TRY(irr_attr_choice(node, "nearest_mode", "round_prefer_floor|round_prefer_ceil|floor|ceil|simple",
                            &all->rounding));
    IRR_TRY(irr_attr_bool(node, "antialias", &all->antialias));
    IRR_TRY(irr_attr_float(node, "cube_coeff", &all->cube_coefficient));
    IRR_REQUIRE(isfinite(all->cube_coefficient), "'cube_coeff' must be finite");
    if (is_pillow(all))
        all->transform = HALF_PIXEL;
    IRR_TRY(read_pads(node, "pads_begin", all->pads_begin));
    return read_pads(node, "pads_end", all->pads_end);
}

static irr_status read_axes(const irr_node *node, interpolation *all) {
    const int rank = node->in[0]->rank, port = node->opset < 11 ? 3 : 2;
    int64_t list[IRR_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7}, *axes = list;
    unsigned seen = 0;
    all->axis_count = rank;
    if (node->opset < 4)
        IRR_TRY(irr_attr_ints(node, "axes", &axes, &all->axis_count));
    else if (node->input_count > port)
        IRR_TRY(irr_constant_ints(node->in[port], rank, list, &all->axis_count));
    IRR_REQUIRE(all->axis_count <= rank, "there are more axes than the input has");
    for (int k = 0; k < all->axis_count; k++) {
        IRR_TRY(irr_normalize_axis(axes[k], rank, &all->axes[k]));
        IRR_REQUIRE(!(seen >> all->axes[k] & 1), "axis %d is repeated", all->axes[k]);
        seen |= 1U << all->axes[k];
    }
    return IRR_OK;
}

/* Opset 1 leaves positions undefined; these are the ones that OpenVINO gives it. */
static irr_status adopt_opset_1(const irr_node *node, interpolation *all) {
    const int rank = node->in[0]->rank;
    bool align_corners = true, spatial = rank == 4 && all->axis_count == 2, padded = false;
    IRR_TRY(irr_attr_bool(node, "align_corners", &align_corners));
    for (int k = 0; k < all->axis_count; k++)
        spatial &= all->axes[k] >= 2;
    for (int axis = 0; axis < rank; axis++)
        padded |= all->pads_begin[axis] || all->pads_end[axis];
    const bool half_pixel = all->mode == LINEAR && !spatial && !padded;
    all->transform = align_corners ? ALIGN_CORNERS : half_pixel ? HALF_PIXEL : ASYMMETRIC;
    all->rounding = SIMPLE;
    all->sizing = BY_SIZES;
    if (all->mode == LINEAR && rank < 5)
        all->mode = LINEAR_ONNX;
    return IRR_OK;
}

static float ratio_of_sizes(const interpolation *all, int axis) {
    return (float)all->dims[axis] / (float)irr_max(all->padded[axis], 1);
}

static irr_status read_sizes(const irr_node *node, interpolation *all) {
    int64_t sizes[IRR_MAX_RANK];
    int count;
    IRR_TRY(irr_constant_ints(node->in[1], IRR_MAX_RANK, sizes, &count));
    IRR_REQUIRE(count >= all->axis_count, "there are %d sizes for %d axes", count, all->axis_count);
    for (int k = 0; k < all->axis_count; k++) {
        const int axis = all->axes[k];
        all->dims[axis] = sizes[k];
        all->scales[axis] = ratio_of_sizes(all, axis);
    }
    return IRR_OK;
}

static irr_status read_scales(const irr_node *node, interpolation *all) {
    float scales[IRR_MAX_RANK];
    int count;
    IRR_TRY(irr_constant_floats(node->in[node->opset < 11 ? 2 : 1], IRR_MAX_RANK, scales, &count));
    IRR_REQUIRE(count >= all->axis_count, "there are %d scales for %d axes", count, all->axis_count);
    for (int k = 0; k < all->axis_count; k++) {
        const int axis = all->axes[k];
        IRR_REQUIRE(scales[k] > 0 && isfinite(scales[k]), "the scale of axis %d must be positive", axis);
        /* The nudge keeps a third of 3 from rounding down to 0. */
        const float size = (scales[k] + 1e-6F) * (float)all->padded[axis];
        all->dims[axis] = scales[k] == 1 ? all->padded[axis] : (int64_t)fminf(size, 0x1p40F);
        /* Pillow knows only sizes. */
        all->scales[axis] = is_pillow(all) ? ratio_of_sizes(all, axis) : scales[k];
    }
    return IRR_OK;
}

static irr_status infer_interpolate(irr_node *node) {
    const irr_value *input = node->in[0];
    const int fewest = node->opset >= 4 && node->opset < 11 ? 3 : 2, most = node->opset < 4 ? 2 : fewest + 1;
    interpolation all = {.cube_coefficient = -0.75F};
    IRR_REQUIRE(node->input_count >= fewest && node->input_count <= most,
                "cannot have %d inputs in this opset", node->input_count);
    IRR_REQUIRE(input->rank > 0, "the input is a scalar");
    IRR_TRY(read_attributes(node, &all));
    IRR_TRY(read_axes(node, &all));
    if (node->opset < 4)
        IRR_TRY(adopt_opset_1(node, &all));
    for (int axis = 0; axis < input->rank; axis++) {
        all.dims[axis] = all.padded[axis] = input->dims[axis] + all.pads_begin[axis] + all.pads_end[axis];
        all.scales[axis] = 1;
        IRR_REQUIRE(all.padded[axis] >= irr_min(input->dims[axis], 1), "the pads crop all of axis %d", axis);
    }
    IRR_TRY(all.sizing == BY_SIZES ? read_sizes(node, &all) : read_scales(node, &all));
    IRR_TRY(irr_resize_set_output(node, all.dims));
    ((irr_resize *)node->params)->rounds_rows = is_pillow(&all) && input->type != IRR_F32;
    return set_tables(node, &all);
}

const irr_op irr_interpolate_ops[] = {
    {.type = "Interpolate",
     .min_inputs = 2,
     .max_inputs = 4,
     .params_size = sizeof(irr_resize),
     .infer = infer_interpolate,
     .reference = irr_resize_reference,
     .offer = irr_resize_offer},
    {0},
};
