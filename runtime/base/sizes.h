/* Arithmetic on sizes and counts. */
#ifndef IRR_RUNTIME_SIZES_H
#define IRR_RUNTIME_SIZES_H

#include <stdint.h>

static inline int64_t irr_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}
static inline int64_t irr_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}
static inline int64_t irr_clamp(int64_t x, int64_t low, int64_t high) {
    return irr_min(irr_max(x, low), high);
}

/* For a >= 0 and b > 0. */
static inline int64_t irr_ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}
static inline int64_t irr_round_up(int64_t a, int64_t b) {
    return irr_ceil_div(a, b) * b;
}

/* Size arithmetic for a, b >= 0 that sticks at IRR_TOO_LARGE, which every limit and allocator refuses. */
#define IRR_TOO_LARGE (INT64_C(1) << 61)
static inline int64_t irr_size_mul(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? IRR_TOO_LARGE : irr_min(product, IRR_TOO_LARGE);
}
static inline int64_t irr_size_add(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? IRR_TOO_LARGE : irr_min(sum, IRR_TOO_LARGE);
}

#endif
