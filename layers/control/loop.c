/* TensorIterator and Loop: run a body once per trip. A TensorIterator's sliced inputs set the number of
 * trips; a Loop's first two inputs, and its body's condition, can end them sooner. */
#include "layers/control/body.h"
#include <string.h>

enum { TENSOR_ITERATOR, LOOP };
enum { TRIP_COUNT, CONDITION };

#define UNBOUNDED INT64_MAX

/* Trip t reads the part that starts at first + t * step. */
typedef struct slicing {
    int axis;
    int64_t first, step;
} slicing;

typedef struct loop {
    irr_body_plan plan;
    slicing *slicings;   /* by input map */
    int64_t parts;       /* of the sliced inputs, or UNBOUNDED */
    int64_t inner_trips; /* that every run of the body is certain to make */
    int *carried_from;   /* by input of the body: the output that its back edge brings, or -1 */
    int *carried_to;     /* by output of the body: an input that a back edge brings it to, or -1 */
} loop;

/* Equal tensors, one per trip, end to end. */
typedef struct pile {
    irr_tensor part;
    irr_buffer memory;
} pile;

typedef struct loop_memory {
    irr_body_runner body;
    int64_t counter; /* room for the trip's number in any type */
    int pile_count;
    pile piles[]; /* one per input of the body, for this trip's value; then one per output map */
} loop_memory;

/* ---- Planning ---- */

/* `start` and `end` are both included, count from the back if negative, and swap roles with the stride. */
static irr_status plan_slicing(const irr_port_map *map, irr_tensor *part, slicing *slice, int64_t *parts) {
    IRR_TRY(irr_normalize_axis(map->axis, part->rank, &slice->axis));
    const int64_t size = part->dims[slice->axis];
    IRR_REQUIRE(map->stride != 0 && map->stride > -IRR_TOO_LARGE && map->stride < IRR_TOO_LARGE &&
                    map->part_size > 0,
                "an input is sliced with stride %lld and part_size %lld", (long long)map->stride,
                (long long)map->part_size);
    const int64_t start = irr_clamp(map->start < 0 ? map->start + size : map->start, 0, size - 1);
    const int64_t end = irr_clamp(map->end < 0 ? map->end + size : map->end, 0, size - 1);
    const int64_t length = size ? irr_max(start, end) - irr_min(start, end) + 1 : 0;
    slice->step = map->stride;
    slice->first = map->stride > 0 ? irr_min(start, end) : irr_max(start, end) + 1 - map->part_size;
    *parts = length < map->part_size ? 0 : (length - map->part_size) / irr_max(map->stride, -map->stride) + 1;
    IRR_REQUIRE(*parts || !size, "part_size %lld is more than the %lld that are sliced",
                (long long)map->part_size, (long long)length);
    part->dims[slice->axis] = map->part_size;
    return IRR_OK;
}

static irr_status plan_slicings(irr_node *node) {
    loop *self = node->params;
    const irr_body *body = node->bodies;
    IRR_ALLOCATED(self->slicings = IRR_NEW(node->graph->region, slicing, body->input_count));
    self->parts = UNBOUNDED;
    for (int i = 0; i < body->input_count; i++) {
        const irr_port_map *map = &body->inputs[i];
        if (!map->sliced)
            continue;
        int64_t parts;
        IRR_REQUIRE(self->carried_from[map->inner] < 0, "a back edge leads to a sliced input");
        IRR_TRY(plan_slicing(map, &self->plan.inputs[map->inner], &self->slicings[i], &parts));
        IRR_REQUIRE(self->parts == UNBOUNDED || self->parts == parts || node->op->code == LOOP,
                    "one input has %lld parts and another %lld", (long long)self->parts, (long long)parts);
        self->parts = irr_min(self->parts, parts);
    }
    if (self->parts == UNBOUNDED && node->op->code == TENSOR_ITERATOR)
        self->parts = 1;
    return IRR_OK;
}

static irr_status plan_back_edges(irr_node *node) {
    loop *self = node->params;
    const irr_body *body = node->bodies;
    const int inputs = body->graph->input_count, outputs = body->graph->output_count;
    IRR_ALLOCATED(self->carried_from = IRR_NEW(node->graph->region, int, (int64_t)inputs + outputs));
    memset(self->carried_from, -1, ((size_t)inputs + (size_t)outputs) * sizeof(int));
    self->carried_to = self->carried_from + inputs;
    for (int i = 0; i < body->back_edge_count; i++) {
        const irr_back_edge edge = body->back_edges[i];
        IRR_REQUIRE(edge.input >= 0 && edge.input < inputs && edge.output >= 0 && edge.output < outputs,
                    "a back edge names a port that the body does not have");
        IRR_REQUIRE(self->carried_from[edge.input] < 0, "two back edges lead to one input");
        self->carried_from[edge.input] = edge.output;
        self->carried_to[edge.output] = edge.input;
    }
    return IRR_OK;
}

