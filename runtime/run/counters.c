#include "runtime/run/counters.h"

/* A search tree on the bits of the keys. */
struct irr_counter {
    struct irr_counter *branches[2];
    uint64_t key, value;
};

irr_status irr_counter_advance(irr_run *run, uint64_t key, uint64_t amount, uint64_t *before) {
    struct irr_counter **place = &run->counters;
    for (uint64_t path = key; *place && (*place)->key != key; path >>= 1)
        place = &(*place)->branches[path & 1];
    if (!*place)
        IRR_ALLOCATED(*place = irr_alloc_zeroed(sizeof **place));
    (*place)->key = key;
    *before = (*place)->value;
    (*place)->value += amount;
    return IRR_OK;
}

/* Recurses on the bits of a key. */
static void free_tree(struct irr_counter *counter) {
    for (int i = 0; counter && i < 2; i++)
        free_tree(counter->branches[i]);
    irr_free(counter);
}

void irr_counters_clear(irr_run *run) {
    free_tree(run->counters);
    run->counters = NULL;
}
