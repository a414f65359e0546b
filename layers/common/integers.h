/* Arithmetic on integer elements as irr_load_integer() gives them. A double would lose their low bits. */
#ifndef IRR_LAYERS_INTEGERS_H
#define IRR_LAYERS_INTEGERS_H

#include "runtime/base/tensor.h"

/* irr_load_integer() and irr_store_integer(), without a call for the usual types. */
static inline int64_t irr_integer_at(irr_type type, const void *data, int64_t at) {
    return type == IRR_I64   ? ((const int64_t *)data)[at]
           : type == IRR_I32 ? ((const int32_t *)data)[at]
                             : irr_load_integer(type, data, at);
}

static inline void irr_set_integer(irr_type type, void *data, int64_t at, int64_t value) {
    if (type == IRR_I64)
        ((int64_t *)data)[at] = value;
    else if (type == IRR_I32)
        ((int32_t *)data)[at] = (int32_t)value;
    else
        irr_store_integer(type, data, at, value);
}

static inline bool irr_integer_less(irr_type type, int64_t a, int64_t b) {
    return type == IRR_U64 ? (uint64_t)a < (uint64_t)b : a < b;
}

/* Rounded towards zero; count > 0. */
static inline int64_t irr_integer_mean(irr_type type, int64_t sum, int64_t count) {
    return type == IRR_U64 ? (int64_t)((uint64_t)sum / (uint64_t)count) : sum / count;
}

#endif