/* The trip's number is a scalar, or a vector of one, as the body declares it. */
static void plan_counter(const irr_body *body, irr_tensor *inputs) {
    const irr_value *declared = body->graph->inputs[body->iteration_input]->out[0];
    inputs[body->iteration_input] =
        (irr_tensor){.type = irr_type_computed(declared->type), .rank = declared->rank != 0, .dims = {1}};
}

/* Whether every trip sees and gives the same shapes. */
static bool is_steady(const irr_node *node) {
    const irr_body_plan *plan = &((const loop *)node->params)->plan;
    const irr_body *body = node->bodies;
    for (int i = 0; i < body->graph->output_count; i++)
        if (plan->outputs[i].rank == IRR_DYNAMIC)
            return false;
    for (int i = 0; i < body->back_edge_count; i++)
        if (!irr_same_dims(&plan->inputs[body->back_edges[i].input],
                           &plan->outputs[body->back_edges[i].output]))
            return false;
    return true;
}

static bool never_breaks(const irr_body *body) {
    if (body->condition_output < 0)
        return true;
    const irr_value *condition = body->graph->outputs[body->condition_output]->in[0];
    return condition->producer->op == &irr_op_constant && irr_count(condition) == 1 &&
           irr_load_integer(condition->type, condition->data, 0) != 0;
}

static int64_t most_trips(const loop *self, int64_t trip_count, int64_t condition) {
    return condition ? irr_min(trip_count < 0 ? UNBOUNDED : trip_count, self->parts) : 0;
}

static irr_status check_trips(const irr_node *node, int64_t trips) {
    return irr_check_limit(node->graph->context->options, IRR_OPTION_MAX_LOOP_TRIPS, trips, "loop trips");
}

/* With those of the loops inside. */
static int64_t least_trips(const loop *self, int64_t trips) {
    return irr_size_mul(trips, 1 + self->inner_trips);
}

/* The number of trips, or UNBOUNDED if only a run can tell. */
static irr_status plan_trips(const irr_node *node, int64_t *trips) {
    int64_t trip_count = -1, condition = 1;
    *trips = UNBOUNDED;
    if (node->op->code == LOOP) {
        IRR_REQUIRE(irr_count(node->in[TRIP_COUNT]) == 1 && irr_count(node->in[CONDITION]) == 1,
                    "the trip count and the condition must have one element each");
        if (!node->in[TRIP_COUNT]->constant || !node->in[CONDITION]->constant || !never_breaks(node->bodies))
            return IRR_OK;
        IRR_TRY(irr_constant_int(node->in[TRIP_COUNT], &trip_count));
        IRR_TRY(irr_constant_int(node->in[CONDITION], &condition));
    }
    *trips = most_trips(node->params, trip_count, condition);
    return check_trips(node, *trips);
}

/* Turns the shape of a part into that of `trips` parts joined. */
static irr_status join_shape(const irr_port_map *map, int64_t trips, irr_tensor *tensor, int *axis) {
    IRR_TRY(irr_normalize_axis(map->axis, tensor->rank, axis));
    tensor->dims[*axis] = irr_size_mul(tensor->dims[*axis], trips);
    return IRR_OK;
}

static irr_status infer(irr_node *node) {
    loop *self = node->params;
    const irr_body *body = node->bodies;
    IRR_REQUIRE(node->body_count == 1, "needs a body");
    IRR_REQUIRE(body->iteration_input < body->graph->input_count &&
                    body->condition_output < body->graph->output_count,
                "the counter or the condition is a port that the body does not have");
    IRR_TRY(irr_body_plan_create(node, body, &self->plan));
    IRR_TRY(plan_back_edges(node));
    IRR_TRY(plan_slicings(node));
    if (body->iteration_input >= 0)
        plan_counter(body, self->plan.inputs);
    int64_t trips;
    IRR_TRY(plan_trips(node, &trips));
    IRR_TRY(irr_program_infer(self->plan.program, node->graph->budget, self->plan.inputs, self->plan.outputs,
                              &self->inner_trips));

    const bool steady = is_steady(node);
    if (!steady)
        self->inner_trips = 0;
    if (trips != UNBOUNDED)
        node->graph->least_trips = irr_size_add(node->graph->least_trips, least_trips(self, trips));
    IRR_TRY(check_trips(node, node->graph->least_trips));
    for (int i = 0; i < body->output_count; i++) {
        const irr_port_map *map = &body->outputs[i];
        const bool varies = !steady || (map->sliced && trips == UNBOUNDED);
        irr_tensor result = self->plan.outputs[map->inner];
        int axis;
        if (map->sliced && !varies)
            IRR_TRY(join_shape(map, trips, &result, &axis));
        IRR_TRY(irr_declare_output(node->out[map->outer], &result, varies));
    }
    return IRR_OK;
}

