/* Legacy normalisations and reductions. */
#include "parser/legacy/rules.h"

#include <math.h>
#include <string.h>

static irr_value *lower_lrn(irr_lowering *lowering) {
    int rank = lowering->from->rank;
    bool across = !irr_legacy_key(lowering, "region") ||
                  irr_same_word(irr_xml_text(lowering->data, "region"), "across");
    IRR_LEGACY_REQUIRE(lowering, rank >= (across ? 2 : 3), "its input has too few axes");
    int64_t size = irr_legacy_int(lowering, "local-size|local_size", 0, 1, IRR_LEGACY_MAX);
    /* An even size sums a window that is one shorter, yet divides by the size. */
    int64_t window = size - (size % 2 == 0);
    float alpha = irr_legacy_float(lowering, "alpha", NAN);
    alpha *= powf((float)window / (float)size, across ? 1 : (float)(rank - 2));
    irr_value *axes = irr_emit_axes(lowering->emitter, across ? 1 : 2, across ? 2 : rank);
    irr_value *value =
        irr_emit(lowering->emitter, "LRN", IRR_VALUES(lowering->in[0], axes), "size=%d", (int)window);
    return irr_legacy_copy(lowering, irr_emit_float_attribute(lowering->emitter, value, "alpha", alpha),
                           "beta! bias|k=1");
}

static irr_value *lower_normalize(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    int rank = lowering->from->rank;
    IRR_LEGACY_REQUIRE(lowering, rank >= 2, "its input has no channels");
    irr_value *axes =
        irr_emit_axes(emitter, 1, irr_legacy_bool(lowering, "across_spatial", false) ? rank : 2);
    irr_value *value = irr_emit(emitter, "NormalizeL2", IRR_VALUES(lowering->in[0], axes), "eps_mode=add");
    irr_legacy_copy(lowering, value, "eps=1e-10");
    irr_value *scales = irr_legacy_per_channel(lowering, "weights");
    if (irr_legacy_bool(lowering, "channel_shared", false) && scales && irr_count(scales) > 1)
        scales = irr_emit_slice(emitter, scales, 1, 0, 1);
    return irr_emit_binary(emitter, "Multiply", value, scales);
}

/* The weights are the variance and the biases the mean. Scale and shift are constant, so they fold. */
static irr_value *lower_batch_normalization(irr_lowering *lowering) {
    irr_emitter *emitter = lowering->emitter;
    irr_value *epsilon = irr_emit_scalar(emitter, IRR_F32, irr_legacy_float(lowering, "epsilon", NAN));
    irr_value *variance =
        irr_emit_binary(emitter, "Add", irr_legacy_per_channel(lowering, "weights"), epsilon);
    irr_value *scale = irr_emit_binary(emitter, "Power", variance, irr_emit_scalar(emitter, IRR_F32, -0.5));
    irr_value *offset =
        irr_emit_binary(emitter, "Multiply", irr_legacy_per_channel(lowering, "biases"), scale);
    irr_value *shift = irr_emit(emitter, "Negative", IRR_VALUES(offset), NULL);
    return irr_emit_binary(emitter, "Add", irr_emit_binary(emitter, "Multiply", lowering->in[0], scale),
                           shift);
}

static irr_value *lower_mvn(irr_lowering *lowering) {
    int first = irr_legacy_bool(lowering, "across_channels", false) ? 1 : 2, rank = lowering->from->rank;
    IRR_LEGACY_REQUIRE(lowering, first < rank, "its input has no axes to normalise over");
    irr_value *axes = irr_emit_axes(lowering->emitter, first, rank);
    irr_value *value = irr_emit(lowering->emitter, "MVN-6", IRR_VALUES(lowering->in[0], axes), "eps_mode=%s",
                                lowering->reader->network->ir_version <= 3 ? "outside_sqrt" : "inside_sqrt");
    return irr_legacy_copy(lowering, value, "normalize_variance=0 eps=1e-9");
}

