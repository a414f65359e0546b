/* Running a graph whose input shapes may vary. Requests are built on this, and so are layers with bodies. */
#ifndef IRR_RUNTIME_RUNNER_H
#define IRR_RUNTIME_RUNNER_H

#include "runtime/graph/op.h"

/* A graph with a bounded cache of its compiled forms. Shared by threads. */
typedef struct irr_program irr_program;

/* The memory to run one program, one run at a time. */
typedef struct irr_runner irr_runner;

/* What one run of a request shares with the bodies that it runs. */
typedef struct irr_run {
    struct irr_job *job;
    irr_budget budget;
    atomic_bool cancelled;
    int64_t trips; /* of all loops so far, so that nesting them does not multiply the limit */
    struct irr_variables *variables; /* ReadValue and Assign; runtime/run/variables.h */
    irr_observer_fn *observer;
    void *observer_user;
} irr_run;

/* `source` is borrowed, and the program lives until `region` is freed. */
irr_status irr_program_create(irr_region *region, const irr_context *context, const irr_graph *source,
                              irr_program **program);

/* Compiles for these inputs, whose data is not read, and describes the outputs. An output whose shape depends
 * on data gets the rank IRR_DYNAMIC and its declared type. `outer` is the budget of the graph whose body this
 * is. `least_trips`, if given, gets irr_graph.least_trips. */
irr_status irr_program_infer(irr_program *program, irr_budget *outer, const irr_tensor *inputs,
                             irr_tensor *outputs, int64_t *least_trips);

irr_status irr_runner_create(irr_program *program, irr_budget *budget, irr_runner **runner);
void irr_runner_free(irr_runner *runner);

/* Inputs may have any shape, type and layout. An output that comes with data is written there, and its dims
 * must be right. One whose data is NULL is filled in, plain, with memory of the runner's that is valid until
 * its next run, which must not be given that memory as an input. */
irr_status irr_runner_run(irr_runner *runner, irr_run *run, const irr_tensor *inputs, irr_tensor *outputs);

#endif
