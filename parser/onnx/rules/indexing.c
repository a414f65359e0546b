/* Gathering, scattering and searching. */
#include "parser/onnx/lowering/terms.h"

/* Unlike that of opset 8, this Gather fails the run at an index out of range. */
static void gather_rule(onnx_call *c) {
    term x = c->in[0], indices = c->in[1];
    term y =
        layer(c, "Gather-7", IRR_VALUES(x, indices, whole(c, irr_onnx_axis(c, "axis", 0))), "batch_dims=0");
    c->out[0] = ranked(y, broadcast_rank(x, indices) < 0 ? IRR_DYNAMIC : x->rank + indices->rank - 1);
}

static void gather_elements(onnx_call *c) {
    c->out[0] = ranked(layer(c, "GatherElements-6", 2, c->in, "axis=%d", irr_onnx_axis(c, "axis", 0)),
                       c->in[1]->rank);
}

static void gather_nd(onnx_call *c) {
    c->out[0] = layer(c, "GatherND-8", 2, c->in, "batch_dims=%d", irr_onnx_axis(c, "batch_dims", 0));
}

static const char *reduction(onnx_call *c) {
    static const char *const names[] = {"none", "sum", "prod", "max", "min"};
    return names[irr_onnx_choice(c, "reduction", "none|add|mul|max|min")];
}

static term scattered(onnx_call *c, term x, term indices, term updates, int axis, const char *how) {
    return ranked(layer(c, "ScatterElementsUpdate-12", IRR_VALUES(x, indices, updates, whole(c, axis)),
                        "reduction=%s use_init_val=true", how),
                  x->rank);
}

static void scatter_elements(onnx_call *c) {
    c->out[0] = scattered(c, c->in[0], c->in[1], c->in[2], irr_onnx_axis(c, "axis", 0), reduction(c));
}

static void scatter_nd(onnx_call *c) {
    c->out[0] =
        ranked(layer(c, "ScatterNDUpdate-15", 3, c->in, "reduction=%s", reduction(c)), c->in[0]->rank);
}

static void tensor_scatter(onnx_call *c) {
    const int axis = irr_onnx_axis(c, "axis", -2);
    term cache = c->in[0], update = c->in[1],
         places = along(c, count_to(c, dim(c, update, axis)), update, axis);
    if (c->in[2])
        places = add(c, places, along(c, c->in[2], update, 0));
    if (irr_onnx_choice(c, "mode", "linear|circular"))
        places = binary(c, "FloorMod", places, dim(c, cache, axis));
    c->out[0] = scattered(c, cache, expand(c, places, shape_of(c, update)), update, axis, "none");
}

static term non_zero_places(onnx_call *c, term x) {
    return ranked(typed(layer(c, "NonZero-3", IRR_VALUES(x), "output_type=i64"), IRR_I64), 2);
}

static void non_zero(onnx_call *c) {
    c->out[0] = non_zero_places(c, c->in[0]);
}

static void compress(onnx_call *c) {
    const bool flat = !irr_onnx_attribute_of(c, "axis", IRR_ONNX_INTEGER);
    c->out[0] = gather(c, flat ? as_vector(c, c->in[0]) : c->in[0],
                       as_vector(c, non_zero_places(c, c->in[1])), irr_onnx_axis(c, "axis", 0));
}

static void unique(onnx_call *c) {
    const bool flat = !irr_onnx_attribute_of(c, "axis", IRR_ONNX_INTEGER);
    const term inputs[] = {c->in[0], whole(c, irr_onnx_axis(c, "axis", 0))};
    c->out[0] = irr_onnx_layer(c, 4, "Unique-10", flat ? 1 : 2, inputs,
                               "sorted=%s index_element_type=i64 count_element_type=i64",
                               truth(irr_onnx_int(c, "sorted", 1)));
    for (int i = 1; i < 4; i++)
        c->out[i] = ranked(typed(sibling(c->out[0], i), IRR_I64), 1);
}

/* The values; the indices are their sibling. */
static term top(onnx_call *c, term x, term count, int axis, bool largest) {
    term values = irr_onnx_layer(c, 2, "TopK-11", IRR_VALUES(x, as_scalar(c, count)),
                                 "axis=%d mode=%s sort=value index_element_type=i64 stable=true", axis,
                                 largest ? "max" : "min");
    ranked(typed(sibling(values, 1), IRR_I64), x->rank);
    return ranked(values, x->rank);
}

static void top_k(onnx_call *c) {
    term count = c->in[1] ? c->in[1] : whole(c, irr_onnx_size(c, "k"));
    c->out[0] = top(c, c->in[0], count, irr_onnx_axis(c, "axis", -1), irr_onnx_int(c, "largest", 1));
    c->out[1] = sibling(c->out[0], 1);
}

