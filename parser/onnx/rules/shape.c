/* Constants, shapes, and layers that only move elements. */
#include "parser/onnx/lowering/terms.h"

static void identity(onnx_call *c) {
    c->out[0] = c->in[0];
}

static void dropout(onnx_call *c) {
    if (!is_zero(c->in[2]) && !(c->in[1] && is_zero(c->in[1])))
        irr_onnx_refuse(c, "training");
    c->out[0] = c->in[0];
    if (wanted(c, 1))
        c->out[1] = expand(c, scalar(c, c->opset < 10 ? IRR_F32 : IRR_BOOL, 1), shape_of(c, c->in[0]));
}

static void constant(onnx_call *c) {
    const irr_onnx_attribute *a;
    if ((a = irr_onnx_attribute_of(c, "value", IRR_ONNX_TENSOR)))
        c->out[0] = irr_onnx_constant(c, a->tensor);
    else if ((a = irr_onnx_attribute_of(c, "value_float", IRR_ONNX_REAL)))
        c->out[0] = real(c, a->real);
    else if ((a = irr_onnx_attribute_of(c, "value_floats", IRR_ONNX_REALS)))
        c->out[0] = irr_onnx_copied(c, IRR_F32, a->count, a->reals);
    else if ((a = irr_onnx_attribute_of(c, "value_int", IRR_ONNX_INTEGER)))
        c->out[0] = whole(c, a->integer);
    else if ((a = irr_onnx_attribute_of(c, "value_ints", IRR_ONNX_INTEGERS)))
        c->out[0] = irr_onnx_copied(c, IRR_I64, a->count, a->integers);
}

static int known_length(term vector) {
    return (int)irr_min(known_count(vector), IRR_MAX_RANK + 1);
}

static void constant_of_shape(onnx_call *c) {
    const irr_onnx_attribute *value = irr_onnx_attribute_of(c, "value", IRR_ONNX_TENSOR);
    term filling = value ? as_scalar(c, irr_onnx_constant(c, value->tensor)) : real(c, 0);
    c->out[0] = ranked(expand(c, filling, c->in[0]), known_length(c->in[0]));
}

static void shape(onnx_call *c) {
    const int64_t start = irr_onnx_int(c, "start", 0), end = irr_onnx_int(c, "end", END);
    c->out[0] = start == 0 && end == END ? shape_of(c, c->in[0]) : dims(c, c->in[0], start, end);
}

static void size(onnx_call *c) {
    c->out[0] = reduce(c, "ReduceProd", shape_of(c, c->in[0]), LIST(c, 0), false);
}

static void reshape_rule(onnx_call *c) {
    c->out[0] = reshape_with(c, c->in[0], irr_onnx_list(c, "shape", 1), !irr_onnx_int(c, "allowzero", 0));
}

static void flatten(onnx_call *c) {
    c->out[0] = as_matrix(c, c->in[0], irr_onnx_axis(c, "axis", 1));
}

static void squeeze_rule(onnx_call *c) {
    term axes = irr_onnx_list(c, "axes", 1);
    c->out[0] = axes ? squeeze(c, c->in[0], axes) : layer(c, "Squeeze", 1, c->in, NULL);
}

static void unsqueeze_rule(onnx_call *c) {
    c->out[0] = unsqueeze(c, c->in[0], irr_onnx_list(c, "axes", 1));
}

static void transpose_rule(onnx_call *c) {
    term order = irr_onnx_list(c, "perm", 1);
    c->out[0] = transpose(c, c->in[0], order ? order : irr_onnx_copied(c, IRR_I64, 0, NULL));
}

static void expand_rule(onnx_call *c) {
    const int length = known_length(c->in[1]), rank = c->in[0]->rank;
    c->out[0] = ranked(expand(c, c->in[0], as_vector(c, c->in[1])),
                       irr_min(length, rank) < 0 ? IRR_DYNAMIC : (int)irr_max(length, rank));
}

static void tile(onnx_call *c) {
    c->out[0] = ranked(layer(c, "Tile", 2, c->in, NULL), c->in[0]->rank);
}

static void concat_rule(onnx_call *c) {
    c->out[0] = concat(c, irr_onnx_axis(c, "axis", END), c->input_count, c->in);
}

/* All parts but the last have the rounded-up share. */
static term uneven_lengths(onnx_call *c, term x, int axis, int count) {
    term share = divide(c, plus(c, dim(c, x, axis), count - 1), whole(c, count));
    return JOIN(c, expand(c, share, LIST(c, count - 1)), LIST(c, -1));
}

static void split_rule(onnx_call *c) {
    const int axis = irr_onnx_axis(c, "axis", 0), count = c->output_count;
    term x = c->in[0], lengths = irr_onnx_list(c, "split", 1);
    if (irr_onnx_int(c, "num_outputs", count) != count)
        irr_onnx_invalid(c, "num_outputs is not the number of its outputs");
    if (known_count(lengths) == 0)
        lengths = NULL;
    if (!lengths && c->opset >= 18)
        lengths = uneven_lengths(c, x, axis, count);
    term first = lengths
                     ? irr_onnx_layer(c, count, "VariadicSplit", IRR_VALUES(x, whole(c, axis), lengths), NULL)
                     : split(c, x, axis, count);
    for (int i = 0; i < count; i++)
        c->out[i] = ranked(sibling(first, i), x->rank);
}

