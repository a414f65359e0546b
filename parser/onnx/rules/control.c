/* If, Loop and Scan. */
#include "parser/onnx/lowering/scope.h"
#include "parser/onnx/lowering/terms.h"
#include "parser/onnx/rules/sequence.h"

/* A body while it is read. `call` adds layers to it. */
typedef struct draft {
    irr_onnx_scope scope;
    onnx_call call;
    irr_body body;
} draft;

static irr_onnx_graph *body_of(onnx_call *c, const char *name) {
    const irr_onnx_attribute *found = irr_onnx_attribute_of(c, name, IRR_ONNX_GRAPH);
    static irr_onnx_graph none;
    if (!found)
        irr_onnx_invalid(c, "attribute %s is missing", name);
    return found ? found->graph : &none;
}

static irr_status check_ports(const irr_onnx_graph *source, int inputs, int outputs) {
    IRR_REQUIRE(source->input_count == inputs && source->output_count == outputs,
                "its body has %d inputs and %d outputs where %d and %d are needed", source->input_count,
                source->output_count, inputs, outputs);
    return IRR_OK;
}

static irr_status open_body(onnx_call *c, irr_onnx_graph *source, draft *d) {
    irr_region *region = c->emitter.graph->region;
    *d = (draft){.body = {.iteration_input = -1, .condition_output = -1}};
    IRR_TRY(irr_graph_create(region, &d->body.graph));
    irr_onnx_begin(&d->call, c->reader, d->body.graph, c->emitter.name);
    IRR_ALLOCATED(d->body.outputs = IRR_NEW(region, irr_port_map, source->output_count));
    IRR_ALLOCATED(d->body.back_edges = IRR_NEW(region, irr_back_edge, source->output_count));
    return irr_onnx_open_scope(c->reader, c->scope, source, d->body.graph, &d->scope);
}

static irr_status add_input(draft *d, int port, irr_type type, int rank, term *value) {
    const char *name = irr_region_text(d->body.graph->region, d->scope.source->inputs[port].name);
    IRR_ALLOCATED(name);
    IRR_TRY(irr_graph_add_input(d->body.graph, name, &(irr_tensor){.type = type}, value));
    irr_onnx_bind(&d->scope, port, ranked(*value, rank));
    return IRR_OK;
}

static irr_status map_input(draft *d, irr_port_map map) {
    irr_body *body = &d->body;
    IRR_ALLOCATED(body->inputs =
                      irr_region_grow(body->graph->region, body->inputs, body->input_count, sizeof map));
    body->inputs[body->input_count++] = map;
    return IRR_OK;
}

/* A value that goes from trip to trip may change its rank, unless the body declares one. */
static irr_status add_carried(draft *d, int port, int outer, const irr_value *initial) {
    term value;
    IRR_REQUIRE(initial, "an initial value is missing");
    IRR_TRY(add_input(d, port, irr_type_computed(initial->type), d->scope.source->inputs[port].shape.rank,
                      &value));
    return map_input(d, (irr_port_map){.outer = outer, .inner = d->body.graph->input_count - 1});
}

static irr_status add_output(draft *d, int port, term value) {
    const char *name = irr_region_text(d->body.graph->region, d->scope.source->outputs[port].name);
    IRR_ALLOCATED(name);
    IRR_TRY(d->call.emitter.status);
    return irr_graph_add_output(d->body.graph, name, value);
}

static irr_port_map sliced(int outer, int inner, int axis, bool backwards) {
    return (irr_port_map){.outer = outer,
                          .inner = inner,
                          .sliced = true,
                          .axis = axis,
                          .start = backwards ? -1 : 0,
                          .end = backwards ? 0 : -1,
                          .stride = backwards ? -1 : 1,
                          .part_size = 1};
}

/* OpenVINO takes no other axis in a port map. */
static int64_t from_front(int64_t axis, int rank) {
    return axis < 0 && axis + rank >= 0 ? axis + rank : axis;
}

/* Output `port` of the body becomes the next one of the node; along a new axis if `stacking` is not NULL. */
static irr_status map_output(draft *d, int port, const irr_port_map *stacking) {
    irr_body *body = &d->body;
    irr_port_map map = stacking ? *stacking : (irr_port_map){0};
    term value;
    IRR_TRY(irr_onnx_result(&d->scope, port, &value));
    IRR_TRY(add_output(d, port, stacking ? unsqueeze(&d->call, value, LIST(&d->call, map.axis)) : value));
    map.axis = from_front(map.axis, value->rank == IRR_DYNAMIC ? IRR_DYNAMIC : value->rank + 1);
    map.outer = body->output_count;
    map.inner = body->graph->output_count - 1;
    body->outputs[body->output_count++] = map;
    return IRR_OK;
}