static void arg_extreme(onnx_call *c, bool largest) {
    const int axis = irr_onnx_axis(c, "axis", 0);
    const bool last = irr_onnx_int(c, "select_last_index", 0);
    term x = c->in[0],
         index = sibling(top(c, last ? reversed(c, x, axis) : x, whole(c, 1), axis, largest), 1);
    if (last)
        index = subtract(c, plus(c, dim(c, x, axis), -1), index);
    c->out[0] = irr_onnx_int(c, "keepdims", 1) ? index : squeeze(c, index, LIST(c, axis));
}

static void arg_max(onnx_call *c) {
    arg_extreme(c, true);
}

static void arg_min(onnx_call *c) {
    arg_extreme(c, false);
}

static void hardmax(onnx_call *c) {
    const bool old = c->opset < 13;
    const int given = irr_onnx_axis(c, "axis", old ? 1 : -1), axis = old ? 1 : given;
    term x = old ? as_matrix(c, c->in[0], given) : c->in[0],
         index = sibling(top(c, x, whole(c, 1), axis, true), 1);
    term y = cast(c, compare(c, "Equal", index, along(c, count_to(c, dim(c, x, axis)), x, axis)), IRR_F32);
    c->out[0] = old ? reshape(c, y, shape_of(c, c->in[0])) : y;
}

static void one_hot(onnx_call *c) {
    term values = c->in[2], depth = as_scalar(c, cast(c, c->in[1], IRR_I64));
    term y = layer(c, "OneHot-16",
                   IRR_VALUES(cast(c, c->in[0], IRR_I64), depth, gather(c, values, whole(c, 1), 0),
                              gather(c, values, whole(c, 0), 0)),
                   "axis=%d negative_indices_mode=%s", irr_onnx_axis(c, "axis", -1),
                   c->opset < 11 ? "ignore_negative" : "normalize");
    c->out[0] = typed(y, type_of(values));
}

/* For the last two axes: column less row. */
static term diagonals(onnx_call *c, term x) {
    return subtract(c, count_to(c, dim(c, x, -1)), unsqueeze(c, count_to(c, dim(c, x, -2)), LIST(c, 1)));
}

static void trilu(onnx_call *c) {
    term x = c->in[0], limit = c->in[1] ? as_scalar(c, c->in[1]) : whole(c, 0);
    term kept =
        compare(c, irr_onnx_int(c, "upper", 1) ? "GreaterEqual" : "LessEqual", diagonals(c, x), limit);
    c->out[0] = choose(c, kept, x, like(c, x, 0));
}

static void eye_like(onnx_call *c) {
    term ones = compare(c, "Equal", diagonals(c, c->in[0]), whole(c, irr_onnx_int(c, "k", 0)));
    c->out[0] = cast(c, ones, irr_type_computed(irr_onnx_type_of(c, "dtype", c->in[0]->type)));
}

static void reverse_sequence(onnx_call *c) {
    c->out[0] = ranked(layer(c, "ReverseSequence", 2, c->in, "batch_axis=%d seq_axis=%d",
                             irr_onnx_axis(c, "batch_axis", 1), irr_onnx_axis(c, "time_axis", 0)),
                       c->in[0]->rank);
}

const irr_onnx_rule irr_onnx_indexing_rules[] = {
    RULE("Gather", gather_rule, 2, 2),
    RULE("GatherElements", gather_elements, 2, 2),
    RULE("GatherND", gather_nd, 2, 2),
    RULE("Scatter", scatter_elements, 3, 3),
    RULE("ScatterElements", scatter_elements, 3, 3),
    RULE("ScatterND", scatter_nd, 3, 3),
    RULE("TensorScatter", tensor_scatter, 2, 3),
    RULE("NonZero", non_zero, 1, 1),
    RULE("Compress", compress, 2, 2),
    RULE("Unique", unique, 1, 1),
    RULE("TopK", top_k, 1, 2, .ignored = " sorted "),
    RULE("ArgMax", arg_max, 1, 1),
    RULE("ArgMin", arg_min, 1, 1),
    RULE("Hardmax", hardmax, 1, 1),
    RULE("OneHot", one_hot, 3, 3),
    RULE("Trilu", trilu, 1, 2),
    RULE(MICROSOFT "Trilu", trilu, 1, 2),
    RULE("EyeLike", eye_like, 1, 1),
    RULE("ReverseSequence", reverse_sequence, 2, 2),
    {0},
};
