/* A modern body has Parameter and Result layers; in a legacy one the port map and the back edges point at the
 * ports of ordinary layers. */
#include "parser/ir/body.h"

#include "parser/ir/random_weights.h"

#include <inttypes.h>
#include <string.h>

typedef struct body_reader {
    irr_reader *reader;
    const irr_topology *outer;
    const irr_file_layer *layer;
    const irr_xml *map, *back_edges;
    irr_topology inner;
    irr_body *body;
    bool legacy;
} body_reader;

/* Gives an unconnected input port of a legacy body an input of the graph as its source. */
static irr_status open_legacy_input(body_reader *state, const irr_xml *entry) {
    irr_file_port *port, *source = IRR_NEW(&state->reader->scratch, irr_file_port, 1);
    irr_graph *graph = state->body->graph;
    IRR_ALLOCATED(source);
    IRR_TRY(irr_topology_port(&state->inner, entry, "internal_layer_id", "internal_port_id", IRR_INPUT_SIDE,
                              &port));
    IRR_REQUIRE(!port->source, "<port_map> feeds a port of layer '%s' that is already fed",
                port->layer->name);
    *source = *port;
    source->tensor.type = irr_type_computed(port->tensor.type);
    const char *name = irr_region_format(graph->region, "%s/input", port->layer->name);
    IRR_ALLOCATED(name);
    IRR_TRY(irr_graph_add_input(graph, name, &source->tensor, &source->value));
    port->source = source;
    port->body_index = graph->input_count;
    return IRR_OK;
}

static irr_status legacy_index(body_reader *state, const irr_xml *entry, const char *layer_key,
                               const char *port_key, irr_side side, int *index) {
    irr_file_port *port;
    irr_graph *graph = state->body->graph;
    IRR_TRY(irr_topology_port(&state->inner, entry, layer_key, port_key, side, &port));
    if (side == IRR_OUTPUT_SIDE && !port->body_index) {
        irr_value *value;
        IRR_TRY(irr_read_input(state->reader, graph, &(irr_file_port){.source = port}, &value));
        IRR_TRY(irr_graph_add_output(graph, value->label, value));
        port->body_index = graph->output_count;
    }
    *index = port->body_index - 1;
    IRR_REQUIRE(*index >= 0 && *index < (side == IRR_INPUT_SIDE ? graph->input_count : graph->output_count),
                "a back edge leads to a port of layer '%s' that <port_map> does not feed", port->layer->name);
    return IRR_OK;
}

/* The place among the body's inputs or outputs of what `entry` points at. */
static irr_status inner_index(body_reader *state, const irr_xml *entry, const char *layer_key,
                              const char *port_key, irr_side side, int *index) {
    if (state->legacy)
        return legacy_index(state, entry, layer_key, port_key, side, index);
    irr_file_layer *layer;
    IRR_TRY(irr_topology_layer(&state->inner, entry, layer_key, &layer));
    const char *type = side == IRR_INPUT_SIDE ? "Parameter" : "Result";
    IRR_REQUIRE(irr_same_word(layer->type, type), "<%s> points at layer '%s', which is no %s", entry->name,
                layer->name, type);
    *index = (side == IRR_INPUT_SIDE ? layer->outputs : layer->inputs)->body_index - 1;
    return IRR_OK;
}

/* The branches of an If number its outputs from 0; elsewhere external_port_id is a port's id. */
static irr_status uses_port_ids(const body_reader *state, irr_side side, bool *result) {
    *result = true;
    IRR_EACH_CHILD (entry, state->map, side == IRR_INPUT_SIDE ? "input" : "output") {
        int64_t id;
        IRR_TRY(irr_xml_int(entry, "external_port_id", &id));
        if (id == 0 && !irr_topology_find_port(state->outer, state->layer, side, id))
            *result = false;
    }
    return IRR_OK;
}

static irr_status outer_index(const body_reader *state, irr_side side, int64_t id, bool is_port_id,
                              int *index) {
    const irr_file_layer *layer = state->layer;
    const irr_file_port *port = irr_topology_find_port(state->outer, layer, side, id);
    int64_t place = id;
    if (is_port_id)
        place = port ? port - (side == IRR_INPUT_SIDE ? layer->inputs : layer->outputs) : -1;
    IRR_REQUIRE(place >= 0 && place < (side == IRR_INPUT_SIDE ? layer->input_count : layer->output_count),
                "<%s> names the port %" PRId64 ", which the layer does not have", state->map->name, id);
    *index = (int)place;
    return IRR_OK;
}

/* Legacy bounds lie between the rows, with -1 behind the last. Today's are the first and the last row. */
static irr_status bounds_to_rows(const irr_tensor *whole, irr_port_map *map) {
    int axis;
    IRR_TRY(irr_normalize_axis(map->axis, whole->rank, &axis));
    const int64_t size = whole->dims[axis];
    const int64_t start = map->start < 0 ? size + 1 + map->start : map->start;
    const int64_t end = map->end < 0 ? size + 1 + map->end : map->end;
    IRR_REQUIRE(start != end && irr_min(start, end) >= 0 && irr_max(start, end) <= size,
                "<port_map> runs from %" PRId64 " to %" PRId64 " along an axis of size %" PRId64, map->start,
                map->end, size);
    int64_t *lower = start < end ? &map->start : &map->end, *upper = start < end ? &map->end : &map->start;
    *lower += *lower < 0;
    *upper = *upper == size ? -1 : *upper - (*upper > 0);
    return IRR_OK;
}

