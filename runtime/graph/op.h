/* What a layer type gives the runtime, and what the runtime gives a layer.
 *
 * Planning calls, in this order: op->infer; op->offer; then, once layouts and places in memory are settled,
 * the chosen implementation's prepare. Each run calls that implementation's run. */
#ifndef IRR_RUNTIME_OP_H
#define IRR_RUNTIME_OP_H

#include "runtime/base/machine.h"
#include "runtime/base/options.h"
#include "runtime/graph/attribute.h"

/* ---- Running ---- */

/* One execution of one node. Shapes, types and layouts are those of node->in[] and node->out[]. */
struct irr_call {
    const irr_node *node;
    const void *const *in; /* NULL for an input that the implementation packed */
    void *const *out;      /* arrive holding junk, the zero tail included */
    void *work;            /* node->work_bytes of junk, aligned to IRR_ALIGNMENT; never NULL */
    void *scratch;         /* the calling thread's node->scratch_bytes of junk, aligned likewise */
    struct irr_team *team; /* for irr_parallel(); NULL runs on the calling thread */
    struct irr_run *run;   /* for runtime/run/run.h; NULL while a constant is folded */
    void **memory;         /* a slot, first NULL, for state of this node in this request; see op->forget */
};

typedef void irr_range_fn(void *argument, int64_t begin, int64_t end, void *scratch);

/* Calls fn on disjoint ranges that cover [0, count), on the pool, and returns when all are done. `cycles`
 * estimates the cost of one item, so that cheap work stays on one thread. Results must not depend on where
 * ranges are cut. `scratch` is the running thread's own. fn cannot fail and must not call irr_parallel(). */
void irr_parallel(const irr_call *call, int64_t count, double cycles, irr_range_fn *fn, void *argument);

/* For IRR_OP_SIZED_AT_RUN_TIME: gives an output its shape, and memory that keeps its first `keep` bytes. */
irr_status irr_call_resize(const irr_call *call, int port, int rank, const int64_t *dims, int64_t keep,
                           void **data);

/* ---- Implementations ---- */

/* Where one tensor could lie inside another: `offset` elements in, with channels-last pixels `pitch` apart
 * (0 for a dense run of memory). */
typedef struct irr_placement {
    int64_t offset, pitch;
} irr_placement;

typedef struct irr_impl {
    const char *name; /* for reports and irr_options_force_kernel() */

    /* Optional. Packs weights, fills node->state, and sets node->scratch_bytes and node->work_bytes. */
    irr_status (*prepare)(irr_node *node);

    /* Allocates nothing. Not called when all the outputs are empty. */
    irr_status (*run)(const irr_call *call);

    /* Bit k: input k is constant and read by prepare only, so the run needs no memory for it. */
    unsigned packed_inputs;

    /* Channels-last inputs and outputs may have any pitch. */
    bool pitched;

    /* Optional, for concatenation: where input `port` belongs in output 0, or false. The planner may have its
     * producer write it there; run must skip an input whose pointer is already that place. */
    bool (*place_input)(const irr_node *node, int port, irr_placement *placement);

    /* Optional, for splitting and cropping: where output `port` lies in input 0, or false. Likewise. */
    bool (*place_output)(const irr_node *node, int port, irr_placement *placement);

    /* Optional, both or neither, for nodes whose input 0 and only output are channels-last [N,C,H,W]: lets a
     * chain of nodes run band by band inside the cache. `rows` computes output rows [begin, end) of one image
     * on the calling thread, with call->scratch. Of a later input of the output's shape it reads the same
     * rows. It reads only those rows of input 0 that `rows_needed` names, which never move up as the range
     * moves down. Other rows of input 0 and of the output may not exist. */
    void (*rows)(const irr_call *call, int64_t image, int64_t begin, int64_t end);
    void (*rows_needed)(const irr_node *node, int64_t begin, int64_t end, int64_t *first, int64_t *past);
} irr_impl;

/* A `run` that calls op->reference, for a layer whose one function serves its offers too. */
irr_status irr_run_reference(const irr_call *call);

/* Output 0 is the memory of input 0, and nothing runs. */
extern const irr_impl irr_impl_view;

#define IRR_ALL_INPUTS (~0U)

/* One way to run a node. */
typedef struct irr_offer {
    const irr_impl *impl;
    irr_layout input_layout, output_layout; /* all outputs have output_layout; only plain below rank 3 */
    irr_type arithmetic;                    /* of its products, if that is not the type of output 0 */
    unsigned
        laid_out_inputs; /* bit k: input k comes in input_layout (bit 31: all from 31 on); others plain */
    unsigned matching_inputs; /* bit k: input k comes in output_layout instead */
    unsigned in_place_inputs; /* bit k: output 0 may be the memory of input k, if of equal shape and layout */
    double cost;              /* estimated cycles on one core */
    int granule;              /* for impl->rows: ranges must start at multiples of this, if it is above 1 */
    int variant;              /* for the implementation, which finds it in node->choice */
} irr_offer;

