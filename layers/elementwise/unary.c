/* Functions of one operand that no epilogue applies. */
#include "layers/elementwise/binary.h"
#include "layers/elementwise/map.h"

#include <math.h>

static double negative(double x) {
    return -x;
}
static double sign(double x) {
    return x > 0 ? 1 : x < 0 ? -1 : x;
}
static double soft_plus(double x) {
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}
static double soft_sign(double x) {
    return x / (1 + fabs(x));
}
static double is_zero(double x) {
    return x == 0;
}
static double is_nan(double x) {
    return isnan(x) != 0;
}
static double is_finite(double x) {
    return isfinite(x) != 0;
}
static double is_infinite(double x) {
    return isinf(x) != 0;
}

static uint64_t same_integer(uint64_t x, bool negative) {
    (void)negative;
    return x;
}
static uint64_t negative_integer(uint64_t x, bool negative) {
    (void)negative;
    return -x;
}
static uint64_t inverted_integer(uint64_t x, bool negative) {
    (void)negative;
    return ~x;
}
static uint64_t absolute_integer(uint64_t x, bool negative) {
    return negative ? -x : x;
}

typedef enum result_rule {
    ROUNDED,   /* of the input's type; integers go through `real` and are rounded to nearest */
    TRUNCATED, /* likewise, towards zero */
    BOOLEAN
} result_rule;

typedef struct function {
    double (*real)(double);
    uint64_t (*integer)(uint64_t x, bool negative); /* where `real` would lose bits */
    irr_operation kernel;
    int classes; /* for IRR_MAP_CLASSIFY */
    result_rule rule;
} function;

/* X(layer type, members of its function) */
#define FUNCTIONS(X)                                                                                         \
    X(Abs, .real = fabs, .integer = absolute_integer, .kernel = IRR_MAP_ABS)                                 \
    X(Acos, .real = acos, .kernel = IRR_MAP_ACOS)                                                            \
    X(Acosh, .real = acosh, .kernel = IRR_MAP_ACOSH)                                                         \
    X(Asin, .real = asin, .kernel = IRR_MAP_ASIN)                                                            \
    X(Asinh, .real = asinh, .kernel = IRR_MAP_ASINH)                                                         \
    X(Atan, .real = atan, .kernel = IRR_MAP_ATAN)                                                            \
    X(Atanh, .real = atanh, .kernel = IRR_MAP_ATANH)                                                         \
    X(BitwiseNot, .integer = inverted_integer, .kernel = IRR_MAP_BITWISE_NOT)                                \
    X(Ceiling, .real = ceil, .integer = same_integer, .kernel = IRR_MAP_CEILING)                             \
    X(Cos, .real = cos, .kernel = IRR_MAP_COS)                                                               \
    X(Cosh, .real = cosh, .kernel = IRR_MAP_COSH)                                                            \
    X(Erf, .real = erf, .kernel = IRR_MAP_ERF)                                                               \
    X(Exp, .real = exp, .rule = TRUNCATED, .kernel = IRR_MAP_EXP)                                            \
    X(Floor, .real = floor, .integer = same_integer, .kernel = IRR_MAP_FLOOR)                                \
    X(IsFinite, .real = is_finite, .rule = BOOLEAN, .kernel = IRR_MAP_CLASSIFY, .classes = IRR_CLASS_FINITE) \
    X(IsInf, .real = is_infinite, .rule = BOOLEAN, .kernel = IRR_MAP_CLASSIFY)                               \
    X(IsNaN, .real = is_nan, .rule = BOOLEAN, .kernel = IRR_MAP_CLASSIFY, .classes = IRR_CLASS_NAN)          \
    X(Log, .real = log, .rule = TRUNCATED, .kernel = IRR_MAP_LOG)                                            \
    X(LogicalNot, .real = is_zero, .kernel = IRR_MAP_LOGICAL_NOT)                                            \
    X(Negative, .real = negative, .integer = negative_integer, .kernel = IRR_MAP_NEGATIVE)                   \
    X(Round, .real = nearbyint, .integer = same_integer, .kernel = IRR_MAP_ROUND_TO_EVEN)                    \
    X(Sign, .real = sign, .kernel = IRR_MAP_SIGN)                                                            \
    X(Sin, .real = sin, .kernel = IRR_MAP_SIN)                                                               \
    X(Sinh, .real = sinh, .kernel = IRR_MAP_SINH)                                                            \
    X(SoftPlus, .real = soft_plus, .kernel = IRR_MAP_SOFT_PLUS)                                              \
    X(SoftSign, .real = soft_sign, .kernel = IRR_MAP_SOFT_SIGN)                                              \
    X(Sqrt, .real = sqrt, .kernel = IRR_MAP_SQRT)                                                            \
    X(Tan, .real = tan, .kernel = IRR_MAP_TAN)

#define AS_CODE(name, ...) FUNCTION_##name,
#define AS_FUNCTION(name, ...) {__VA_ARGS__},
enum { FUNCTIONS(AS_CODE) };
static const function functions[] = {FUNCTIONS(AS_FUNCTION)};

typedef struct unary_params {
    irr_map map;
    function function;
} unary_params;

