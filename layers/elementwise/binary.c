/* Arithmetic, comparison, logic and bit operations on two broadcast operands, and PReLU. */
#include "layers/elementwise/binary.h"
#include "layers/elementwise/elementwise.h"
#include "layers/kernels/arithmetic.h"

#include <math.h>

/* Those that have a vector kernel share its number. */
typedef enum operation {
    ADD = IRR_ARITHMETIC_ADD,
    SUBTRACT = IRR_ARITHMETIC_SUBTRACT,
    MULTIPLY = IRR_ARITHMETIC_MULTIPLY,
    DIVIDE = IRR_ARITHMETIC_DIVIDE,
    MAXIMUM = IRR_ARITHMETIC_MAXIMUM,
    MINIMUM = IRR_ARITHMETIC_MINIMUM,
    SQUARED_DIFFERENCE = IRR_ARITHMETIC_SQUARED_DIFFERENCE,
    PRELU = IRR_ARITHMETIC_PRELU,
    POWER,
    MOD,
    FLOOR_MOD,
    FLOOR_DIVIDE,
    /* From here on the result is boolean, */
    EQUAL,
    NOT_EQUAL,
    LESS,
    LESS_EQUAL,
    GREATER,
    GREATER_EQUAL,
    LOGICAL_AND,
    LOGICAL_OR,
    LOGICAL_XOR,
    /* and from here on it is not, and floats are refused. */
    BITWISE_AND,
    BITWISE_OR,
    BITWISE_XOR,
    LEFT_SHIFT,
    RIGHT_SHIFT
} operation;

typedef struct binary_params {
    irr_elementwise operands;
    operation operation;
    irr_arithmetic kernel;
    bool open_quotient;
} binary_params;

enum { CHUNK = 256 };

/* The kernel for a power whose exponent is one constant. */
static irr_status choose_power(irr_node *node, irr_arithmetic *kernel) {
    static const struct {
        float exponent;
        irr_arithmetic kernel;
    } powers[] = {{2, IRR_ARITHMETIC_SQUARE},
                  {3, IRR_ARITHMETIC_CUBE},
                  {0.5F, IRR_ARITHMETIC_SQRT},
                  {-1, IRR_ARITHMETIC_INVERSE},
                  {-0.5F, IRR_ARITHMETIC_INVERSE_SQRT}};
    if (!node->in[1]->constant || irr_count(node->in[1]) != 1 || !irr_same_shape(node->in[0], node->out[0]))
        return IRR_OK;
    float exponent;
    IRR_TRY(irr_constant_float(node->in[1], &exponent));
    for (int i = 0; i < IRR_LENGTH(powers); i++)
        if (powers[i].exponent == exponent)
            *kernel = powers[i].kernel;
    return IRR_OK;
}

static irr_status infer_binary(irr_node *node) {
    binary_params *params = node->params;
    const operation code = (operation)node->op->code;
    const irr_type type = node->in[0]->type;
    IRR_TRY(irr_expect_same_type(node, 1, 0));
    IRR_REQUIRE(code >= EQUAL || type != IRR_BOOL, "the inputs cannot be boolean");
    IRR_REQUIRE(code < BITWISE_AND || type != IRR_F32, "the inputs cannot be floats");
    IRR_REQUIRE(code < LEFT_SHIFT || type != IRR_BOOL, "the inputs cannot be boolean");
    IRR_TRY(irr_elementwise_infer(node, 2, 0, code >= EQUAL && code < BITWISE_AND ? IRR_BOOL : type));

    params->operation = code;
    if (type == IRR_F32) {
        params->kernel = code <= PRELU ? (irr_arithmetic)code : IRR_ARITHMETIC_NONE;
        return code == POWER ? choose_power(node, &params->kernel) : IRR_OK;
    }
    params->open_quotient = code == DIVIDE;
    return code == DIVIDE ? irr_attr_bool(node, "m_pythondiv", &params->open_quotient) : IRR_OK;
}

static irr_status infer_prelu(irr_node *node) {
    binary_params *params = node->params;
    const irr_value *x = node->in[0], *slope = node->in[1];
    IRR_TRY(irr_expect_same_type(node, 1, 0));
    IRR_TRY(irr_output_like_input(node));
    params->operation = PRELU;
    params->kernel = x->type == IRR_F32 ? IRR_ARITHMETIC_PRELU : IRR_ARITHMETIC_NONE;
    const bool per_channel = slope->rank == 1 && x->rank >= 2 && slope->dims[0] == x->dims[1];
    IRR_TRY(irr_elementwise_attach(node, 0, 0));
    return irr_elementwise_attach(node, 1, per_channel ? 1 : (int)irr_max(x->rank - slope->rank, 0));
}

/* One case of a switch over operations: the loop is inside it, so that folding weights is quick. */
#define EACH(type, expression)                                                                               \
    for (int64_t i = 0; i < count; i++) {                                                                    \
        const type x = a[i * a_step], y = b[i * b_step];                                                     \
        dst[i] = (expression);                                                                               \
    }                                                                                                        \
    break

