/* The inside of a runner: the memory for one compiled form, and the running of its stages. */
#ifndef IRR_RUNTIME_EXECUTION_H
#define IRR_RUNTIME_EXECUTION_H

#include "runtime/compile/compiled.h"

/* A tensor that is sized at run time. */
typedef struct irr_growing {
    irr_buffer buffer;
    irr_tensor tensor;
} irr_growing;

struct irr_runner {
    irr_program *program;
    irr_budget *budget;
    irr_buffer arena; /* with the threads' scratch behind the tensors */
    irr_buffer observed;
    bool profiling;

    /* The rest belongs to the compiled form in use. */
    irr_compiled *compiled;
    irr_region region;
    char **bases;         /* by storage */
    irr_growing *growing; /* by storage; NULL if there are none */
    void **pointers;      /* see irr_step */
    void **bound;         /* by output: the caller's memory, or NULL */
    void **memories;      /* by step */
    irr_team team;
    irr_runner *next; /* of the continuation */
    irr_tensor *next_inputs, *next_outputs;

    /* While profiling. */
    int64_t profiled_runs;
    double started;  /* the latest run */
    double *seconds; /* by step, summed over the runs */
    irr_span *spans; /* by step, then thread */
};

/* Makes the runner ready for these tensors, so that a run with the same shapes allocates nothing. */
irr_status irr_runner_prepare(irr_runner *runner, irr_job *job, const irr_tensor *inputs,
                              const irr_tensor *outputs);

/* Gives back all the memory that the next run can do without. */
void irr_runner_shrink(irr_runner *runner);

/* Whether the address is in memory that holds unbound outputs. */
bool irr_runner_owns(const irr_runner *runner, const void *address);

/* Switches profiling on or off, and clears the times. */
void irr_runner_profile(irr_runner *runner, bool on);

/* Runs the stages, once runner->bases is set. */
irr_status irr_execute(irr_runner *runner, irr_run *run);

static inline char *irr_runner_address(const irr_runner *runner, irr_location location) {
    char *base = runner->bases[location.storage];
    return base ? base + location.offset : NULL;
}

#endif
