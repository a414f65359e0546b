#include "layers/kernels/elementwise/map.h"
#include "layers/kernels/vector/vector.h"

/* One case of a switch over operations. */
#define EACH(expression)                                                                                     \
    IRR_EACH_ELEMENT (i, count)                                                                              \
        dst[i] = (expression);                                                                               \
    break
#define A a[i]
#define B b[i]

/* Floats hold the quotients of numbers below this closely enough for their whole parts to be exact, and
 * doubles those of any. */
enum { SMALL = 1 << 22 };

IRR_INLINE void divide_packet(irr_operation operation, bool small, const int32_t *a, const int32_t *b,
                              int32_t *dst) {
    const uint32_t floors = operation == IRR_MAP_FLOOR_DIVIDE || operation == IRR_MAP_FLOOR_MOD;
    const uint32_t leaves_rest = -(uint32_t)(operation == IRR_MAP_MOD || operation == IRR_MAP_FLOOR_MOD);
    IRR_EACH_ELEMENT (i, IRR_PACKET) {
        const uint32_t x = A, y = B, by_zero = -(uint32_t)(y == 0),
                       negates = -(uint32_t)(!small && y == UINT32_MAX);
        const int32_t divisor = (int32_t)(y - by_zero - 2 * negates); /* 1 for both of those */
        const int32_t whole = small ? (int32_t)((float)A / (float)divisor) : (int32_t)((double)A / divisor);
        uint32_t quotient = ((uint32_t)whole ^ negates) - negates;
        const uint32_t rest = x - quotient * y, lowered = -(floors & (rest != 0) & (x ^ y) >> 31);
        quotient += lowered;
        dst[i] = (int32_t)((((rest + (y & lowered)) & leaves_rest) | (quotient & ~leaves_rest)) & ~by_zero);
    }
}

static void divide_32(irr_operation operation, const int32_t *a, const int32_t *b, int32_t *dst) {
    ivec sizes = {0};
    for (int i = 0; i < IRR_PACKET; i += VEC_LANES)
        sizes |= (ivec)((uvec)ivec_load(a + i) + SMALL);
    if (ivec_any((sizes & -2 * SMALL) != 0))
        divide_packet(operation, false, a, b, dst);
    else if (operation == IRR_MAP_DIVIDE)
        divide_packet(IRR_MAP_DIVIDE, true, a, b, dst);
    else
        divide_packet(operation, true, a, b, dst);
}

static int64_t divide_one(irr_operation operation, int64_t x, int64_t y) {
    const bool leaves_rest = operation == IRR_MAP_MOD || operation == IRR_MAP_FLOOR_MOD;
    if (y == 0 || y == -1)
        return y == 0 || leaves_rest ? 0 : (int64_t) - (uint64_t)x;
    const bool lowered =
        (operation == IRR_MAP_FLOOR_DIVIDE || operation == IRR_MAP_FLOOR_MOD) && x % y && (x ^ y) < 0;
    return leaves_rest ? x % y + (lowered ? y : 0) : x / y - lowered;
}

/* Most i64 tensors hold indices, which fit fewer bits. */
static void divide_64(irr_operation operation, const int64_t *a, const int64_t *b, int64_t *dst) {
    int32_t x[IRR_PACKET], y[IRR_PACKET];
    uint64_t sizes = 0;
    IRR_EACH_ELEMENT (i, IRR_PACKET) {
        sizes |= ((uint64_t)A + (1 << 30)) | ((uint64_t)B + (1 << 30));
        x[i] = (int32_t)A;
        y[i] = (int32_t)B;
    }
    if (sizes >> 31) {
        for (int i = 0; i < IRR_PACKET; i++)
            dst[i] = divide_one(operation, A, B);
        return;
    }
    divide_32(operation, x, y, x);
    IRR_EACH_ELEMENT (i, IRR_PACKET)
        dst[i] = x[i];
}

