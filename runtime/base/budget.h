/* IRR_OPTION_MAX_MEMORY, which bounds the sum of what a plan holds and what one of its requests does. */
#ifndef IRR_RUNTIME_BUDGET_H
#define IRR_RUNTIME_BUDGET_H

#include "runtime/base/options.h"

/* The account of one request, or of one graph while it is compiled. Used by one thread at a time. */
struct irr_budget {
    const irr_options *options;
    _Atomic int64_t *plan_bytes; /* the plan's packed weights and finished compiled forms */
    int64_t held;                /* by the owner of this account */
    int64_t expected;            /* by other graphs that a run of this one involves */
    int64_t refused;             /* the latest sum that irr_budget_admits() turned down, or 0 */
};

/* Whether this many more bytes are within the limit. */
bool irr_budget_has_room(const irr_budget *budget, int64_t bytes);

/* Fails unless they are. */
irr_status irr_budget_check(const irr_budget *budget, int64_t bytes);

/* Checks, and adds them to what is held. */
irr_status irr_budget_take(irr_budget *budget, int64_t bytes);

/* The same for allocators, which can only return NULL. irr_budget_explain() later turns the resulting
 * IRR_ERROR_MEMORY into IRR_ERROR_LIMIT, and passes any other status on. */
bool irr_budget_admits(irr_budget *budget, int64_t bytes);
irr_status irr_budget_explain(const irr_budget *budget, irr_status status);

/* Memory that grows as needed. Zero-initialise it. */
typedef struct irr_buffer {
    void *data;
    int64_t capacity;
    int64_t size; /* the most that was asked for, which is what the budget holds */
    irr_budget *budget;
} irr_buffer;

/* Makes room for `bytes`, keeping the first `keep` bytes. Every call for one buffer names the same budget. */
irr_status irr_buffer_reserve(irr_buffer *buffer, irr_budget *budget, int64_t bytes, int64_t keep);
void irr_buffer_free(irr_buffer *buffer);

/* Whether this much memory is so far above the need that having to take it again is the lesser cost. */
static inline bool irr_is_oversized(int64_t bytes, int64_t needed) {
    return bytes - needed > 32 << 20 && bytes / 4 > needed;
}

/* Frees a buffer whose contents are done with, if it is oversized for its next use. */
void irr_buffer_trim(irr_buffer *buffer, int64_t needed);

#endif
