/* A network's life, its ports, and changes to them. */
#include "runtime/graph/network.h"
#include <stdio.h>
#include <string.h>

#define STRING(x) #x
#define VERSION(major, minor, patch) STRING(major) "." STRING(minor) "." STRING(patch)

/* A message lists no more unsupported types than this. */
enum { MAX_MISSING = 256 };

const char *irr_version(void) {
    return VERSION(IRR_VERSION_MAJOR, IRR_VERSION_MINOR, IRR_VERSION_PATCH);
}

irr_status irr_network_new(const irr_dialect *dialect, const irr_options *options, irr_network **network) {
    irr_network *created = *network = irr_alloc_zeroed(sizeof *created);
    IRR_ALLOCATED(created);
    created->references = 1;
    created->dialect = dialect;
    created->ir_version = 11;
    irr_status status = irr_options_clone(options, &created->options);
    if (!status) {
        irr_options_set_pool(created->options, NULL);
        status = irr_graph_create(&created->region, &created->graph);
    }
    if (status) {
        irr_network_free(created);
        *network = NULL;
    }
    return status;
}

void irr_network_free(irr_network *network) {
    if (!network || atomic_fetch_sub(&network->references, 1) != 1)
        return;
    irr_region_free(&network->region);
    irr_options_free(network->options);
    irr_free(network);
}

const irr_op *irr_network_find_op(const irr_network *network, const char *type) {
    const irr_op_source *custom = network->options->custom;
    const irr_op *op = custom ? custom->find(custom, type) : NULL;
    return op ? op : network->dialect->find(type);
}

irr_status irr_network_blame(const irr_network *network, irr_status status) {
    if (status != IRR_OK && network->xml_path)
        irr_error_prepend("%s", network->xml_path);
    return status;
}

irr_status irr_network_blame_weights(const irr_network *network, irr_status status) {
    if (status != IRR_OK && network->weights_path)
        irr_error_prepend("weights file %s", network->weights_path);
    else if (status != IRR_OK)
        irr_error_prepend("weights buffer");
    return status;
}

size_t irr_network_weights_size(const irr_network *network) {
    return network && network->snapshot ? (size_t)irr_snapshot_size(network->snapshot) : 0;
}

irr_status irr_network_copy_weights(const irr_network *network, void *copy, size_t size) {
    if (!network || (size && !copy) || size != irr_network_weights_size(network))
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_copy_weights: NULL argument, or the wrong size");
    if (!size)
        return IRR_OK;
    const irr_snapshot *file = network->snapshot;
    return irr_network_blame_weights(
        network, irr_snapshot_copy(file, NULL, irr_snapshot_data(file), irr_snapshot_size(file), copy));
}

irr_status irr_network_load_weights(const irr_network *network) {
    irr_snapshot *file = network->snapshot;
    return file ? irr_network_blame_weights(
                      network, irr_snapshot_load(file, irr_snapshot_data(file), irr_snapshot_size(file)))
                : IRR_OK;
}

/* Recurses on the nesting of bodies, which is limited. */
static irr_status note_missing(irr_network *network, const irr_node *node) {
    for (int i = 0; i < node->body_count; i++)
        IRR_EACH_NODE (inner, node->bodies[i].graph)
            IRR_TRY(note_missing(network, inner));
    if (node->op || network->missing_count == MAX_MISSING)
        return IRR_OK;
    for (int i = 0; i < network->missing_count; i++)
        if (!strcmp(network->missing[i], node->type))
            return IRR_OK;
    const char **missing =
        irr_region_grow(&network->region, network->missing, network->missing_count, sizeof *missing);
    IRR_ALLOCATED(missing);
    missing[network->missing_count++] = node->type;
    network->missing = missing;
    return IRR_OK;
}

irr_status irr_network_enrol(irr_network *network, const irr_node *node) {
    for (int i = 0; i < node->output_count; i++) {
        if (node->out[i]->id >= 0)
            continue;
        irr_value **values =
            irr_region_grow(&network->region, network->values, network->value_count, sizeof(irr_value *));
        IRR_ALLOCATED(values);
        network->values = values;
        node->out[i]->id = network->value_count;
        values[network->value_count++] = node->out[i];
    }
    return note_missing(network, node);
}

