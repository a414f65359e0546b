#include "layers/kernels/arithmetic.h"
#include "layers/kernels/vector/vector.h"

IRR_INLINE vec compute(irr_arithmetic operation, vec a, vec b) {
    /* clang-format off */
    switch (operation) {
    case IRR_ARITHMETIC_ADD:                return a + b;
    case IRR_ARITHMETIC_SUBTRACT:           return a - b;
    case IRR_ARITHMETIC_MULTIPLY:           return a * b;
    case IRR_ARITHMETIC_DIVIDE:             return a / b;
    case IRR_ARITHMETIC_MAXIMUM:            return vec_max(a, b);
    case IRR_ARITHMETIC_MINIMUM:            return vec_min(a, b);
    case IRR_ARITHMETIC_SQUARED_DIFFERENCE: return (a - b) * (a - b);
    default:                                return vec_select(a < 0, a * b, a);
    }
    /* clang-format on */
}

IRR_INLINE void map(irr_arithmetic operation, irr_arithmetic_rows r, bool a_varies, bool b_varies) {
    for (int64_t row = 0; row < r.rows; row++) {
        const float *a = r.a + row * r.a_stride, *b = r.b + row * r.b_stride;
        float *dst = r.dst + row * r.dst_stride;
        const vec a_fixed = vec_splat(*a), b_fixed = vec_splat(*b);
        int64_t i = 0;
        for (; i + VEC_LANES <= r.length; i += VEC_LANES)
            vec_store(dst + i, compute(operation, a_varies ? vec_load(a + i) : a_fixed,
                                       b_varies ? vec_load(b + i) : b_fixed));
        const int rest = (int)(r.length - i);
        if (rest)
            vec_store_n(dst + i,
                        compute(operation, a_varies ? vec_load_n(a + i, rest) : a_fixed,
                                b_varies ? vec_load_n(b + i, rest) : b_fixed),
                        rest);
    }
}

IRR_INLINE void map_any(irr_arithmetic operation, const irr_arithmetic_rows *rows) {
    if (!rows->b_step)
        map(operation, *rows, true, false);
    else if (rows->a_step)
        map(operation, *rows, true, true);
    else
        map(operation, *rows, false, true);
}

#define SPECIALISE(constant)                                                                                 \
    case constant:                                                                                           \
        map_any(constant, rows);                                                                             \
        break

static void apply(irr_arithmetic operation, const irr_arithmetic_rows *rows) {
    switch (operation) {
        SPECIALISE(IRR_ARITHMETIC_ADD);
        SPECIALISE(IRR_ARITHMETIC_SUBTRACT);
        SPECIALISE(IRR_ARITHMETIC_MULTIPLY);
        SPECIALISE(IRR_ARITHMETIC_DIVIDE);
        SPECIALISE(IRR_ARITHMETIC_MAXIMUM);
        SPECIALISE(IRR_ARITHMETIC_MINIMUM);
        SPECIALISE(IRR_ARITHMETIC_SQUARED_DIFFERENCE);
        SPECIALISE(IRR_ARITHMETIC_PRELU);
    case IRR_ARITHMETIC_NONE:
        break;
    }
}

const irr_arithmetic_kernels IRR_KERNELS(irr_arithmetic_kernels) = {apply};