/* ---- Running ---- */

/* Makes room for part `index` of a pile, keeping those before it. */
static irr_status grow_pile(const irr_call *call, pile *pile, const irr_tensor *part, int64_t index) {
    const int64_t bytes = irr_tensor_bytes(part), total = irr_size_mul(bytes, index + 1);
    IRR_TRY(irr_buffer_reserve(&pile->memory, &call->run->budget, total, bytes * index));
    pile->part = *part;
    pile->part.data = (char *)pile->memory.data + bytes * index;
    return IRR_OK;
}

static irr_status add_to_pile(const irr_call *call, pile *pile, const irr_tensor *part, int64_t index) {
    IRR_REQUIRE(index == 0 || irr_same_dims(&pile->part, part), "cannot join parts of shapes %s and %s",
                IRR_SHAPE_TEXT(&pile->part), IRR_SHAPE_TEXT(part));
    IRR_TRY(grow_pile(call, pile, part, index));
    if (irr_tensor_bytes(part))
        memcpy(pile->part.data, part->data, (size_t)irr_tensor_bytes(part));
    return IRR_OK;
}

static irr_status cut_part(const irr_call *call, int map_index, int64_t trip, loop_memory *memory) {
    const loop *self = call->node->params;
    const irr_port_map *map = &call->node->bodies->inputs[map_index];
    const slicing *slice = &self->slicings[map_index];
    const irr_value *whole = call->node->in[map->outer];
    pile *held = &memory->piles[map->inner];
    IRR_TRY(grow_pile(call, held, &self->plan.inputs[map->inner], 0));
    memory->body.inputs[map->inner] = held->part;

    const int64_t unit =
        irr_dims_product(whole->dims, slice->axis + 1, whole->rank) * irr_type_size(whole->type);
    const int64_t runs = irr_count(whole) ? irr_dims_product(whole->dims, 0, slice->axis) : 0;
    for (int64_t run = 0; run < runs; run++)
        memcpy((char *)held->part.data + run * map->part_size * unit,
               (const char *)call->in[map->outer] +
                   (run * whole->dims[slice->axis] + slice->first + trip * slice->step) * unit,
               (size_t)(map->part_size * unit));
    return IRR_OK;
}

/* Binds what changes from trip to trip. Carried values are copied, since a run overwrites its outputs. */
static irr_status feed_trip(const irr_call *call, int64_t trip, loop_memory *memory) {
    const loop *self = call->node->params;
    const irr_body *body = call->node->bodies;
    if (body->iteration_input >= 0) {
        irr_tensor *counter = &memory->body.inputs[body->iteration_input];
        *counter = self->plan.inputs[body->iteration_input];
        counter->data = &memory->counter;
        irr_store_integer(counter->type, counter->data, 0, trip);
    }
    for (int i = 0; i < body->input_count; i++)
        if (body->inputs[i].sliced)
            IRR_TRY(cut_part(call, i, trip, memory));
    for (int i = 0; trip > 0 && i < body->back_edge_count; i++) {
        const irr_back_edge edge = body->back_edges[i];
        IRR_TRY(add_to_pile(call, &memory->piles[edge.input], &memory->body.outputs[edge.output], 0));
        memory->body.inputs[edge.input] = memory->piles[edge.input].part;
    }
    return IRR_OK;
}

static irr_status run_trip(const irr_call *call, int64_t trip, loop_memory *memory, bool *go_on) {
    const irr_body *body = call->node->bodies;
    IRR_TRY(check_trips(call->node, ++call->run->trips));
    if (atomic_load(&call->run->cancelled))
        return irr_fail(IRR_ERROR_CANCELLED, "the run was cancelled");
    IRR_TRY(feed_trip(call, trip, memory));
    IRR_TRY(irr_body_run(&memory->body, call, body));
    for (int i = 0; i < body->output_count; i++)
        if (body->outputs[i].sliced)
            IRR_TRY(add_to_pile(call, &memory->piles[body->graph->input_count + i],
                                &memory->body.outputs[body->outputs[i].inner], trip));
    if (body->condition_output >= 0) {
        const irr_tensor *condition = &memory->body.outputs[body->condition_output];
        IRR_REQUIRE(irr_tensor_count(condition) == 1, "the body's condition has shape %s, not one element",
                    IRR_SHAPE_TEXT(condition));
        *go_on = irr_load_integer(condition->type, condition->data, 0) != 0;
    }
    return IRR_OK;
}

