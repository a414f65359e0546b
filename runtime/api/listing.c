/* Shows a network's layers and metadata to the caller. */
#include "runtime/graph/metadata.h"
#include "runtime/graph/network.h"

#include <irrun/graph.h>
#include <string.h>

static int position_of(const irr_node *node, irr_node *const *ports, int count) {
    for (int i = 0; i < count; i++)
        if (ports[i] == node)
            return i;
    return -1;
}

static irr_layer_info identify(const irr_node *node) {
    const irr_graph *graph = node->graph;
    irr_layer_info info = {.name = node->name, .type = node->type, .port = -1};
    if (node->op == &irr_op_constant) {
        info.type = "Constant";
    } else if (node->op == &irr_op_input) {
        info.type = "Parameter";
        info.port = position_of(node, graph->inputs, graph->input_count);
    } else if (node->op == &irr_op_output) {
        info.type = "Result";
        info.port = position_of(node, graph->outputs, graph->output_count);
        if (node->annotations && node->annotations->layer_name)
            info.name = node->annotations->layer_name;
    }
    return info;
}

static irr_status show_layer(irr_region *region, const irr_node *node, irr_layer_visitor *visit, void *user) {
    const char **attributes = IRR_NEW(region, const char *, 2 * node->attribute_count + 1),
               **next = attributes;
    irr_id *inputs = IRR_NEW(region, irr_id, node->input_count);
    irr_tensor_info *tensors = IRR_NEW(region, irr_tensor_info, node->output_count);
    const irr_tensor_info **outputs = IRR_NEW(region, const irr_tensor_info *, node->output_count);
    IRR_ALLOCATED(attributes && inputs && tensors && outputs);
    for (int i = 0; i < node->attribute_count; i++) {
        *next++ = node->attributes[i].key;
        *next++ = node->attributes[i].text;
    }
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = node->in[i]->id;
    for (int i = 0; i < node->output_count; i++) {
        const irr_value *value = node->out[i];
        tensors[i] = (irr_tensor_info){value->id, irr_value_tensor(value), value->name_count, value->names};
        outputs[i] = &tensors[i];
    }
    irr_layer_info info = identify(node);
    info.attributes = attributes;
    info.input_count = node->input_count;
    info.output_count = node->output_count;
    info.inputs = inputs;
    info.outputs = outputs;
    return visit(&info, user);
}

irr_status irr_network_visit_layers(const irr_network *network, irr_layer_visitor *visit, void *user) {
    if (!network || !visit)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_visit_layers: NULL argument");
    irr_region region = {0};
    irr_status status = IRR_OK;
    for (const irr_node *node = network->graph->first; node && !status; node = node->next)
        status = show_layer(&region, node, visit, user);
    irr_region_free(&region);
    return status;
}

/* Recurses on the nesting of the XML, which is limited. */
static irr_status show_entries(const irr_metadata *group, int depth, irr_metadata_visitor *visit,
                               void *user) {
    for (const irr_metadata *entry = group->first; entry; entry = entry->next) {
        if (entry->text)
            continue;
        const char *key = irr_metadata_text(entry, "name"), *value = irr_metadata_text(entry, "value");
        IRR_TRY(visit(depth, key ? key : entry->name, value, user));
        if (!value)
            IRR_TRY(show_entries(entry, depth + 1, visit, user));
    }
    return IRR_OK;
}

irr_status irr_network_visit_metadata(const irr_network *network, irr_metadata_visitor *visit, void *user) {
    if (!network || !visit)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_visit_metadata: NULL argument");
    for (const irr_metadata *section = network->metadata; section; section = section->next)
        if (!strcmp(section->name, "rt_info") || !strcmp(section->name, "meta_data"))
            IRR_TRY(show_entries(section, 0, visit, user));
    return IRR_OK;
}

const char *irr_network_name(const irr_network *network) {
    return network ? network->name : NULL;
}
