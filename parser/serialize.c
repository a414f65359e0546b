#include "parser/serialize.h"

#include "layers/registry.h"

#include <inttypes.h>
#include <libxml/xmlwriter.h>
#include <string.h>

/* What stands for IRR_LATEST_OPSET. */
enum { NEWEST_OPSET = 16, BLOB_ALIGNMENT = 8 };

typedef struct writer {
    xmlTextWriterPtr xml;
    FILE *weights;
    int64_t weights_size;
    bool failed; /* for lack of memory */
} writer;

static void write_graph(writer *out, const irr_graph *graph);

static void begin(writer *out, const char *name) {
    out->failed |= xmlTextWriterStartElement(out->xml, BAD_CAST name) < 0;
}

static void end(writer *out) {
    out->failed |= xmlTextWriterEndElement(out->xml) < 0;
}

static void text(writer *out, const char *key, const char *value) {
    out->failed |= xmlTextWriterWriteAttribute(out->xml, BAD_CAST key, BAD_CAST value) < 0;
}

static void number(writer *out, const char *key, int64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    text(out, key, digits);
}

static const char *precision_of(irr_type type) {
    static const char *const names[] = {
        [IRR_F32] = "FP32",  [IRR_F16] = "FP16", [IRR_BF16] = "BF16", [IRR_F64] = "FP64",
        [IRR_I64] = "I64",   [IRR_I32] = "I32",  [IRR_I16] = "I16",   [IRR_I8] = "I8",
        [IRR_U64] = "U64",   [IRR_U32] = "U32",  [IRR_U16] = "U16",   [IRR_U8] = "U8",
        [IRR_BOOL] = "BOOL", [IRR_I4] = "I4",    [IRR_U4] = "U4",     [IRR_U1] = "BIN"};
    return names[type];
}

/* Commas separate names, so those inside one are escaped. */
static void write_names(writer *out, const irr_value *value) {
    size_t capacity = 0;
    for (int i = 0; i < value->name_count; i++)
        capacity += 2 * strlen(value->names[i]) + 1;
    char *list = irr_alloc((int64_t)capacity), *next = list;
    out->failed |= !list;
    for (int i = 0; list && i < value->name_count; i++) {
        for (const char *c = value->names[i]; *c; c++) {
            if (*c == ',')
                *next++ = '\\';
            *next++ = *c;
        }
        *next++ = i + 1 < value->name_count ? ',' : '\0';
    }
    if (list)
        text(out, "names", list);
    irr_free(list);
}

static void write_ports(writer *out, const char *side, int first_id, int count, irr_value *const *values) {
    if (!count)
        return;
    begin(out, side);
    for (int i = 0; i < count; i++) {
        const irr_value *value = values[i];
        begin(out, "port");
        number(out, "id", first_id + i);
        text(out, "precision", precision_of(value->type));
        if (value->name_count && !strcmp(side, "output"))
            write_names(out, value);
        /* An unknown rank is written as one dynamic dimension. */
        for (int axis = 0; axis < (value->rank == IRR_DYNAMIC ? 1 : value->rank); axis++)
            out->failed |=
                xmlTextWriterWriteFormatElement(out->xml, BAD_CAST "dim", "%" PRId64,
                                                value->rank < 0 ? IRR_DYNAMIC : value->dims[axis]) < 0;
        end(out);
    }
    end(out);
}

static void write_declaration(writer *out, const irr_value *value) {
    irr_dims_string shape = irr_dims_text(value->rank, value->dims);
    shape.text[strlen(shape.text) - 1] = '\0'; /* without the brackets */
    text(out, "shape", value->rank == IRR_DYNAMIC ? "..." : shape.text + 1);
    text(out, "element_type", value->type == IRR_BOOL ? "boolean" : irr_type_name(value->type));
}

static void write_blob(writer *out, const irr_value *value) {
    for (; out->weights_size % BLOB_ALIGNMENT && irr_bytes(value); out->weights_size++)
        fputc(0, out->weights);
    number(out, "offset", out->weights_size);
    number(out, "size", irr_bytes(value));
    fwrite(value->data, 1, (size_t)irr_bytes(value), out->weights);
    out->weights_size += irr_bytes(value);
}

static void write_data(writer *out, const irr_node *node) {
    bool declared = node->op == &irr_op_input || node->op == &irr_op_constant;
    if (!declared && !node->attribute_count)
        return;
    begin(out, "data");
    if (declared)
        write_declaration(out, node->out[0]);
    if (node->op == &irr_op_constant)
        write_blob(out, node->out[0]);
    for (int i = 0; i < node->attribute_count; i++)
        text(out, node->attributes[i].key, node->attributes[i].text);
    end(out);
}

static void write_port_maps(writer *out, const char *side, int first_id, int count, const irr_port_map *maps,
                            irr_node *const *inner) {
    for (const irr_port_map *map = maps; map < maps + count; map++) {
        begin(out, side);
        number(out, "external_port_id", first_id + map->outer);
        number(out, "internal_layer_id", inner[map->inner]->index);
        if (map->sliced) {
            number(out, "axis", map->axis);
            number(out, "start", map->start);
            number(out, "end", map->end);
            number(out, "stride", map->stride);
            number(out, "part_size", map->part_size);
        }
        end(out);
    }
}

