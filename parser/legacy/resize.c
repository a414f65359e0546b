/* Legacy resizing and warping. The attributes of Resample and Interp only say how the size follows another
 * input shape. */
#include "parser/legacy/rules.h"

#include <math.h>

static bool check_shapes(irr_lowering *lowering, int max_rank) {
    const irr_tensor *from = lowering->from, *to = lowering->to;
    if (from->rank < 4 || from->rank > max_rank || to->rank != from->rank || to->dims[0] != from->dims[0] ||
        to->dims[1] != from->dims[1] || !irr_dims_product(from->dims, 2, from->rank) ||
        !irr_dims_product(to->dims, 2, to->rank))
        irr_emit_fail(lowering->emitter, "it cannot resize %s to %s",
                      irr_dims_text(from->rank, from->dims).text, irr_dims_text(to->rank, to->dims).text);
    lowering->in[0] = irr_emit_as(lowering->emitter, lowering->in[0], IRR_F32);
    return lowering->emitter->status == IRR_OK;
}

static bool has_fixed_size(irr_lowering *lowering) {
    const irr_tensor *to = lowering->to;
    if (lowering->input_count > 1)
        return irr_legacy_input(lowering, 1)->rank == 1;
    return irr_legacy_float(lowering, "height", 0) == (float)to->dims[to->rank - 2] &&
           irr_legacy_float(lowering, "width", 0) == (float)to->dims[to->rank - 1];
}

static bool factor_fits(irr_lowering *lowering) {
    float factor = irr_legacy_float(lowering, "factor", 0);
    bool fits = lowering->input_count == 1;
    for (int i = 2; i < lowering->to->rank; i++)
        fits &= ceilf((float)lowering->from->dims[i] * factor) == (float)lowering->to->dims[i];
    return fits;
}

static irr_value *lower_resample(irr_lowering *lowering) {
    if (!check_shapes(lowering, 5))
        return NULL;
    static const char *const types[] = {"NEAREST", "LINEAR", "CUBIC", "AREA"};
    IRR_LEGACY_REQUIRE(lowering, irr_legacy_key(lowering, "type"), "it lacks the attribute 'type'");
    int type = irr_legacy_choice(lowering, "type",
                                 "caffe.ResampleParameter.NEAREST|caffe.ResampleParameter.LINEAR|"
                                 "caffe.ResampleParameter.CUBIC|caffe.ResampleParameter.AREA");
    if (type > 1)
        return irr_legacy_unsupported(lowering, types[type]);
    const irr_tensor *from = lowering->from, *to = lowering->to;
    int axes = to->rank - 2, antialias = irr_legacy_bool(lowering, "antialias", false);
    int crossed = type == 1 && axes == 2 && lowering->reader->network->ir_version <= 5;
    irr_value *value =
        irr_emit(lowering->emitter, "Resample", IRR_VALUES(lowering->in[0]),
                 "type=caffe.ResampleParameter.%s antialias=%d crossed=%d", types[type], antialias, crossed);
    if (factor_fits(lowering))
        return irr_legacy_copy(lowering, value, "factor");
    if (has_fixed_size(lowering))
        return irr_emit_attribute(lowering->emitter, value, "sizes", irr_list_text(axes, to->dims + 2).text);
    int64_t ratio[IRR_MAX_RANK], *pair = ratio;
    for (int i = 2; i < to->rank; i++) {
        *pair++ = to->dims[i];
        *pair++ = from->dims[i];
    }
    return irr_emit_attribute(lowering->emitter, value, "ratio", irr_list_text(2 * axes, ratio).text);
}

/* The output size for an input that is `cropped` at the file's shape. */
static irr_value *interp_size(irr_lowering *lowering, const int64_t *cropped) {
    irr_emitter *emitter = lowering->emitter;
    const int64_t *size = lowering->to->dims + 2;
    const irr_tensor *like = lowering->input_count > 1 ? irr_legacy_input(lowering, 1) : NULL;
    if (like && like->rank == 4 && like->dims[2] == size[0] && like->dims[3] == size[1])
        return irr_emit_dims(emitter, lowering->in[1], 2, 4);
    if (has_fixed_size(lowering))
        return irr_emit_ints(emitter, 2, size);
    irr_value *dims = irr_emit_dims(emitter, lowering->in[0], 2, 4);
    /* Caffe zooms and shrinks the gaps between pixels. */
    int64_t zoom = (int64_t)fminf(fmaxf(irr_legacy_float(lowering, "zoom_factor", 1), 1), 1e6F);
    int64_t shrink = (int64_t)fminf(fmaxf(irr_legacy_float(lowering, "shrink_factor", 1), 1), 1e6F);
    if ((cropped[0] - 1) / shrink * zoom + 1 != size[0] || (cropped[1] - 1) / shrink * zoom + 1 != size[1])
        return irr_emit_scaled_dims(emitter, dims, 2, size, cropped);
    irr_value *one = irr_emit_ints(emitter, IRR_INTS(1));
    dims = irr_emit_binary(emitter, "Subtract", dims, one);
    dims = irr_emit_binary(emitter, "Divide", dims, irr_emit_ints(emitter, 1, &shrink));
    dims = irr_emit_binary(emitter, "Multiply", dims, irr_emit_ints(emitter, 1, &zoom));
    return irr_emit_binary(emitter, "Add", dims, one);
}

