/* The layer graph. One structure serves the parsed network, whose shapes are those the file declares, and the
 * planner's copy of it, whose shapes are inferred and static. */
#ifndef IRR_RUNTIME_GRAPH_H
#define IRR_RUNTIME_GRAPH_H

#include "runtime/base/tensor.h"
#include "runtime/graph/operator.h"

typedef struct irr_graph irr_graph;
typedef struct irr_metadata irr_metadata;
typedef struct irr_annotations irr_annotations;

/* One input of one node, linked into the list of its value's uses. */
typedef struct irr_use {
    irr_node *node;
    int port;
    struct irr_use *previous, *next;
} irr_use;

/* A tensor: one output of one node. */
typedef struct irr_value {
    irr_type type;
    int rank; /* IRR_DYNAMIC, like the dims, only in a parsed network */
    int64_t dims[IRR_MAX_RANK];
    irr_node *producer;
    irr_use *uses;
    int use_count;
    int serial;        /* unique in its graph, below graph->value_count */
    irr_id id;         /* the same in every plan; -1 for a tensor that the network does not have */
    const char *label; /* name of the network's layer that gives it, whatever was fused */
    int name_count;
    const char **names;           /* tensor names */
    const irr_metadata *metadata; /* the rt_info of its port; only in a parsed network, and may be NULL */

    /* Constants. The output of a node whose inputs are all constant is constant, and is computed on demand.
     */
    bool constant;
    bool owns_data, pinned; /* computed data is released early unless somebody asked for it */
    bool wanted;            /* not constant, but a shape rule asked for its contents */
    const void *data;       /* read it through irr_constant_data() */
    const void *stored;     /* if not NULL, `data` is read on demand from here in the network's snapshot */
    bool made_by_planner;   /* so its data does not outlive this graph */
    int mark;               /* scratch for recipe.c */

    /* Set by the planner. */
    const struct irr_quantization *quantization; /* if not NULL, the planner may hold it as codes */
    bool sized_at_run_time;
    bool streamed; /* inside a chain: only ever present band by band, in the cache */
    irr_layout layout;
    int64_t pitch; /* elements between channels-last pixels if it lies inside a wider tensor, else 0 */
} irr_value;

typedef struct irr_attribute {
    const char *key, *text;
} irr_attribute;

/* Ties an input or output of a node to one of its body. For a sliced input or concatenated output `axis` is
 * set and the other fields are IR's. */
typedef struct irr_port_map {
    int outer; /* input or output of the node */
    int inner; /* index into the body's inputs or outputs */
    bool sliced;
    int64_t axis, start, end, stride, part_size;
} irr_port_map;

typedef struct irr_back_edge {
    int output, input; /* of the body */
} irr_back_edge;

/* The sub-network of a TensorIterator or Loop, or one branch of an If (then, else). Never changed by
 * planning. */
typedef struct irr_body {
    irr_graph *graph;
    int input_count, output_count, back_edge_count;
    irr_port_map *inputs, *outputs;
    irr_back_edge *back_edges;
    int iteration_input, condition_output; /* Loop: indices in the body, or -1 */
} irr_body;

struct irr_node {
    const irr_op *op; /* NULL if the type is unsupported */
    const char *type, *name;
    int opset; /* N of the layer's "opsetN"; IRR_LATEST_OPSET if it has none */
    int attribute_count;
    irr_attribute *attributes;
    bool shares_attributes; /* with the node it is a copy of */
    int input_count, output_count;
    irr_value **in, **out;
    int body_count;
    const irr_body *bodies;
    irr_annotations *annotations; /* only in a parsed network, and may be NULL; see metadata.h */
    irr_graph *graph;
    irr_node *previous, *next; /* in topological order */
    irr_use **use_of_input;

    /* Set while planning. */
    void *params;          /* op->params_size zeroed bytes for the shape rule to fill */
    void *state;           /* whatever the chosen implementation prepares */
    void *epilogue;        /* layers fused into this one; the layers define it */
    const char *fused;     /* their types, for reports */
    double flops;          /* for reports */
    int64_t scratch_bytes; /* per thread */
    int64_t work_bytes;    /* shared by the threads, for the length of one call */
    int64_t table_rows;    /* optional: input 0 is a table of this many rows, of which a run reads few */
    unsigned row_inputs;   /* then, bit k: input k holds their numbers, counted from the end if negative */
    const struct irr_offer *offers, *choice;
    int offer_count;
    int index; /* scratch numbering for the pass in hand */
};

