/* From a topology to a graph: the steps that all IR versions share. */
#include "parser/ir/reader.h"

#include "layers/registry.h"
#include "parser/ir/annotations.h"
#include "parser/ir/preprocess.h"

#include <string.h>

static irr_status refuse_text(void) {
    return irr_fail(
        IRR_ERROR_UNSUPPORTED,
        "irrun computes on numbers, and has no strings or tokenizer layers; turn text into token ids and "
        "back outside the network, as the 'tokenizers' package does from the model's tokenizer.json");
}

/* Older tokenizers pack their strings into bytes, and only the types of their layers tell. */
static bool handles_text(const irr_file_layer *layer) {
    bool text = strstr(layer->type, "StringTensor") || strstr(layer->type, "okenizer");
    for (int i = 0; i < layer->output_count && !text; i++) {
        const char *precision = irr_xml_text(layer->outputs[i].xml, "precision");
        text = precision && irr_same_word(precision, "string");
    }
    return text;
}

/* Type and shape from the element_type and shape of a <data> element, as far as it has them. */
static irr_status read_declaration(const irr_reader *reader, const irr_xml *data, irr_tensor *tensor,
                                   irr_bounds *bounds) {
    const char *type = irr_xml_text(data, "element_type"), *shape = irr_xml_text(data, "shape");
    if (type && irr_same_word(type, "string"))
        return refuse_text();
    if (type && !irr_type_parse(type, &tensor->type))
        return irr_fail(IRR_ERROR_UNSUPPORTED, "the element type '%s' is not supported", type);
    return shape ? irr_parse_dims(shape, ',', reader->network->options, tensor, bounds) : IRR_OK;
}

irr_status irr_bind_port(const irr_reader *reader, irr_file_port *port, irr_value *value) {
    const irr_file_layer *layer = port->layer;
    irr_region *region = &reader->network->region;
    port->value = value;
    if (!irr_reads_legacy(reader))
        return irr_keep_port_metadata(value, port);
    const char *name = layer->output_count == 1
                           ? irr_region_text(region, layer->name)
                           : irr_region_format(region, "%s.%td", layer->name, port - layer->outputs);
    IRR_ALLOCATED(name);
    return irr_value_add_name(value, name);
}

irr_status irr_read_input(irr_reader *reader, irr_graph *graph, const irr_file_port *port,
                          irr_value **value) {
    irr_file_port *source = port->source;
    IRR_REQUIRE(source, "no edge leads to its input port %s", irr_xml_text(port->xml, "id"));
    IRR_REQUIRE(source->value, "its input comes from layer '%s', which gives no tensor", source->layer->name);
    if (!source->computed) {
        irr_emitter emitter = irr_file_emitter(reader->network, graph, source->layer->name);
        source->computed = source->value->producer->op == &irr_op_constant
                               ? irr_emit_as(&emitter, source->value, irr_type_computed(source->value->type))
                               : source->value;
        IRR_TRY(emitter.status);
    }
    *value = source->computed;
    return IRR_OK;
}

static irr_status require_source_layer(const irr_file_layer *layer) {
    IRR_REQUIRE(layer->input_count == 0 && layer->output_count == 1, "it must have one output and no input");
    return IRR_OK;
}

irr_status irr_read_constant(irr_reader *reader, irr_graph *graph, irr_file_layer *layer,
                             const irr_xml *blob) {
    IRR_TRY(require_source_layer(layer));
    IRR_REQUIRE(blob, "it does not say where its data lies");
    irr_tensor *tensor = &layer->outputs[0].tensor;
    const char *precision = irr_xml_text(blob, "precision");
    IRR_REQUIRE(!precision || irr_type_parse(precision, &tensor->type), "unknown precision '%s'", precision);
    IRR_TRY(read_declaration(reader, blob, tensor, NULL));
    for (int i = 0; i < tensor->rank || tensor->rank == IRR_DYNAMIC; i++)
        IRR_REQUIRE(tensor->rank != IRR_DYNAMIC && tensor->dims[i] != IRR_DYNAMIC, "its shape is dynamic");
    IRR_TRY(irr_weights_read(&reader->weights, blob, layer->name, tensor));
    const char *name = irr_region_text(graph->region, layer->name);
    IRR_ALLOCATED(name);
    irr_value *value;
    IRR_TRY(irr_graph_add_constant(graph, name, tensor, &value));
    value->data = tensor->data; /* NULL while the weights are absent */
    IRR_TRY(irr_keep_layer_metadata(value->producer, layer));
    return irr_bind_port(reader, &layer->outputs[0], value);
}