static irr_value *reduce(irr_lowering *lowering, const char *type, irr_value *value) {
    irr_value *axes = irr_legacy_indices(lowering, 1);
    value = irr_emit(lowering->emitter, type, IRR_VALUES(value, axes), NULL);
    irr_legacy_copy(lowering, value, "keep_dims=true");
    int removed = (int)irr_min(irr_tensor_count(irr_legacy_input(lowering, 1)), IRR_MAX_RANK);
    return irr_legacy_fit(
        lowering, value, lowering->from->rank - (irr_legacy_bool(lowering, "keep_dims", true) ? 0 : removed));
}

static irr_value *lower_reduction(irr_lowering *lowering) {
    const char *type = lowering->rule->modern;
    irr_type operand = strstr(type, "Logical")            ? IRR_BOOL
                       : lowering->in[0]->type == IRR_I32 ? IRR_I32
                                                          : IRR_F32;
    return reduce(lowering, type, irr_emit_as(lowering->emitter, lowering->in[0], operand));
}

static irr_value *lower_sum_of_squares(irr_lowering *lowering) {
    irr_value *value = irr_emit_as(lowering->emitter, lowering->in[0], IRR_F32);
    return reduce(lowering, "ReduceSum", irr_emit_binary(lowering->emitter, "Multiply", value, value));
}

/* The rule's modern type, if it has one, is applied before the sum. */
static irr_value *lower_log_of_sum(irr_lowering *lowering) {
    irr_value *value = irr_emit_as(lowering->emitter, lowering->in[0], IRR_F32);
    if (lowering->rule->modern)
        value = irr_emit(lowering->emitter, lowering->rule->modern, IRR_VALUES(value), NULL);
    value = reduce(lowering, "ReduceSum", value);
    return irr_emit(lowering->emitter, "Log", IRR_VALUES(value), NULL);
}

const irr_legacy_rule irr_legacy_normalization_rules[] = {
    {.type = "SoftMax", irr_legacy_direct, 1, 1, IRR_LEGACY_MAP, "SoftMax-8", "axis=1"},
    {.type = "LogSoftMax", irr_legacy_direct, 1, 1, IRR_LEGACY_MAP, "LogSoftmax-5", "axis=-1"},
    {.type = "Norm", lower_lrn, 1, 1, IRR_LEGACY_MAP},
    {.type = "LRN", lower_lrn, 1, 1, IRR_LEGACY_MAP},
    {.type = "Normalize", lower_normalize, 1, 1, IRR_LEGACY_MAP},
    {.type = "BatchNormalization", lower_batch_normalization, 1, 1, IRR_LEGACY_MAP},
    {.type = "MVN", lower_mvn, 1, 1, IRR_LEGACY_MAP},
    {.type = "GRN", irr_legacy_direct, 1, 1, IRR_LEGACY_MAP, "GRN", "bias!"},
    {.type = "ReduceSum", lower_reduction, 2, 2, 0, "ReduceSum"},
    {.type = "ReduceMean", lower_reduction, 2, 2, 0, "ReduceMean"},
    {.type = "ReduceMax", lower_reduction, 2, 2, 0, "ReduceMax"},
    {.type = "ReduceMin", lower_reduction, 2, 2, 0, "ReduceMin"},
    {.type = "ReduceProd", lower_reduction, 2, 2, 0, "ReduceProd"},
    {.type = "ReduceL1", lower_reduction, 2, 2, 0, "ReduceL1-4"},
    {.type = "ReduceL2", lower_reduction, 2, 2, 0, "ReduceL2-4"},
    {.type = "ReduceAnd", lower_reduction, 2, 2, 0, "ReduceLogicalAnd"},
    {.type = "ReduceOr", lower_reduction, 2, 2, 0, "ReduceLogicalOr"},
    {.type = "ReduceSumSquare", lower_sum_of_squares, 2, 2},
    {.type = "ReduceLogSum", lower_log_of_sum, 2, 2},
    {.type = "ReduceLogSumExp", lower_log_of_sum, 2, 2, 0, "Exp"},
    {0},
};
