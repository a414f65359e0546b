/* The inside of a runner: the memory for one compiled form, and the running of its stages. */
#ifndef IRR_RUNTIME_EXECUTION_H
#define IRR_RUNTIME_EXECUTION_H

#include "runtime/compile/program.h"
#include "runtime/run/run.h"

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

/* Runs the stages, once runner->bases is set. */
irr_status irr_execute(irr_runner *runner, irr_run *run);

static inline char *irr_runner_address(const irr_runner *runner, irr_location location) {
    char *base = runner->bases[location.storage];
    return base ? base + location.offset : NULL;
}

#endif
