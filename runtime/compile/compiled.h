/* A graph compiled for one set of input shapes, and the passes that make it. */
#ifndef IRR_RUNTIME_COMPILED_H
#define IRR_RUNTIME_COMPILED_H

#include "runtime/graph/infer.h"
#include "runtime/graph/team.h"

/* ---- Memory ---- */

typedef enum irr_storage_kind {
    IRR_IN_ARENA,
    IRR_IN_INPUT,  /* the caller's */
    IRR_IN_OUTPUT, /* the caller's if bound, else in the arena */
    IRR_IN_CONSTANT,
    IRR_IN_GROWING, /* sized at run time */
    IRR_IN_NOTHING  /* only ever present band by band */
} irr_storage_kind;

/* Memory that one or more tensors live in. */
typedef struct irr_storage {
    irr_storage_kind kind;
    int port;         /* of an input or output */
    irr_value *value; /* the tensor that spans it, if any */
    int64_t bytes;
    int64_t offset;    /* in the arena */
    const void *data;  /* of a constant */
    bool read_by_runs; /* and not only while it is packed */
    bool read_whole;   /* and not only as a table, row by row */
} irr_storage;

typedef struct irr_location {
    int storage;
    int64_t offset; /* bytes */
} irr_location;

/* ---- Schedule ---- */

typedef struct irr_step {
    irr_node *node; /* node->index is this step's position */
    int stage;
    bool runs;           /* false for inputs, views, and nodes whose outputs are empty */
    int first_pointer;   /* of its inputs, then its outputs, in the table of pointers */
    irr_location target; /* where an Output's result belongs, or another node's work memory */
} irr_step;

/* Inside a chain: its output goes to the next step, band by band. */
static inline bool irr_step_streams(const irr_step *step) {
    return step->node->output_count && step->node->out[0]->streamed;
}

/* Steps that run together. A stage starts when all the tiles of the one before are done. */
typedef struct irr_stage {
    int first_step, step_count;
    int running_count;
    irr_step **running;      /* several: independent and side by side, or else a chain */
    struct irr_chain *chain; /* runtime/compile/chain.h */
    double cost;
} irr_stage;

/* ---- The whole ---- */

/* What is compiled. */
typedef struct irr_source {
    const irr_context *context;
    const irr_graph *graph;
    const bool *by_contents; /* per input, or NULL: its contents are compiled in as a constant */
} irr_source;

/* Where one of the source graph's outputs comes from. */
typedef struct irr_result {
    irr_tensor tensor; /* as delivered; only the declared type if `later` */
    bool later;        /* from the continuation */
    bool natural;      /* in the type and layout that an unbound output gets */
    int index;         /* among the outputs of the graph, or of the continuation */
} irr_result;

/* Where a shape depends on data, the nodes from there on form a continuation: a program of its own, compiled
 * when that data is known. Its inputs are this graph's outputs from `first_handed_on`. */
typedef struct irr_compiled {
    atomic_int references;
    irr_region region;
    irr_budget budget;     /* once compiled, `held` is part of the plan's bytes */
    int64_t request_bytes; /* the arenas of this graph and of its bodies */
    irr_graph *graph;
    irr_tensor *inputs; /* with a copy of the data where the contents were compiled in */
    int result_count;
    irr_result *results;
    irr_source rest;                  /* its graph is NULL if there is no continuation */
    struct irr_program *continuation; /* of `rest`; the program that asked for this form adds it */
    int first_handed_on;

    int step_count, stage_count, storage_count, pointer_count;
    irr_step *steps;
    irr_stage *stages;
    irr_storage *storages;
    irr_location *locations; /* by value serial */
    irr_location *operands;  /* the same by place in the table of pointers, which runs read in order */
    int64_t arena_bytes, scratch_bytes;
} irr_compiled;

/* Fills an irr_compiled that has only its budget, through the passes below. */
irr_status irr_compile(irr_compiled *compiled, const irr_source *source, irr_job *job,
                       const irr_tensor *inputs, const irr_tensor *outputs);

/* Copies the source graph, infers its shapes, and splits off the continuation. */
irr_status irr_specialize(irr_compiled *compiled, const irr_source *source, irr_job *job,
                          const irr_tensor *inputs, const irr_tensor *outputs);

/* Whether an input is f64, and no layer computes with it before the network converts it. Then its digits
 * need not pass through f32. */
bool irr_input_keeps_f64(const irr_value *input, irr_type declared, const irr_dialect *dialect);

/* Sets node->choice and the layouts, and inserts Reorder nodes. Outputs get the layout of their result. */
irr_status irr_select_layouts(irr_compiled *compiled);

/* Orders the nodes into steps and stages. */
irr_status irr_schedule(irr_compiled *compiled);

/* Decides which tensors share storage, which settles their pitches; and then where each storage lies. Without
 * the nodes' work memory, that can be repeated. */
irr_status irr_share_storage(irr_compiled *compiled);
irr_status irr_plan_arena(irr_compiled *compiled, bool with_work);

/* ---- Shared by the passes ---- */

/* The implementation that calls op->reference. */
extern const irr_impl irr_impl_reference;

irr_layout irr_offer_input_layout(const irr_node *node, const irr_offer *offer, int port);

/* Whether the node is left for run time, rather than folded. */
static inline bool irr_node_is_live(const irr_node *node) {
    return !node->output_count || !node->out[0]->constant;
}

/* The inputs, then the outputs. */
static inline irr_value *irr_operand(const irr_node *node, int index) {
    return index < node->input_count ? node->in[index] : node->out[index - node->input_count];
}

static inline bool irr_input_in(unsigned mask, int port) {
    return mask >> irr_min(port, 31) & 1;
}

#endif
