/* Ordering elements of any type, without allocating. */
#ifndef IRR_LAYERS_RANKING_H
#define IRR_LAYERS_RANKING_H

#include "runtime/base/tensor.h"

/* An unsigned number that sorts as the element does; NaN is above infinity. For types that layers compute in.
 */
uint64_t irr_sort_key(irr_type type, const void *data, int64_t at);

/* Whether one entry comes after another. */
typedef bool irr_after_fn(const void *context, int64_t a, int64_t b);

/* A heap has at position 0 the entry that comes last. This restores it after that entry was replaced. */
void irr_heap_sink(int64_t *heap, int64_t count, irr_after_fn *after, const void *context);
void irr_heap_make(int64_t *entries, int64_t count, irr_after_fn *after, const void *context);
void irr_heap_sort(int64_t *entries, int64_t count, irr_after_fn *after, const void *context);

/* Orders entries by their own values. */
bool irr_after_by_value(const void *context, int64_t a, int64_t b);

#endif
