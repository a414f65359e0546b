#include "layers/common/ranking.h"

#include <math.h>
#include <string.h>

uint64_t irr_sort_key(irr_type type, const void *data, int64_t at) {
    if (type != IRR_F32)
        return (uint64_t)irr_load_integer(type, data, at) ^ (type == IRR_U64 ? 0 : UINT64_C(1) << 63);
    const float x = ((const float *)data)[at];
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    const int64_t magnitude = bits & INT32_MAX;
    return isnan(x) ? UINT32_MAX : INT32_MAX + (bits < 0 ? -magnitude : magnitude);
}

static void sink_from(int64_t *heap, int64_t at, int64_t count, irr_after_fn *after, const void *context) {
    const int64_t entry = heap[at];
    for (int64_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && after(context, heap[child + 1], heap[child]);
        if (!after(context, heap[child], entry))
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

void irr_heap_sink(int64_t *heap, int64_t count, irr_after_fn *after, const void *context) {
    sink_from(heap, 0, count, after, context);
}

void irr_heap_make(int64_t *entries, int64_t count, irr_after_fn *after, const void *context) {
    for (int64_t at = count / 2 - 1; at >= 0; at--)
        sink_from(entries, at, count, after, context);
}

void irr_heap_sort(int64_t *entries, int64_t count, irr_after_fn *after, const void *context) {
    irr_heap_make(entries, count, after, context);
    while (--count > 0) {
        const int64_t last = entries[0];
        entries[0] = entries[count];
        entries[count] = last;
        irr_heap_sink(entries, count, after, context);
    }
}

bool irr_after_by_value(const void *context, int64_t a, int64_t b) {
    (void)context;
    return a > b;
}
