/* The state of a run. */
#ifndef IRR_RUNTIME_RUN_H
#define IRR_RUNTIME_RUN_H

#include "runtime/graph/op.h"

/* The memory to run one program, one run at a time. */
typedef struct irr_runner irr_runner;

/* What one run of a request shares with the bodies that it runs. */
typedef struct irr_run {
    struct irr_job *job;
    irr_budget budget;
    atomic_bool cancelled;
    int64_t trips; /* of all loops so far, so that nesting them does not multiply the limit */
    struct irr_variables *variables; /* ReadValue and Assign; runtime/run/variables.h */
    struct irr_counter *counters;    /* of random layers; runtime/run/counters.h */
    irr_observer_fn *observer;
    void *observer_user;
} irr_run;

/* irr_call_resize() for an output whose type, too, only the run knows. */
irr_status irr_call_retype(const irr_call *call, int port, const irr_tensor *like, void **data);

#endif
