#include "layers/common/ranking.h"

/* Merges entries [0, middle) and [middle, count). Which side wins cannot be predicted, so it is no branch. */
static void merge(irr_ranked *entries, irr_ranked *spare, int64_t middle, int64_t count) {
    if (entries[middle - 1].key <= entries[middle].key)
        return;
    for (int64_t i = 0; i < middle; i++)
        spare[i] = entries[i];
    const irr_ranked *left = spare, *right = entries + middle;
    irr_ranked *next = entries;
    while (left < spare + middle && right < entries + count) {
        const bool overtakes = right->key < left->key;
        const irr_ranked *const sides[] = {left, right};
        *next++ = *sides[overtakes];
        right += overtakes;
        left += !overtakes;
    }
    while (left < spare + middle)
        *next++ = *left++;
}

void irr_sort_ranked(irr_ranked *entries, irr_ranked *spare, int64_t sorted, int64_t count) {
    for (int64_t run = 1; run < count - sorted; run *= 2)
        for (int64_t first = sorted; first + run < count; first += 2 * run)
            merge(entries + first, spare, run, irr_min(2 * run, count - first));
    if (sorted > 0 && sorted < count)
        merge(entries, spare, sorted, count);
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
