/* Building a network layer by layer. */
#include "runtime/graph/network.h"
#include <string.h>

static irr_status own_name(irr_network *network, const char **name) {
    if (!network || !*name)
        return irr_fail(IRR_ERROR_ARGUMENT, "a layer needs a network and a name");
    IRR_TRY(
        irr_check_limit(network->options, IRR_OPTION_MAX_LAYERS, network->graph->node_count + 1, "layers"));
    IRR_ALLOCATED(*name = irr_region_text(&network->region, *name));
    return IRR_OK;
}

static irr_status value_of(const irr_network *network, irr_id id, irr_value **value) {
    if (!network || id < 0 || id >= network->value_count)
        return irr_fail(IRR_ERROR_ARGUMENT, "the network has no tensor with id %d", id);
    *value = network->values[id];
    return IRR_OK;
}

static irr_status enrol(irr_network *network, const irr_node *node, irr_id *ids) {
    IRR_TRY(irr_network_enrol(network, node));
    for (int i = 0; ids && i < node->output_count; i++)
        ids[i] = node->out[i]->id;
    return IRR_OK;
}

irr_status irr_network_add_input(irr_network *network, const char *name, const irr_tensor *tensor,
                                 irr_id *id) {
    IRR_TRY(own_name(network, &name));
    if (!tensor || !irr_type_name(tensor->type) || irr_type_is_narrow(tensor->type))
        return irr_fail(IRR_ERROR_ARGUMENT, "input '%s' needs an element type that is not for constants only",
                        name);
    IRR_TRY(irr_network_check_shape(network, tensor->rank, tensor->dims));
    irr_value *value;
    IRR_TRY(irr_network_append_input(network, name, tensor, &value));
    return enrol(network, value->producer, id);
}

irr_status irr_network_add_constant(irr_network *network, const char *name, const irr_tensor *tensor,
                                    irr_id *id) {
    IRR_TRY(own_name(network, &name));
    IRR_TRY(irr_tensor_check(tensor));
    IRR_TRY(irr_network_check_shape(network, tensor->rank, tensor->dims));
    if (tensor->layout != IRR_PLAIN)
        return irr_fail(IRR_ERROR_ARGUMENT, "constant '%s' must be in plain layout", name);
    irr_tensor copy = *tensor;
    IRR_ALLOCATED(copy.data = irr_region_copy(&network->region, tensor->data, irr_tensor_bytes(tensor)));
    irr_value *value;
    IRR_TRY(irr_graph_add_constant(network->graph, name, &copy, &value));
    return enrol(network, value->producer, id);
}

/* Sets the node's type, op and opset from "Gather" or "Gather-1". */
static irr_status set_type(irr_network *network, irr_node *node, const char *spelling) {
    char *type = irr_region_text(&network->region, spelling);
    IRR_ALLOCATED(type);
    char *dash = strrchr(type, '-');
    int64_t opset = 0;
    const char *end = dash ? irr_parse_int(dash + 1, &opset) : NULL;
    if (end && !*end && opset > 0 && opset < IRR_LATEST_OPSET) {
        *dash = 0;
        node->opset = (int)opset;
    }
    node->type = type;
    node->op = irr_network_find_op(network, type);
    return IRR_OK;
}

static irr_status fill_layer(irr_network *network, irr_node *node, const char *type,
                             const char *const *attributes, int input_count, const irr_id *inputs) {
    IRR_TRY(set_type(network, node, type));
    for (; attributes && attributes[0]; attributes += 2) {
        if (!attributes[1])
            return irr_fail(IRR_ERROR_ARGUMENT, "attribute %s has no value", attributes[0]);
        if (attributes[0][0] == '@') /* the rewrites' own */
            return irr_fail(IRR_ERROR_ARGUMENT, "%.200s is no name for an attribute", attributes[0]);
        IRR_TRY(irr_attr_set(node, attributes[0], attributes[1]));
    }
    for (int i = 0; i < input_count; i++) {
        irr_value *value;
        IRR_TRY(value_of(network, inputs[i], &value));
        IRR_TRY(irr_node_append_input(node, value));
    }
    return IRR_OK;
}

irr_status irr_network_add_layer(irr_network *network, const char *type, const char *name,
                                 const char *const *attributes, int input_count, const irr_id *inputs,
                                 int output_count, irr_id *outputs) {
    IRR_TRY(own_name(network, &name));
    if (!type || input_count < 0 || output_count < 0 || (input_count && !inputs))
        return irr_fail(IRR_ERROR_ARGUMENT, "layer '%s' needs a type, its inputs and its number of outputs",
                        name);
    IRR_TRY(irr_check_limit(network->options, IRR_OPTION_MAX_LAYERS, output_count, "outputs of a layer"));
    irr_node *node;
    IRR_TRY(irr_graph_add(network->graph, NULL, NULL, name, 0, NULL, output_count, &node));
    const irr_status status =
        irr_node_blame(node, fill_layer(network, node, type, attributes, input_count, inputs));
    if (status) {
        irr_graph_remove(node);
        return status;
    }
    return enrol(network, node, outputs);
}

irr_status irr_network_add_output(irr_network *network, irr_id id) {
    irr_value *value;
    IRR_TRY(value_of(network, id, &value));
    const irr_node *producer = value->producer;
    const int port = value->serial - producer->out[0]->serial;
    const char *name = value->name_count ? value->names[0] : producer->name;
    if (!value->name_count && producer->output_count > 1)
        IRR_ALLOCATED(name = irr_region_format(&network->region, "%s.%d", name, port));
    return irr_network_append_output(network, name, value);
}
