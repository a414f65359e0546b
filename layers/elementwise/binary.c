/* Arithmetic, comparison, logic and bit operations on two broadcast operands, and PReLU. */
#include "layers/elementwise/binary.h"
#include "layers/elementwise/map.h"

#include <math.h>

typedef struct binary_params {
    irr_map map;
    bool open_quotient;
} binary_params;

enum { CHUNK = 256, LARGEST_WHOLE_EXPONENT = 8 };

/* Some constant exponents have quicker kernels, of one operand. */
static irr_status choose_power(irr_node *node, irr_map *map) {
    if (!node->in[1]->constant || irr_count(node->in[1]) != 1)
        return IRR_OK;
    float exponent;
    IRR_TRY(irr_constant_float(node->in[1], &exponent));
    if (exponent >= 1 && exponent <= LARGEST_WHOLE_EXPONENT && exponent == floorf(exponent)) {
        map->operation = IRR_MAP_WHOLE_POWER;
        map->parameters[0] = (int64_t)exponent;
    } else if (node->in[0]->type == IRR_F32 && (exponent == -1 || fabsf(exponent) == 0.5F)) {
        map->operation = exponent == -1 ? IRR_MAP_INVERSE
                         : exponent < 0 ? IRR_MAP_INVERSE_SQRT
                                        : IRR_MAP_SQRT;
    }
    return IRR_OK;
}

static irr_status infer_binary(irr_node *node) {
    binary_params *params = node->params;
    const irr_operation code = (irr_operation)node->op->code;
    const irr_type type = node->in[0]->type;
    IRR_TRY(irr_expect_same_type(node, 1, 0));
    IRR_REQUIRE(code >= IRR_MAP_EQUAL || type != IRR_BOOL, "the inputs cannot be boolean");
    IRR_REQUIRE(code < IRR_MAP_BITWISE_AND || type != IRR_F32, "the inputs cannot be floats");
    IRR_REQUIRE(code < IRR_MAP_LEFT_SHIFT || type != IRR_BOOL, "the inputs cannot be boolean");
    IRR_TRY(irr_elementwise_infer(node, 2, 0,
                                  code >= IRR_MAP_EQUAL && code < IRR_MAP_BITWISE_AND ? IRR_BOOL : type));

    params->map.operation = code;
    if (code == IRR_MAP_POWER)
        return choose_power(node, &params->map);
    if (type == IRR_F32)
        return IRR_OK;
    params->open_quotient = code == IRR_MAP_DIVIDE;
    return code == IRR_MAP_DIVIDE ? irr_attr_bool(node, "m_pythondiv", &params->open_quotient) : IRR_OK;
}

