/* Legacy activations, arithmetic and quantisation. */
#include "parser/legacy/rules.h"

#include <string.h>

static irr_value *with_number(irr_lowering *lowering, const char *type, irr_value *value, float number) {
    return irr_emit_binary(lowering->emitter, type, value,
                           irr_emit_scalar(lowering->emitter, IRR_F32, number));
}

static irr_value *lower_copy(irr_lowering *lowering) {
    return lowering->in[0];
}

static irr_value *lower_convert(irr_lowering *lowering) {
    if (irr_legacy_key(lowering, "precision"))
        irr_emit_check(lowering->emitter, irr_attr_type(&lowering->attributes, "precision",
                                                        &lowering->layer->outputs[0].tensor.type));
    return lowering->in[0];
}

static irr_value *lower_relu(irr_lowering *lowering) {
    float slope = irr_legacy_float(lowering, "negative_slope", 0);
    if (slope == 0)
        return irr_emit(lowering->emitter, "ReLU", IRR_VALUES(lowering->in[0]), NULL);
    irr_value *slopes = irr_emit_scalar(lowering->emitter, IRR_F32, slope);
    return irr_emit(lowering->emitter, "PReLU",
                    IRR_VALUES(lowering->in[0], irr_emit_declare(slopes, IRR_F32, IRR_INTS(1))), NULL);
}

static irr_value *lower_prelu(irr_lowering *lowering) {
    irr_value *slopes = irr_legacy_per_channel(lowering, "weights");
    if (irr_legacy_bool(lowering, "channel_shared", false) && slopes && irr_count(slopes) > 1)
        slopes = irr_emit_slice(lowering->emitter, slopes, slopes->rank > 1, 0, 1);
    return irr_emit(lowering->emitter, "PReLU", IRR_VALUES(lowering->in[0], slopes), NULL);
}

static irr_value *lower_relu6(irr_lowering *lowering) {
    irr_value *value = irr_emit(lowering->emitter, "Clamp", IRR_VALUES(lowering->in[0]), "min=0");
    return irr_legacy_copy(lowering, value, "max|n=6");
}

static irr_value *lower_not(irr_lowering *lowering) {
    irr_value *truth = irr_emit_as(lowering->emitter, lowering->in[0], IRR_BOOL);
    return irr_emit(lowering->emitter, "LogicalNot", IRR_VALUES(truth), NULL);
}

/* The modern layer takes as inputs the two numbers that were attributes. */
static irr_value *with_two_numbers(irr_lowering *lowering, float first, float second) {
    irr_value *inputs[] = {lowering->in[0], irr_emit_scalar(lowering->emitter, IRR_F32, first), NULL};
    inputs[2] = irr_emit_scalar(lowering->emitter, IRR_F32, second);
    return irr_emit(lowering->emitter, lowering->rule->modern, 3, inputs, NULL);
}

static irr_value *lower_hard_sigmoid(irr_lowering *lowering) {
    float alpha = irr_legacy_float(lowering, "alpha", 0.2F);
    return with_two_numbers(lowering, alpha, irr_legacy_float(lowering, "beta", 0.5F));
}

static irr_value *lower_selu(irr_lowering *lowering) {
    float alpha = irr_legacy_float(lowering, "alpha", 1.67326F);
    return with_two_numbers(lowering, alpha, irr_legacy_float(lowering, "gamma", 1.0507F));
}

static irr_value *lower_swish(irr_lowering *lowering) {
    irr_value *beta = irr_emit_scalar(lowering->emitter, IRR_F32, irr_legacy_float(lowering, "alpha", 1));
    return irr_emit(lowering->emitter, "Swish-4", IRR_VALUES(lowering->in[0], beta), NULL);
}

static irr_value *lower_reciprocal(irr_lowering *lowering) {
    return irr_emit_binary(lowering->emitter, "Divide", irr_emit_scalar(lowering->emitter, IRR_F32, 1),
                           lowering->in[0]);
}

/* Only one whose function has no rule of its own comes here. */
static irr_value *lower_activation(irr_lowering *lowering) {
    IRR_LEGACY_REQUIRE(lowering, irr_legacy_key(lowering, "type"), "it lacks the attribute 'type'");
    return irr_legacy_unsupported(lowering, irr_xml_text(lowering->data, "type"));
}

static irr_value *lower_power(irr_lowering *lowering) {
    float scale = irr_legacy_float(lowering, "scale", 1), shift = irr_legacy_float(lowering, "shift", 0);
    float power = irr_legacy_float(lowering, "power", 1);
    irr_value *value = lowering->in[0];
    if (scale != 1)
        value = with_number(lowering, "Multiply", value, scale);
    if (shift != 0)
        value = with_number(lowering, "Add", value, shift);
    return power != 1 ? with_number(lowering, "Power", value, power) : value;
}