static irr_value *lower_interp(irr_lowering *lowering) {
    if (!check_shapes(lowering, 4))
        return NULL;
    int64_t begin = irr_legacy_int(lowering, "pad_beg", 0, -IRR_LEGACY_MAX, 0);
    int64_t end = irr_legacy_int(lowering, "pad_end", 0, -IRR_LEGACY_MAX, 0), cropped[2];
    for (int i = 0; i < 2; i++) {
        cropped[i] = lowering->from->dims[2 + i] + begin + end;
        IRR_LEGACY_REQUIRE(lowering, cropped[i] > 0, "'pad_beg' and 'pad_end' crop all of its input");
        if (begin || end)
            lowering->in[0] =
                irr_emit_slice(lowering->emitter, lowering->in[0], 2 + i, -begin, end ? end : IRR_LEGACY_MAX);
    }
    irr_value *size = interp_size(lowering, cropped);
    bool aligned = irr_legacy_bool(lowering, "align_corners", true);
    return irr_emit_interpolate(lowering->emitter, lowering->in[0], size, 4, "linear_onnx",
                                aligned ? "align_corners" : "asymmetric", false);
}

/* Rows (y, x, 1) of the output's pixels, where y and x run from -1 in steps of 2 / size. */
static irr_value *pixel_grid(irr_lowering *lowering, int64_t height, int64_t width) {
    irr_tensor grid = {.type = IRR_F32, .rank = 2, .dims = {height * width, 3}};
    irr_emit_check(lowering->emitter,
                   irr_weights_allocate(&lowering->reader->weights,
                                        irr_size_mul(height * width, 3 * sizeof(float)), &grid.data));
    float *row = grid.data;
    for (int64_t y = 0; row && y < height; y++)
        for (int64_t x = 0; x < width; x++) {
            *row++ = 2 * (float)y / (float)height - 1;
            *row++ = 2 * (float)x / (float)width - 1;
            *row++ = 1;
        }
    return irr_emit_constant(lowering->emitter, &grid);
}

/* Input 1 is an affine map per image, from the grid to (y, x), where -1 is the centre of the first pixel. For
 * GridSample that is its edge, and x comes first. */
static irr_value *lower_spatial_transformer(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    if (!check_shapes(lowering, 4))
        return NULL;
    int64_t height = lowering->to->dims[2], width = lowering->to->dims[3];
    irr_value *inputs[3] = {irr_emit_reshape(emitter, lowering->in[1], IRR_INTS(0, 2, 3))};
    inputs[1] = irr_emit_ints(emitter, IRR_INTS(1, 0));
    inputs[2] = irr_emit_scalar(emitter, IRR_I64, 1);
    inputs[1] = irr_emit(emitter, "Gather-8", 3, inputs, NULL);
    inputs[0] = pixel_grid(lowering, height, width);
    irr_value *points = irr_emit(emitter, "MatMul", 2, inputs, "transpose_b=true");
    points = irr_emit_binary(emitter, "Add", points,
                             irr_emit_floats(emitter, 2, (float[]){1 / (float)width, 1 / (float)height}));
    points = irr_emit_reshape(emitter, points, IRR_INTS(0, height, width, 2));
    return irr_emit(emitter, "GridSample-9", IRR_VALUES(lowering->in[0], points),
                    "align_corners=false mode=bilinear padding_mode=zeros");
}

/* Precedes a SpatialTransformer, and adds the identity to its maps. */
static irr_value *lower_power_file(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    irr_value *maps = irr_emit_reshape(emitter, lowering->in[0], IRR_INTS(-1, 6));
    maps = irr_emit_binary(emitter, "Add", maps, irr_emit_floats(emitter, 6, (float[]){1, 0, 0, 0, 1, 0}));
    return irr_legacy_fit(lowering, maps, IRR_DYNAMIC);
}

const irr_legacy_rule irr_legacy_resize_rules[] = {
    {.type = "Resample", lower_resample, 1, 2},
    {.type = "Interp", lower_interp, 1, 2},
    {.type = "SpatialTransformer", lower_spatial_transformer, 2, 2, IRR_LEGACY_MAP},
    {.type = "PowerFile", lower_power_file, 1, 1, IRR_LEGACY_MAP},
    {0},
};