static irr_status deliver_joined(const irr_call *call, const irr_port_map *map, const pile *parts,
                                 int64_t trips) {
    irr_tensor whole = parts->part;
    int axis;
    void *data;
    IRR_TRY(join_shape(map, trips, &whole, &axis));
    IRR_TRY(irr_claim_output(call, map->outer, &whole, &data));
    if (irr_tensor_count(&whole) == 0)
        return IRR_OK;
    const irr_type type = call->node->out[map->outer]->type;
    const int64_t runs = irr_dims_product(whole.dims, 0, axis);
    const int64_t length = irr_dims_product(parts->part.dims, axis, whole.rank);
    const char *source = parts->memory.data;
    for (int64_t trip = 0; trip < trips; trip++) {
        const int64_t place = map->stride < 0 ? trips - 1 - trip : trip;
        for (int64_t run = 0; run < runs; run++, source += length * irr_type_size(whole.type))
            irr_convert(whole.type, source, type,
                        (char *)data + (run * trips + place) * length * irr_type_size(type), length);
    }
    return IRR_OK;
}

/* Without a trip, a joined output is empty, a carried one has its initial value, and any other is zeros. */
static irr_status deliver_without_trips(const irr_call *call, const irr_port_map *map,
                                        const loop_memory *memory) {
    const loop *self = call->node->params;
    const int carried_to = self->carried_to[map->inner];
    if (!map->sliced && carried_to >= 0 && carried_to != call->node->bodies->iteration_input)
        return irr_deliver_output(call, map->outer, &memory->body.inputs[carried_to]);
    irr_tensor result = self->plan.outputs[map->inner];
    int axis;
    if (result.rank == IRR_DYNAMIC)
        result = (irr_tensor){.rank = 1};
    else if (map->sliced)
        IRR_TRY(join_shape(map, 0, &result, &axis));
    result.data = NULL;
    return irr_deliver_output(call, map->outer, &result);
}

static irr_status run(const irr_call *call) {
    const irr_node *node = call->node;
    const loop *self = node->params;
    const irr_body *body = node->bodies;
    const int pile_count = body->graph->input_count + body->output_count;
    if (!*call->memory)
        IRR_ALLOCATED(*call->memory = irr_alloc_zeroed(
                          (int64_t)(sizeof(loop_memory) + (size_t)pile_count * sizeof(pile))));
    loop_memory *memory = *call->memory;
    memory->pile_count = pile_count;
    IRR_TRY(irr_body_enter(&memory->body, call, body, &self->plan));

    int64_t trips = 0, most = self->parts;
    if (node->op->code == LOOP)
        most = most_trips(self, irr_load_integer(node->in[TRIP_COUNT]->type, call->in[TRIP_COUNT], 0),
                          irr_load_integer(node->in[CONDITION]->type, call->in[CONDITION], 0));
    if (never_breaks(body))
        IRR_TRY(check_trips(node, irr_size_add(call->run->trips, least_trips(self, most))));
    for (bool go_on = true; go_on && trips < most; trips++)
        IRR_TRY(run_trip(call, trips, memory, &go_on));

    for (int i = 0; i < body->output_count; i++) {
        const irr_port_map *map = &body->outputs[i];
        if (trips == 0)
            IRR_TRY(deliver_without_trips(call, map, memory));
        else if (map->sliced)
            IRR_TRY(deliver_joined(call, map, &memory->piles[body->graph->input_count + i], trips));
        else
            IRR_TRY(irr_deliver_output(call, map->outer, &memory->body.outputs[map->inner]));
    }
    return IRR_OK;
}

static void forget(void *argument) {
    loop_memory *memory = argument;
    irr_body_runner_release(&memory->body);
    for (int i = 0; i < memory->pile_count; i++)
        irr_buffer_free(&memory->piles[i].memory);
    irr_free(memory);
}

#define LOOP_OP(name, kind, least_inputs)                                                                    \
    {                                                                                                        \
        .type = (name), .code = (kind), .min_inputs = (least_inputs), .max_inputs = IRR_MANY,                \
        .max_outputs = IRR_MANY, .params_size = sizeof(loop), .flags = IRR_OP_SIZED_AT_RUN_TIME,             \
        .infer = infer, .reference = run, .forget = forget                                                   \
    }

const irr_op irr_loop_ops[] = {LOOP_OP("TensorIterator", TENSOR_ITERATOR, 1), LOOP_OP("Loop", LOOP, 2), {0}};