/* Adds the layer, with the values that its bodies take from around them as its last inputs. */
static irr_status finish(onnx_call *c, const char *type, int input_count, const term *inputs, int count,
                         draft *drafts) {
    irr_body *bodies = IRR_NEW(c->emitter.graph->region, irr_body, count);
    IRR_ALLOCATED(bodies);
    irr_node *node = irr_onnx_layer(c, drafts->body.output_count, type, input_count, inputs, NULL)->producer;
    IRR_TRY(c->emitter.status);
    for (draft *d = drafts; d < drafts + count; d++) {
        const int first = d->body.graph->input_count - d->scope.capture_count;
        for (int i = 0; i < d->scope.capture_count; i++) {
            IRR_TRY(map_input(d, (irr_port_map){.outer = node->input_count, .inner = first + i}));
            IRR_TRY(irr_node_append_input(node, d->scope.captures[i]));
        }
        irr_onnx_drop_sequences(d->body.graph);
        bodies[d - drafts] = d->body;
    }
    node->bodies = bodies;
    node->body_count = count;
    for (int i = 0; i < node->output_count; i++) {
        const irr_port_map *map = &bodies->outputs[i];
        term result = bodies->graph->outputs[map->inner]->in[0],
             other = bodies[count - 1].graph->outputs[map->inner]->in[0];
        const bool sure = (count > 1 || map->sliced) && result->rank == other->rank;
        ranked(typed(node->out[i], type_of(result)), sure ? result->rank : IRR_DYNAMIC);
        if (i < c->output_count)
            c->out[i] = node->out[i];
    }
    return IRR_OK;
}

/* ---- If ---- */

static irr_status inline_branch(onnx_call *c, irr_onnx_graph *source) {
    irr_onnx_scope scope;
    IRR_TRY(irr_onnx_open_scope(c->reader, c->scope, source, c->emitter.graph, &scope));
    IRR_TRY(irr_onnx_lower_nodes(&scope));
    for (int i = 0; i < c->output_count; i++)
        IRR_TRY(irr_onnx_result(&scope, i, &c->out[i]));
    return IRR_OK;
}

static irr_status read_branches(onnx_call *c) {
    irr_onnx_graph *sources[] = {body_of(c, "then_branch"), body_of(c, "else_branch")};
    draft drafts[2];
    double condition;
    IRR_TRY(c->emitter.status);
    for (int k = 0; k < 2; k++)
        IRR_TRY(check_ports(sources[k], 0, c->output_count));
    if (known_scalar(c->in[0], &condition))
        return inline_branch(c, sources[condition == 0]);
    for (int k = 0; k < 2; k++) {
        IRR_TRY(open_body(c, sources[k], &drafts[k]));
        IRR_TRY(irr_onnx_lower_nodes(&drafts[k].scope));
        for (int i = 0; i < c->output_count; i++)
            IRR_TRY(map_output(&drafts[k], i, NULL));
    }
    return finish(c, "If-8", 1, c->in, 2, drafts);
}

/* ---- Loop ---- */

static irr_status read_loop_body(onnx_call *c, irr_onnx_graph *source, int carried, draft *d) {
    enum { TRIP, CONDITION, CARRIED };
    term value;
    IRR_TRY(open_body(c, source, d));
    IRR_TRY(add_input(d, TRIP, IRR_I64, source->inputs[TRIP].shape.rank == 1, &value));
    value->dims[0] = 1;
    d->body.iteration_input = 0;
    irr_onnx_bind(&d->scope, CONDITION, scalar(&d->call, IRR_BOOL, 1)); /* or there would be no trip */
    IRR_TRY(d->call.emitter.status);
    for (int port = CARRIED; port < CARRIED + carried; port++)
        IRR_TRY(add_carried(d, port, port, c->in[port]));
    IRR_TRY(irr_onnx_lower_nodes(&d->scope));

    /* A loop without an initial condition ignores that of its body, by the specification. Runtimes obey it.
     */
    IRR_TRY(irr_onnx_result(&d->scope, 0, &value));
    IRR_TRY(add_output(d, 0, value));
    d->body.condition_output = 0;
    const irr_port_map stacking = sliced(0, 0, 0, false);
    for (int port = 1; port < source->output_count; port++) {
        IRR_TRY(map_output(d, port, port <= carried ? NULL : &stacking));
        if (port <= carried)
            d->body.back_edges[d->body.back_edge_count++] = (irr_back_edge){port, port};
    }
    return IRR_OK;
}

