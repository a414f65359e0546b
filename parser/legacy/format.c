#include "parser/legacy/format.h"

#include "parser/ir/body.h"
#include "parser/legacy/rules.h"

#include <string.h>

static const irr_legacy_rule *const tables[] = {
    irr_legacy_window_rules,   irr_legacy_elementwise_rules,   irr_legacy_shape_rules,
    irr_legacy_product_rules,  irr_legacy_normalization_rules, irr_legacy_resize_rules,
    irr_legacy_indexing_rules, irr_legacy_detection_rules,
};

const irr_legacy_rule *irr_legacy_rule_at(int index) {
    for (int i = 0; i < IRR_LENGTH(tables); i++)
        for (const irr_legacy_rule *rule = tables[i]; rule->type; rule++)
            if (index-- == 0)
                return rule;
    return NULL;
}

static const irr_legacy_rule *find_rule(const char *type) {
    for (int i = 0; i < IRR_LENGTH(tables); i++)
        for (const irr_legacy_rule *rule = tables[i]; rule->type; rule++)
            if (irr_same_word(rule->type, type))
                return rule;
    return NULL;
}

/* An Activation follows the rule of the function that its `type` names, if there is one. */
static const irr_legacy_rule *rule_of(const irr_file_layer *layer, const irr_xml *data) {
    const char *function = irr_same_word(layer->type, "Activation") ? irr_xml_text(data, "type") : NULL;
    const irr_legacy_rule *rule = function ? find_rule(function) : NULL;
    return rule && rule->flags == IRR_LEGACY_MAP && rule->max_inputs == 1 ? rule : find_rule(layer->type);
}

/* Old files call it after the layer's type, in many ways: it is the child that is nothing else. */
static const irr_xml *find_data(const irr_file_layer *layer) {
    static const char *const others[] = {"input",  "output",   "blobs",      "weights", "biases",
                                         "custom", "port_map", "back_edges", "body"};
    const irr_xml *data = irr_xml_child(layer->xml, "data");
    for (const irr_xml *child = layer->xml->first; child && !data; child = child->next) {
        data = child;
        for (int i = 0; i < IRR_LENGTH(others); i++)
            if (!strcmp(child->name, others[i]))
                data = NULL;
    }
    return data;
}

static irr_status check_dims(const irr_tensor *tensor) {
    bool valid = tensor->rank != IRR_DYNAMIC;
    for (int i = 0; i < tensor->rank; i++)
        valid &= tensor->dims[i] >= 0 && tensor->dims[i] <= IRR_LEGACY_MAX;
    IRR_REQUIRE(valid && irr_dims_product(tensor->dims, 0, tensor->rank) < IRR_TOO_LARGE,
                "a port has the shape %s, which legacy IR cannot have",
                irr_dims_text(tensor->rank, tensor->dims).text);
    return IRR_OK;
}

static irr_status check_ports(const irr_file_layer *layer) {
    for (int i = 0; i < layer->output_count; i++)
        IRR_TRY(check_dims(&layer->outputs[i].tensor));
    for (int i = 0; i < layer->input_count; i++) {
        const irr_file_port *port = &layer->inputs[i];
        const irr_tensor *wanted = &port->tensor, *given = &port->source->tensor;
        IRR_TRY(check_dims(given));
        IRR_REQUIRE(wanted->rank == 0 || irr_tensor_count(wanted) == irr_tensor_count(given),
                    "its input %d has the shape %s, but layer '%s' gives %s", i,
                    irr_dims_text(wanted->rank, wanted->dims).text, port->source->layer->name,
                    irr_dims_text(given->rank, given->dims).text);
    }
    return IRR_OK;
}

static irr_status check_arity(const irr_lowering *lowering) {
    const irr_legacy_rule *rule = lowering->rule;
    IRR_REQUIRE(lowering->input_count >= rule->min_inputs && lowering->input_count <= rule->max_inputs,
                "it cannot have %d inputs", lowering->input_count);
    /* Memory, the one layer that may lack inputs, may lack outputs instead. */
    IRR_REQUIRE(lowering->output_count >= (rule->min_inputs > 0) &&
                    lowering->output_count <= irr_max(rule->max_outputs, 1),
                "it cannot have %d outputs", lowering->output_count);
    const irr_tensor *from = lowering->from, *to = lowering->to;
    IRR_REQUIRE(!(rule->flags & IRR_LEGACY_SAME_SHAPE) ||
                    (from->rank == to->rank && !memcmp(from->dims, to->dims, sizeof to->dims)),
                "its output %s does not have the shape of its input %s",
                irr_dims_text(to->rank, to->dims).text, irr_dims_text(from->rank, from->dims).text);
    return IRR_OK;
}

/* Gives an output its port's type, shape and name. `passed` is input 0, which a rule may return unchanged. */
static irr_status finish_output(irr_lowering *lowering, int index, const irr_value *passed) {
    irr_file_port *port = &lowering->layer->outputs[index];
    irr_value *value = lowering->out[index];
    irr_type type = irr_type_computed(port->tensor.type);
    bool taken = value == passed || value->name_count;
    if (!taken)
        irr_emit_declare(value, value->type, port->tensor.rank, port->tensor.dims);
    if (taken || value->type != type)
        value = irr_emit_convert(lowering->emitter, value, type);
    IRR_TRY(lowering->emitter->status);
    lowering->out[index] = irr_emit_declare(value, type, port->tensor.rank, port->tensor.dims);
    IRR_TRY(irr_bind_port(lowering->reader, port, value));
    if (index == 0)
        IRR_ALLOCATED(value->producer->name =
                          irr_region_text(value->producer->graph->region, port->layer->name));
    value->label = value->producer->name;
    return IRR_OK;
}

