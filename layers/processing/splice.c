/* Copies the layers of a small network to an input or an output of another. */
#include "runtime/graph/emitter.h"
#include "runtime/graph/metadata.h"

#include <irrun/graph.h>

static irr_status check_steps(const irr_network *network, const irr_network *steps) {
    if (!steps || steps == network || steps->graph->input_count != 1 || steps->graph->output_count != 1)
        return irr_fail(IRR_ERROR_ARGUMENT, "the steps must be another network, of one input and one output");
    IRR_EACH_NODE (node, steps->graph) {
        const bool is_source = node->op == &irr_op_input || node->op == &irr_op_constant;
        if (!node->op || node->body_count || !(is_source || node->input_count))
            return irr_node_blame(node, irr_fail(IRR_ERROR_ARGUMENT, "such a layer cannot be a step"));
    }
    IRR_TRY(irr_check_limit(network->options, IRR_OPTION_MAX_LAYERS,
                            network->graph->node_count + steps->graph->node_count, "layers"));
    return irr_network_load_weights(steps);
}

static irr_value *copy_layer(irr_emitter *emitter, const irr_node *node, irr_value *const *copies) {
    irr_value **inputs = irr_emit_alloc(emitter, node->input_count, sizeof(irr_value *));
    for (int i = 0; inputs && i < node->input_count; i++)
        inputs[i] = copies[node->in[i]->serial];
    emitter->opset = node->opset;
    irr_value *copy =
        irr_emit_layer(emitter, node->output_count, node->type, node->input_count, inputs, NULL);
    for (int i = 0; i < node->attribute_count; i++)
        irr_emit_attribute(emitter, copy, node->attributes[i].key, node->attributes[i].text);
    if (emitter->status == IRR_OK)
        irr_emit_check(emitter, irr_attr_type(node, "destination_type", &copy->type));
    return copy;
}

/* Returns the copy of the steps' output. Nothing uses the copies yet, so a failure changes no result. */
static irr_value *copy_steps(irr_emitter *emitter, const irr_graph *steps, irr_value *source) {
    irr_value **copies = irr_emit_alloc(emitter, steps->value_count, sizeof(irr_value *));
    for (const irr_node *node = steps->first; node && emitter->status == IRR_OK; node = node->next) {
        if (node->op == &irr_op_output || !node->output_count)
            continue;
        const irr_value *first = node->out[0];
        irr_value *copy = source;
        if (node->op == &irr_op_constant)
            copy = irr_emit_copied(emitter, first->type, first->rank, first->dims, first->data);
        else if (node->op != &irr_op_input)
            copy = copy_layer(emitter, node, copies);
        for (int i = 0; copy && i < node->output_count; i++)
            copies[node->out[i]->serial] = i ? irr_sibling(copy, i) : copy;
    }
    return emitter->status == IRR_OK ? copies[steps->outputs[0]->in[0]->serial] : NULL;
}

irr_status irr_network_prepend(irr_network *network, int input, const irr_network *steps) {
    if (!irr_network_input(network, input))
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_prepend: there is no input %d", input);
    IRR_TRY(check_steps(network, steps));
    const irr_tensor *offered = &steps->inputs[0].tensor;
    IRR_TRY(irr_network_check_shape(network, offered->rank, offered->dims));
    irr_node *node = network->graph->inputs[input], *rest = node->next;
    irr_value *value = node->out[0];
    const irr_value before = *value;
    irr_emitter emitter = {.network = network, .graph = network->graph, .before = rest, .name = node->name};
    value->type = offered->type; /* which the copies take after */
    irr_value *end = copy_steps(&emitter, steps->graph, value);
    if (!end) {
        value->type = before.type;
        return emitter.status;
    }
    for (irr_node *user = rest; end != value && user; user = user->next)
        for (int port = 0; port < user->input_count; port++)
            if (user->in[port] == value)
                irr_node_set_input(user, port, end);
    if (end != value)
        irr_emit_declare(end, end->type, before.rank, before.dims)->metadata = before.metadata;
    value->metadata = NULL;
    network->reshaped = true;
    IRR_TRY(irr_network_set_shape(network, input, offered->rank, offered->dims));
    return irr_network_refresh(network);
}

irr_status irr_network_append(irr_network *network, int output, const irr_network *steps) {
    if (!irr_network_output(network, output))
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_append: there is no output %d", output);
    IRR_TRY(check_steps(network, steps));
    irr_node *node = network->graph->outputs[output];
    irr_value *value = node->in[0];
    irr_emitter emitter = {.network = network, .graph = network->graph, .before = node, .name = node->name};
    irr_value *end = copy_steps(&emitter, steps->graph, value);
    if (!end || end == value)
        return emitter.status;
    node->shares_attributes = true; /* with the plans made so far */
    IRR_TRY(irr_attr_set(node, "type", irr_type_name(end->type)));
    irr_node_set_input(node, 0, end);
    if (node->annotations) {
        node->annotations->inputs = NULL;
    } else { /* the port goes by its tensor's names */
        end->names = value->names;
        end->name_count = value->name_count;
        value->name_count = value->producer->op == &irr_op_input ? value->name_count : 0;
    }
    return irr_network_refresh(network);
}
