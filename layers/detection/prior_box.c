/* PriorBox and PriorBoxClustered: the same few boxes around every cell of a feature map. */
#include "layers/detection/boxes.h"
#include <math.h>

enum { MAX_LIST = 1024, MAX_BOXES_PER_CELL = 1 << 16 };

typedef struct float_list {
    float *values;
    int count;
} float_list;

/* A box relative to the centre of its cell. */
typedef struct prior_shape {
    float x, y, width, height;
    bool dense; /* one of a denser grid, which is always clipped */
} prior_shape;

typedef struct prior_params {
    int64_t rows, columns;
    float image_height, image_width, step_y, step_x, offset;
    float variances[4];
    bool clip;
    int shape_count;
    prior_shape *shapes;
} prior_params;

static irr_status read_list(const irr_node *node, const char *key, float_list *list) {
    IRR_TRY(irr_attr_floats(node, key, &list->values, &list->count));
    IRR_REQUIRE(list->count <= MAX_LIST, "'%s' has more than %d values", key, MAX_LIST);
    for (int i = 0; i < list->count; i++)
        IRR_REQUIRE(list->values[i] >= 0 && isfinite(list->values[i]), "'%s' must be finite and not negative",
                    key);
    return IRR_OK;
}

static irr_status add_shape(const irr_node *node, prior_shape shape) {
    prior_params *p = node->params;
    IRR_REQUIRE(p->shape_count < MAX_BOXES_PER_CELL, "there are more than %d boxes per cell",
                MAX_BOXES_PER_CELL);
    p->shapes = irr_region_grow(node->graph->region, p->shapes, p->shape_count, sizeof shape);
    IRR_ALLOCATED(p->shapes);
    p->shapes[p->shape_count++] = shape;
    return IRR_OK;
}

static irr_status read_size(irr_value *value, const char *what, int64_t size[2]) {
    int count;
    IRR_TRY(irr_constant_ints(value, 2, size, &count));
    IRR_REQUIRE(count == 2 && size[0] >= 0 && size[1] >= 0, "the size of the %s must be a height and a width",
                what);
    return IRR_OK;
}

static irr_status read_common(irr_node *node) {
    prior_params *p = node->params;
    int64_t grid[2], image[2];
    float_list variances;
    IRR_TRY(read_size(node->in[0], "feature map", grid));
    IRR_TRY(read_size(node->in[1], "image", image));
    p->rows = grid[0];
    p->columns = grid[1];
    p->image_height = (float)image[0];
    p->image_width = (float)image[1];
    IRR_TRY(read_list(node, "variance", &variances));
    IRR_REQUIRE(variances.count <= 1 || variances.count == 4, "'variance' must have 1 or 4 values");
    for (int i = 0; i < 4; i++)
        p->variances[i] = variances.count ? variances.values[i % variances.count] : 0.1F;
    IRR_TRY(irr_attr_float(node, "offset", &p->offset));
    IRR_TRY(irr_attr_float(node, "step", &p->step_x));
    p->step_y = p->step_x;
    return irr_attr_bool(node, "clip", &p->clip);
}

static irr_status set_output(irr_node *node) {
    prior_params *p = node->params;
    IRR_REQUIRE(p->image_height > 0 && p->image_width > 0, "the image is empty");
    if (p->step_x == 0 && p->step_y == 0) {
        p->step_x = p->image_width / (float)p->columns;
        p->step_y = p->image_height / (float)p->rows;
    }
    const int64_t length = irr_size_mul(irr_size_mul(p->rows, p->columns), 4 * (int64_t)p->shape_count);
    return irr_value_set(node->out[0], IRR_F32, 2, (int64_t[]){2, length});
}

/* ---- PriorBox ---- */

/* 1, then each other ratio once, followed by its inverse if `flip` is set. */
static irr_status read_ratios(const irr_node *node, float_list *ratios) {
    float_list given;
    bool flip = false;
    IRR_TRY(read_list(node, "aspect_ratio", &given));
    IRR_TRY(irr_attr_bool(node, "flip", &flip));
    ratios->values = IRR_NEW(node->graph->region, float, 2 * (int64_t)given.count + 1);
    IRR_ALLOCATED(ratios->values);
    ratios->values[0] = 1;
    ratios->count = 1;
    for (int i = 0; i < given.count; i++) {
        bool known = false;
        IRR_REQUIRE(given.values[i] > 0, "an aspect ratio is 0");
        for (int k = 0; k < ratios->count; k++)
            known |= fabsf(given.values[i] - ratios->values[k]) < 1e-6F;
        if (!known)
            ratios->values[ratios->count++] = given.values[i];
        if (!known && flip)
            ratios->values[ratios->count++] = 1 / given.values[i];
    }
    return IRR_OK;
}

static prior_shape stretched(float size, float ratio) {
    return (prior_shape){.width = size * sqrtf(ratio), .height = size / sqrtf(ratio)};
}

/* density x density boxes, whole pixels apart. */
static irr_status add_grid(const irr_node *node, float size, int density, float ratio) {
    const float shift = truncf(size / (float)density), start = shift / 2 - truncf(size / 2);
    prior_shape shape = stretched(size, ratio);
    shape.dense = true;
    for (int row = 0; row < density; row++)
        for (int column = 0; column < density; column++) {
            shape.x = start + (float)column * shift;
            shape.y = start + (float)row * shift;
            IRR_TRY(add_shape(node, shape));
        }
    return IRR_OK;
}