static irr_status read_loop(onnx_call *c) {
    irr_onnx_graph *source = body_of(c, "body");
    const int carried = (int)irr_max(c->input_count - 2, 0);
    draft d;
    IRR_TRY(c->emitter.status);
    IRR_TRY(check_ports(source, 2 + carried,
                        (int)irr_max(source->output_count, 1 + irr_max(carried, c->output_count))));
    IRR_TRY(read_loop_body(c, source, carried, &d));
    c->in[0] = c->in[0] ? binary(c, "Maximum", c->in[0], like(c, c->in[0], 0)) : whole(c, -1);
    c->in[1] = c->in[1] ? c->in[1] : scalar(c, IRR_BOOL, 1);
    return finish(c, "Loop-5", 2 + carried, c->in, 1, &d);
}

/* ---- Scan ---- */

static irr_port_map scan_map(onnx_call *c, const char *axes_name, const char *directions_name, int index,
                             int port) {
    const irr_onnx_attribute *axes = irr_onnx_attribute_of(c, axes_name, IRR_ONNX_INTEGERS);
    const irr_onnx_attribute *directions = irr_onnx_attribute_of(c, directions_name, IRR_ONNX_INTEGERS);
    const int64_t axis = axes && index < axes->count ? axes->integers[index] : 0;
    return sliced(port, port, (int)irr_clamp(axis, -END, END),
                  directions && index < directions->count && directions->integers[index]);
}

static irr_status add_scanned(onnx_call *c, draft *d, int index, int port) {
    irr_port_map map = scan_map(c, "scan_input_axes", "scan_input_directions", index, port);
    term part;
    IRR_REQUIRE(c->in[port], "input %d is missing", port);
    IRR_TRY(add_input(d, port, type_of(c->in[port]), c->in[port]->rank, &part));
    irr_onnx_bind(&d->scope, port, squeeze(&d->call, part, LIST(&d->call, map.axis)));
    IRR_TRY(d->call.emitter.status);
    map.axis = from_front(map.axis, part->rank);
    return map_input(d, map);
}

static irr_status read_scan(onnx_call *c) {
    irr_onnx_graph *source = body_of(c, "body");
    const int carried = c->input_count - (int)irr_onnx_size(c, "num_scan_inputs");
    draft d;
    if (c->opset < 9)
        irr_onnx_refuse(c, "of opset 8");
    IRR_TRY(c->emitter.status);
    IRR_REQUIRE(carried >= 0, "num_scan_inputs is more than it has");
    IRR_TRY(check_ports(source, c->input_count,
                        (int)irr_max(source->output_count, irr_max(carried, c->output_count))));
    IRR_TRY(open_body(c, source, &d));
    for (int port = 0; port < c->input_count; port++)
        IRR_TRY(port < carried ? add_carried(&d, port, port, c->in[port])
                               : add_scanned(c, &d, port - carried, port));
    IRR_TRY(irr_onnx_lower_nodes(&d.scope));
    for (int port = 0; port < source->output_count; port++) {
        const irr_port_map stacking =
            scan_map(c, "scan_output_axes", "scan_output_directions", (int)irr_max(port - carried, 0), port);
        IRR_TRY(map_output(&d, port, port < carried ? NULL : &stacking));
        if (port < carried)
            d.body.back_edges[d.body.back_edge_count++] = (irr_back_edge){port, port};
    }
    return finish(c, "TensorIterator", c->input_count, c->in, 1, &d);
}

static void branch(onnx_call *c) {
    irr_emit_check(&c->emitter, read_branches(c));
}

static void loop(onnx_call *c) {
    irr_emit_check(&c->emitter, read_loop(c));
}

static void scan(onnx_call *c) {
    irr_emit_check(&c->emitter, read_scan(c));
}

const irr_onnx_rule irr_onnx_control_rules[] = {
    RULE("If", branch, 1, 1),
    RULE("Loop", loop, 0, IRR_MANY),
    RULE("Scan", scan, 0, IRR_MANY),
    {0},
};