/* Files spell some types in two ways, such as ReLU and Relu. */
static const irr_op *find_op(const irr_network *network, const char *type) {
    const irr_op *op = irr_network_find_op(network, type);
    for (int i = 0; !op && irr_op_at(i); i++)
        if (irr_same_word(irr_op_at(i)->type, type))
            op = irr_op_at(i);
    return op;
}

irr_status irr_read_node(irr_reader *reader, irr_graph *graph, irr_file_layer *layer, const char *type,
                         const irr_xml *data, int input_count, irr_value *const *inputs, irr_node **node) {
    const char *name = irr_region_text(graph->region, layer->name);
    IRR_ALLOCATED(name);
    const irr_op *op = find_op(reader->network, type);
    if (!op && handles_text(layer))
        return refuse_text();
    int output_count = layer->output_count ? layer->output_count : 1; /* files may omit that of an Assign */
    IRR_TRY(irr_graph_add(graph, NULL, op, name, input_count, inputs, output_count, node));
    if (!op)
        IRR_ALLOCATED((*node)->type = irr_region_text(graph->region, type));
    for (int i = 0; data && i < data->attribute_count; i++)
        IRR_TRY(irr_attr_set(*node, data->attributes[i].key, data->attributes[i].text));
    for (int i = 0; i < layer->output_count; i++) {
        const irr_tensor *declared = &layer->outputs[i].tensor;
        irr_emit_declare((*node)->out[i], irr_type_computed(declared->type), declared->rank, declared->dims);
        IRR_TRY(irr_bind_port(reader, &layer->outputs[i], (*node)->out[i]));
    }
    return irr_keep_layer_metadata(*node, layer);
}

static irr_status read_graph_input(irr_reader *reader, irr_graph *graph, irr_file_layer *layer) {
    IRR_TRY(require_source_layer(layer));
    irr_file_port *port = &layer->outputs[0];
    irr_bounds bounds = {0};
    if (!irr_reads_legacy(reader))
        IRR_TRY(read_declaration(reader, irr_xml_child(layer->xml, "data"), &port->tensor, &bounds));
    irr_tensor offered = port->tensor;
    if (irr_type_is_narrow(offered.type))
        return irr_fail(IRR_ERROR_UNSUPPORTED, "an input cannot be %s", irr_type_name(offered.type));
    if (reader->depth || (offered.type == IRR_F16 && reader->network->ir_version <= 10))
        offered.type = irr_type_computed(offered.type);
    const char *name = irr_region_text(graph->region, layer->name);
    IRR_ALLOCATED(name);
    irr_value *value;
    IRR_TRY(irr_graph_add_input(graph, name, &offered, &value));
    port->body_index = graph->input_count;
    irr_node *node = value->producer;
    IRR_TRY(irr_annotate(node));
    memcpy(node->annotations->min_dims, bounds.low, sizeof bounds.low);
    memcpy(node->annotations->max_dims, bounds.high, sizeof bounds.high);
    IRR_TRY(irr_keep_layer_metadata(node, layer));
    IRR_TRY(irr_bind_port(reader, port, value));
    return reader->network->ir_version == 10 && !reader->depth
               ? irr_append_alias(graph->region, name, &value->names, &value->name_count)
               : IRR_OK;
}

irr_status irr_read_graph(irr_reader *reader, const irr_topology *topology, irr_graph *graph) {
    const irr_format *format = reader->format;
    irr_file_layer *end = topology->layers + topology->layer_count;
    for (irr_file_layer *layer = topology->layers; layer < end; layer++)
        if (irr_same_word(layer->type, format->input_type))
            IRR_TRY(irr_layer_blame(layer, read_graph_input(reader, graph, layer)));
    if (!reader->depth) {
        IRR_TRY(irr_keep_network_metadata(reader->network, reader->root));
        IRR_TRY(irr_read_preprocess(reader->root, topology, &reader->weights, &reader->scratch));
    }
    for (int i = 0; i < topology->layer_count; i++) {
        irr_file_layer *layer = topology->sorted[i];
        if (!irr_same_word(layer->type, format->input_type))
            IRR_TRY(irr_layer_blame(layer, format->read_layer(reader, graph, layer, topology)));
    }
    for (irr_file_layer *layer = topology->layers; layer < end; layer++)
        IRR_TRY(irr_layer_blame(layer, format->read_outputs(reader, graph, layer)));
    return IRR_OK;
}
