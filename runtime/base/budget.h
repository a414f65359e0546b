/* IRR_OPTION_MAX_MEMORY, which bounds the sum of what a plan holds and what one of its requests does. */
#ifndef IRR_RUNTIME_BUDGET_H
#define IRR_RUNTIME_BUDGET_H

#include "runtime/base/error.h"
#include "runtime/base/sizes.h"
#include <stdatomic.h>
#include <stdbool.h>

/* The account of one request, or of one graph while it is compiled. Used by one thread at a time. */
typedef struct irr_budget {
    int64_t limit;
    _Atomic int64_t *plan_bytes; /* the plan's packed weights and finished compiled forms */
    int64_t held;                /* by the owner of this account */
    int64_t expected;            /* by other graphs that a run of this one involves */
    int64_t refused;             /* the latest sum that irr_budget_admits() turned down, or 0 */
} irr_budget;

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

#endif
