/* Resizing, and sampling on a grid. */
#include "parser/onnx/lowering/terms.h"

enum { NEAREST, LINEAR, CUBIC };

static void interpolate(onnx_call *c, term amounts, bool by_sizes, const char *mode, const char *coordinates,
                        const char *rounding) {
    const term inputs[] = {c->in[0], amounts, irr_onnx_list(c, "axes", 4)};
    term y = layer(
        c, "Interpolate-11", inputs[2] ? 3 : 2, inputs,
        "mode=%s shape_calculation_mode=%s coordinate_transformation_mode=%s nearest_mode=%s antialias=false "
        "pads_begin=0 pads_end=0",
        mode, by_sizes ? "sizes" : "scales", coordinates, rounding);
    c->out[0] =
        ranked(with_real(c, y, "cube_coeff", irr_onnx_real(c, "cubic_coeff_a", -0.75F)), c->in[0]->rank);
}

static void upsample(onnx_call *c) {
    const irr_onnx_attribute *scales = irr_onnx_attribute_of(c, "scales", IRR_ONNX_REALS);
    const bool linear = irr_onnx_choice(c, "mode", "nearest|linear|bilinear");
    interpolate(c, scales ? irr_onnx_copied(c, IRR_F32, scales->count, scales->reals) : c->in[1], false,
                linear ? "linear_onnx" : "nearest", "asymmetric", "simple");
}

static void resize(onnx_call *c) {
    enum { DATA, REGION, SCALES, SIZES };
    static const char *const modes[] = {"nearest", "linear_onnx", "cubic"};
    static const char *const pillows[] = {"nearest", "bilinear_pillow", "bicubic_pillow"};
    static const char *const coordinates[] = {"half_pixel", "pytorch_half_pixel", "align_corners",
                                              "asymmetric", "tf_half_pixel_for_nn"};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"};
    if (c->opset < 11) {
        upsample(c);
        return;
    }
    const int mode = irr_onnx_choice(c, "mode", "nearest|linear|cubic");
    const int transform =
        irr_onnx_choice(c, "coordinate_transformation_mode",
                        "half_pixel|pytorch_half_pixel|align_corners|asymmetric|tf_half_pixel_for_nn");
    const int rounding =
        irr_onnx_choice(c, "nearest_mode", "round_prefer_floor|round_prefer_ceil|floor|ceil");
    const bool by_sizes = c->in[SIZES] && known_count(c->in[SIZES]) != 0;
    const bool antialias = irr_onnx_int(c, "antialias", 0) && mode != NEAREST,
               inside = irr_onnx_int(c, "exclude_outside", 0);
    irr_onnx_choice(c, "keep_aspect_ratio_policy", "stretch");
    if (antialias && !(inside && by_sizes && transform <= 1))
        irr_onnx_refuse(c, "antialias other than Pillow's");
    if (inside && mode == CUBIC && !antialias)
        irr_onnx_refuse(c, "exclude_outside");
    interpolate(c, c->in[by_sizes ? SIZES : SCALES], by_sizes, antialias ? pillows[mode] : modes[mode],
                coordinates[transform], roundings[rounding]);
}

static void grid_sample(onnx_call *c) {
    static const char *const modes[] = {"bilinear", "bilinear", "nearest", "bicubic", "bicubic"};
    static const char *const paddings[] = {"zeros", "border", "reflection"};
    if (input_rank(c, 0) != 4 && input_rank(c, 0) != IRR_DYNAMIC)
        irr_onnx_refuse(c, "%d spatial axes", input_rank(c, 0) - 2);
    c->out[0] = ranked(layer(c, "GridSample-9", 2, c->in, "mode=%s padding_mode=%s align_corners=%s",
                             modes[irr_onnx_choice(c, "mode", "linear|bilinear|nearest|cubic|bicubic")],
                             paddings[irr_onnx_choice(c, "padding_mode", "zeros|border|reflection")],
                             truth(irr_onnx_int(c, "align_corners", 0))),
                       4);
}

/* `length` places from -1 to 1. */
static term unit_places(onnx_call *c, term length, bool at_corners) {
    term count = cast(c, length, IRR_F32), twice = times(c, cast(c, count_to(c, length), IRR_F32), 2);
    term share = at_corners ? divide(c, twice, binary(c, "Maximum", plus(c, count, -1), real(c, 1)))
                            : divide(c, plus(c, twice, 1), count);
    return plus(c, share, -1);
}

/* The grid is the sum of a line for each axis, and of the last column of the matrices. */
static void affine_grid(onnx_call *c) {
    term theta = c->in[0], size = c->in[1];
    const int count = size->rank == 1 && size->dims[0] == 5 ? 3 : 2;
    const bool at_corners = irr_onnx_int(c, "align_corners", 0);
    const int64_t spatial[] = {1, 2, 3};
    if (!(size->rank == 1 && size->dims[0] == count + 2) && !(theta->rank == 3 && theta->dims[1] == count))
        irr_onnx_refuse(c, "an unknown number of spatial axes");
    for (int column = 0; column <= count; column++) {
        term part =
            unsqueeze(c, gather(c, theta, whole(c, column), 2), irr_onnx_copied(c, IRR_I64, count, spatial));
        if (column < count)
            part = multiply(c, part,
                            along(c, unit_places(c, gather(c, size, LIST(c, -1 - column), 0), at_corners),
                                  part, -2 - column));
        c->out[0] = add_any(c, c->out[0], part);
    }
}

const irr_onnx_rule irr_onnx_resize_rules[] = {
    RULE("Resize", resize, 1, 4, .ignored = " extrapolation_value "),
    RULE("Upsample", upsample, 1, 2),
    RULE("GridSample", grid_sample, 2, 2),
    RULE(MICROSOFT "GridSample", grid_sample, 2, 2),
    RULE("AffineGrid", affine_grid, 2, 2),
    {0},
};