static double never(double x) {
    (void)x;
    return 0;
}
static double is_plus_infinity(double x) {
    return x == INFINITY;
}
static double is_minus_infinity(double x) {
    return x == -INFINITY;
}

static irr_status choose_infinities(const irr_node *node, function *f) {
    bool minus = true, plus = true;
    IRR_TRY(irr_attr_bool(node, "detect_negative", &minus));
    IRR_TRY(irr_attr_bool(node, "detect_positive", &plus));
    f->classes = minus * IRR_CLASS_MINUS_INFINITY | plus * IRR_CLASS_PLUS_INFINITY;
    if (!minus || !plus)
        f->real = minus ? is_minus_infinity : plus ? is_plus_infinity : never;
    return IRR_OK;
}

static irr_status infer_unary(irr_node *node) {
    function *f = &((unary_params *)node->params)->function;
    const irr_value *x = node->in[0];
    const int code = node->op->code;
    if (code == FUNCTION_Floor && irr_is_open_quotient(x))
        return irr_infer_floor_of_quotient(node);
    const bool inverts = code == FUNCTION_LogicalNot || code == FUNCTION_BitwiseNot;
    IRR_REQUIRE(x->type != IRR_BOOL || inverts, "the input cannot be boolean");
    *f = functions[x->type == IRR_BOOL ? FUNCTION_LogicalNot : code];
    IRR_REQUIRE(f->real || x->type != IRR_F32, "the input cannot be of a float type");
    if (code == FUNCTION_IsInf)
        IRR_TRY(choose_infinities(node, f));
    if (code == FUNCTION_Round) {
        int away = 0;
        IRR_TRY(irr_attr_choice(node, "mode", "half_to_even|half_away_from_zero", &away));
        f->real = away ? round : nearbyint;
        f->kernel = away ? IRR_MAP_ROUND_AWAY : IRR_MAP_ROUND_TO_EVEN;
    }
    *(irr_map *)node->params = (irr_map){.operation = f->kernel, .parameters = {f->classes}};
    IRR_TRY(irr_value_set(node->out[0], f->rule == BOOLEAN ? IRR_BOOL : x->type, x->rank, x->dims));
    return irr_elementwise_attach(node, 0, 0);
}

static void unary_block(const void *argument, const irr_block *block) {
    const irr_node *node = argument;
    const function *f = &((const unary_params *)node->params)->function;
    const irr_type from = node->in[0]->type, to = node->out[0]->type;
    for (int64_t row = 0; row < block->rows; row++) {
        const void *src = irr_block_row(block, 1, row, from);
        void *dst = irr_block_row(block, 0, row, to);
        for (int64_t i = 0; i < block->length; i++) {
            if (to == IRR_F32) {
                ((float *)dst)[i] = (float)f->real(((const float *)src)[i]);
            } else if (f->integer) {
                const int64_t x = irr_load_integer(from, src, i);
                irr_store_integer(to, dst, i, (int64_t)f->integer(x, x < 0 && from != IRR_U64));
            } else {
                const double y = f->real(irr_load_real(from, src, i));
                irr_store_real(to, dst, i, f->rule == ROUNDED ? round(y) : y);
            }
        }
    }
}

static irr_status run_unary(const irr_call *call) {
    return irr_elementwise_run(call, 20, unary_block, call->node);
}

/* Selu: lambda * (x above 0, else alpha * (e^x - 1)), with alpha and lambda as inputs. */
static irr_status infer_selu(irr_node *node) {
    IRR_TRY(irr_output_like_input(node));
    for (int port = 0; port < 3; port++) {
        IRR_TRY(irr_expect_float(node, port));
        if (port > 0)
            IRR_TRY(irr_expect_one_element(node, port));
        IRR_TRY(irr_elementwise_attach(node, port, 0));
    }
    ((irr_map *)node->params)->operation = IRR_MAP_SELU;
    return IRR_OK;
}

static void selu_block(const void *argument, const irr_block *block) {
    const irr_call *call = argument;
    const float alpha = *(const float *)call->in[1], lambda = *(const float *)call->in[2];
    for (int64_t row = 0; row < block->rows; row++) {
        const float *src = irr_block_row(block, 1, row, IRR_F32);
        float *dst = irr_block_row(block, 0, row, IRR_F32);
        for (int64_t i = 0; i < block->length; i++)
            dst[i] = lambda * (src[i] > 0 ? src[i] : alpha * expm1f(src[i]));
    }
}

static irr_status run_selu(const irr_call *call) {
    return irr_elementwise_run(call, 20, selu_block, call);
}

#define AS_OP(name, ...)                                                                                     \
    {.type = #name,                                                                                          \
     .min_inputs = 1,                                                                                        \
     .max_inputs = 1,                                                                                        \
     .params_size = sizeof(unary_params),                                                                    \
     .code = FUNCTION_##name,                                                                                \
     .infer = infer_unary,                                                                                   \
     .reference = run_unary,                                                                                 \
     .offer = irr_map_offer},

const irr_op irr_unary_ops[] = {
    {.type = "Selu",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(irr_map),
     .infer = infer_selu,
     .reference = run_selu,
     .offer = irr_map_offer},
    FUNCTIONS(AS_OP){0},
};