static void slice_rule(onnx_call *c) {
    term starts = irr_onnx_list(c, "starts", 1), ends = irr_onnx_list(c, "ends", 2);
    term axes = irr_onnx_list(c, "axes", 3), steps = c->in[4] ? c->in[4] : filled_like(c, starts, 1);
    const term inputs[] = {c->in[0], cast(c, starts, IRR_I64), cast(c, ends, IRR_I64),
                           cast(c, steps, IRR_I64), axes};
    c->out[0] = ranked(layer(c, "Slice-8", axes ? 5 : 4, inputs, NULL), c->in[0]->rank);
}

static term wrapped(onnx_call *c, term x, term before, term after) {
    const int rank = input_rank(c, 0);
    if (rank == IRR_DYNAMIC)
        irr_onnx_refuse(c, "mode=wrap with an unknown rank");
    term none = whole(c, 0); /* negative pads crop first */
    x = pad(c, x, binary(c, "Minimum", before, none), binary(c, "Minimum", after, none), "constant", NULL);
    before = binary(c, "Maximum", before, none);
    after = binary(c, "Maximum", after, none);
    for (int axis = 0; axis < rank; axis++) {
        term length = dim(c, x, axis), first = unary(c, "Negative", gather(c, before, LIST(c, axis), 0));
        term places = range(c, first, add(c, length, gather(c, after, LIST(c, axis), 0)));
        x = gather(c, x, binary(c, "FloorMod", places, length), axis);
    }
    return x;
}

static void pad_rule(onnx_call *c) {
    static const char *const modes[] = {"constant", "reflect", "edge", NULL};
    const char *mode = modes[irr_onnx_choice(c, "mode", "constant|reflect|edge|wrap")];
    term x = c->in[0], before = ranked(split(c, irr_onnx_list(c, "pads", 1), 0, 2), 1);
    term after = ranked(sibling(before, 1), 1), filling = like(c, x, irr_onnx_real(c, "value", 0));
    if (c->in[3]) {
        term none = filled_like(c, shape_of(c, x), 0);
        before = replaced(c, none, c->in[3], before);
        after = replaced(c, none, c->in[3], after);
    }
    if (c->in[2] && known_count(c->in[2]) != 0)
        filling = as_scalar(c, c->in[2]);
    c->out[0] = mode ? pad(c, x, before, after, mode, mode == modes[0] ? filling : NULL)
                     : wrapped(c, x, before, after);
}

/* The odd element is added, or taken away, at the end. */
static void center_crop_pad(onnx_call *c) {
    term x = c->in[0], axes = irr_onnx_list(c, "axes", 2), have = shape_of(c, x),
         want = cast(c, c->in[1], IRR_I64);
    term change = subtract(c, axes ? replaced(c, have, axes, want) : want, have);
    term before = divide(c, change, whole(c, 2));
    c->out[0] = pad(c, x, before, subtract(c, change, before), "constant", like(c, x, 0));
}

static void blocks(onnx_call *c) {
    const char *mode = irr_onnx_choice(c, "mode", "DCR|CRD") ? "depth_first" : "blocks_first";
    c->out[0] = ranked(
        layer(c, c->rule->layer, 1, c->in, "block_size=%d mode=%s", (int)irr_onnx_size(c, "blocksize"), mode),
        4);
}

static void range_rule(onnx_call *c) {
    term y = layer(c, "Range-4",
                   IRR_VALUES(as_scalar(c, c->in[0]), as_scalar(c, c->in[1]), as_scalar(c, c->in[2])),
                   "output_type=%s", type_text(type_of(c->in[0])));
    c->out[0] = ranked(y, 1);
}

const irr_onnx_rule irr_onnx_shape_rules[] = {
    RULE("Constant", constant, 0, 0),
    RULE("Identity", identity, 1, 1),
    RULE("Shape", shape, 1, 1),
    RULE("Reshape", reshape_rule, 1, 2),
    RULE("Unsqueeze", unsqueeze_rule, 1, 2),
    RULE("Squeeze", squeeze_rule, 1, 2),
    RULE("Transpose", transpose_rule, 1, 1),
    RULE("Concat", concat_rule, 1, IRR_MANY),
    RULE("Slice", slice_rule, 1, 5),
    RULE("Split", split_rule, 1, 2),
    RULE("ConstantOfShape", constant_of_shape, 1, 1),
    RULE("Size", size, 1, 1),
    RULE("Flatten", flatten, 1, 1),
    RULE("Expand", expand_rule, 2, 2),
    RULE("Tile", tile, 2, 2),
    RULE("Pad", pad_rule, 1, 4),
    RULE("CenterCropPad", center_crop_pad, 2, 2),
    RULE("DepthToSpace", blocks, 1, 1, .layer = "DepthToSpace"),
    RULE("SpaceToDepth", blocks, 1, 1, .layer = "SpaceToDepth"),
    RULE("Range", range_rule, 3, 3, .ignored = " stash_type "),
    RULE("Dropout", dropout, 1, 3, .ignored = " ratio seed is_test "),
    {0},
};
