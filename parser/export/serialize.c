#include "parser/export/serialize.h"

#include "layers/registry.h"
#include "parser/export/markup.h"
#include "runtime/graph/metadata.h"

#include <inttypes.h>
#include <string.h>

enum { BLOB_ALIGNMENT = 8, AXIS_ROOM = 48 };

typedef struct writer {
    irr_markup xml;
    FILE *weights;
    int64_t weights_size;
} writer;

static void write_graph(writer *out, const irr_graph *graph);

/* A section, or NULL. Recurses on the nesting of the file that it was read from, which is limited. */
static void write_metadata(writer *out, const irr_metadata *metadata) {
    if (metadata && metadata->text)
        irr_markup_content(&out->xml, metadata->text);
    if (!metadata || metadata->text)
        return;
    irr_markup_begin(&out->xml, metadata->name);
    for (int i = 0; i < metadata->attribute_count; i++)
        irr_markup_text(&out->xml, metadata->attributes[i].key, metadata->attributes[i].text);
    for (const irr_metadata *child = metadata->first; child; child = child->next)
        write_metadata(out, child);
    irr_markup_end(&out->xml, metadata->name);
}

static void write_ports(writer *out, const irr_node *node, bool outputs) {
    const char *side = outputs ? "output" : "input";
    const int count = outputs ? node->output_count : node->input_count;
    if (!count)
        return;
    irr_markup_begin(&out->xml, side);
    for (int i = 0; i < count; i++) {
        const irr_value *value = outputs ? node->out[i] : node->in[i];
        irr_markup_begin(&out->xml, "port");
        irr_markup_number(&out->xml, "id", outputs ? node->input_count + i : i);
        irr_markup_text(&out->xml, "precision", irr_type_port_name(value->type));
        if (value->name_count && outputs)
            irr_markup_list(&out->xml, "names", value->name_count, value->names);
        /* An unknown rank is written as one dynamic dimension. */
        for (int axis = 0; axis < (value->rank == IRR_DYNAMIC ? 1 : value->rank); axis++)
            irr_markup_element(&out->xml, "dim", value->rank < 0 ? IRR_DYNAMIC : value->dims[axis]);
        if (outputs)
            write_metadata(out, value->metadata);
        else if (node->annotations && node->annotations->inputs)
            write_metadata(out, node->annotations->inputs[i]);
        irr_markup_end(&out->xml, "port");
    }
    irr_markup_end(&out->xml, side);
}

static void write_declaration(writer *out, const irr_value *value) {
    const irr_annotations *own = value->producer->annotations;
    char shape[IRR_MAX_RANK * AXIS_ROOM] = "", *next = shape;
    for (int i = 0; i < value->rank; i++) {
        const int64_t low = own ? own->min_dims[i] : 0, high = own ? own->max_dims[i] : 0;
        const char *comma = i ? "," : "";
        if (value->dims[i] != IRR_DYNAMIC)
            next += snprintf(next, AXIS_ROOM, "%s%" PRId64, comma, value->dims[i]);
        else if (high)
            next += snprintf(next, AXIS_ROOM, "%s%" PRId64 "..%" PRId64, comma, low, high);
        else if (low)
            next += snprintf(next, AXIS_ROOM, "%s%" PRId64 "..", comma, low);
        else
            next += snprintf(next, AXIS_ROOM, "%s?", comma);
    }
    irr_markup_text(&out->xml, "shape", value->rank == IRR_DYNAMIC ? "..." : shape);
    irr_markup_text(&out->xml, "element_type",
                    value->type == IRR_BOOL ? "boolean" : irr_type_name(value->type));
}

static void write_blob(writer *out, const irr_value *value) {
    /* OpenVINO gives an empty constant one byte, and cannot read it from an empty file. */
    const int64_t bytes = irr_max(irr_bytes(value), 1);
    for (; out->weights_size % BLOB_ALIGNMENT; out->weights_size++)
        fputc(0, out->weights);
    irr_markup_number(&out->xml, "offset", out->weights_size);
    irr_markup_number(&out->xml, "size", bytes);
    fwrite(irr_bytes(value) ? value->data : "", 1, (size_t)bytes, out->weights);
    out->weights_size += bytes;
}