/* clang-format off */
#define DEFINE_MAP(name, integer, wrapping, divide)                                                          \
    static void name(irr_operation operation, const irr_span *span) {                                        \
        typedef integer lane;                                                                                \
        enum { BITS = 8 * sizeof(lane) };                                                                    \
        const lane *a = span->in[0], *b = span->in[1], *c = span->in[2];                                     \
        const lane low = (lane)span->parameters[0], high = (lane)span->parameters[1];                        \
        const int64_t count = span->count;                                                                   \
        lane *dst = span->dst;                                                                               \
        switch (operation) {                                                                                 \
        case IRR_MAP_ADD:                EACH((wrapping)A + B);                                              \
        case IRR_MAP_SUBTRACT:           EACH((wrapping)A - B);                                              \
        case IRR_MAP_MULTIPLY:           EACH((wrapping)A * B);                                              \
        case IRR_MAP_MAXIMUM:            EACH(A > B ? A : B);                                                \
        case IRR_MAP_MINIMUM:            EACH(A < B ? A : B);                                                \
        case IRR_MAP_SQUARED_DIFFERENCE: EACH(((wrapping)A - B) * ((wrapping)A - B));                        \
        case IRR_MAP_PRELU:              EACH((wrapping)A * (((B ^ 1) & -(lane)(A < 0)) ^ 1));               \
        case IRR_MAP_EQUAL:              EACH(A == B);                                                       \
        case IRR_MAP_NOT_EQUAL:          EACH(A != B);                                                       \
        case IRR_MAP_LESS:               EACH(A < B);                                                        \
        case IRR_MAP_LESS_EQUAL:         EACH(A <= B);                                                       \
        case IRR_MAP_GREATER:            EACH(A > B);                                                        \
        case IRR_MAP_GREATER_EQUAL:      EACH(A >= B);                                                       \
        case IRR_MAP_LOGICAL_AND:        EACH((A != 0) & (B != 0));                                          \
        case IRR_MAP_LOGICAL_OR:         EACH((A | B) != 0);                                                 \
        case IRR_MAP_LOGICAL_XOR:        EACH((A != 0) ^ (B != 0));                                          \
        case IRR_MAP_BITWISE_AND:        EACH(A & B);                                                        \
        case IRR_MAP_BITWISE_OR:         EACH(A | B);                                                        \
        case IRR_MAP_BITWISE_XOR:        EACH(A ^ B);                                                        \
        case IRR_MAP_LEFT_SHIFT:         EACH((wrapping)A << (B & (BITS - 1)) & -(wrapping)((wrapping)B < BITS)); \
        case IRR_MAP_RIGHT_SHIFT:        EACH(A >> ((wrapping)B < BITS - 1 ? (wrapping)B : BITS - 1));       \
        case IRR_MAP_SELECT:             EACH(((B ^ c[i]) & -(lane)(A != 0)) ^ c[i]);                        \
        case IRR_MAP_CLAMP:              EACH(A < low ? low : A > high ? high : A);                          \
        case IRR_MAP_BITWISE_NOT:        EACH(~A);                                                           \
        case IRR_MAP_LOGICAL_NOT:        EACH(A == 0);                                                       \
        case IRR_MAP_ABS:                EACH(A < 0 ? -(wrapping)A : (wrapping)A);                           \
        case IRR_MAP_NEGATIVE:           EACH(-(wrapping)A);                                                 \
        case IRR_MAP_SIGN:               EACH((lane)(A > 0) - (lane)(A < 0));                                \
        case IRR_MAP_WHOLE_POWER:                                                                            \
            IRR_EACH_ELEMENT (i, count) {                                                                    \
                const wrapping x = A, square = x * x, fourth = square * square;                              \
                dst[i] = (low & 1 ? x : 1) * (low & 2 ? square : 1) * (low & 12 ? fourth : 1) *              \
                         (low & 8 ? fourth : 1);                                                             \
            }                                                                                                \
            break;                                                                                           \
        case IRR_MAP_DIVIDE:                                                                                 \
        case IRR_MAP_FLOOR_DIVIDE:                                                                           \
        case IRR_MAP_MOD:                                                                                    \
        case IRR_MAP_FLOOR_MOD:                                                                              \
            for (int64_t i = 0; i < count; i += IRR_PACKET)                                                  \
                divide(operation, a + i, b + i, dst + i);                                                    \
            break;                                                                                           \
        default: /* a rounding */                                                                            \
            memmove(dst, a, (size_t)count * sizeof *dst);                                                    \
        }                                                                                                    \
    }

/* In the order of signed or unsigned bytes. */
#define FIRST (uint8_t)(A ^ sign)
#define SECOND (uint8_t)(B ^ sign)

static void map_bytes(irr_operation operation, const irr_span *span) {
    const uint8_t *a = span->in[0], *b = span->in[1], *c = span->in[2], sign = (uint8_t)span->parameters[0];
    const int64_t count = span->count;
    uint8_t *dst = span->dst;
    switch (operation) {
    case IRR_MAP_ADD:           EACH(A + B);
    case IRR_MAP_SUBTRACT:      EACH(A - B);
    case IRR_MAP_MAXIMUM:       EACH(FIRST > SECOND ? A : B);
    case IRR_MAP_MINIMUM:       EACH(FIRST < SECOND ? A : B);
    case IRR_MAP_EQUAL:         EACH(A == B);
    case IRR_MAP_NOT_EQUAL:     EACH(A != B);
    case IRR_MAP_LESS:          EACH(FIRST < SECOND);
    case IRR_MAP_LESS_EQUAL:    EACH(FIRST <= SECOND);
    case IRR_MAP_GREATER:       EACH(FIRST > SECOND);
    case IRR_MAP_GREATER_EQUAL: EACH(FIRST >= SECOND);
    case IRR_MAP_LOGICAL_AND:   EACH((A != 0) & (B != 0));
    case IRR_MAP_LOGICAL_OR:    EACH((A | B) != 0);
    case IRR_MAP_LOGICAL_XOR:   EACH((A != 0) ^ (B != 0));
    case IRR_MAP_BITWISE_AND:   EACH(A & B);
    case IRR_MAP_BITWISE_OR:    EACH(A | B);
    case IRR_MAP_BITWISE_XOR:   EACH(A ^ B);
    case IRR_MAP_SELECT:        EACH(((B ^ c[i]) & -(A != 0)) ^ c[i]);
    default:                    EACH(A == 0);
    }
}
/* clang-format on */

DEFINE_MAP(map_32, int32_t, uint32_t, divide_32)
DEFINE_MAP(map_64, int64_t, uint64_t, divide_64)

const irr_integer_map_kernels IRR_KERNELS(irr_integer_map_kernels) = {map_32, map_64, map_bytes};
