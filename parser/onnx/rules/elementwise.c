/* Arithmetic, logic and changes of type. */
#include "parser/onnx/lowering/terms.h"

static void one_operand(onnx_call *c) {
    c->out[0] = unary(c, c->rule->layer, c->in[0]);
}

static void two_operands(onnx_call *c) {
    c->out[0] = binary(c, c->rule->layer, c->in[0], c->in[1]);
}

static void comparison(onnx_call *c) {
    c->out[0] = compare(c, c->rule->layer, c->in[0], c->in[1]);
}

static void many_operands(onnx_call *c) {
    c->out[0] = c->in[0];
    for (int i = 1; i < c->input_count; i++)
        c->out[0] = binary(c, c->rule->layer, c->out[0], c->in[i]);
}

static void mean(onnx_call *c) {
    many_operands(c);
    c->out[0] = divide(c, c->out[0], real(c, c->input_count));
}

static bool is_of(term value, const char *type, term x) {
    return value->producer->op && !strcmp(value->producer->type, type) && value->producer->input_count &&
           value->producer->in[0] == x;
}

/* Exporters spell SiLU and hard swish as products. NULL for any other. */
static term gated(onnx_call *c, term x, term gate) {
    double slope, offset;
    if (is_of(gate, "Sigmoid", x))
        return unary(c, "Swish-4", x);
    if (is_of(gate, "HardSigmoid", x) && gate->producer->input_count == 3 &&
        known_scalar(gate->producer->in[1], &slope) && known_scalar(gate->producer->in[2], &offset) &&
        fabs(slope - 1.0 / 6) < 1e-7 && offset == 0.5)
        return unary(c, "HSwish-4", x);
    return NULL;
}

static void product(onnx_call *c) {
    for (int port = 0; port < 2 && !c->out[0]; port++)
        c->out[0] = gated(c, c->in[port], c->in[!port]);
    if (!c->out[0])
        c->out[0] = multiply(c, c->in[0], c->in[1]);
}

static void power(onnx_call *c) {
    const irr_type type = type_of(c->in[0]), common = type_of(c->in[1]) == IRR_F32 ? IRR_F32 : type;
    c->out[0] = cast(c, binary(c, "Power", cast(c, c->in[0], common), cast(c, c->in[1], common)), type);
}

static void modulo(onnx_call *c) {
    c->out[0] = binary(c, irr_onnx_int(c, "fmod", 0) ? "Mod" : "FloorMod", c->in[0], c->in[1]);
}

static void bit_shift(onnx_call *c) {
    const bool right = irr_onnx_choice(c, "direction", "LEFT|RIGHT");
    c->out[0] = binary(c, right ? "BitwiseRightShift-15" : "BitwiseLeftShift-15", c->in[0], c->in[1]);
}

static void reciprocal(onnx_call *c) {
    c->out[0] = divide(c, real(c, 1), c->in[0]);
}

static void round_rule(onnx_call *c) {
    c->out[0] = rounded(c, c->in[0]);
}

/* Near 0, where exp(x) - 1 cancels, three terms of the series are exact enough. */
static void expm1_rule(onnx_call *c) {
    term x = c->in[0],
         series = multiply(c, x, plus(c, multiply(c, x, plus(c, times(c, x, 1.0 / 6), 0.5)), 1));
    c->out[0] = choose(c, compare(c, "Less", unary(c, "Abs", x), real(c, 0.03)), series,
                       plus(c, unary(c, "Exp", x), -1));
}

static void log1p_rule(onnx_call *c) {
    term x = c->in[0],
         series = multiply(c, x, plus(c, multiply(c, x, plus(c, times(c, x, 1.0 / 3), -0.5)), 1));
    c->out[0] = choose(c, compare(c, "Less", unary(c, "Abs", x), real(c, 0.02)), series,
                       unary(c, "Log", plus(c, x, 1)));
}

/* PyTorch exports atan2 as the Atan of a quotient. That of 0 / 0 is 0 there, and silent spectra have it. */
static void arc_tangent(onnx_call *c) {
    term x = c->in[0];
    const irr_node *quotient = x->producer;
    if (quotient->input_count == 2 && is_of(x, "Divide", quotient->in[0])) {
        term size = add(c, unary(c, "Abs", quotient->in[0]), unary(c, "Abs", quotient->in[1])),
             zero = like(c, x, 0);
        x = choose(c, compare(c, "Equal", size, zero), zero, x);
    }
    c->out[0] = unary(c, "Atan", x);
}

static void is_nan(onnx_call *c) {
    c->out[0] = typed(unary(c, "IsNaN-10", c->in[0]), IRR_BOOL);
}

static void is_inf(onnx_call *c) {
    term y =
        layer(c, "IsInf-10", 1, c->in, "detect_negative=%s detect_positive=%s",
              truth(irr_onnx_int(c, "detect_negative", 1)), truth(irr_onnx_int(c, "detect_positive", 1)));
    c->out[0] = ranked(typed(y, IRR_BOOL), c->in[0]->rank);
}

