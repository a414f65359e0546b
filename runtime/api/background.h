/* Asynchronous runs. A request gets a thread of its own at its first start; that thread is the caller of the
 * run, and shares the pool as any caller does. */
#ifndef IRR_RUNTIME_BACKGROUND_H
#define IRR_RUNTIME_BACKGROUND_H

#include "runtime/api/plan.h"

/* Runs on the calling thread, without clearing a cancellation. */
typedef irr_status irr_execute_fn(irr_request *request);

/* irr_request_start(), for an idle request. */
irr_status irr_background_start(irr_request *request, irr_execute_fn *execute, irr_done_fn *done, void *user);

/* Whether a started run is in progress, other than the one whose callback is calling. */
bool irr_background_busy(struct irr_background *background);

/* Ends the thread. Returns false if that is the calling one, which will free the request when it ends. */
bool irr_background_stop(irr_request *request);

#endif