static irr_status reserve_ports(irr_network *network, int64_t count) {
    if (count <= network->port_capacity)
        return IRR_OK;
    const int64_t capacity = 2 * count;
    irr_port_info *ports = IRR_NEW(&network->region, irr_port_info, 2 * capacity);
    IRR_ALLOCATED(ports);
    for (int i = 0; i < network->port_capacity; i++) {
        ports[i] = network->inputs[i];
        ports[capacity + i] = network->outputs[i];
    }
    network->inputs = ports;
    network->outputs = ports + capacity;
    network->port_capacity = (int)capacity;
    return IRR_OK;
}

static void describe_input(irr_network *network, int index) {
    const irr_node *node = network->graph->inputs[index];
    const irr_value *value = node->out[0];
    const char *name = value->name_count ? value->names[0] : node->name;
    network->inputs[index] = (irr_port_info){name, irr_value_tensor(value), irr_op_input.type};
}

static irr_status describe_output(irr_network *network, int index) {
    const irr_node *node = network->graph->outputs[index];
    irr_port_info *port = &network->outputs[index];
    *port = (irr_port_info){node->name, irr_value_tensor(node->in[0]), node->in[0]->producer->type};
    for (int axis = 0; network->reshaped && axis < port->tensor.rank; axis++)
        port->tensor.dims[axis] = IRR_DYNAMIC;
    port->tensor.type = irr_type_computed(port->tensor.type);
    return irr_attr_type(node, "type", &port->tensor.type);
}

static irr_status describe_ports(irr_network *network) {
    const irr_graph *graph = network->graph;
    IRR_TRY(reserve_ports(network, irr_max(graph->input_count, graph->output_count)));
    for (int i = 0; i < graph->input_count; i++)
        describe_input(network, i);
    for (int i = 0; i < graph->output_count; i++)
        IRR_TRY(describe_output(network, i));
    return IRR_OK;
}

irr_status irr_network_append_input(irr_network *network, const char *name, const irr_tensor *tensor,
                                    irr_value **value) {
    const int index = network->graph->input_count;
    IRR_TRY(reserve_ports(network, index + 1));
    IRR_TRY(irr_graph_add_input(network->graph, name, tensor, value));
    describe_input(network, index);
    return IRR_OK;
}

irr_status irr_network_append_output(irr_network *network, const char *name, irr_value *value) {
    const int index = network->graph->output_count;
    IRR_TRY(reserve_ports(network, index + 1));
    IRR_TRY(irr_graph_add_output(network->graph, name, value));
    return describe_output(network, index);
}

irr_status irr_network_refresh(irr_network *network) {
    IRR_EACH_NODE (node, network->graph)
        IRR_TRY(irr_network_enrol(network, node));
    return describe_ports(network);
}

int irr_network_ir_version(const irr_network *network) {
    return network ? network->ir_version : 0;
}
int irr_network_input_count(const irr_network *network) {
    return network ? network->graph->input_count : 0;
}
int irr_network_output_count(const irr_network *network) {
    return network ? network->graph->output_count : 0;
}

const char *irr_network_warning(const irr_network *network, int index) {
    return network && index == 0 ? network->warning : NULL;
}

const char *irr_network_missing_type(const irr_network *network, int index) {
    return network && index >= 0 && index < network->missing_count ? network->missing[index] : NULL;
}

const irr_port_info *irr_network_input(const irr_network *network, int index) {
    return index >= 0 && index < irr_network_input_count(network) ? &network->inputs[index] : NULL;
}

const irr_port_info *irr_network_output(const irr_network *network, int index) {
    return index >= 0 && index < irr_network_output_count(network) ? &network->outputs[index] : NULL;
}

static bool has_tensor_name(const irr_value *value, const char *name) {
    for (int i = 0; i < value->name_count; i++)
        if (!strcmp(value->names[i], name))
            return true;
    return false;
}

static irr_status find_port(const irr_network *network, bool input, const char *name, int *index) {
    if (!network || !name || !index)
        return irr_fail(IRR_ERROR_ARGUMENT, "looking up a port: NULL argument");
    const irr_graph *graph = network->graph;
    const irr_port_info *ports = input ? network->inputs : network->outputs;
    const int count = input ? graph->input_count : graph->output_count;
    for (int pass = 0; pass < 3; pass++)
        for (int i = 0; i < count; i++) {
            const irr_value *value = input ? graph->inputs[i]->out[0] : graph->outputs[i]->in[0];
            if (pass == 1 ? has_tensor_name(value, name)
                          : !strcmp(pass ? value->producer->name : ports[i].name, name)) {
                *index = i;
                return IRR_OK;
            }
        }
    irr_error_set("no %s is named '%.200s'; the choices are", input ? "input" : "output", name);
    for (int i = 0; i < irr_min(count, 50); i++)
        irr_error_set("%s%s '%.200s'", irr_last_error(), i ? "," : "", ports[i].name);
    return irr_network_blame(network, IRR_ERROR_ARGUMENT);
}