static void write_data(writer *out, const irr_node *node) {
    bool declared = node->op == &irr_op_input || node->op == &irr_op_constant;
    if (!declared && !node->attribute_count)
        return;
    irr_markup_begin(&out->xml, "data");
    if (declared)
        write_declaration(out, node->out[0]);
    if (node->op == &irr_op_constant)
        write_blob(out, node->out[0]);
    for (int i = 0; i < node->attribute_count; i++)
        irr_markup_text(&out->xml, node->attributes[i].key, node->attributes[i].text);
    irr_markup_end(&out->xml, "data");
}

static void write_port_maps(writer *out, const char *side, int first_id, int count, const irr_port_map *maps,
                            irr_node *const *inner) {
    for (int i = 0; i < count; i++) {
        const irr_port_map *map = &maps[i];
        irr_markup_begin(&out->xml, side);
        irr_markup_number(&out->xml, "external_port_id", first_id + map->outer);
        irr_markup_number(&out->xml, "internal_layer_id", inner[map->inner]->index);
        if (map->sliced) {
            irr_markup_number(&out->xml, "axis", map->axis);
            irr_markup_number(&out->xml, "start", map->start);
            irr_markup_number(&out->xml, "end", map->end);
            irr_markup_number(&out->xml, "stride", map->stride);
            irr_markup_number(&out->xml, "part_size", map->part_size);
        }
        irr_markup_end(&out->xml, side);
    }
}

static void write_purpose(writer *out, const char *side, const char *purpose, int index,
                          irr_node *const *inner) {
    if (index < 0)
        return;
    irr_markup_begin(&out->xml, side);
    irr_markup_number(&out->xml, "external_port_id", -1);
    irr_markup_number(&out->xml, "internal_layer_id", inner[index]->index);
    irr_markup_text(&out->xml, "purpose", purpose);
    irr_markup_end(&out->xml, side);
}

static void write_body(writer *out, const irr_node *node, int index) {
    static const char *const maps[] = {"port_map", "then_port_map", "else_port_map"};
    static const char *const bodies[] = {"body", "then_body", "else_body"};
    const irr_body *body = &node->bodies[index];
    const irr_graph *graph = body->graph;
    bool branch = node->body_count > 1;
    irr_markup_begin(&out->xml, maps[branch + index]);
    write_port_maps(out, "input", 0, body->input_count, body->inputs, graph->inputs);
    write_purpose(out, "input", "current_iteration", body->iteration_input, graph->inputs);
    write_port_maps(out, "output", branch ? 0 : node->input_count, body->output_count, body->outputs,
                    graph->outputs);
    write_purpose(out, "output", "execution_condition", body->condition_output, graph->outputs);
    irr_markup_end(&out->xml, maps[branch + index]);
    if (body->back_edge_count)
        irr_markup_begin(&out->xml, "back_edges");
    for (int i = 0; i < body->back_edge_count; i++) {
        irr_markup_begin(&out->xml, "edge");
        irr_markup_number(&out->xml, "from-layer", graph->outputs[body->back_edges[i].output]->index);
        irr_markup_number(&out->xml, "to-layer", graph->inputs[body->back_edges[i].input]->index);
        irr_markup_end(&out->xml, "edge");
    }
    if (body->back_edge_count)
        irr_markup_end(&out->xml, "back_edges");
    irr_markup_begin(&out->xml, bodies[branch + index]);
    write_graph(out, graph);
    irr_markup_end(&out->xml, bodies[branch + index]);
}

