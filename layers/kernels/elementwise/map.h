/* Element-wise operations on dense runs of f32, i32, i64 or bytes. Layers widen the other types to these. */
#ifndef IRR_KERNELS_MAP_H
#define IRR_KERNELS_MAP_H

#include "layers/kernels/arithmetic.h"
#include "layers/kernels/elementwise/packets.h"
#include <stdbool.h>

typedef enum irr_operation {
    IRR_MAP_NONE,

    /* Of two operands. */
    IRR_MAP_ADD = IRR_ARITHMETIC_ADD,
    IRR_MAP_SUBTRACT = IRR_ARITHMETIC_SUBTRACT,
    IRR_MAP_MULTIPLY = IRR_ARITHMETIC_MULTIPLY,
    IRR_MAP_DIVIDE = IRR_ARITHMETIC_DIVIDE,
    IRR_MAP_MAXIMUM = IRR_ARITHMETIC_MAXIMUM,
    IRR_MAP_MINIMUM = IRR_ARITHMETIC_MINIMUM,
    IRR_MAP_SQUARED_DIFFERENCE = IRR_ARITHMETIC_SQUARED_DIFFERENCE,
    IRR_MAP_PRELU = IRR_ARITHMETIC_PRELU,
    IRR_MAP_POWER, /* floats only */
    IRR_MAP_MOD,
    IRR_MAP_FLOOR_MOD,
    IRR_MAP_FLOOR_DIVIDE, /* integers only */
    /* These give 0 or 1, as an i32 for floats. */
    IRR_MAP_EQUAL,
    IRR_MAP_NOT_EQUAL,
    IRR_MAP_LESS,
    IRR_MAP_LESS_EQUAL,
    IRR_MAP_GREATER,
    IRR_MAP_GREATER_EQUAL,
    IRR_MAP_LOGICAL_AND,
    IRR_MAP_LOGICAL_OR,
    IRR_MAP_LOGICAL_XOR,
    /* Integers only. */
    IRR_MAP_BITWISE_AND,
    IRR_MAP_BITWISE_OR,
    IRR_MAP_BITWISE_XOR,
    IRR_MAP_LEFT_SHIFT,
    IRR_MAP_RIGHT_SHIFT,

    /* Of three. */
    IRR_MAP_SELECT, /* the second where the first is not 0, else the third; integers only */
    IRR_MAP_SELU,   /* of x, alpha and lambda; floats only */

    /* Of one, for integers only, */
    IRR_MAP_CLAMP, /* between the two parameters */
    IRR_MAP_BITWISE_NOT,
    IRR_MAP_LOGICAL_NOT,
    /* for any type, */
    IRR_MAP_ABS,
    IRR_MAP_NEGATIVE,
    IRR_MAP_SIGN,
    IRR_MAP_FLOOR,
    IRR_MAP_CEILING,
    IRR_MAP_ROUND_TO_EVEN,
    IRR_MAP_ROUND_AWAY,
    IRR_MAP_WHOLE_POWER, /* to parameter 0, from 1 to 8 */
    /* and for floats only. */
    IRR_MAP_CLASSIFY, /* an i32: whether the element is in one of the classes of parameter 0 */
    IRR_MAP_INVERSE,
    IRR_MAP_SQRT,
    IRR_MAP_INVERSE_SQRT,
    IRR_MAP_SOFT_SIGN,
    IRR_MAP_EXP,
    IRR_MAP_ERF,
    IRR_MAP_SOFT_PLUS,
    IRR_MAP_LOG,
    IRR_MAP_SIN,
    IRR_MAP_COS,
    IRR_MAP_TAN,
    IRR_MAP_ASIN,
    IRR_MAP_ACOS,
    IRR_MAP_ATAN,
    IRR_MAP_SINH,
    IRR_MAP_COSH,
    IRR_MAP_ASINH,
    IRR_MAP_ACOSH,
    IRR_MAP_ATANH
} irr_operation;

enum { IRR_CLASS_FINITE = 1, IRR_CLASS_NAN = 2, IRR_CLASS_PLUS_INFINITY = 4, IRR_CLASS_MINUS_INFINITY = 8 };

/* `count` is a multiple of IRR_PACKET. `dst` may be an operand. An element's result does not depend on its
 * neighbours. Integers wrap, and a division by 0 gives 0. */
typedef struct irr_span {
    const void *in[3];
    void *dst;
    int64_t count;
    int64_t parameters[2];
    bool second_is_uniform; /* a hint: all of in[1] that matters equals its first element */
} irr_span;

typedef void irr_map_fn(irr_operation operation, const irr_span *span);

typedef struct irr_float_map_kernels {
    irr_map_fn *f32;
} irr_float_map_kernels;

typedef struct irr_integer_map_kernels {
    irr_map_fn *i32, *i64;
    /* Only sums, differences, extremes, comparisons, logic, the first three bitwise operations and selection.
     * Parameter 0 is the sign bit, or 0 if there is none. */
    irr_map_fn *bytes;
} irr_integer_map_kernels;

IRR_DECLARE_KERNELS(irr_float_map_kernels);
IRR_DECLARE_KERNELS(irr_integer_map_kernels);

#endif