static void where(onnx_call *c) {
    c->out[0] = choose(c, c->in[0], c->in[1], c->in[2]);
}

static void clip(onnx_call *c) {
    double low = irr_onnx_real(c, "min", -FLT_MAX), high = irr_onnx_real(c, "max", FLT_MAX);
    term x = c->in[0];
    if (type_of(x) == IRR_F32 && (!c->in[1] || known_scalar(c->in[1], &low)) &&
        (!c->in[2] || known_scalar(c->in[2], &high))) {
        c->out[0] = clamp(c, x, fmin(low, high), high);
        return;
    }
    if (c->in[1])
        x = binary(c, "Maximum", x, as_scalar(c, c->in[1]));
    c->out[0] = c->in[2] ? binary(c, "Minimum", x, as_scalar(c, c->in[2])) : x;
}

static void convert(onnx_call *c, irr_type type) {
    const bool saturates = irr_onnx_int(c, "saturate", 1);
    if (irr_type_is_narrow(type) && (type != IRR_F8E4M3 && type != IRR_F8E5M2))
        irr_onnx_refuse(c, "to %s", irr_type_name(type));
    c->out[0] = type == IRR_BF16 || irr_type_is_narrow(type) ? rounded_to(c, c->in[0], type, saturates)
                                                             : cast(c, c->in[0], irr_type_computed(type));
}

static void cast_rule(onnx_call *c) {
    if (!irr_onnx_int(c, "to", 0))
        irr_onnx_invalid(c, "attribute to is missing");
    convert(c, irr_onnx_type_of(c, "to", IRR_F32));
}

static void cast_like(onnx_call *c) {
    convert(c, stored_type(c->in[1]));
}

#define UNARY(name, type) RULE(name, one_operand, 1, 1, .layer = (type))
#define BINARY(name, type) RULE(name, two_operands, 2, 2, .layer = (type))
#define COMPARISON(name, type) RULE(name, comparison, 2, 2, .layer = (type))

const irr_onnx_rule irr_onnx_elementwise_rules[] = {
    BINARY("Add", "Add"),
    BINARY("Sub", "Subtract"),
    RULE("Mul", product, 2, 2),
    BINARY("Div", "Divide"),
    RULE("Cast", cast_rule, 1, 1, .ignored = " round_mode "),
    RULE("CastLike", cast_like, 2, 2, .ignored = " round_mode "),
    RULE("Pow", power, 2, 2),
    RULE("Mod", modulo, 2, 2),
    RULE("Where", where, 3, 3),
    RULE("Clip", clip, 1, 3),
    RULE("Sum", many_operands, 1, IRR_MANY, .layer = "Add"),
    RULE("Max", many_operands, 1, IRR_MANY, .layer = "Maximum"),
    RULE("Min", many_operands, 1, IRR_MANY, .layer = "Minimum"),
    RULE("Mean", mean, 1, IRR_MANY, .layer = "Add"),
    COMPARISON("Equal", "Equal"),
    COMPARISON("Less", "Less"),
    COMPARISON("LessOrEqual", "LessEqual"),
    COMPARISON("Greater", "Greater"),
    COMPARISON("GreaterOrEqual", "GreaterEqual"),
    COMPARISON("And", "LogicalAnd"),
    COMPARISON("Or", "LogicalOr"),
    COMPARISON("Xor", "LogicalXor-2"),
    UNARY("Not", "LogicalNot"),
    BINARY("BitwiseAnd", "BitwiseAnd-13"),
    BINARY("BitwiseOr", "BitwiseOr-13"),
    BINARY("BitwiseXor", "BitwiseXor-13"),
    UNARY("BitwiseNot", "BitwiseNot-13"),
    RULE("BitShift", bit_shift, 2, 2),
    UNARY("Abs", "Abs"),
    UNARY("Neg", "Negative"),
    UNARY("Sign", "Sign"),
    UNARY("Ceil", "Ceiling"),
    UNARY("Floor", "Floor"),
    RULE("Round", round_rule, 1, 1),
    RULE("Reciprocal", reciprocal, 1, 1),
    UNARY("Sqrt", "Sqrt"),
    UNARY("Exp", "Exp"),
    UNARY("Log", "Log"),
    RULE("Expm1", expm1_rule, 1, 1),
    RULE("Log1p", log1p_rule, 1, 1),
    UNARY("Erf", "Erf"),
    UNARY("Sin", "Sin"),
    UNARY("Cos", "Cos"),
    UNARY("Tan", "Tan"),
    UNARY("Asin", "Asin"),
    UNARY("Acos", "Acos"),
    RULE("Atan", arc_tangent, 1, 1),
    UNARY("Sinh", "Sinh"),
    UNARY("Cosh", "Cosh"),
    UNARY("Asinh", "Asinh-4"),
    UNARY("Acosh", "Acosh-4"),
    UNARY("Atanh", "Atanh-4"),
    RULE("IsNaN", is_nan, 1, 1),
    RULE("IsInf", is_inf, 1, 1),
    {0},
};
