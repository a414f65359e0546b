/* Softmax and the normalisations, with those that ONNX Runtime fuses. */
#include "parser/onnx/lowering/terms.h"

/* Before opset 13, the axis and all behind it count as one. */
static void softmax_rule(onnx_call *c) {
    const int axis = irr_onnx_axis(c, "axis", c->opset < 13 ? 1 : -1);
    term x = c->in[0];
    if (c->opset >= 13 || axis == -1 || axis == x->rank - 1) {
        c->out[0] = ranked(layer(c, c->rule->layer, 1, c->in, "axis=%d", axis), x->rank);
        return;
    }
    term rows = reshape(c, x, JOIN(c, dims(c, x, 0, axis), product_of(c, dims(c, x, axis, END))));
    c->out[0] =
        ranked(reshape(c, layer(c, c->rule->layer, IRR_VALUES(rows), "axis=-1"), shape_of(c, x)), x->rank);
}

static term blend(onnx_call *c, term old, term fresh, float momentum) {
    return add(c, times(c, old, momentum), times(c, fresh, 1 - momentum));
}

static void batch_normalization(onnx_call *c) {
    const float momentum = irr_onnx_real(c, "momentum", 0.9F);
    term x = c->in[0], mean = c->in[3], variance = c->in[4];
    if (!irr_onnx_int(c, "spatial", 1))
        irr_onnx_refuse(c, "spatial=0");
    if (irr_onnx_int(c, "training_mode", 0)) {
        term axes = JOIN(c, LIST(c, 0), axes_from(c, x, 2)), centre = reduce(c, "ReduceMean", x, axes, true);
        mean = as_vector(c, centre);
        variance = reduce(c, "ReduceMean", binary(c, "SquaredDifference", x, centre), axes, false);
        c->out[1] = blend(c, c->in[3], mean, momentum);
        c->out[2] = blend(c, c->in[4], variance, momentum);
    }
    term y = layer(c, "BatchNormInference-5", IRR_VALUES(x, c->in[1], c->in[2], mean, variance), NULL);
    c->out[0] = ranked(with_real(c, y, "epsilon", irr_onnx_real(c, "epsilon", 1e-5F)), x->rank);
}

static void instance_normalization(onnx_call *c) {
    term x = c->in[0], y = standardized(c, x, axes_from(c, x, 2), irr_onnx_real(c, "epsilon", 1e-5F));
    c->out[0] = add(c, multiply(c, y, along(c, c->in[1], x, 1)), along(c, c->in[2], x, 1));
}

/* Opset 18 has one gain and bias for each group. */
static term by_channel(onnx_call *c, term vector) {
    if (c->opset >= 21)
        return vector;
    term repeats = divide(c, dim(c, c->in[0], 1), shape_of(c, vector));
    return RESHAPE(c, expand(c, unsqueeze(c, vector, LIST(c, 1)), repeats), -1);
}

static void group_normalization(onnx_call *c) {
    term y = layer(c, "GroupNormalization-12",
                   IRR_VALUES(c->in[0], by_channel(c, c->in[1]), by_channel(c, c->in[2])), "num_groups=%d",
                   (int)irr_onnx_size(c, "num_groups"));
    c->out[0] = ranked(with_real(c, y, "epsilon", irr_onnx_real(c, "epsilon", 1e-5F)), c->in[0]->rank);
}

static term inverse_root_of_mean(onnx_call *c, term x, term axes, float epsilon) {
    term mean = reduce(c, "ReduceMean", binary(c, "Power", x, real(c, 2)), axes, true);
    return divide(c, real(c, 1), unary(c, "Sqrt", plus(c, mean, epsilon)));
}

static void layer_normalization(onnx_call *c) {
    const float epsilon = irr_onnx_real(c, "epsilon", 1e-5F);
    term x = c->in[0], axes = axes_from(c, x, irr_onnx_axis(c, "axis", -1));
    c->out[0] = add_any(c, multiply(c, standardized(c, x, axes, epsilon), c->in[1]), c->in[2]);
    if (wanted(c, 1) || wanted(c, 2)) {
        c->out[1] = reduce(c, "ReduceMean", x, axes, true);
        c->out[2] = inverse_root_of_mean(c, subtract(c, x, c->out[1]), axes, epsilon);
    }
}

static void rms_normalization(onnx_call *c) {
    term x = c->in[0], axes = axes_from(c, x, irr_onnx_axis(c, "axis", -1));
    c->out[1] = inverse_root_of_mean(c, x, axes, irr_onnx_real(c, "epsilon", 1e-5F));
    c->out[0] = multiply(c, c->in[1], multiply(c, x, c->out[1]));
}

/* ONNX Runtime's own layers have this default. */
static float fused_epsilon(onnx_call *c) {
    return irr_onnx_real(c, "epsilon", 1e-12F);
}