/* The layer's own, and for weights in f16 the mark that lets OpenVINO keep them so. */
static void write_layer_metadata(writer *out, const irr_node *node) {
    const irr_metadata *own = node->annotations ? node->annotations->layer : NULL;
    if (!irr_node_is(node, "Convert") || node->input_count != 1 || node->in[0]->type != IRR_F16 ||
        node->in[0]->producer->op != &irr_op_constant || node->out[0]->type != IRR_F32 ||
        irr_metadata_attribute(own, "decompression")) {
        write_metadata(out, own);
        return;
    }
    irr_markup_begin(&out->xml, "rt_info");
    for (const irr_metadata *child = own ? own->first : NULL; child; child = child->next)
        write_metadata(out, child);
    irr_markup_begin(&out->xml, "attribute");
    irr_markup_text(&out->xml, "name", "decompression");
    irr_markup_text(&out->xml, "version", "0");
    irr_markup_end(&out->xml, "attribute");
    irr_markup_end(&out->xml, "rt_info");
}

/* For IRR_LATEST_OPSET: opset 17 has only the types that are new in it. */
static int newest_opset(const char *type) {
    static const char *const new_types[] = {
        "BGRtoNV12",  "ErfInv",    "GroupedMatMul",   "Histc",
        "QSAPrepare", "RGBtoNV12", "SparseAttention", "SparseAttentionIndexer"};
    for (int i = 0; i < IRR_LENGTH(new_types); i++)
        if (!strcmp(type, new_types[i]))
            return 17;
    return 16;
}

static void write_layer(writer *out, const irr_node *node) {
    bool structural = node->op == &irr_op_input || node->op == &irr_op_output || node->op == &irr_op_constant;
    char version[24];
    snprintf(version, sizeof version, "opset%d",
             structural                        ? 1
             : node->opset == IRR_LATEST_OPSET ? newest_opset(node->type)
                                               : node->opset);
    irr_markup_begin(&out->xml, "layer");
    irr_markup_number(&out->xml, "id", node->index);
    irr_markup_text(&out->xml, "name", node->name);
    irr_markup_text(&out->xml, "type",
                    node->op == &irr_op_input    ? "Parameter"
                    : node->op == &irr_op_output ? "Result"
                                                 : node->type);
    irr_markup_text(&out->xml, "version", version);
    if (node->annotations && node->annotations->name_count)
        irr_markup_list(&out->xml, "output_names", node->annotations->name_count, node->annotations->names);
    write_data(out, node);
    write_layer_metadata(out, node);
    write_ports(out, node, false);
    write_ports(out, node, true);
    for (int i = 0; i < node->body_count; i++)
        write_body(out, node, i);
    irr_markup_end(&out->xml, "layer");
}

static void write_edge(writer *out, const irr_use *use, int from_port) {
    irr_markup_begin(&out->xml, "edge");
    irr_markup_number(&out->xml, "from-layer", use->node->in[use->port]->producer->index);
    irr_markup_number(&out->xml, "from-port", from_port);
    irr_markup_number(&out->xml, "to-layer", use->node->index);
    irr_markup_number(&out->xml, "to-port", use->port);
    irr_markup_end(&out->xml, "edge");
}

static void write_graph(writer *out, const irr_graph *graph) {
    irr_markup_begin(&out->xml, "layers");
    IRR_EACH_NODE (node, graph)
        write_layer(out, node);
    irr_markup_end(&out->xml, "layers");
    irr_markup_begin(&out->xml, "edges");
    IRR_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            for (const irr_use *use = node->out[i]->uses; use; use = use->next)
                write_edge(out, use, node->input_count + i);
    irr_markup_end(&out->xml, "edges");
}

irr_status irr_serialize(const irr_network *network, const irr_graph *graph, FILE *xml, FILE *weights) {
    writer out = {.xml = {.stream = xml}, .weights = weights};
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", xml);
    irr_markup_begin(&out.xml, "net");
    irr_markup_text(&out.xml, "name", network->name ? network->name : "network");
    irr_markup_text(&out.xml, "version", "11");
    write_graph(&out, graph);
    for (const irr_metadata *section = network->metadata; section; section = section->next)
        write_metadata(&out, section);
    irr_markup_end(&out.xml, "net");
    IRR_REQUIRE(!out.xml.unwritable, "XML cannot hold the name or attribute '%.200s'", out.xml.unwritable);
    return IRR_OK;
}
