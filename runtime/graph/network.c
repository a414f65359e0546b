/* A network's life, its ports, and changes to them. */
#include "runtime/graph/network.h"
#include "runtime/graph/metadata.h"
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
    return network ? (size_t)irr_snapshot_total_size(network->snapshot) : 0;
}

irr_status irr_network_copy_weights(const irr_network *network, void *copy, size_t size) {
    if (!network || (size && !copy) || size != irr_network_weights_size(network))
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_copy_weights: NULL argument, or the wrong size");
    return irr_network_blame_weights(network, irr_snapshot_copy_all(network->snapshot, copy));
}

/* Recurses on the nesting of bodies, which is limited. */
static irr_status load_constants(irr_snapshot *snapshot, const irr_graph *graph) {
    IRR_EACH_NODE (node, graph) {
        if (node->op == &irr_op_constant)
            IRR_TRY(irr_snapshot_load(snapshot, node->out[0]->data, irr_bytes(node->out[0])));
        for (int i = 0; i < node->body_count; i++)
            IRR_TRY(load_constants(snapshot, node->bodies[i].graph));
    }
    return IRR_OK;
}

irr_status irr_network_load_weights(const irr_network *network) {
    return irr_network_blame_weights(network, load_constants(network->snapshot, network->graph));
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

static irr_port_info describe_port(const char *name, const irr_value *value, const char *layout) {
    irr_port_info port = {.name = name,
                          .tensor = irr_value_tensor(value),
                          .layer_type = value->producer->type,
                          .name_count = value->name_count,
                          .names = value->names,
                          .declared_layout = layout ? layout : irr_metadata_layout(value->metadata)};
    irr_layout_letters(port.declared_layout, value->rank, port.axes);
    port.axes[irr_max(value->rank, 0)] = '\0';
    return port;
}

static void describe_input(irr_network *network, int index) {
    const irr_node *node = network->graph->inputs[index];
    const irr_value *value = node->out[0];
    irr_port_info *port = &network->inputs[index];
    *port = describe_port(value->name_count ? value->names[0] : node->name, value, NULL);
    if (node->annotations) {
        memcpy(port->min_dims, node->annotations->min_dims, sizeof port->min_dims);
        memcpy(port->max_dims, node->annotations->max_dims, sizeof port->max_dims);
    }
}

static irr_status describe_output(irr_network *network, int index) {
    const irr_node *node = network->graph->outputs[index];
    const irr_annotations *own = node->annotations;
    irr_port_info *port = &network->outputs[index];
    *port = describe_port(node->name, node->in[0],
                          own && own->inputs ? irr_metadata_layout(own->inputs[0]) : NULL);
    if (own) {
        port->name_count = own->name_count;
        port->names = own->names;
    }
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

const char *irr_network_metadata(const irr_network *network, const char *path) {
    const char *value = NULL;
    for (const irr_metadata *section = network && path ? network->metadata : NULL; section && !value;
         section = section->next)
        value = strcmp(section->name, "rt_info") ? NULL : irr_metadata_value(section, path);
    return value;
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

static bool is_among(const char *name, int count, const char *const *names) {
    for (int i = 0; i < count; i++)
        if (!strcmp(names[i], name))
            return true;
    return false;
}

static bool has_tensor_name(const irr_value *value, const char *name) {
    return is_among(name, value->name_count, value->names);
}

/* Whether `name` is "layer.N" for output N of a layer with several. */
static bool has_numbered_name(const irr_value *value, const char *name) {
    const irr_node *layer = value->producer;
    const size_t length = strlen(layer->name);
    char number[16];
    snprintf(number, sizeof number, ".%d", value->serial - layer->out[0]->serial);
    return layer->output_count > 1 && !strncmp(name, layer->name, length) && !strcmp(name + length, number);
}

/* The kinds of name that a port goes by, from the strongest claim to the weakest. */
enum { REPORTED_NAME, OWN_NAME, TENSOR_NAME, LAYER_NAME, NAME_KINDS };

static bool goes_by(const irr_port_info *port, const irr_value *value, int kind, const char *name) {
    switch (kind) {
    case REPORTED_NAME:
        return !strcmp(port->name, name);
    case OWN_NAME:
        return is_among(name, port->name_count, port->names);
    case TENSOR_NAME:
        return has_tensor_name(value, name);
    default:
        return !strcmp(value->producer->name, name) || has_numbered_name(value, name);
    }
}

static irr_status find_port(const irr_network *network, bool input, const char *name, int *index) {
    if (!network || !name || !index)
        return irr_fail(IRR_ERROR_ARGUMENT, "looking up a port: NULL argument");
    const irr_graph *graph = network->graph;
    const irr_port_info *ports = input ? network->inputs : network->outputs;
    const int count = input ? graph->input_count : graph->output_count;
    for (int kind = 0; kind < NAME_KINDS; kind++)
        for (int i = 0; i < count; i++) {
            const irr_value *value = input ? graph->inputs[i]->out[0] : graph->outputs[i]->in[0];
            if (goes_by(&ports[i], value, kind, name)) {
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

/* Axes from `first` up to `past` lose their bounds. */
static irr_status set_shape(irr_network *network, int input, int rank, const int64_t *dims, int first,
                            int past) {
    IRR_TRY(irr_network_blame(network, irr_network_check_shape(network, rank, dims)));
    irr_value *value = network->graph->inputs[input]->out[0];
    const irr_value before = *value;
    IRR_TRY(irr_value_set(value, value->type, rank, dims));
    irr_annotations *own = value->producer->annotations;
    for (int axis = first; own && axis < past; axis++)
        own->min_dims[axis] = own->max_dims[axis] = 0;
    describe_input(network, input);
    if (network->reshaped || irr_same_shape(&before, value))
        return IRR_OK;
    network->reshaped = true;
    return describe_ports(network);
}

irr_status irr_network_set_shape(irr_network *network, int input, int rank, const int64_t *dims) {
    if (!irr_network_input(network, input))
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_set_shape: there is no input %d", input);
    return set_shape(network, input, rank, dims, 0, IRR_MAX_RANK);
}

/* The axis that a layout calls N, else an axis 0 that has no other name, else -1. */
static int batch_axis(const irr_port_info *port) {
    const char *named = strchr(port->axes, 'N');
    return named ? (int)(named - port->axes) : port->axes[0] == '?' ? 0 : -1;
}

/* That of a declared axis N, else the file's own batch if an input has that, else axis 0 of the first input
 * of the highest rank: pictures rather than side inputs such as sequence markers. */
static int64_t current_batch(const irr_network *network) {
    for (int i = 0; i < network->graph->input_count; i++)
        if (strchr(network->inputs[i].axes, 'N'))
            return network->inputs[i].tensor.dims[batch_axis(&network->inputs[i])];
    const irr_tensor *main = NULL;
    for (int i = 0; i < network->graph->input_count; i++) {
        const irr_tensor *tensor = &network->inputs[i].tensor;
        if (batch_axis(&network->inputs[i]) < 0)
            continue;
        if (network->batch && tensor->dims[0] == network->batch)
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
    const irr_port_info *unbatched = NULL;
    bool found = false;
    for (int i = 0; i < network->graph->input_count; i++) {
        const irr_port_info *port = &network->inputs[i];
        irr_tensor tensor = port->tensor;
        const int axis = batch_axis(port);
        if (axis < 0 && tensor.rank > 0)
            unbatched = port;
        if (axis < 0 ||
            (port->axes[axis] != 'N' && tensor.dims[0] != current && tensor.dims[0] != IRR_DYNAMIC))
            continue;
        found = true;
        tensor.dims[axis] = batch;
        IRR_TRY(set_shape(network, i, tensor.rank, tensor.dims, axis, axis + 1));
    }
    if (!found && unbatched && batch != 1)
        return irr_network_blame(network, irr_fail(IRR_ERROR_ARGUMENT,
                                                   "no input has a batch: the layout of '%.200s' is %.100s",
                                                   unbatched->name, unbatched->declared_layout));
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