static irr_status infer_prelu(irr_node *node) {
    binary_params *params = node->params;
    const irr_value *x = node->in[0], *slope = node->in[1];
    IRR_TRY(irr_expect_same_type(node, 1, 0));
    IRR_TRY(irr_output_like_input(node));
    params->map.operation = IRR_MAP_PRELU;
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
static void compute_floats(irr_operation code, const float *a, int64_t a_step, const float *b,
                           int64_t b_step, float *dst, int64_t count) {
    switch (code) {
    case IRR_MAP_ADD:                EACH(float, x + y);
    case IRR_MAP_SUBTRACT:           EACH(float, x - y);
    case IRR_MAP_MULTIPLY:           EACH(float, x * y);
    case IRR_MAP_DIVIDE:             EACH(float, x / y);
    case IRR_MAP_MAXIMUM:            EACH(float, x > y ? x : y);
    case IRR_MAP_MINIMUM:            EACH(float, x < y ? x : y);
    case IRR_MAP_SQUARED_DIFFERENCE: EACH(float, (x - y) * (x - y));
    case IRR_MAP_PRELU:              EACH(float, x < 0 ? x * y : x);
    case IRR_MAP_POWER:              EACH(float, powf(x, y));
    case IRR_MAP_MOD:                EACH(float, fmodf(x, y));
    default:                         EACH(float, floor_remainder(x, y));
    }
}

static void compare_floats(irr_operation code, const float *a, int64_t a_step, const float *b,
                           int64_t b_step, uint8_t *dst, int64_t count) {
    switch (code) {
    case IRR_MAP_EQUAL:              EACH(float, x == y);
    case IRR_MAP_NOT_EQUAL:          EACH(float, x != y);
    case IRR_MAP_LESS:               EACH(float, x < y);
    case IRR_MAP_LESS_EQUAL:         EACH(float, x <= y);
    case IRR_MAP_GREATER:            EACH(float, x > y);
    case IRR_MAP_GREATER_EQUAL:      EACH(float, x >= y);
    case IRR_MAP_LOGICAL_AND:        EACH(float, x != 0 && y != 0);
    case IRR_MAP_LOGICAL_OR:         EACH(float, x != 0 || y != 0);
    default:                         EACH(float, (x != 0) != (y != 0));
    }
}
/* clang-format on */

/* Integers are computed in 64 bits and wrap. `sign` is the sign bit, or 0 for u64. */
static uint64_t divide(irr_operation code, uint64_t x, uint64_t y, uint64_t sign) {
    if (y == 0)
        return 0;
    const uint64_t dividend = x & sign ? -x : x, divisor = y & sign ? -y : y;
    const bool negative = (x ^ y) & sign;
    uint64_t quotient = dividend / divisor;
    quotient += negative && dividend % divisor && (code == IRR_MAP_FLOOR_DIVIDE || code == IRR_MAP_FLOOR_MOD);
    quotient = negative ? -quotient : quotient;
    return code == IRR_MAP_MOD || code == IRR_MAP_FLOOR_MOD ? x - quotient * y : quotient;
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
static void compute_integers(irr_operation code, uint64_t sign, const uint64_t *a, int64_t a_step,
                             const uint64_t *b, int64_t b_step, uint64_t *dst, int64_t count) {
    switch (code) {
    case IRR_MAP_ADD:                EACH(uint64_t, x + y);
    case IRR_MAP_SUBTRACT:           EACH(uint64_t, x - y);
    case IRR_MAP_MULTIPLY:           EACH(uint64_t, x * y);
    case IRR_MAP_MAXIMUM:            EACH(uint64_t, (x ^ sign) > (y ^ sign) ? x : y);
    case IRR_MAP_MINIMUM:            EACH(uint64_t, (x ^ sign) < (y ^ sign) ? x : y);
    case IRR_MAP_SQUARED_DIFFERENCE: EACH(uint64_t, (x - y) * (x - y));
    case IRR_MAP_PRELU:              EACH(uint64_t, x & sign ? x * y : x);
    case IRR_MAP_POWER:              EACH(uint64_t, power(x, y, sign));
    case IRR_MAP_EQUAL:              EACH(uint64_t, x == y);
    case IRR_MAP_NOT_EQUAL:          EACH(uint64_t, x != y);
    case IRR_MAP_LESS:               EACH(uint64_t, (x ^ sign) < (y ^ sign));
    case IRR_MAP_LESS_EQUAL:         EACH(uint64_t, (x ^ sign) <= (y ^ sign));
    case IRR_MAP_GREATER:            EACH(uint64_t, (x ^ sign) > (y ^ sign));
    case IRR_MAP_GREATER_EQUAL:      EACH(uint64_t, (x ^ sign) >= (y ^ sign));
    case IRR_MAP_LOGICAL_AND:        EACH(uint64_t, x && y);
    case IRR_MAP_LOGICAL_OR:         EACH(uint64_t, x || y);
    case IRR_MAP_LOGICAL_XOR:        EACH(uint64_t, !x != !y);
    case IRR_MAP_BITWISE_AND:        EACH(uint64_t, x & y);
    case IRR_MAP_BITWISE_OR:         EACH(uint64_t, x | y);
    case IRR_MAP_BITWISE_XOR:        EACH(uint64_t, x ^ y);
    case IRR_MAP_LEFT_SHIFT:         EACH(uint64_t, y < 64 ? x << y : 0);
    case IRR_MAP_RIGHT_SHIFT:        EACH(uint64_t, shift_right(x, y, sign));
    default:                         EACH(uint64_t, divide(code, x, y, sign));
    }
}
/* clang-format on */

static void integer_row(const irr_node *node, const irr_block *block, int64_t row) {
    const irr_operation code = (irr_operation)node->op->code;
    const irr_type type = node->in[0]->type, result_type = node->out[0]->type;
    for (int64_t i = 0; i < block->length; i += CHUNK) {
        const int64_t count = irr_min(CHUNK, block->length - i);
        uint64_t wide[3][CHUNK];
        for (int k = 1; k <= 2; k++)
            irr_convert(type,
                        (char *)irr_block_row(block, k, row, type) + i * block->step[k] * irr_type_size(type),
                        IRR_I64, wide[k], block->step[k] ? count : 1);
        compute_integers(code, type == IRR_U64 ? 0 : UINT64_C(1) << 63, wide[1], block->step[1], wide[2],
                         block->step[2], wide[0], count);
        irr_convert(IRR_I64, wide[0], result_type,
                    (char *)irr_block_row(block, 0, row, result_type) + i * irr_type_size(result_type),
                    count);
    }
}

static void reference_block(const void *argument, const irr_block *block) {
    const irr_node *node = argument;
    const irr_operation code = (irr_operation)node->op->code;
    for (int64_t row = 0; row < block->rows; row++) {
        if (node->in[0]->type != IRR_F32) {
            integer_row(node, block, row);
            continue;
        }
        const float *a = irr_block_row(block, 1, row, IRR_F32), *b = irr_block_row(block, 2, row, IRR_F32);
        void *dst = irr_block_row(block, 0, row, node->out[0]->type);
        if (code >= IRR_MAP_EQUAL)
            compare_floats(code, a, block->step[1], b, block->step[2], dst, block->length);
        else
            compute_floats(code, a, block->step[1], b, block->step[2], dst, block->length);
    }
}

static irr_status run_reference(const irr_call *call) {
    const irr_operation code = (irr_operation)call->node->op->code;
    const bool slow = code >= IRR_MAP_POWER && code < IRR_MAP_EQUAL;
    return irr_elementwise_run(call, slow ? 30 : 2, reference_block, call->node);
}

#define BINARY_WITH(name, operation, rule)                                                                   \
    {                                                                                                        \
        .type = (name), .min_inputs = 2, .max_inputs = 2, .params_size = sizeof(binary_params),              \
        .code = (operation), .infer = (rule), .reference = run_reference, .offer = irr_map_offer             \
    }
#define BINARY(name, operation) BINARY_WITH(name, operation, infer_binary)

bool irr_is_open_quotient(const irr_value *value) {
    const irr_node *node = value->producer;
    return node->op->infer == infer_binary && ((const binary_params *)node->params)->open_quotient;
}

irr_status irr_infer_floor_of_quotient(irr_node *node) {
    static const irr_op floor_division = BINARY("Floor", IRR_MAP_FLOOR_DIVIDE);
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
    BINARY("Add", IRR_MAP_ADD),
    BINARY("Subtract", IRR_MAP_SUBTRACT),
    BINARY("Multiply", IRR_MAP_MULTIPLY),
    BINARY("Divide", IRR_MAP_DIVIDE),
    BINARY("Maximum", IRR_MAP_MAXIMUM),
    BINARY("Minimum", IRR_MAP_MINIMUM),
    BINARY("SquaredDifference", IRR_MAP_SQUARED_DIFFERENCE),
    BINARY("Power", IRR_MAP_POWER),
    BINARY("Mod", IRR_MAP_MOD),
    BINARY("FloorMod", IRR_MAP_FLOOR_MOD),
    BINARY("Equal", IRR_MAP_EQUAL),
    BINARY("NotEqual", IRR_MAP_NOT_EQUAL),
    BINARY("Less", IRR_MAP_LESS),
    BINARY("LessEqual", IRR_MAP_LESS_EQUAL),
    BINARY("Greater", IRR_MAP_GREATER),
    BINARY("GreaterEqual", IRR_MAP_GREATER_EQUAL),
    BINARY("LogicalAnd", IRR_MAP_LOGICAL_AND),
    BINARY("LogicalOr", IRR_MAP_LOGICAL_OR),
    BINARY("LogicalXor", IRR_MAP_LOGICAL_XOR),
    BINARY("Xor", IRR_MAP_LOGICAL_XOR),
    BINARY("BitwiseAnd", IRR_MAP_BITWISE_AND),
    BINARY("BitwiseOr", IRR_MAP_BITWISE_OR),
    BINARY("BitwiseXor", IRR_MAP_BITWISE_XOR),
    BINARY("BitwiseLeftShift", IRR_MAP_LEFT_SHIFT),
    BINARY("BitwiseRightShift", IRR_MAP_RIGHT_SHIFT),
    BINARY_WITH("PReLU", IRR_MAP_PRELU, infer_prelu),
    {0},
};
