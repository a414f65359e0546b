/* Arithmetic on integer elements as irr_load_integer() gives them. A double would lose their low bits. */
#ifndef IRR_LAYERS_INTEGERS_H
#define IRR_LAYERS_INTEGERS_H

#include "runtime/base/tensor.h"

static inline bool irr_integer_less(irr_type type, int64_t a, int64_t b) {
    return type == IRR_U64 ? (uint64_t)a < (uint64_t)b : a < b;
}

/* Rounded towards zero; count > 0. */
static inline int64_t irr_integer_mean(irr_type type, int64_t sum, int64_t count) {
    return type == IRR_U64 ? (int64_t)((uint64_t)sum / (uint64_t)count) : sum / count;
}

#endif
