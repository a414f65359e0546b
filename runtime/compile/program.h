/* A graph with a bounded cache of its compiled forms. Shared by threads. */
#ifndef IRR_RUNTIME_PROGRAM_H
#define IRR_RUNTIME_PROGRAM_H

#include "runtime/base/lock.h"
#include "runtime/compile/compiled.h"

typedef struct irr_program irr_program;

struct irr_program {
    irr_source source;
    int depth;               /* continuations before this one */
    irr_program *first;      /* the one of depth 0 */
    atomic_int family_count; /* in that one: the forms that it and its continuations have cached */
    irr_lock lock;
    int cached_count;
    irr_compiled **cached; /* most recently used first */
};

/* A reference to the compiled form that fits these tensors, as a run binds them. `outputs` and
 * `job` may be NULL. `other_bytes` of the memory limit are needed elsewhere. */
irr_status irr_program_acquire(irr_program *program, irr_job *job, int64_t other_bytes,
                               const irr_tensor *inputs, const irr_tensor *outputs, irr_compiled **compiled);
void irr_compiled_release(irr_compiled *compiled);
bool irr_compiled_fits(const irr_compiled *compiled, const irr_program *program, const irr_tensor *inputs,
                       const irr_tensor *outputs);

/* `source` is borrowed, and the program lives until `region` is freed. */
irr_status irr_program_create(irr_region *region, const irr_context *context, const irr_graph *source,
                              irr_program **program);

/* Compiles for these inputs, whose data is not read, and describes the outputs. An output whose shape depends
 * on data gets the rank IRR_DYNAMIC and its declared type. `outer` is the budget of the graph whose body this
 * is. `least_trips`, if given, gets irr_graph.least_trips. */
irr_status irr_program_infer(irr_program *program, irr_budget *outer, const irr_tensor *inputs,
                             irr_tensor *outputs, int64_t *least_trips);

#endif