static irr_value *lower_scale_shift(irr_lowering *lowering) {
    irr_value *value = lowering->in[0];
    if (irr_legacy_find_blob(lowering->layer, "weights") || !irr_legacy_find_blob(lowering->layer, "biases"))
        value = irr_emit_binary(lowering->emitter, "Multiply", value,
                                irr_legacy_per_channel(lowering, "weights"));
    return irr_legacy_add_bias(lowering, value, IRR_MANY, 1);
}

typedef enum operand_kind { ARITHMETIC, COMPARISON, LOGIC } operand_kind;

static const struct operation {
    const char *name, *modern;
    operand_kind kind;
} operations[] = {
    {"sum", "Add", ARITHMETIC},
    {"mean", "Add", ARITHMETIC},
    {"mul", "Multiply", ARITHMETIC},
    {"prod", "Multiply", ARITHMETIC},
    {"sub", "Subtract", ARITHMETIC},
    {"div", "Divide", ARITHMETIC},
    {"max", "Maximum", ARITHMETIC},
    {"min", "Minimum", ARITHMETIC},
    {"squared_diff", "SquaredDifference", ARITHMETIC},
    {"pow", "Power", ARITHMETIC},
    {"floor_mod", "FloorMod", ARITHMETIC},
    {"equal", "Equal", COMPARISON},
    {"not_equal", "NotEqual", COMPARISON},
    {"less", "Less", COMPARISON},
    {"less_equal", "LessEqual", COMPARISON},
    {"greater", "Greater", COMPARISON},
    {"greater_equal", "GreaterEqual", COMPARISON},
    {"logical_and", "LogicalAnd", LOGIC},
    {"logical_or", "LogicalOr", LOGIC},
    {"logical_xor", "LogicalXor-2", LOGIC},
};

/* Integers stay integers if all the inputs are of one type. */
static irr_type operand_type(const irr_lowering *lowering) {
    irr_type type = lowering->in[0]->type;
    for (int i = 1; i < lowering->input_count; i++)
        if (lowering->in[i]->type != type)
            return IRR_F32;
    return type == IRR_I32 || type == IRR_I64 ? type : IRR_F32;
}

static irr_value *combine(irr_lowering *lowering, const struct operation *operation) {
    irr_emitter *emitter = lowering->emitter;
    float *coefficients;
    int count = irr_legacy_floats(lowering, "coeff", &coefficients);
    IRR_LEGACY_REQUIRE(lowering, !count || (count == lowering->input_count && operation == operations),
                       "'coeff' needs the operation 'sum' and one number for each input");
    bool mean = !strcmp(operation->name, "mean");
    irr_type type = operation->kind == LOGIC ? IRR_BOOL : count || mean ? IRR_F32 : operand_type(lowering);
    irr_value *result = NULL;
    for (int i = 0; i < lowering->input_count; i++) {
        irr_value *operand = irr_emit_as(emitter, lowering->in[i], type);
        if (count && coefficients[i] != 1)
            operand = with_number(lowering, "Multiply", operand, coefficients[i]);
        result = i ? irr_emit_binary(emitter, operation->modern, irr_emit_as(emitter, result, type), operand)
                   : operand;
        if (i && operation->kind == COMPARISON)
            irr_emit_retype(result, IRR_BOOL);
        if (i && !strcmp(operation->name, "div"))
            irr_emit_attribute(emitter, result, "m_pythondiv", "false");
    }
    return mean ? with_number(lowering, "Divide", result, (float)lowering->input_count) : result;
}

static irr_value *lower_eltwise(irr_lowering *lowering) {
    const char *name =
        irr_legacy_key(lowering, "operation") ? irr_xml_text(lowering->data, "operation") : "sum";
    if (irr_same_word(name, "logical_not"))
        return lower_not(lowering);
    IRR_LEGACY_REQUIRE(lowering, lowering->input_count >= 2, "it needs at least two inputs");
    for (int i = 0; i < IRR_LENGTH(operations); i++)
        if (irr_same_word(name, operations[i].name))
            return combine(lowering, &operations[i]);
    return irr_legacy_unsupported(lowering, name);
}

static irr_value *lower_select(irr_lowering *lowering) {
    irr_type type = irr_type_computed(lowering->to->type);
    for (int i = 0; i < 3; i++)
        lowering->in[i] = irr_emit_as(lowering->emitter, lowering->in[i], i ? type : IRR_BOOL);
    return irr_emit_retype(irr_legacy_direct(lowering), type);
}

