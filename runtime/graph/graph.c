#include "runtime/graph/graph.h"
#include <string.h>

const irr_op irr_op_input = {.type = "Input"};
const irr_op irr_op_output = {.type = "Output", .min_inputs = 1, .max_inputs = 1};
const irr_op irr_op_constant = {.type = "Const"};

irr_status irr_graph_create(irr_region *region, irr_graph **graph) {
    IRR_ALLOCATED(*graph = IRR_NEW(region, irr_graph, 1));
    (*graph)->region = region;
    return IRR_OK;
}

static void link_node(irr_node *node, irr_node *before) {
    irr_graph *graph = node->graph;
    node->next = before;
    node->previous = before ? before->previous : graph->last;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(before ? &before->previous : &graph->last) = node;
    graph->node_count++;
}

static void unlink_node(irr_node *node) {
    irr_graph *graph = node->graph;
    *(node->previous ? &node->previous->next : &graph->first) = node->next;
    *(node->next ? &node->next->previous : &graph->last) = node->previous;
    graph->node_count--;
}

void irr_node_set_input(irr_node *node, int port, irr_value *value) {
    IRR_ASSERT(!value || (port >= 0 && port < node->input_count));
    irr_use *use = node->use_of_input[port];
    irr_value *old = node->in[port];
    if (old) {
        *(use->previous ? &use->previous->next : &old->uses) = use->next;
        if (use->next)
            use->next->previous = use->previous;
        old->use_count--;
    }
    node->in[port] = value;
    if (value) {
        *use = (irr_use){node, port, NULL, value->uses};
        if (value->uses)
            value->uses->previous = use;
        value->uses = use;
        value->use_count++;
    }
}

irr_status irr_node_append_input(irr_node *node, irr_value *value) {
    irr_region *region = node->graph->region;
    const int port = node->input_count;
    irr_value **in = irr_region_grow(region, node->in, port, sizeof(irr_value *));
    irr_use **uses = irr_region_grow(region, node->use_of_input, port, sizeof(irr_use *));
    IRR_ALLOCATED(in && uses);
    IRR_ALLOCATED(uses[port] = IRR_NEW(region, irr_use, 1));
    in[port] = NULL;
    node->in = in;
    node->use_of_input = uses;
    node->input_count++;
    irr_node_set_input(node, port, value);
    return IRR_OK;
}

static void drop_inputs(irr_node *node) {
    for (int i = 0; i < node->input_count; i++)
        irr_node_set_input(node, i, NULL);
}

irr_status irr_graph_add(irr_graph *graph, irr_node *before, const irr_op *op, const char *name,
                         int input_count, irr_value *const *inputs, int output_count, irr_node **node) {
    irr_node *added = IRR_NEW(graph->region, irr_node, 1);
    irr_value **out = IRR_NEW(graph->region, irr_value *, output_count);
    irr_value *values = IRR_NEW(graph->region, irr_value, output_count);
    IRR_ALLOCATED(added && out && values);
    *added = (irr_node){.op = op,
                        .type = op ? op->type : "",
                        .name = name,
                        .opset = IRR_LATEST_OPSET,
                        .output_count = output_count,
                        .out = out,
                        .graph = graph};
    for (int i = 0; i < output_count; i++) {
        values[i] = (irr_value){
            .rank = IRR_DYNAMIC, .producer = added, .serial = graph->value_count++, .id = -1, .label = name};
        out[i] = &values[i];
    }
    for (int i = 0; i < input_count; i++) {
        const irr_status status = irr_node_append_input(added, inputs[i]);
        if (status) {
            drop_inputs(added);
            return status;
        }
    }
    link_node(added, before);
    *node = added;
    return IRR_OK;
}

static irr_status append_port(irr_node *node, irr_node ***ports, int *count) {
    irr_node **grown = irr_region_grow(node->graph->region, *ports, *count, sizeof(irr_node *));
    if (!grown)
        irr_graph_remove(node);
    IRR_ALLOCATED(grown);
    grown[(*count)++] = node;
    *ports = grown;
    return IRR_OK;
}

static irr_status add_source(irr_graph *graph, irr_node *before, const irr_op *op, const char *name,
                             const irr_tensor *tensor, irr_value **value) {
    irr_node *node;
    IRR_TRY(irr_graph_add(graph, before, op, name, 0, NULL, 1, &node));
    *value = node->out[0];
    return irr_value_set(*value, tensor->type, tensor->rank, tensor->dims);
}

irr_status irr_graph_add_input(irr_graph *graph, const char *name, const irr_tensor *tensor,
                               irr_value **value) {
    IRR_TRY(add_source(graph, NULL, &irr_op_input, name, tensor, value));
    return append_port((*value)->producer, &graph->inputs, &graph->input_count);
}

irr_status irr_graph_add_output(irr_graph *graph, const char *name, irr_value *value) {
    irr_node *node;
    IRR_TRY(irr_graph_add(graph, NULL, &irr_op_output, name, 1, &value, 0, &node));
    return append_port(node, &graph->outputs, &graph->output_count);
}

irr_status irr_graph_add_constant(irr_graph *graph, const char *name, const irr_tensor *tensor,
                                  irr_value **value) {
    IRR_TRY(add_source(graph, graph->first, &irr_op_constant, name, tensor, value));
    (*value)->constant = true;
    (*value)->layout = tensor->layout;
    (*value)->data = tensor->data ? tensor->data : (const void *)*value; /* empty, but never NULL */
    (*value)->made_by_planner = graph->context;
    return IRR_OK;
}

