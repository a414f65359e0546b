/* Numbers that a request keeps until its state is reset, whatever shapes it runs. Unlike a variable, a
 * counter changes at once, so each trip of a loop sees what the last one left. */
#ifndef IRR_RUNTIME_COUNTERS_H
#define IRR_RUNTIME_COUNTERS_H

#include "runtime/run/run.h"

/* Adds to the counter of this key, which starts at 0, and gives its value before that. */
irr_status irr_counter_advance(irr_run *run, uint64_t key, uint64_t amount, uint64_t *before);

void irr_counters_clear(irr_run *run);

#endif