static void write_purpose(writer *out, const char *side, const char *purpose, int index,
                          irr_node *const *inner) {
    if (index < 0)
        return;
    begin(out, side);
    number(out, "external_port_id", -1);
    number(out, "internal_layer_id", inner[index]->index);
    text(out, "purpose", purpose);
    end(out);
}

static void write_body(writer *out, const irr_node *node, int index) {
    static const char *const maps[] = {"port_map", "then_port_map", "else_port_map"};
    static const char *const bodies[] = {"body", "then_body", "else_body"};
    const irr_body *body = &node->bodies[index];
    const irr_graph *graph = body->graph;
    bool branch = node->body_count > 1;
    begin(out, maps[branch + index]);
    write_port_maps(out, "input", 0, body->input_count, body->inputs, graph->inputs);
    write_purpose(out, "input", "current_iteration", body->iteration_input, graph->inputs);
    write_port_maps(out, "output", branch ? 0 : node->input_count, body->output_count, body->outputs,
                    graph->outputs);
    write_purpose(out, "output", "execution_condition", body->condition_output, graph->outputs);
    end(out);
    if (body->back_edge_count)
        begin(out, "back_edges");
    for (int i = 0; i < body->back_edge_count; i++) {
        begin(out, "edge");
        number(out, "from-layer", graph->outputs[body->back_edges[i].output]->index);
        number(out, "to-layer", graph->inputs[body->back_edges[i].input]->index);
        end(out);
    }
    if (body->back_edge_count)
        end(out);
    begin(out, bodies[branch + index]);
    write_graph(out, graph);
    end(out);
}

/* Tells OpenVINO that it may keep the weights in f16. */
static void write_decompression_mark(writer *out, const irr_node *node) {
    if (!irr_node_is(node, "Convert") || node->input_count != 1 || node->in[0]->type != IRR_F16 ||
        node->in[0]->producer->op != &irr_op_constant || node->out[0]->type != IRR_F32)
        return;
    begin(out, "rt_info");
    begin(out, "attribute");
    text(out, "name", "decompression");
    text(out, "version", "0");
    end(out);
    end(out);
}

static void write_layer(writer *out, const irr_node *node) {
    bool structural = node->op == &irr_op_input || node->op == &irr_op_output || node->op == &irr_op_constant;
    char version[24];
    snprintf(version, sizeof version, "opset%d",
             structural                        ? 1
             : node->opset == IRR_LATEST_OPSET ? NEWEST_OPSET
                                               : node->opset);
    begin(out, "layer");
    number(out, "id", node->index);
    text(out, "name", node->name);
    text(out, "type",
         node->op == &irr_op_input    ? "Parameter"
         : node->op == &irr_op_output ? "Result"
                                      : node->type);
    text(out, "version", version);
    write_data(out, node);
    write_decompression_mark(out, node);
    write_ports(out, "input", 0, node->input_count, node->in);
    write_ports(out, "output", node->input_count, node->output_count, node->out);
    for (int i = 0; i < node->body_count; i++)
        write_body(out, node, i);
    end(out);
}

static void write_edge(writer *out, const irr_use *use, int from_port) {
    begin(out, "edge");
    number(out, "from-layer", use->node->in[use->port]->producer->index);
    number(out, "from-port", from_port);
    number(out, "to-layer", use->node->index);
    number(out, "to-port", use->port);
    end(out);
}

static void write_graph(writer *out, const irr_graph *graph) {
    begin(out, "layers");
    IRR_EACH_NODE (node, graph)
        write_layer(out, node);
    end(out);
    begin(out, "edges");
    IRR_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            for (const irr_use *use = node->out[i]->uses; use; use = use->next)
                write_edge(out, use, node->input_count + i);
    end(out);
}

/* Never fails, because libxml2 would print a message. */
static int write_bytes(void *file, const char *bytes, int size) {
    fwrite(bytes, 1, (size_t)size, file);
    return size;
}

irr_status irr_serialize(const irr_graph *graph, FILE *xml, FILE *weights) {
    xmlInitParser();
    xmlOutputBufferPtr buffer = xmlOutputBufferCreateIO(write_bytes, NULL, xml, NULL);
    IRR_ALLOCATED(buffer);
    writer out = {.xml = xmlNewTextWriter(buffer), .weights = weights};
    if (!out.xml)
        xmlOutputBufferClose(buffer);
    IRR_ALLOCATED(out.xml);
    xmlTextWriterSetIndent(out.xml, 1);
    out.failed |= xmlTextWriterStartDocument(out.xml, NULL, "UTF-8", NULL) < 0;
    begin(&out, "net");
    text(&out, "name", "network");
    text(&out, "version", "11");
    write_graph(&out, graph);
    out.failed |= xmlTextWriterEndDocument(out.xml) < 0;
    xmlFreeTextWriter(out.xml);
    IRR_ALLOCATED(!out.failed);
    return IRR_OK;
}