irr_status irr_graph_copy_node(irr_graph *graph, const irr_node *node, irr_value **copies, irr_node **copy) {
    IRR_TRY(irr_graph_add(graph, NULL, node->op, node->name, 0, NULL, node->output_count, copy));
    irr_node *added = *copy;
    for (int i = 0; i < node->input_count; i++)
        IRR_TRY(irr_node_append_input(added, copies[node->in[i]->serial]));
    added->type = node->type;
    added->opset = node->opset;
    added->attribute_count = node->attribute_count;
    added->attributes = node->attributes;
    added->shares_attributes = true;
    added->body_count = node->body_count;
    added->bodies = node->bodies;
    for (int i = 0; i < node->output_count; i++) {
        const irr_value *from = node->out[i];
        irr_value *to = copies[from->serial] = added->out[i];
        IRR_TRY(irr_value_set(to, from->type, from->rank, from->dims));
        to->id = from->id;
        to->label = from->label;
        if (node->op == &irr_op_constant) {
            to->constant = true;
            to->data = from->stored ? NULL : from->data;
            to->stored = from->stored;
            to->made_by_planner = from->made_by_planner;
        }
    }
    return IRR_OK;
}

static irr_status copy_nodes(irr_graph *graph, const irr_graph *source, irr_value **copies) {
    irr_node *copy;
    for (int i = 0; i < source->input_count; i++) {
        IRR_TRY(irr_graph_copy_node(graph, source->inputs[i], copies, &copy));
        IRR_TRY(append_port(copy, &graph->inputs, &graph->input_count));
    }
    IRR_EACH_NODE (node, source)
        if (node->op != &irr_op_input && node->op != &irr_op_output)
            IRR_TRY(irr_graph_copy_node(graph, node, copies, &copy));
    for (int i = 0; i < source->output_count; i++) {
        IRR_TRY(irr_graph_copy_node(graph, source->outputs[i], copies, &copy));
        IRR_TRY(append_port(copy, &graph->outputs, &graph->output_count));
    }
    return IRR_OK;
}

irr_status irr_graph_copy(irr_region *region, const irr_graph *source, irr_graph **copy) {
    IRR_TRY(irr_graph_create(region, copy));
    irr_value **copies = irr_alloc_zeroed(source->value_count * (int64_t)sizeof(irr_value *));
    IRR_ALLOCATED(copies);
    const irr_status status = copy_nodes(*copy, source, copies);
    irr_free(copies);
    return status;
}

void irr_graph_remove(irr_node *node) {
    drop_inputs(node);
    unlink_node(node);
}

void irr_graph_move(irr_node *node, irr_node *before) {
    if (node == before)
        return;
    unlink_node(node);
    link_node(node, before);
}

static bool has_side_effect(const irr_node *node) {
    if (node->op == &irr_op_input || node->op == &irr_op_output)
        return true;
    return node->op && node->op->flags & IRR_OP_STATEFUL;
}

void irr_graph_sweep(irr_graph *graph) {
    IRR_EACH_NODE_REVERSED (node, graph) {
        bool used = has_side_effect(node);
        for (int i = 0; i < node->output_count; i++)
            used |= node->out[i]->use_count > 0;
        if (!used)
            irr_graph_remove(node);
    }
}

void irr_node_take_output(irr_node *node, int port, irr_value *value) {
    node->out[port] = value;
    value->producer = node;
}

void irr_value_replace_uses(irr_value *value, irr_value *replacement) {
    while (value != replacement && value->uses)
        irr_node_set_input(value->uses->node, value->uses->port, replacement);
}

irr_status irr_value_add_name(irr_value *value, const char *name) {
    irr_region *region = value->producer->graph->region;
    const char **names = irr_region_grow(region, value->names, value->name_count, sizeof(char *));
    IRR_ALLOCATED(names);
    IRR_ALLOCATED(names[value->name_count] = irr_region_text(region, name));
    value->names = names;
    value->name_count++;
    return IRR_OK;
}

irr_status irr_value_set(irr_value *value, irr_type type, int rank, const int64_t *dims) {
    if (rank > IRR_MAX_RANK)
        return irr_fail(IRR_ERROR_LIMIT, "rank %d is above the limit of %d", rank, IRR_MAX_RANK);
    value->type = type;
    value->rank = rank;
    if (rank > 0)
        memmove(value->dims, dims, (size_t)rank * sizeof *dims);
    return IRR_OK;
}

irr_tensor irr_value_tensor(const irr_value *value) {
    irr_tensor tensor = {.type = value->type, .layout = value->layout, .rank = value->rank};
    for (int i = 0; i < value->rank; i++)
        tensor.dims[i] = value->dims[i];
    return tensor;
}

bool irr_same_shape(const irr_value *a, const irr_value *b) {
    return a->rank == b->rank &&
           (a->rank <= 0 || !memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims));
}

int64_t irr_bytes(const irr_value *value) {
    const irr_tensor tensor = irr_value_tensor(value);
    const int64_t bytes = irr_tensor_bytes(&tensor);
    return bytes < 0 ? IRR_TOO_LARGE : bytes;
}

uint64_t irr_value_hash(const irr_value *value) {
    return irr_hash((uint64_t)value->type << 8 | value->layout, value->dims,
                    (size_t)value->rank * sizeof(int64_t));
}

irr_status irr_node_blame(const irr_node *node, irr_status status) {
    if (status != IRR_OK && status != IRR_DEFERRED && status != IRR_ERROR_CANCELLED)
        irr_error_prepend("layer '%.200s' (%.100s)", node->name, node->type);
    return status;
}