static float floor_remainder(float x, float y) {
    const float rest = fmodf(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/* clang-format off */
static void compute_floats(operation code, const float *a, int64_t a_step, const float *b, int64_t b_step,
                           float *dst, int64_t count) {
    switch (code) {
    case ADD:                EACH(float, x + y);
    case SUBTRACT:           EACH(float, x - y);
    case MULTIPLY:           EACH(float, x * y);
    case DIVIDE:             EACH(float, x / y);
    case MAXIMUM:            EACH(float, x > y ? x : y);
    case MINIMUM:            EACH(float, x < y ? x : y);
    case SQUARED_DIFFERENCE: EACH(float, (x - y) * (x - y));
    case PRELU:              EACH(float, x < 0 ? x * y : x);
    case POWER:              EACH(float, powf(x, y));
    case MOD:                EACH(float, fmodf(x, y));
    default:                 EACH(float, floor_remainder(x, y));
    }
}

static void compare_floats(operation code, const float *a, int64_t a_step, const float *b, int64_t b_step,
                           uint8_t *dst, int64_t count) {
    switch (code) {
    case EQUAL:         EACH(float, x == y);
    case NOT_EQUAL:     EACH(float, x != y);
    case LESS:          EACH(float, x < y);
    case LESS_EQUAL:    EACH(float, x <= y);
    case GREATER:       EACH(float, x > y);
    case GREATER_EQUAL: EACH(float, x >= y);
    case LOGICAL_AND:   EACH(float, x != 0 && y != 0);
    case LOGICAL_OR:    EACH(float, x != 0 || y != 0);
    default:            EACH(float, (x != 0) != (y != 0));
    }
}
/* clang-format on */

/* Integers are computed in 64 bits and wrap. `sign` is the sign bit, or 0 for u64. */
static uint64_t divide(operation code, uint64_t x, uint64_t y, uint64_t sign) {
    if (y == 0)
        return 0;
    const uint64_t dividend = x & sign ? -x : x, divisor = y & sign ? -y : y;
    const bool negative = (x ^ y) & sign;
    uint64_t quotient = dividend / divisor;
    quotient += negative && dividend % divisor && (code == FLOOR_DIVIDE || code == FLOOR_MOD);
    quotient = negative ? -quotient : quotient;
    return code == MOD || code == FLOOR_MOD ? x - quotient * y : quotient;
}

static uint64_t power(uint64_t base, uint64_t exponent, uint64_t sign) {
    if (exponent & sign && base != 1 && base != UINT64_MAX)
        return 0;
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

static uint64_t shift_right(uint64_t x, uint64_t bits, uint64_t sign) {
    const uint64_t fill = x & sign ? UINT64_MAX : 0;
    return bits < 64 ? ((x ^ fill) >> bits) ^ fill : fill;
}

/* clang-format off */
static void compute_integers(operation code, uint64_t sign, const uint64_t *a, int64_t a_step,
                             const uint64_t *b, int64_t b_step, uint64_t *dst, int64_t count) {
    switch (code) {
    case ADD:                EACH(uint64_t, x + y);
    case SUBTRACT:           EACH(uint64_t, x - y);
    case MULTIPLY:           EACH(uint64_t, x * y);
    case MAXIMUM:            EACH(uint64_t, (x ^ sign) > (y ^ sign) ? x : y);
    case MINIMUM:            EACH(uint64_t, (x ^ sign) < (y ^ sign) ? x : y);
    case SQUARED_DIFFERENCE: EACH(uint64_t, (x - y) * (x - y));
    case PRELU:              EACH(uint64_t, x & sign ? x * y : x);
    case POWER:              EACH(uint64_t, power(x, y, sign));
    case EQUAL:              EACH(uint64_t, x == y);
    case NOT_EQUAL:          EACH(uint64_t, x != y);
    case LESS:               EACH(uint64_t, (x ^ sign) < (y ^ sign));
    case LESS_EQUAL:         EACH(uint64_t, (x ^ sign) <= (y ^ sign));
    case GREATER:            EACH(uint64_t, (x ^ sign) > (y ^ sign));
    case GREATER_EQUAL:      EACH(uint64_t, (x ^ sign) >= (y ^ sign));
    case LOGICAL_AND:        EACH(uint64_t, x && y);
    case LOGICAL_OR:         EACH(uint64_t, x || y);
    case LOGICAL_XOR:        EACH(uint64_t, !x != !y);
    case BITWISE_AND:        EACH(uint64_t, x & y);
    case BITWISE_OR:         EACH(uint64_t, x | y);
    case BITWISE_XOR:        EACH(uint64_t, x ^ y);
    case LEFT_SHIFT:         EACH(uint64_t, y < 64 ? x << y : 0);
    case RIGHT_SHIFT:        EACH(uint64_t, shift_right(x, y, sign));
    default:                 EACH(uint64_t, divide(code, x, y, sign));
    }
}
/* clang-format on */

static void integer_row(const irr_node *node, const irr_block *block, int64_t row) {
    const binary_params *params = node->params;
    const irr_type type = node->in[0]->type, result_type = node->out[0]->type;
    for (int64_t i = 0; i < block->length; i += CHUNK) {
        const int64_t count = irr_min(CHUNK, block->length - i);
        uint64_t wide[3][CHUNK];
        for (int k = 1; k <= 2; k++)
            irr_convert(type,
                        (char *)irr_block_row(block, k, row, type) + i * block->step[k] * irr_type_size(type),
                        IRR_I64, wide[k], block->step[k] ? count : 1);
        compute_integers(params->operation, type == IRR_U64 ? 0 : UINT64_C(1) << 63, wide[1], block->step[1],
                         wide[2], block->step[2], wide[0], count);
        irr_convert(IRR_I64, wide[0], result_type,
                    (char *)irr_block_row(block, 0, row, result_type) + i * irr_type_size(result_type),
                    count);
    }
}

static void reference_block(const void *argument, const irr_block *block) {
    const irr_node *node = argument;
    const binary_params *params = node->params;
    for (int64_t row = 0; row < block->rows; row++) {
        if (node->in[0]->type != IRR_F32) {
            integer_row(node, block, row);
            continue;
        }
        const float *a = irr_block_row(block, 1, row, IRR_F32), *b = irr_block_row(block, 2, row, IRR_F32);
        void *dst = irr_block_row(block, 0, row, node->out[0]->type);
        if (params->operation >= EQUAL)
            compare_floats(params->operation, a, block->step[1], b, block->step[2], dst, block->length);
        else
            compute_floats(params->operation, a, block->step[1], b, block->step[2], dst, block->length);
    }
}

static irr_status run_reference(const irr_call *call) {
    const binary_params *params = call->node->params;
    const bool slow = params->operation >= POWER && params->operation < EQUAL;
    return irr_elementwise_run(call, slow ? 30 : 2, reference_block, call->node);
}

static irr_status run_vector(const irr_call *call) {
    return irr_elementwise_apply(call, ((const binary_params *)call->node->params)->kernel);
}

static void offer_binary(const irr_node *node, irr_offers *offers) {
    static const irr_impl vector = {.name = "elementwise", .run = run_vector, .pitched = true};
    static const irr_impl scalar = {.name = "elementwise-scalar", .run = run_reference, .pitched = true};
    const binary_params *params = node->params;
    irr_elementwise_offer(node, offers, params->kernel ? &vector : &scalar, params->kernel ? 0 : 2);
}

#define BINARY_WITH(name, operation, rule)                                                                   \
    {                                                                                                        \
        .type = (name), .min_inputs = 2, .max_inputs = 2, .params_size = sizeof(binary_params),              \
        .code = (operation), .infer = (rule), .reference = run_reference, .offer = offer_binary              \
    }
#define BINARY(name, operation) BINARY_WITH(name, operation, infer_binary)

bool irr_is_open_quotient(const irr_value *value) {
    const irr_node *node = value->producer;
    return node->op->infer == infer_binary && ((const binary_params *)node->params)->open_quotient;
}

irr_status irr_infer_floor_of_quotient(irr_node *node) {
    static const irr_op floor_division = BINARY("Floor", FLOOR_DIVIDE);
    const irr_node *division = node->in[0]->producer;
    for (int i = 0; i < division->attribute_count; i++)
        IRR_TRY(irr_attr_set(node, division->attributes[i].key, division->attributes[i].text));
    irr_node_set_input(node, 0, division->in[0]);
    IRR_TRY(irr_node_append_input(node, division->in[1]));
    node->op = &floor_division;
    IRR_ALLOCATED(node->params = IRR_NEW(node->graph->region, binary_params, 1));
    return infer_binary(node);
}

const irr_op irr_binary_ops[] = {
    BINARY("Add", ADD),
    BINARY("Subtract", SUBTRACT),
    BINARY("Multiply", MULTIPLY),
    BINARY("Divide", DIVIDE),
    BINARY("Maximum", MAXIMUM),
    BINARY("Minimum", MINIMUM),
    BINARY("SquaredDifference", SQUARED_DIFFERENCE),
    BINARY("Power", POWER),
    BINARY("Mod", MOD),
    BINARY("FloorMod", FLOOR_MOD),
    BINARY("Equal", EQUAL),
    BINARY("NotEqual", NOT_EQUAL),
    BINARY("Less", LESS),
    BINARY("LessEqual", LESS_EQUAL),
    BINARY("Greater", GREATER),
    BINARY("GreaterEqual", GREATER_EQUAL),
    BINARY("LogicalAnd", LOGICAL_AND),
    BINARY("LogicalOr", LOGICAL_OR),
    BINARY("LogicalXor", LOGICAL_XOR),
    BINARY("Xor", LOGICAL_XOR),
    BINARY("BitwiseAnd", BITWISE_AND),
    BINARY("BitwiseOr", BITWISE_OR),
    BINARY("BitwiseXor", BITWISE_XOR),
    BINARY("BitwiseLeftShift", LEFT_SHIFT),
    BINARY("BitwiseRightShift", RIGHT_SHIFT),
    BINARY_WITH("PReLU", PRELU, infer_prelu),
    {0},
};