/* A vector of limits goes with the channels. */
static irr_value *lower_quantize(irr_lowering *lowering) {
    const irr_tensor *from = lowering->from;
    for (int i = 1; i < lowering->input_count; i++) {
        const irr_tensor *limits = irr_legacy_input(lowering, i);
        int64_t dims[IRR_MAX_RANK] = {1, limits->dims[0], 1, 1, 1, 1, 1, 1};
        if (limits->rank == 1 && from->rank > 2 && dims[1] > 1 && dims[1] == from->dims[1])
            lowering->in[i] = irr_emit_reshape(lowering->emitter, lowering->in[i], from->rank, dims);
    }
    return irr_legacy_direct(lowering);
}

#define UNARY(legacy, ...)                                                                                   \
    { .type = legacy, irr_legacy_direct, 1, 1, IRR_LEGACY_MAP, __VA_ARGS__ }

const irr_legacy_rule irr_legacy_elementwise_rules[] = {
    {.type = "ReLU", lower_relu, 1, 1, IRR_LEGACY_MAP},
    {.type = "Eltwise", lower_eltwise, 1, IRR_MANY},
    {.type = "ScaleShift", lower_scale_shift, 1, 1, IRR_LEGACY_MAP},
    {.type = "PReLU", lower_prelu, 1, 1, IRR_LEGACY_MAP},
    {.type = "Power", lower_power, 1, 1, IRR_LEGACY_MAP},
    {.type = "Activation", lower_activation, 1, 1, IRR_LEGACY_MAP},
    {.type = "ReLU6", lower_relu6, 1, 1, IRR_LEGACY_MAP},
    {.type = "Not", lower_not, 1, 1, IRR_LEGACY_MAP},
    {.type = "HardSigmoid", lower_hard_sigmoid, 1, 1, IRR_LEGACY_MAP, "HardSigmoid"},
    {.type = "Selu", lower_selu, 1, 1, IRR_LEGACY_MAP, "Selu"},
    {.type = "Swish", lower_swish, 1, 1, IRR_LEGACY_MAP},
    {.type = "Reciprocal", lower_reciprocal, 1, 1, IRR_LEGACY_MAP},
    {.type = "Copy", lower_copy, 1, 1, IRR_LEGACY_SAME_SHAPE},
    {.type = "Convert", lower_convert, 1, 1, IRR_LEGACY_SAME_SHAPE},
    {.type = "Select", lower_select, 3, 3, 0, "Select", "auto_broadcast=numpy"},
    {.type = "Quantize",
     lower_quantize,
     5,
     5,
     IRR_LEGACY_MAP,
     "FakeQuantize",
     "levels! auto_broadcast=numpy"},
    {.type = "FakeQuantize",
     lower_quantize,
     5,
     5,
     IRR_LEGACY_MAP,
     "FakeQuantize",
     "levels! auto_broadcast=numpy"},
    UNARY("Clamp", "Clamp", "min! max!"),
    UNARY("ELU", "Elu", "alpha=1"),
    UNARY("Sigmoid", "Sigmoid"),
    UNARY("Logistic", "Sigmoid"),
    UNARY("TanH", "Tanh"),
    UNARY("Abs", "Abs"),
    UNARY("Acos", "Acos"),
    UNARY("Acosh", "Acosh-4"),
    UNARY("Asin", "Asin"),
    UNARY("Asinh", "Asinh-4"),
    UNARY("Atan", "Atan"),
    UNARY("Atanh", "Atanh-4"),
    UNARY("Ceil", "Ceiling"),
    UNARY("Ceiling", "Ceiling"),
    UNARY("Cos", "Cos"),
    UNARY("Cosh", "Cosh"),
    UNARY("Erf", "Erf"),
    UNARY("Exp", "Exp"),
    UNARY("Floor", "Floor"),
    UNARY("Gelu", "Gelu-2"),
    UNARY("HSwish", "HSwish-4"),
    UNARY("Log", "Log"),
    UNARY("Mish", "Mish-4"),
    UNARY("Neg", "Negative"),
    UNARY("Negative", "Negative"),
    UNARY("Sign", "Sign"),
    UNARY("Sin", "Sin"),
    UNARY("Sinh", "Sinh"),
    UNARY("Softplus", "SoftPlus-4"),
    UNARY("Softsign", "SoftSign-9"),
    UNARY("Sqrt", "Sqrt"),
    UNARY("Tan", "Tan"),
    {0},
};