static term normalized_rows(onnx_call *c, term x, term gain, term bias) {
    return add_any(c, multiply(c, standardized(c, x, LIST(c, -1), fused_epsilon(c)), gain), bias);
}

static void skip_layer_normalization(onnx_call *c) {
    c->out[3] = add(c, add_any(c, c->in[0], c->in[4]), c->in[1]);
    c->out[0] = normalized_rows(c, c->out[3], c->in[2], c->in[3]);
}

static void skip_rms_normalization(onnx_call *c) {
    term sum = c->out[3] = add(c, add_any(c, c->in[0], c->in[3]), c->in[1]);
    c->out[0] =
        multiply(c, c->in[2], multiply(c, sum, inverse_root_of_mean(c, sum, LIST(c, -1), fused_epsilon(c))));
}

static term looked_up(onnx_call *c, term table, term ids) {
    return irr_onnx_apply(c, "Gather", IRR_VALUES(table, ids));
}

static void embed_layer_normalization(onnx_call *c) {
    enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, GAIN, BIAS, MASK, POSITION_IDS };
    term *in = c->in, places = in[POSITION_IDS] ? in[POSITION_IDS] : count_to(c, dim(c, in[IDS], 1));
    term sum = looked_up(c, in[WORDS], in[IDS]);
    sum = add(c, sum, looked_up(c, in[POSITIONS], places));
    if (in[SEGMENT_IDS])
        sum = add(c, sum, looked_up(c, in[SEGMENTS], in[SEGMENT_IDS]));
    c->out[0] = normalized_rows(c, sum, in[GAIN], in[BIAS]);
    c->out[1] = in[MASK] ? reduce(c, "ReduceSum", in[MASK], LIST(c, 1), false)
                         : ranked(expand(c, scalar(c, IRR_I32, 0), dim(c, in[IDS], 0)), 1);
    c->out[2] = sum;
}

static void mean_variance_normalization(onnx_call *c) {
    term axes = irr_onnx_list(c, "axes", 1);
    term y = layer(c, "MVN-6", IRR_VALUES(c->in[0], axes ? axes : LIST(c, 0, 2, 3)),
                   "normalize_variance=true eps_mode=outside_sqrt");
    c->out[0] = ranked(with_real(c, y, "eps", irr_onnx_real(c, "epsilon", 1e-9F)), c->in[0]->rank);
}

/* A vector of zeros stays one. */
static void lp_normalization(onnx_call *c) {
    const int64_t p = irr_onnx_int(c, "p", 2);
    if (p != 1 && p != 2)
        irr_onnx_invalid(c, "p is neither 1 nor 2");
    term norm = reduce(c, p == 1 ? "ReduceL1-4" : "ReduceL2-4", c->in[0],
                       LIST(c, irr_onnx_axis(c, "axis", -1)), true);
    c->out[0] = divide(c, c->in[0], binary(c, "Maximum", norm, real(c, FLT_MIN)));
}

static void lrn(onnx_call *c) {
    const int size = (int)irr_onnx_size(c, "size");
    if (size % 2 == 0)
        irr_onnx_refuse(c, "an even size");
    term y = ranked(layer(c, "LRN", IRR_VALUES(c->in[0], LIST(c, 1)), "size=%d", size), c->in[0]->rank);
    with_real(c, y, "alpha", irr_onnx_real(c, "alpha", 1e-4F));
    with_real(c, y, "beta", irr_onnx_real(c, "beta", 0.75F));
    c->out[0] = with_real(c, y, "bias", irr_onnx_real(c, "bias", 1));
}

#define STASH .ignored = " stash_type "

const irr_onnx_rule irr_onnx_normalization_rules[] = {
    RULE("Softmax", softmax_rule, 1, 1, .layer = "SoftMax-8"),
    RULE("LogSoftmax", softmax_rule, 1, 1, .layer = "LogSoftmax-5"),
    RULE("BatchNormalization", batch_normalization, 5, 5, .ignored = " is_test "),
    RULE("InstanceNormalization", instance_normalization, 3, 3),
    RULE("GroupNormalization", group_normalization, 3, 3, STASH),
    RULE("LayerNormalization", layer_normalization, 2, 3, STASH),
    RULE("RMSNormalization", rms_normalization, 2, 2, STASH),
    RULE("SimplifiedLayerNormalization", rms_normalization, 2, 2, STASH),
    RULE("MeanVarianceNormalization", mean_variance_normalization, 1, 1),
    RULE("LpNormalization", lp_normalization, 1, 1),
    RULE("LRN", lrn, 1, 1),
    RULE(MICROSOFT "SkipLayerNormalization", skip_layer_normalization, 3, 5),
    RULE(MICROSOFT "SkipSimplifiedLayerNormalization", skip_rms_normalization, 3, 4),
    RULE(MICROSOFT "EmbedLayerNormalization", embed_layer_normalization, 1, 9,
         .ignored = " mask_index_type "),
    {0},
};
