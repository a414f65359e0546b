/* Functions of one operand that no epilogue applies. */
#include "layers/elementwise/binary.h"
#include "layers/elementwise/elementwise.h"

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
    irr_arithmetic kernel;
    result_rule rule;
} function;

/* X(layer type, members of its function) */
#define FUNCTIONS(X)                                                                                         \
    X(Abs, .real = fabs, .integer = absolute_integer, .kernel = IRR_ARITHMETIC_ABS)                          \
    X(Acos, .real = acos)                                                                                    \
    X(Acosh, .real = acosh)                                                                                  \
    X(Asin, .real = asin)                                                                                    \
    X(Asinh, .real = asinh)                                                                                  \
    X(Atan, .real = atan)                                                                                    \
    X(Atanh, .real = atanh)                                                                                  \
    X(BitwiseNot, .integer = inverted_integer)                                                               \
    X(Ceiling, .real = ceil, .integer = same_integer, .kernel = IRR_ARITHMETIC_CEILING)                      \
    X(Cos, .real = cos)                                                                                      \
    X(Cosh, .real = cosh)                                                                                    \
    X(Erf, .real = erf, .kernel = IRR_ARITHMETIC_ERF)                                                        \
    X(Exp, .real = exp, .kernel = IRR_ARITHMETIC_EXP, .rule = TRUNCATED)                                     \
    X(Floor, .real = floor, .integer = same_integer, .kernel = IRR_ARITHMETIC_FLOOR)                         \
    X(IsFinite, .real = is_finite, .rule = BOOLEAN)                                                          \
    X(IsInf, .real = is_infinite, .rule = BOOLEAN)                                                           \
    X(IsNaN, .real = is_nan, .rule = BOOLEAN)                                                                \
    X(Log, .real = log, .rule = TRUNCATED)                                                                   \
    X(LogicalNot, .real = is_zero)                                                                           \
    X(Negative, .real = negative, .integer = negative_integer, .kernel = IRR_ARITHMETIC_NEGATIVE)            \
    X(Round, .real = nearbyint, .integer = same_integer)                                                     \
    X(Sign, .real = sign)                                                                                    \
    X(Sin, .real = sin)                                                                                      \
    X(Sinh, .real = sinh)                                                                                    \
    X(SoftPlus, .real = soft_plus)                                                                           \
    X(SoftSign, .real = soft_sign)                                                                           \
    X(Sqrt, .real = sqrt, .kernel = IRR_ARITHMETIC_SQRT)                                                     \
    X(Tan, .real = tan)

#define AS_CODE(name, ...) FUNCTION_##name,
#define AS_FUNCTION(name, ...) {__VA_ARGS__},
enum { FUNCTIONS(AS_CODE) };
static const function functions[] = {FUNCTIONS(AS_FUNCTION)};

typedef struct unary_params {
    irr_elementwise operands;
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
    }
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

static irr_status run_vector(const irr_call *call) {
    return irr_elementwise_apply(call, ((const unary_params *)call->node->params)->function.kernel);
}

static void offer_unary(const irr_node *node, irr_offers *offers) {
    static const irr_impl vector = {.name = "elementwise", .run = run_vector, .pitched = true};
    static const irr_impl scalar = {.name = "elementwise-scalar", .run = run_unary, .pitched = true};
    const bool has_kernel =
        node->in[0]->type == IRR_F32 && ((const unary_params *)node->params)->function.kernel;
    irr_elementwise_offer(node, offers, has_kernel ? &vector : &scalar, has_kernel ? 0.5 : 20);
}

/* Selu: lambda * (x above 0, else alpha * (e^x - 1)), with alpha and lambda as inputs. */
static irr_status infer_selu(irr_node *node) {
    IRR_TRY(irr_output_like_input(node));
    for (int port = 0; port < 3; port++) {
        IRR_TRY(irr_expect_float(node, port));
        if (port > 0)
            IRR_TRY(irr_expect_one_element(node, port));
    }
    return irr_elementwise_attach(node, 0, 0);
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

static void offer_selu(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "elementwise-scalar", .run = run_selu, .pitched = true};
    irr_elementwise_offer(node, offers, &impl, 20);
}

#define AS_OP(name, ...)                                                                                     \
    {.type = #name,                                                                                          \
     .min_inputs = 1,                                                                                        \
     .max_inputs = 1,                                                                                        \
     .params_size = sizeof(unary_params),                                                                    \
     .code = FUNCTION_##name,                                                                                \
     .infer = infer_unary,                                                                                   \
     .reference = run_unary,                                                                                 \
     .offer = offer_unary},

const irr_op irr_unary_ops[] = {
    {.type = "Selu",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(irr_elementwise),
     .infer = infer_selu,
     .reference = run_selu,
     .offer = offer_selu},
    FUNCTIONS(AS_OP){0},
};
