#include "layers/control/body.h"
#include <string.h>

irr_tensor irr_input_tensor(const irr_call *call, int port) {
    irr_tensor tensor = irr_value_tensor(call->node->in[port]);
    tensor.data = (void *)call->in[port];
    return tensor;
}

irr_status irr_declare_output(irr_value *value, const irr_tensor *like, bool varies) {
    value->type = irr_type_computed(like->type);
    value->sized_at_run_time = varies;
    return varies ? IRR_OK : irr_value_set(value, value->type, like->rank, like->dims);
}

irr_status irr_claim_output(const irr_call *call, int port, const irr_tensor *like, void **data) {
    const irr_value *value = call->node->out[port];
    if (value->sized_at_run_time)
        return irr_call_resize(call, port, like->rank, like->dims, 0, data);
    const irr_tensor planned = irr_value_tensor(value);
    IRR_REQUIRE(irr_same_dims(&planned, like), "the shape is %s where %s was planned", IRR_SHAPE_TEXT(like),
                IRR_SHAPE_TEXT(value));
    *data = call->out[port];
    return IRR_OK;
}

irr_status irr_deliver_output(const irr_call *call, int port, const irr_tensor *tensor) {
    void *data;
    IRR_TRY(irr_claim_output(call, port, tensor, &data));
    const irr_type type = call->node->out[port]->type;
    const int64_t count = irr_tensor_count(tensor);
    if (count && tensor->data)
        irr_convert(tensor->type, tensor->data, type, data, count);
    else if (count)
        memset(data, 0, (size_t)(count * irr_type_size(type)));
    return IRR_OK;
}

static bool within(int index, int count) {
    return index >= 0 && index < count;
}

static irr_status check_inputs(const irr_node *node, const irr_body *body, irr_tensor *inputs) {
    const int count = body->graph->input_count;
    for (int i = 0; i < count; i++)
        inputs[i].rank = IRR_DYNAMIC;
    for (const irr_port_map *map = body->inputs; map - body->inputs < body->input_count; map++) {
        IRR_REQUIRE(within(map->outer, node->input_count) && within(map->inner, count),
                    "the port map names an input that does not exist");
        IRR_REQUIRE(inputs[map->inner].rank == IRR_DYNAMIC, "input '%s' of the body is fed twice",
                    body->graph->inputs[map->inner]->name);
        inputs[map->inner] = irr_value_tensor(node->in[map->outer]);
        inputs[map->inner].layout = IRR_PLAIN; /* as a run will get it */
    }
    for (int i = 0; i < count; i++)
        IRR_REQUIRE(inputs[i].rank != IRR_DYNAMIC || i == body->iteration_input,
                    "nothing feeds input '%s' of the body", body->graph->inputs[i]->name);
    return IRR_OK;
}

static irr_status check_outputs(const irr_node *node, const irr_body *body) {
    bool *fed = IRR_NEW(node->graph->region, bool, node->output_count);
    IRR_ALLOCATED(fed);
    IRR_REQUIRE(body->output_count == node->output_count, "the port map has %d outputs and the layer %d",
                body->output_count, node->output_count);
    for (int i = 0; i < body->output_count; i++) {
        const irr_port_map *map = &body->outputs[i];
        IRR_REQUIRE(within(map->outer, node->output_count) && within(map->inner, body->graph->output_count),
                    "the port map names an output that does not exist");
        IRR_REQUIRE(!fed[map->outer], "output %d is fed twice", map->outer);
        fed[map->outer] = true;
    }
    return IRR_OK;
}

irr_status irr_body_plan_create(irr_node *node, const irr_body *body, irr_body_plan *plan) {
    irr_region *region = node->graph->region;
    IRR_ALLOCATED(plan->inputs = IRR_NEW(region, irr_tensor, body->graph->input_count));
    IRR_ALLOCATED(plan->outputs = IRR_NEW(region, irr_tensor, body->graph->output_count));
    IRR_TRY(check_inputs(node, body, plan->inputs));
    IRR_TRY(check_outputs(node, body));
    return irr_program_create(region, node->graph->context, body->graph, &plan->program);
}

irr_status irr_body_enter(irr_body_runner *runner, const irr_call *call, const irr_body *body,
                          const irr_body_plan *plan) {
    if (!runner->inputs) {
        const int64_t count = (int64_t)body->graph->input_count + body->graph->output_count;
        IRR_ALLOCATED(runner->inputs = irr_alloc_zeroed(count * (int64_t)sizeof(irr_tensor)));
        runner->outputs = runner->inputs + body->graph->input_count;
    }
    if (!runner->runner)
        IRR_TRY(irr_runner_create(plan->program, &call->run->budget, &runner->runner));
    for (int i = 0; i < body->input_count; i++)
        runner->inputs[body->inputs[i].inner] = irr_input_tensor(call, body->inputs[i].outer);
    return IRR_OK;
}

irr_status irr_body_run(irr_body_runner *runner, const irr_call *call, const irr_body *body) {
    memset(runner->outputs, 0, (size_t)body->graph->output_count * sizeof *runner->outputs);
    return irr_runner_run(runner->runner, call->run, runner->inputs, runner->outputs);
}

void irr_body_runner_release(irr_body_runner *runner) {
    irr_runner_free(runner->runner);
    irr_free(runner->inputs);
}
