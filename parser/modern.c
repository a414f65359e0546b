/* IR v10 and v11, whose layers are the graph's own. */
#include "parser/reader.h"

#include <string.h>

static int opset_of(const irr_file_layer *layer) {
    const char *version = irr_xml_text(layer->xml, "version");
    int64_t opset;
    if (version && !strncmp(version, "opset", 5) && irr_parse_int(version + 5, &opset) && opset > 0 &&
        opset < IRR_LATEST_OPSET)
        return (int)opset;
    return IRR_LATEST_OPSET;
}

static irr_status read_operation(irr_reader *reader, irr_graph *graph, irr_file_layer *layer,
                                 const char *type, const irr_topology *topology) {
    irr_value **inputs;
    IRR_ALLOCATED(inputs = IRR_NEW(&reader->scratch, irr_value *, layer->input_count));
    /* Two layers read a constant as it is stored. */
    int stored_port = !strcmp(type, "Convert") ? 0 : !strcmp(type, "BinaryConvolution") ? 1 : -1;
    for (int i = 0; i < layer->input_count; i++) {
        const irr_file_port *source = layer->inputs[i].source;
        if (i == stored_port && source && source->value)
            inputs[i] = source->value;
        else
            IRR_TRY(irr_read_input(reader, graph, &layer->inputs[i], &inputs[i]));
    }
    irr_node *node;
    IRR_TRY(irr_read_node(reader, graph, layer, type, irr_xml_child(layer->xml, "data"), layer->input_count,
                          inputs, &node));
    node->opset = opset_of(layer);
    return irr_read_bodies(reader, topology, layer, node);
}

static irr_status read_layer(irr_reader *reader, irr_graph *graph, irr_file_layer *layer,
                             const irr_topology *topology) {
    if (irr_same_word(layer->type, "Result"))
        return IRR_OK;
    if (!irr_same_word(layer->type, "Const") && !irr_same_word(layer->type, "Constant"))
        return read_operation(reader, graph, layer, layer->type, topology);
    const irr_xml *data = irr_xml_child(layer->xml, "data");
    const char *element_type = irr_xml_text(data, "element_type");
    if (!element_type || irr_type_parse(element_type, &(irr_type){IRR_F32}))
        return irr_read_constant(reader, graph, layer, data);
    /* Listed among the unsupported types, so that the network can still be described. */
    const char *type = irr_region_format(&reader->scratch, "Const of %s", element_type);
    IRR_ALLOCATED(type);
    return read_operation(reader, graph, layer, type, topology);
}

static irr_status read_outputs(irr_reader *reader, irr_graph *graph, irr_file_layer *layer) {
    if (!irr_same_word(layer->type, "Result"))
        return IRR_OK;
    IRR_REQUIRE(layer->input_count == 1, "it must have one input");
    irr_value *value;
    IRR_TRY(irr_read_input(reader, graph, &layer->inputs[0], &value));
    const irr_file_port *source = layer->inputs[0].source;
    const irr_value *named = source->value;
    IRR_TRY(irr_graph_add_output(graph, named->name_count ? named->names[0] : named->producer->name, value));
    layer->inputs[0].body_index = graph->output_count;
    irr_type type = source->tensor.type;
    bool widened = reader->depth || (type == IRR_F16 && reader->network->ir_version <= 10);
    if (irr_type_is_float(type) && type != IRR_F32 && !widened)
        return irr_attr_set(graph->outputs[graph->output_count - 1], "type", irr_type_name(type));
    return IRR_OK;
}

const irr_format irr_modern_format = {"Parameter", read_layer, read_outputs};
