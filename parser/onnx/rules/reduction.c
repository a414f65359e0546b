/* Reductions and running sums. */
#include "parser/onnx/lowering/terms.h"

/* An empty list means all axes, unless the node says otherwise. */
static term reduced_axes(onnx_call *c) {
    term x = c->in[0], axes = irr_onnx_list(c, "axes", 1);
    if (irr_onnx_int(c, "noop_with_empty_axes", 0))
        return axes ? axes : irr_onnx_copied(c, IRR_I64, 0, NULL);
    if (!axes || known_count(axes) == 0)
        return axes_from(c, x, 0);
    if (known_count(axes) > 0)
        return axes;
    axes = as_vector(c, cast(c, axes, IRR_I64));
    term is_empty = cast(c, compare(c, "Equal", shape_of(c, axes), whole(c, 0)), IRR_I64);
    return JOIN(c, axes, count_to(c, multiply(c, is_empty, shape_of(c, shape_of(c, x)))));
}

static term reduced(onnx_call *c, const char *type, term x) {
    return reduce(c, type, x, reduced_axes(c), irr_onnx_int(c, "keepdims", 1));
}

static void plain(onnx_call *c) {
    c->out[0] = reduced(c, c->rule->layer, c->in[0]);
}

static void maximum(onnx_call *c) {
    c->out[0] = reduced(c, type_of(c->in[0]) == IRR_BOOL ? "ReduceLogicalOr" : "ReduceMax", c->in[0]);
}

static void minimum(onnx_call *c) {
    c->out[0] = reduced(c, type_of(c->in[0]) == IRR_BOOL ? "ReduceLogicalAnd" : "ReduceMin", c->in[0]);
}

static void sum_square(onnx_call *c) {
    c->out[0] = reduced(c, "ReduceSum", multiply(c, c->in[0], c->in[0]));
}

static void log_sum(onnx_call *c) {
    c->out[0] =
        cast(c, unary(c, "Log", cast(c, reduced(c, "ReduceSum", c->in[0]), IRR_F32)), type_of(c->in[0]));
}

/* The largest element is taken out first, so that nothing overflows. */
static void log_sum_exp(onnx_call *c) {
    term x = cast(c, c->in[0], IRR_F32), axes = reduced_axes(c),
         largest = reduce(c, "ReduceMax", x, axes, true);
    term shift = choose(c, typed(unary(c, "IsFinite-10", largest), IRR_BOOL), largest, real(c, 0));
    term sum =
        reduce(c, "ReduceSum", unary(c, "Exp", subtract(c, x, shift)), axes, irr_onnx_int(c, "keepdims", 1));
    c->out[0] = cast(c, add(c, unary(c, "Log", sum), reshape(c, shift, shape_of(c, sum))), type_of(c->in[0]));
}

static void global_pool(onnx_call *c) {
    c->out[0] = reduce(c, c->rule->layer, c->in[0], axes_from(c, c->in[0], 2), true);
}

static void global_lp_pool(onnx_call *c) {
    const double p = (double)irr_onnx_int(c, "p", 2);
    term powers = binary(c, "Power", unary(c, "Abs", c->in[0]), real(c, p));
    c->out[0] =
        binary(c, "Power", reduce(c, "ReduceSum", powers, axes_from(c, powers, 2), true), real(c, 1 / p));
}

static void cumulative_sum(onnx_call *c) {
    term y = layer(c, "CumSum-3", IRR_VALUES(c->in[0], as_scalar(c, c->in[1])), "exclusive=%s reverse=%s",
                   truth(irr_onnx_int(c, "exclusive", 0)), truth(irr_onnx_int(c, "reverse", 0)));
    c->out[0] = ranked(y, c->in[0]->rank);
}

const irr_onnx_rule irr_onnx_reduction_rules[] = {
    RULE("ReduceMean", plain, 1, 2, .layer = "ReduceMean"),
    RULE("ReduceSum", plain, 1, 2, .layer = "ReduceSum"),
    RULE("ReduceProd", plain, 1, 2, .layer = "ReduceProd"),
    RULE("ReduceL1", plain, 1, 2, .layer = "ReduceL1-4"),
    RULE("ReduceL2", plain, 1, 2, .layer = "ReduceL2-4"),
    RULE("ReduceMax", maximum, 1, 2),
    RULE("ReduceMin", minimum, 1, 2),
    RULE("ReduceSumSquare", sum_square, 1, 2),
    RULE("ReduceLogSum", log_sum, 1, 2),
    RULE("ReduceLogSumExp", log_sum_exp, 1, 2),
    RULE("GlobalAveragePool", global_pool, 1, 1, .layer = "ReduceMean"),
    RULE("GlobalMaxPool", global_pool, 1, 1, .layer = "ReduceMax"),
    RULE("GlobalLpPool", global_lp_pool, 1, 1),
    RULE("CumSum", cumulative_sum, 2, 2),
    {0},
};
