#include "layers/rewrites/state/initial.h"
#include "layers/control/cache.h"
#include "layers/control/state.h"
#include "layers/rewrites/state/parsed.h"

/* node->index: its data is needed in every run, or it is not; above that, the latest body that takes it. */
enum { ALWAYS = -1, ON_DEMAND = 0 };

static bool reads_variable(const irr_node *node) {
    return node->input_count == 1 && !node->body_count &&
           (node->op == &irr_op_open_cache || irr_parsed_is(node, "ReadValue"));
}

static void find_constant_needs(const irr_graph *graph) {
    IRR_EACH_NODE (node, graph) {
        irr_mark_origin(node);
        const bool stays = node->op == &irr_op_input || node->op == &irr_op_output || node->body_count ||
                           !node->output_count || node->op->flags & (IRR_OP_STATEFUL | IRR_OP_RANDOM);
        node->index = stays ? ALWAYS : ON_DEMAND;
    }
    IRR_EACH_NODE_REVERSED (node, graph)
        if (node->index == ALWAYS && !reads_variable(node) && !(node->op->flags & IRR_OP_READS_SHAPES))
            for (int port = 0; port < node->input_count; port++)
                if (node->in[port]->mark != IRR_FROM_CONSTANTS)
                    node->in[port]->producer->index = ALWAYS;
}

static void take_producer(const irr_value *value, int body, int *waiting) {
    irr_node *node = value->producer;
    if (node->index != ALWAYS && node->index != body) {
        node->index = body;
        ++*waiting;
    }
}

/* Numbers the layers of a body, and returns the first; NULL if they are too cheap to be worth one. */
static irr_node *mark_body(irr_node *read, int body) {
    int waiting = 0;
    bool costly = false;
    irr_node *node = read;
    take_producer(read->in[0], body, &waiting);
    while (waiting) {
        if ((node = node->previous)->index != body)
            continue;
        waiting--;
        costly |= node->out[0]->mark == IRR_FROM_DATA && !irr_parsed_is_light(node);
        for (int port = 0; port < node->input_count; port++)
            take_producer(node->in[port], body, &waiting);
    }
    return costly ? node : NULL;
}

/* A value from outside becomes an input of both the reading layer and its body. */
static irr_status pass_in(irr_node *read, irr_body *body, irr_value *value, irr_value **copy) {
    const int port = body->input_count++;
    const irr_tensor declared = irr_value_tensor(value);
    IRR_ALLOCATED(body->inputs =
                      irr_region_grow(read->graph->region, body->inputs, port, sizeof(irr_port_map)));
    body->inputs[port] = (irr_port_map){.outer = port, .inner = port};
    IRR_TRY(irr_graph_add_input(body->graph, value->label, &declared, copy));
    return irr_node_append_input(read, value);
}

static irr_status give_body(irr_node *read, const irr_node *first, irr_value **copies) {
    irr_region *region = read->graph->region;
    irr_body *body = IRR_NEW(region, irr_body, 1);
    IRR_ALLOCATED(body && (body->outputs = IRR_NEW(region, irr_port_map, 1)));
    body->output_count = 1;
    body->iteration_input = body->condition_output = -1;
    IRR_TRY(irr_graph_create(region, &body->graph));
    const irr_value *initial = read->in[0];
    irr_node_set_input(read, --read->input_count, NULL);
    for (const irr_node *node = first; node != read; node = node->next) {
        irr_node *copy;
        if (node->index != first->index)
            continue;
        for (int port = 0; port < node->input_count; port++)
            if (!copies[node->in[port]->serial])
                IRR_TRY(pass_in(read, body, node->in[port], &copies[node->in[port]->serial]));
        IRR_TRY(irr_graph_copy_node(body->graph, node, copies, &copy));
    }
    read->bodies = body;
    read->body_count = 1;
    if (read->op != &irr_op_open_cache)
        read->op = &irr_op_lazy_read;
    IRR_TRY(irr_attr_set(read, IRR_LAZY_ATTRIBUTE, "true"));
    return irr_graph_add_output(body->graph, initial->label, copies[initial->serial]);
}

irr_status irr_defer_initial_values(irr_graph *graph) {
    find_constant_needs(graph);
    int bodies = 0;
    IRR_EACH_NODE (node, graph) {
        const bool computed =
            reads_variable(node) && node->output_count == 1 && node->in[0]->mark == IRR_FROM_DATA;
        const irr_node *first = computed ? mark_body(node, ++bodies) : NULL;
        if (!first)
            continue;
        irr_value **copies = irr_alloc_zeroed(graph->value_count * (int64_t)sizeof(irr_value *));
        IRR_ALLOCATED(copies);
        const irr_status status = give_body(node, first, copies);
        irr_free(copies);
        IRR_TRY(status);
    }
    return IRR_OK;
}
