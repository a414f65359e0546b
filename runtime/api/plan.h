/* The contents of irr_plan and irr_request. */
#ifndef IRR_RUNTIME_PLAN_H
#define IRR_RUNTIME_PLAN_H

#include "runtime/graph/network.h"
#include "runtime/run/execution.h"
#include "runtime/run/runner.h"

struct irr_plan {
    atomic_int references;
    irr_region region;
    irr_context context;
    _Atomic int64_t held_bytes;
    irr_program *program;
    int input_count, output_count;
    irr_port_info *inputs, *outputs;
    int state_count;
    irr_state_info *states;
    irr_compiled *compiled; /* for the plan's own input shapes; NULL if they are dynamic */
};

struct irr_request {
    irr_region region;
    irr_plan *plan;
    irr_runner *runner;
    irr_run run;
    irr_tensor *inputs; /* of dynamic rank until bound */
    irr_tensor *passed; /* to the runner: those, or boxes of them */
    irr_tensor *bound_outputs, *outputs;
    irr_buffer *fed_back; /* by input: a copy of an output that was bound to it */
    bool bindings_checked, has_outputs;
    atomic_bool running;               /* stays set in a child that was forked during a run */
    struct irr_background *background; /* the thread for started runs, once there was one */
};

/* Fails if the request is NULL or running. */
irr_status irr_request_check_idle(const irr_request *request);

#endif