static irr_status add_dense_boxes(const irr_node *node, float_list ratios) {
    float_list sizes, fixed_ratios, densities;
    IRR_TRY(read_list(node, "fixed_size", &sizes));
    IRR_TRY(read_list(node, "fixed_ratio", &fixed_ratios));
    IRR_TRY(read_list(node, "density", &densities));
    IRR_REQUIRE(densities.count == sizes.count, "'density' must have a value for each 'fixed_size'");
    if (fixed_ratios.count)
        ratios = fixed_ratios;
    for (int s = 0; s < sizes.count; s++) {
        IRR_REQUIRE(densities.values[s] >= 1 && densities.values[s] <= MAX_LIST, "a density is out of range");
        for (int r = 0; r < ratios.count; r++) {
            const float size = fixed_ratios.count || r > 0 ? sizes.values[s] : truncf(sizes.values[s]);
            IRR_TRY(add_grid(node, size, (int)densities.values[s], ratios.values[r]));
        }
    }
    return IRR_OK;
}

/* Without `scale_all_sizes`, as in MXNet, the sizes are fractions of the image's height. */
static irr_status add_centred_boxes(const irr_node *node, float_list ratios, bool scale_all_sizes) {
    const float unit = scale_all_sizes ? 1 : ((const prior_params *)node->params)->image_height;
    float_list smallest, largest;
    bool largest_first = true;
    IRR_TRY(read_list(node, "min_size", &smallest));
    IRR_TRY(read_list(node, "max_size", &largest));
    IRR_TRY(irr_attr_bool(node, "min_max_aspect_ratios_order", &largest_first));
    for (int s = 0; s < smallest.count; s++) {
        const float size = smallest.values[s] * unit;
        const bool has_large = s < largest.count && scale_all_sizes;
        const prior_shape large = stretched(has_large ? sqrtf(size * largest.values[s]) : 0, 1);
        IRR_TRY(add_shape(node, stretched(size, 1)));
        if (has_large && largest_first)
            IRR_TRY(add_shape(node, large));
        for (int r = 1; r < ratios.count && (scale_all_sizes || s == smallest.count - 1); r++)
            IRR_TRY(add_shape(
                node, stretched(scale_all_sizes ? size : smallest.values[0] * unit, ratios.values[r])));
        if (has_large && !largest_first)
            IRR_TRY(add_shape(node, large));
    }
    return IRR_OK;
}

static irr_status infer_prior_box(irr_node *node) {
    prior_params *p = node->params;
    float_list ratios;
    bool scale_all_sizes = true;
    IRR_TRY(read_common(node));
    IRR_TRY(irr_attr_bool(node, "scale_all_sizes", &scale_all_sizes));
    IRR_TRY(read_ratios(node, &ratios));
    IRR_TRY(add_dense_boxes(node, ratios));
    IRR_TRY(add_centred_boxes(node, ratios, scale_all_sizes));
    if (!scale_all_sizes)
        p->step_x = p->step_y =
            p->step_x == -1 ? p->image_height / (float)p->rows : p->step_x * p->image_height;
    if (p->step_x == 0)
        p->offset = 0.5F;
    return set_output(node);
}

/* ---- PriorBoxClustered ---- */

/* An attribute that is absent or 0 leaves the value. */
static irr_status read_override(const irr_node *node, const char *key, float *value) {
    float given = 0;
    IRR_TRY(irr_attr_float(node, key, &given));
    if (given != 0)
        *value = given;
    return IRR_OK;
}

static irr_status infer_clustered(irr_node *node) {
    prior_params *p = node->params;
    float_list widths, heights;
    p->clip = true;
    IRR_TRY(read_common(node));
    IRR_TRY(read_override(node, "step_w", &p->step_x));
    IRR_TRY(read_override(node, "step_h", &p->step_y));
    IRR_TRY(read_list(node, "width", &widths));
    IRR_TRY(read_list(node, "height", &heights));
    IRR_REQUIRE(widths.count == heights.count, "there are %d widths and %d heights", widths.count,
                heights.count);
    for (int i = 0; i < widths.count; i++)
        IRR_TRY(add_shape(node, (prior_shape){.width = widths.values[i], .height = heights.values[i]}));
    return set_output(node);
}

static irr_status prior_reference(const irr_call *call) {
    const prior_params *p = call->node->params;
    const int64_t length = call->node->out[0]->dims[1];
    float *corners = call->out[0];
    for (int64_t cell = 0; cell < p->rows * p->columns; cell++)
        for (int s = 0; s < p->shape_count; s++, corners += 4) {
            const prior_shape *shape = &p->shapes[s];
            const int64_t row = cell / p->columns, column = cell % p->columns;
            const float x = ((float)column + p->offset) * p->step_x + shape->x;
            const float y = ((float)row + p->offset) * p->step_y + shape->y;
            irr_box box = {(x - shape->width / 2) / p->image_width, (y - shape->height / 2) / p->image_height,
                           (x + shape->width / 2) / p->image_width,
                           (y + shape->height / 2) / p->image_height};
            if (shape->dense)
                box = (irr_box){fmaxf(box.x0, 0), fmaxf(box.y0, 0), fminf(box.x1, 1), fminf(box.y1, 1)};
            irr_box_store(corners, p->clip ? irr_box_clip(box, 1, 1) : box);
            memcpy(corners + length, p->variances, sizeof p->variances);
        }
    return IRR_OK;
}

const irr_op irr_prior_box_ops[] = {
    {.type = "PriorBox",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(prior_params),
     .infer = infer_prior_box,
     .reference = prior_reference},
    {.type = "PriorBoxClustered",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(prior_params),
     .infer = infer_clustered,
     .reference = prior_reference},
    {0},
};