irr_status irr_network_find_input(const irr_network *network, const char *name, int *index) {
    return find_port(network, true, name, index);
}

irr_status irr_network_find_output(const irr_network *network, const char *name, int *index) {
    return find_port(network, false, name, index);
}

irr_status irr_network_check_shape(const irr_network *network, int rank, const int64_t *dims) {
    if (rank < IRR_DYNAMIC || (rank > 0 && !dims))
        return irr_fail(IRR_ERROR_ARGUMENT, "a shape needs a rank of at least 0, and its dims");
    IRR_TRY(irr_check_limit(network->options, IRR_OPTION_MAX_RANK, rank, "rank"));
    for (int i = 0; i < rank; i++) {
        if (dims[i] < IRR_DYNAMIC)
            return irr_fail(IRR_ERROR_ARGUMENT, "shape %s has a negative dimension",
                            irr_dims_text(rank, dims).text);
        IRR_TRY(irr_check_limit(network->options, IRR_OPTION_MAX_DIMENSION, dims[i], "dimension"));
    }
    return IRR_OK;
}

irr_status irr_network_set_shape(irr_network *network, int input, int rank, const int64_t *dims) {
    if (!irr_network_input(network, input))
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_set_shape: there is no input %d", input);
    IRR_TRY(irr_network_blame(network, irr_network_check_shape(network, rank, dims)));
    irr_value *value = network->graph->inputs[input]->out[0];
    const irr_value before = *value;
    IRR_TRY(irr_value_set(value, value->type, rank, dims));
    describe_input(network, input);
    if (network->reshaped || irr_same_shape(&before, value))
        return IRR_OK;
    network->reshaped = true;
    return describe_ports(network);
}

/* The file's own batch if an input has that, else axis 0 of the first input of the highest rank: pictures
 * rather than side inputs such as sequence markers. */
static int64_t current_batch(const irr_network *network) {
    const irr_tensor *main = NULL;
    for (int i = 0; i < network->graph->input_count; i++) {
        const irr_tensor *tensor = &network->inputs[i].tensor;
        if (tensor->rank > 0 && network->batch && tensor->dims[0] == network->batch)
            return network->batch;
        if (tensor->rank > (main ? main->rank : 0))
            main = tensor;
    }
    return main ? main->dims[0] : 0;
}

irr_status irr_network_set_batch(irr_network *network, int64_t batch) {
    if (!network || (batch < 1 && batch != IRR_DYNAMIC))
        return irr_fail(IRR_ERROR_ARGUMENT, "the batch must be at least 1, not %lld", (long long)batch);
    const int64_t current = current_batch(network);
    for (int i = 0; i < network->graph->input_count; i++) {
        irr_tensor tensor = network->inputs[i].tensor;
        if (tensor.rank < 1 || (tensor.dims[0] != current && tensor.dims[0] != IRR_DYNAMIC))
            continue;
        tensor.dims[0] = batch;
        IRR_TRY(irr_network_set_shape(network, i, tensor.rank, tensor.dims));
    }
    network->batch = batch;
    return IRR_OK;
}

static irr_value *find_value(const irr_network *network, const char *name) {
    for (int i = 0; i < network->value_count; i++)
        if (has_tensor_name(network->values[i], name))
            return network->values[i];
    IRR_EACH_NODE_REVERSED (node, network->graph)
        if (node->output_count && !strcmp(node->name, name))
            return node->out[0];
    return NULL;
}

irr_status irr_network_expose(irr_network *network, const char *name, int *index) {
    if (!network || !name)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_expose: NULL argument");
    irr_graph *graph = network->graph;
    int position = 0;
    while (position < graph->output_count && strcmp(graph->outputs[position]->name, name) != 0)
        position++;
    if (position == graph->output_count) {
        irr_value *value = find_value(network, name);
        if (!value)
            return irr_network_blame(
                network, irr_fail(IRR_ERROR_ARGUMENT, "no tensor or layer is named '%.200s'", name));
        const char *port_name = irr_region_text(&network->region, name);
        IRR_ALLOCATED(port_name);
        IRR_TRY(irr_network_append_output(network, port_name, value));
    }
    if (index)
        *index = position;
    return IRR_OK;
}