static irr_status read_slicing(const body_reader *state, const irr_xml *entry, irr_side side,
                               irr_port_map *map) {
    map->axis = map->end = -1;
    map->stride = map->part_size = 1;
    IRR_TRY(irr_xml_optional_int(entry, "axis", &map->axis));
    IRR_TRY(irr_xml_optional_int(entry, "start", &map->start));
    IRR_TRY(irr_xml_optional_int(entry, "end", &map->end));
    IRR_TRY(irr_xml_optional_int(entry, "stride", &map->stride));
    map->sliced = state->legacy ? map->axis != -1 : irr_xml_text(entry, "axis") != NULL;
    if (state->legacy && map->stride != INT64_MIN)
        map->part_size = map->stride < 0 ? -map->stride : map->stride;
    const irr_file_layer *layer = state->layer;
    if (state->legacy && map->sliced)
        IRR_TRY(bounds_to_rows(side == IRR_INPUT_SIDE ? &layer->inputs[map->outer].source->tensor
                                                      : &layer->outputs[map->outer].tensor,
                               map));
    return irr_xml_optional_int(entry, "part_size", &map->part_size);
}

static irr_status read_port_maps(body_reader *state, irr_side side, irr_port_map **maps, int *count,
                                 int *special) {
    const char *name = side == IRR_INPUT_SIDE ? "input" : "output";
    bool by_id;
    IRR_TRY(uses_port_ids(state, side, &by_id));
    IRR_ALLOCATED(*maps = IRR_NEW(state->body->graph->region, irr_port_map, irr_xml_count(state->map, name)));
    *special = -1;
    IRR_EACH_CHILD (entry, state->map, name) {
        int64_t id;
        int inner;
        IRR_TRY(irr_xml_int(entry, "external_port_id", &id));
        IRR_TRY(inner_index(state, entry, "internal_layer_id", "internal_port_id", side, &inner));
        const char *purpose = irr_xml_text(entry, "purpose");
        if (purpose && !strcmp(purpose, side == IRR_INPUT_SIDE ? "current_iteration" : "execution_condition"))
            *special = inner;
        if (id == -1)
            continue;
        irr_port_map *map = &(*maps)[(*count)++];
        map->inner = inner;
        IRR_TRY(outer_index(state, side, id, by_id, &map->outer));
        IRR_TRY(read_slicing(state, entry, side, map));
    }
    return IRR_OK;
}

static irr_status read_back_edges(body_reader *state) {
    irr_body *body = state->body;
    IRR_ALLOCATED(body->back_edges =
                      IRR_NEW(body->graph->region, irr_back_edge, irr_xml_count(state->back_edges, "edge")));
    IRR_EACH_CHILD (entry, state->back_edges, "edge") {
        irr_back_edge *edge = &body->back_edges[body->back_edge_count++];
        IRR_TRY(inner_index(state, entry, "from-layer", "from-port", IRR_OUTPUT_SIDE, &edge->output));
        IRR_TRY(inner_index(state, entry, "to-layer", "to-port", IRR_INPUT_SIDE, &edge->input));
    }
    return IRR_OK;
}

static irr_status read_body(body_reader *state, const irr_xml *xml) {
    irr_reader *reader = state->reader;
    irr_body *body = state->body;
    IRR_TRY(irr_check_limit(reader->network->options, IRR_OPTION_MAX_NESTING, reader->depth,
                            "the nesting of bodies"));
    IRR_REQUIRE(xml && state->map, "it lacks a body or a port map");
    IRR_TRY(irr_graph_create(&reader->network->region, &body->graph));
    IRR_TRY(irr_topology_read(xml, state->layer->precision, state->legacy, reader->network->options,
                              &reader->scratch, &state->inner));
    if (state->legacy)
        IRR_EACH_CHILD (entry, state->map, "input")
            IRR_TRY(open_legacy_input(state, entry));
    IRR_TRY(irr_read_graph(reader, &state->inner, body->graph));
    IRR_TRY(read_port_maps(state, IRR_INPUT_SIDE, &body->inputs, &body->input_count, &body->iteration_input));
    IRR_TRY(
        read_port_maps(state, IRR_OUTPUT_SIDE, &body->outputs, &body->output_count, &body->condition_output));
    IRR_TRY(read_back_edges(state));
    return reader->weights.absent ? irr_invent_weights(&reader->weights, body->graph) : IRR_OK;
}

irr_status irr_read_bodies(irr_reader *reader, const irr_topology *outer, const irr_file_layer *layer,
                           irr_node *node) {
    static const char *const loop[] = {"body", "port_map"};
    static const char *const branches[] = {"then_body", "then_port_map", "else_body", "else_port_map"};
    bool branching = irr_same_word(layer->type, "If");
    if (!branching && !irr_same_word(layer->type, "Loop") && !irr_same_word(layer->type, "TensorIterator"))
        return IRR_OK;
    node->body_count = branching ? 2 : 1;
    irr_body *bodies = IRR_NEW(&reader->network->region, irr_body, node->body_count);
    IRR_ALLOCATED(node->bodies = bodies);
    const char *const *names = branching ? branches : loop;
    for (int i = 0; i < node->body_count; i++, names += 2) {
        body_reader state = {.reader = reader,
                             .outer = outer,
                             .layer = layer,
                             .map = irr_xml_child(layer->xml, names[1]),
                             .back_edges = branching ? NULL : irr_xml_child(layer->xml, "back_edges"),
                             .body = &bodies[i],
                             .legacy = irr_reads_legacy(reader)};
        reader->depth++;
        irr_status status = read_body(&state, irr_xml_child(layer->xml, names[0]));
        reader->depth--;
        IRR_TRY(status);
    }
    return IRR_OK;
}
