/* The caller's memory: what a request accepts as inputs and outputs. */
#ifndef IRR_RUNTIME_BINDINGS_H
#define IRR_RUNTIME_BINDINGS_H

#include "runtime/api/plan.h"

/* Fails unless a caller's tensor is valid, and has the static dims of `declared`. */
irr_status irr_check_binding(const irr_tensor *tensor, const irr_tensor *declared);

/* irr_request_set_input() and irr_request_set_output(), for an idle request. */
irr_status irr_bind_input(irr_request *request, int index, const irr_tensor *tensor);
irr_status irr_bind_output(irr_request *request, int index, const irr_tensor *tensor);

/* Fails if an input is unbound, or if an output overlaps other bound memory. */
irr_status irr_check_bindings(const irr_request *request);

/* Runs from the bound inputs to request->outputs, and fails rather than change a value on the way. */
irr_status irr_run_bound(irr_request *request);

#endif