static irr_status apply_rule(irr_lowering *lowering) {
    IRR_TRY(check_arity(lowering));
    const irr_value *passed = lowering->input_count ? lowering->in[0] : NULL;
    for (int i = 0; i < lowering->input_count && lowering->rule->flags & IRR_LEGACY_FLOAT; i++)
        lowering->in[i] = irr_emit_as(lowering->emitter, lowering->in[i], IRR_F32);
    IRR_TRY(lowering->emitter->status);
    IRR_ALLOCATED(lowering->out =
                      IRR_NEW(&lowering->reader->scratch, irr_value *, lowering->output_count + 1));
    lowering->out[0] = lowering->rule->lower(lowering);
    IRR_TRY(lowering->emitter->status);
    for (int i = 0; i < lowering->output_count; i++)
        IRR_TRY(finish_output(lowering, i, passed));
    return IRR_OK;
}

/* A layer without a rule stays as it is, and its blobs follow its inputs as vectors. */
static irr_status keep_layer(irr_lowering *lowering, const irr_topology *topology) {
    irr_file_layer *layer = lowering->layer;
    const irr_xml *list = irr_xml_child(layer->xml, "blobs");
    irr_value **inputs = NULL;
    int count = 0;
    irr_region *scratch = &lowering->reader->scratch;
    for (; count < layer->input_count; count++) {
        IRR_ALLOCATED(inputs = irr_region_grow(scratch, inputs, count, sizeof(irr_value *)));
        inputs[count] = lowering->in[count];
    }
    for (const irr_xml *blob = (list ? list : layer->xml)->first; blob; blob = blob->next) {
        if (blob == lowering->data || !irr_xml_text(blob, "size"))
            continue;
        irr_tensor tensor = irr_legacy_blob_tensor(lowering, blob);
        IRR_ALLOCATED(inputs = irr_region_grow(scratch, inputs, count, sizeof(irr_value *)));
        inputs[count++] =
            irr_emit_as(lowering->emitter, irr_legacy_stored_blob(lowering, blob, 1, tensor.dims),
                        irr_type_computed(tensor.type));
        IRR_TRY(lowering->emitter->status);
    }
    irr_node *node;
    IRR_TRY(irr_read_node(lowering->reader, lowering->emitter->graph, layer, layer->type, lowering->data,
                          count, inputs, &node));
    IRR_TRY(irr_read_bodies(lowering->reader, topology, layer, node));
    node->opset = node->body_count ? 1 : IRR_LATEST_OPSET;
    return IRR_OK;
}

static irr_status read_layer(irr_reader *reader, irr_graph *graph, irr_file_layer *layer,
                             const irr_topology *topology) {
    if (irr_same_word(layer->type, "Const"))
        return irr_read_constant(reader, graph, layer, irr_legacy_find_blob(layer, "custom"));
    static const irr_tensor none = {0};
    irr_graph scratch = {.region = &reader->scratch}; /* for lists that are read from attributes */
    irr_emitter emitter = irr_file_emitter(reader->network, graph, layer->name);
    irr_lowering lowering = {.emitter = &emitter,
                             .reader = reader,
                             .layer = layer,
                             .data = find_data(layer),
                             .input_count = layer->input_count,
                             .output_count = layer->output_count};
    lowering.rule = rule_of(layer, lowering.data);
    lowering.attributes = irr_xml_as_node(lowering.data);
    lowering.attributes.graph = &scratch;
    IRR_ALLOCATED(lowering.in = IRR_NEW(&reader->scratch, irr_value *, layer->input_count));
    for (int i = 0; i < layer->input_count; i++)
        IRR_TRY(irr_read_input(reader, graph, &layer->inputs[i], &lowering.in[i]));
    IRR_TRY(check_ports(layer));
    lowering.from = layer->input_count ? irr_legacy_input(&lowering, 0) : &none;
    lowering.to = layer->output_count ? &layer->outputs[0].tensor : &none;
    bool custom =
        irr_network_find_op(reader->network, layer->type) != reader->network->dialect->find(layer->type);
    return lowering.rule && !custom ? apply_rule(&lowering) : keep_layer(&lowering, topology);
}

/* The outputs are the ports that no edge leaves; a body's are those that its layer names. */
static irr_status read_outputs(irr_reader *reader, irr_graph *graph, irr_file_layer *layer) {
    for (int i = 0; i < layer->output_count && !reader->depth; i++) {
        irr_file_port *port = &layer->outputs[i];
        if (port->consumed)
            continue;
        irr_value *value;
        IRR_TRY(irr_read_input(reader, graph, &(irr_file_port){.source = port}, &value));
        const irr_value *named = port->value;
        IRR_TRY(irr_graph_add_output(graph, named->name_count ? named->names[0] : named->label, value));
    }
    return IRR_OK;
}

const irr_format irr_legacy_format = {"Input", read_layer, read_outputs};
