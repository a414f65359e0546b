#include "parser/ir/modern.h"

#include "parser/ir/annotations.h"
#include "parser/ir/body.h"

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

/* The name by which Inference Engine knew an output: its layer's, with ".N" for output N of several. IR v11
 * has that number only where it tells two outputs of the network apart. NULL without memory. */
static const char *name_by_layer(const irr_reader *reader, const irr_file_port *port) {
    const irr_file_layer *layer = port->layer;
    int rivals = 0;
    for (int i = 0; i < layer->output_count && rivals < 2; i++)
        rivals += reader->network->ir_version == 10 || layer->outputs[i].is_result;
    return rivals < 2
               ? port->value->producer->name
               : irr_region_format(&reader->network->region, "%s.%td", layer->name, port - layer->outputs);
}

/* Gives an Output the Result's own names, else those of its tensor, else its layer's. The first tensor name
 * stays the first if it is among them. */
static irr_status name_output(const irr_reader *reader, irr_node *node, const irr_file_layer *layer) {
    irr_region *region = node->graph->region;
    const irr_file_port *source = layer->inputs[0].source;
    const irr_value *tensor = source->value;
    IRR_TRY(irr_annotate(node));
    irr_annotations *own = node->annotations;
    IRR_ALLOCATED(own->layer_name = irr_region_text(region, layer->name));
    IRR_TRY(
        irr_append_names(region, irr_xml_text(layer->xml, "output_names"), &own->names, &own->name_count));
    if (!own->name_count) {
        own->names = tensor->names;
        own->name_count = tensor->name_count;
    }
    for (int i = 1; i < own->name_count && tensor->name_count && own->names != tensor->names; i++)
        if (!strcmp(own->names[i], tensor->names[0])) {
            own->names[i] = own->names[0];
            own->names[0] = tensor->names[0];
        }
    const char *alias = name_by_layer(reader, source);
    IRR_ALLOCATED(alias);
    node->name = own->name_count ? own->names[0] : alias;
    return reader->network->ir_version == 10 && !reader->depth
               ? irr_append_alias(region, alias, &own->names, &own->name_count)
               : IRR_OK;
}

static irr_status read_outputs(irr_reader *reader, irr_graph *graph, irr_file_layer *layer) {
    if (!irr_same_word(layer->type, "Result"))
        return IRR_OK;
    IRR_REQUIRE(layer->input_count == 1, "it must have one input");
    irr_value *value;
    IRR_TRY(irr_read_input(reader, graph, &layer->inputs[0], &value));
    const irr_file_port *source = layer->inputs[0].source;
    IRR_TRY(irr_graph_add_output(graph, "", value));
    irr_node *node = graph->outputs[graph->output_count - 1];
    IRR_TRY(name_output(reader, node, layer));
    IRR_TRY(irr_keep_layer_metadata(node, layer));
    layer->inputs[0].body_index = graph->output_count;
    irr_type type = source->tensor.type;
    bool widened = reader->depth || (type == IRR_F16 && reader->network->ir_version <= 10);
    if (irr_type_is_float(type) && type != IRR_F32 && !irr_type_is_narrow(type) && !widened)
        return irr_attr_set(node, "type", irr_type_name(type));
    return IRR_OK;
}

const irr_format irr_modern_format = {"Parameter", read_layer, read_outputs};