/* Offers come in order of preference, which breaks ties in cost. The planner adds the reference loop as the
 * last resort unless an offer is plain throughout. */
void irr_offer_add(irr_offers *offers, irr_offer offer);

/* ---- Layer types, each an irr_op of operator.h ---- */

/* The layers as the runtime knows them. */
typedef struct irr_dialect {
    const irr_op *(*find)(const char *type);
    irr_status (*rewrite)(irr_graph *graph); /* folding and fusion, after shape inference */
    const irr_op *convert;                   /* attribute "destination_type"; "exact" keeps a storage type */
    const irr_op *reorder;                   /* its first offer copies between the layouts of its values */
    double (*measure_peak)(irr_features features, irr_type arithmetic);

    /* Describes the states of a plan's copy of the network, and may rewrite it for them, before any shape is
     * known. */
    irr_status (*plan_states)(irr_graph *graph, const struct irr_context *context, int *count,
                              irr_state_info **states);
} irr_dialect;

/* ---- Planning ---- */

/* What all the graphs of one plan share: node->graph->context. */
typedef struct irr_context {
    const irr_dialect *dialect;
    const irr_options *options;
    irr_machine machine;
    irr_pool *pool;
    struct irr_weight_store *weights;
    struct irr_network *network;
    _Atomic int64_t *held_bytes; /* see irr_budget */
} irr_context;

/* What its kernels may use. */
static inline irr_features irr_node_features(const irr_node *node) {
    return node->graph->context->machine.features;
}

/* Floats per vector. */
static inline int irr_node_lanes(const irr_node *node) {
    return node->graph->context->machine.lanes;
}

/* Bytes of level-2 cache per core. */
static inline int64_t irr_node_cache(const irr_node *node) {
    return node->graph->context->machine.cache_bytes;
}

/* What this work would take on one core. */
static inline double irr_cycles(const irr_node *node, irr_work work) {
    return irr_machine_cycles(&node->graph->context->machine, &work);
}

static inline int64_t irr_node_option(const irr_node *node, irr_option option) {
    return irr_options_get(node->graph->context->options, option);
}

/* Whether its products may have about 16 bits. */
static inline bool irr_node_is_fast(const irr_node *node) {
    return irr_node_option(node, IRR_OPTION_PRECISION) == IRR_PRECISION_FAST;
}

/* For cutting work into pieces. Results must not depend on it. */
int irr_node_threads(const irr_node *node);

/* Runs the shape rule of a node that a rewrite has added or changed, and marks constant outputs. */
irr_status irr_node_infer(irr_node *node);

/* Adds and infers a Convert to exactly this type. */
irr_status irr_insert_convert(irr_node *before, irr_value *value, irr_type type, irr_value **converted);

/* The contents of a constant, computed if need be. They are valid until the callback or rewrite in hand
 * returns; copy what a run needs, or read it from call->in. If the value is not constant, returns
 * IRR_DEFERRED: pass that up from infer, and the node is planned at run time, once for each content that
 * turns up. Use it only for what the output shape or the choice of kernel depends on. */
irr_status irr_constant_data(irr_value *value, const void **data);

/* The same, converted into an array. Fails if there are more than `capacity` elements. */
irr_status irr_constant_ints(irr_value *value, int capacity, int64_t *values, int *count);
irr_status irr_constant_floats(irr_value *value, int capacity, float *values, int *count);

/* The same for exactly one element. */
irr_status irr_constant_int(irr_value *value, int64_t *result);
irr_status irr_constant_float(irr_value *value, float *result);

/* Turns an axis in [-rank, rank) into one in [0, rank), or fails. */
irr_status irr_normalize_axis(int64_t axis, int rank, int *result);

typedef struct irr_piece {
    const void *data;
    int64_t bytes;
} irr_piece;

/* How a constant is packed for a kernel. */
typedef struct irr_packing {
    irr_piece format[4]; /* all that decides the packed bytes, besides the constant, `fill` and the CPU */
    int64_t bytes;
    int64_t parts; /* `fill` is spread over the pool on ranges of [0, parts) */
    /* Writes every byte of those parts. `source` has the constant's elements, of this type. */
    void (*fill)(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end);
    const void *argument;
    /* Optional: a pass like `fill` before it, for what all the parts depend on. */
    void (*survey)(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                   int64_t end);
    int64_t survey_parts;
} irr_packing;

/* For prepare: the packed form of a constant, shared with every plan that asks for the same. It lives as long
 * as the node. */
irr_status irr_constant_pack(irr_node *node, irr_value *value, const irr_packing *packing,
                             const void **packed);

#endif