struct irr_graph {
    irr_region *region; /* owns nodes, values, attributes, params and state */
    irr_node *first, *last;
    int node_count, value_count, input_count, output_count;
    bool outermost;                    /* the network's own, rather than a body or a continuation */
    irr_node **inputs, **outputs;      /* Input and Output nodes, in the caller's order */
    const struct irr_context *context; /* NULL in a parsed network */

    /* While it is being compiled. */
    struct irr_job *job; /* spreads folding and packing over the pool */
    irr_budget *budget;
    irr_buffer staging;  /* the stored weight that is being packed */
    int64_t least_trips; /* of loops, that every run makes */
};

#define IRR_LATEST_OPSET 99

#define IRR_EACH_NODE(node, graph) for (irr_node * (node) = (graph)->first; (node); (node) = (node)->next)
#define IRR_EACH_NODE_REVERSED(node, graph)                                                                  \
    for (irr_node * (node) = (graph)->last; (node); (node) = (node)->previous)

/* The structural nodes. An Input's value has the type that callers are offered; layers see its computed type.
 * An Output's "type" attribute, if any, is the type offered; its name is the port's name. */
extern const irr_op irr_op_input, irr_op_output, irr_op_constant;

irr_status irr_graph_create(irr_region *region, irr_graph **graph);

/* Adds a node in front of `before`, or at the end if that is NULL. Its outputs are f32 of dynamic rank until
 * set. `name` is borrowed: it must live as long as the region. `op` may be NULL; then set node->type. */
irr_status irr_graph_add(irr_graph *graph, irr_node *before, const irr_op *op, const char *name,
                         int input_count, irr_value *const *inputs, int output_count, irr_node **node);

/* Append to the graph's inputs or outputs. The name of an input's port is its first tensor name, else `name`.
 */
irr_status irr_graph_add_input(irr_graph *graph, const char *name, const irr_tensor *tensor,
                               irr_value **value);
irr_status irr_graph_add_output(irr_graph *graph, const char *name, irr_value *value);

/* Adds a constant at the front. The data, aligned to its type, is borrowed: it must live as long as the
 * region. */
irr_status irr_graph_add_constant(irr_graph *graph, const char *name, const irr_tensor *tensor,
                                  irr_value **value);

/* Appends to `graph` a copy of `node`, which may be of another graph. `copies` maps that graph's values, by
 * serial, to their copies: it must hold the inputs, and receives the outputs. Text, constant data and bodies
 * are shared with the original. */
irr_status irr_graph_copy_node(irr_graph *graph, const irr_node *node, irr_value **copies, irr_node **copy);

/* The same for a whole graph. */
irr_status irr_graph_copy(irr_region *region, const irr_graph *source, irr_graph **copy);

/* Unlinks a node whose outputs have no uses. Its `previous` and `next` stay valid, so loops can go on. */
void irr_graph_remove(irr_node *node);

/* Moves a node in front of `before`. The caller keeps the order topological. */
void irr_graph_move(irr_node *node, irr_node *before);

/* Removes the nodes that lead to no output and have no side effect. */
void irr_graph_sweep(irr_graph *graph);

void irr_node_set_input(irr_node *node, int port, irr_value *value);
irr_status irr_node_append_input(irr_node *node, irr_value *value);

/* Makes `node` the producer of `value` in place of its output `port`. The old producer must then be removed.
 */
void irr_node_take_output(irr_node *node, int port, irr_value *value);

void irr_value_replace_uses(irr_value *value, irr_value *replacement);
irr_status irr_value_add_name(irr_value *value, const char *name);

/* Sets type and shape. Fails if the rank is above IRR_MAX_RANK. */
irr_status irr_value_set(irr_value *value, irr_type type, int rank, const int64_t *dims);

/* Type, shape and layout, without data. */
irr_tensor irr_value_tensor(const irr_value *value);

bool irr_same_shape(const irr_value *a, const irr_value *b);

/* For static shapes. */
static inline int64_t irr_count(const irr_value *value) {
    return irr_dims_product(value->dims, 0, value->rank);
}
int64_t irr_bytes(const irr_value *value);
uint64_t irr_value_hash(const irr_value *value); /* of type, layout and shape */

static inline irr_strides irr_value_strides(const irr_value *value) {
    return irr_layout_strides(value->layout, value->rank, value->dims, value->pitch);
}

#define IRR_SHAPE_TEXT(value) (irr_dims_text((value)->rank, (value)->dims).text)

/* Puts "layer 'name' (Type): " in front of the message of a failure, and returns the status. */
irr_status irr_node_blame(const irr_node *node, irr_status status);

#endif
