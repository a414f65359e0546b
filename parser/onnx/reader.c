#include "parser/onnx/reader.h"

#include "parser/onnx/lowering/scope.h"
#include "parser/onnx/rules/rules.h"
#include "parser/onnx/rules/sequence.h"
#include "runtime/graph/metadata.h"

#include <inttypes.h>
#include <string.h>

enum { NEWEST_OPSET = 29 };

static irr_status port_type(const irr_onnx_port *port, irr_type *type) {
    const bool known = !port->other_kind && irr_onnx_type(port->element_type, type) == IRR_OK;
    if (known && !irr_type_is_narrow(*type))
        return IRR_OK;
    irr_error_set("it is %s, which is not supported", port->other_kind ? port->other_kind
                                                      : known          ? irr_type_name(*type)
                                                                       : irr_last_error());
    return IRR_ERROR_UNSUPPORTED;
}

static irr_status add_input(irr_onnx_scope *scope, int index) {
    const irr_onnx_port *port = &scope->source->inputs[index];
    irr_tensor tensor = port->shape;
    IRR_TRY(port_type(port, &tensor.type));
    const char *name = irr_region_text(scope->graph->region, port->name);
    IRR_ALLOCATED(name);
    term value;
    IRR_TRY(irr_graph_add_input(scope->graph, name, &tensor, &value));
    irr_onnx_bind(scope, index, value);
    return irr_value_add_name(value, name);
}

static irr_status add_output(irr_onnx_scope *scope, int index) {
    const irr_onnx_port *port = &scope->source->outputs[index];
    irr_region *region = scope->graph->region;
    term value;
    IRR_TRY(irr_onnx_result(scope, index, &value));
    irr_type type = irr_type_computed(value->type);
    if (value->producer->op && (port->element_type || port->other_kind)) /* else that layer is listed */
        IRR_TRY(port_type(port, &type));
    if (value->producer->input_count && port->shape.rank != IRR_DYNAMIC)
        irr_emit_declare(value, value->type, port->shape.rank, port->shape.dims);
    irr_annotations *own = IRR_NEW(region, irr_annotations, 1);
    IRR_ALLOCATED(own && (own->names = IRR_NEW(region, const char *, 1)));
    IRR_ALLOCATED(own->names[own->name_count++] = irr_region_text(region, port->name));
    IRR_ALLOCATED(own->layer_name = irr_region_format(region, "%s/Result", port->name));
    IRR_TRY(irr_graph_add_output(scope->graph, own->names[0], value));
    scope->graph->last->annotations = own;
    return irr_attr_set(scope->graph->last, "type", irr_type_name(type));
}

static irr_status blame(irr_status status, const char *side, const irr_onnx_port *port) {
    if (status)
        irr_error_prepend("%s '%.200s'", side, port->name);
    return status;
}

static irr_status read_graph(irr_onnx_reader *reader) {
    irr_onnx_graph *source = reader->model.graph;
    irr_onnx_scope scope;
    IRR_REQUIRE(source->output_count, "the network has no output");
    IRR_TRY(irr_onnx_open_scope(reader, NULL, source, reader->store.network->graph, &scope));
    for (int i = 0; i < source->input_count; i++)
        if (irr_onnx_is_fed(&scope, i))
            IRR_TRY(blame(add_input(&scope, i), "input", &source->inputs[i]));
    IRR_TRY(irr_onnx_lower_nodes(&scope));
    for (int i = 0; i < source->output_count; i++)
        IRR_TRY(blame(add_output(&scope, i), "output", &source->outputs[i]));
    irr_onnx_drop_sequences(scope.graph);
    return IRR_OK;
}

/* Puts a section in front of those at `first`: one for other entries, or with a text an <info>. */
static irr_status add_entry(irr_region *region, const irr_metadata **first, const char *key, const char *text,
                            irr_metadata **entry) {
    irr_attribute *pair = IRR_NEW(region, irr_attribute, 2);
    IRR_ALLOCATED(pair && (*entry = IRR_NEW(region, irr_metadata, 1)));
    pair[0] = (irr_attribute){"name", irr_region_text(region, key)};
    pair[1] = (irr_attribute){"value", irr_region_text(region, text ? text : "")};
    IRR_ALLOCATED(pair[0].text && pair[1].text);
    **entry = (irr_metadata){.name = text ? "info" : pair[0].text,
                             .next = *first,
                             .attributes = pair,
                             .attribute_count = text ? 2 : 0};
    *first = *entry;
    return IRR_OK;
}

/* The model's own properties go where OpenVINO's converter puts them. */
static irr_status keep_metadata(irr_network *network, const irr_onnx_model *model) {
    irr_region *region = &network->region;
    const int64_t opset = irr_onnx_opset(&model->opsets, "");
    const char *opset_text = irr_region_format(region, "%" PRId64, opset);
    IRR_ALLOCATED(opset_text);
    if (opset > NEWEST_OPSET)
        IRR_ALLOCATED(network->warning =
                          irr_region_format(region, "it is of ONNX opset %s, and is read as opset %d",
                                            opset_text, NEWEST_OPSET));
    if (model->graph->name && *model->graph->name)
        IRR_ALLOCATED(network->name = irr_region_text(region, model->graph->name));
    irr_metadata *root, *section, *entry;
    IRR_TRY(add_entry(region, &network->metadata, "rt_info", NULL, &root));
    IRR_TRY(add_entry(region, &root->first, "onnx", NULL, &section));
    IRR_TRY(add_entry(region, &section->first, "opset", opset_text, &entry));
    if (model->producer)
        IRR_TRY(add_entry(region, &section->first, "producer", model->producer, &entry));
    if (model->property_count)
        IRR_TRY(add_entry(region, &root->first, "framework", NULL, &section));
    for (int i = model->property_count - 1; i >= 0; i--)
        if (model->properties[i].text)
            IRR_TRY(add_entry(region, &section->first, model->properties[i].key, model->properties[i].text,
                              &entry));
    return IRR_OK;
}

static irr_status read_model(irr_onnx_reader *reader, irr_file file, irr_file external_data) {
    irr_network *network = reader->store.network;
    IRR_REQUIRE(!irr_file_foreign_kind(file), "not an ONNX model: it is %s", irr_file_foreign_kind(file));
    IRR_TRY(irr_onnx_decode(&reader->store.wire, file, network->options, &reader->scratch, &reader->model));
    IRR_TRY(irr_onnx_open_data(&reader->store, &reader->model, &reader->scratch, external_data));
    IRR_TRY(keep_metadata(network, &reader->model));
    IRR_TRY(read_graph(reader));
    return irr_network_refresh(network);
}

irr_status irr_onnx_read(irr_network *network, irr_file file, irr_file external_data) {
    irr_onnx_reader reader = {.store = {.network = network, .wire = {network->snapshot, file.data, IRR_OK}},
                              .rules = irr_onnx_rules};
    network->ir_version = 0;
    const irr_status status = read_model(&reader, file, external_data);
    irr_region_free(&reader.scratch);
    network->weights_path = network->xml_path;
    return status;
}
