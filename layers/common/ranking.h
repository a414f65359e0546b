/* Ordering elements of any type, without allocating. */
#ifndef IRR_LAYERS_RANKING_H
#define IRR_LAYERS_RANKING_H

#include "layers/common/integers.h"

#include <string.h>

/* An unsigned number that sorts as the element does; NaN is above infinity. For types that layers compute in.
 */
static inline uint64_t irr_sort_key(irr_type type, const void *data, int64_t at) {
    if (type != IRR_F32)
        return (uint64_t)irr_integer_at(type, data, at) ^ (type == IRR_U64 ? 0 : UINT64_C(1) << 63);
    enum { INFINITE = 0x7f800000 };
    int32_t bits;
    memcpy(&bits, (const float *)data + at, sizeof bits);
    const int64_t magnitude = bits & INT32_MAX, negative = -(int64_t)(bits < 0);
    return magnitude > INFINITE ? UINT32_MAX : INT32_MAX + (magnitude ^ negative) - negative;
}

typedef struct irr_ranked {
    uint64_t key;
    int64_t position;
} irr_ranked;

/* A stable sort by rising key, of entries whose first `sorted` are in order. `spare` has room for `count`. */
void irr_sort_ranked(irr_ranked *entries, irr_ranked *spare, int64_t sorted, int64_t count);

/* Whether one entry comes after another. */
typedef bool irr_after_fn(const void *context, int64_t a, int64_t b);

/* A heap has at position 0 the entry that comes last. This restores it after that entry was replaced. */
void irr_heap_sink(int64_t *heap, int64_t count, irr_after_fn *after, const void *context);
void irr_heap_make(int64_t *entries, int64_t count, irr_after_fn *after, const void *context);
void irr_heap_sort(int64_t *entries, int64_t count, irr_after_fn *after, const void *context);

/* Orders entries by their own values. */
bool irr_after_by_value(const void *context, int64_t a, int64_t b);

#endif
