/* If: runs one of two bodies. */
#include "layers/control/body.h"

enum { THEN, ELSE, BRANCHES };

/* Declares the outputs from the branches that can run, `first` to `last`. */
static irr_status declare_outputs(irr_node *node, int first, int last, bool varies) {
    const irr_body_plan *plans = node->params;
    for (int branch = first; branch <= last; branch++) {
        for (int i = 0; i < node->output_count; i++) {
            const irr_port_map *map = &node->bodies[branch].outputs[i];
            const irr_tensor *result = &plans[branch].outputs[map->inner];
            irr_value *value = node->out[map->outer];
            bool differs = varies || result->rank == IRR_DYNAMIC;
            if (branch != first) {
                const irr_tensor other = irr_value_tensor(value);
                IRR_REQUIRE(irr_type_computed(result->type) == other.type,
                            "output %d is %s in one branch and %s in the other", map->outer,
                            irr_type_name(other.type), irr_type_name(result->type));
                differs |= value->sized_at_run_time || !irr_same_dims(&other, result);
            }
            IRR_TRY(irr_declare_output(value, result, differs));
        }
    }
    return IRR_OK;
}

static irr_status infer_branch(const irr_node *node, int branch) {
    const irr_body_plan *plan = (const irr_body_plan *)node->params + branch;
    return irr_program_infer(plan->program, node->graph->budget, plan->inputs, plan->outputs, NULL);
}

static irr_status infer(irr_node *node) {
    irr_body_plan *plans = node->params;
    IRR_REQUIRE(node->body_count == BRANCHES, "needs a then_body and an else_body");
    IRR_REQUIRE(irr_count(node->in[0]) == 1, "the condition has shape %s, not one element",
                IRR_SHAPE_TEXT(node->in[0]));
    for (int branch = THEN; branch < BRANCHES; branch++)
        IRR_TRY(irr_body_plan_create(node, &node->bodies[branch], &plans[branch]));
    if (node->in[0]->constant) {
        int64_t condition;
        IRR_TRY(irr_constant_int(node->in[0], &condition));
        const int taken = condition ? THEN : ELSE;
        IRR_TRY(infer_branch(node, taken));
        return declare_outputs(node, taken, taken, false);
    }

    /* The condition may be what keeps a branch from shapes that it cannot take: that fails only if taken. */
    const irr_status then_status = infer_branch(node, THEN);
    if (then_status != IRR_OK && then_status != IRR_ERROR_INVALID)
        return then_status;
    const irr_status else_status = infer_branch(node, ELSE);
    if (else_status != IRR_OK && (else_status != IRR_ERROR_INVALID || then_status != IRR_OK))
        return else_status;
    return declare_outputs(node, then_status == IRR_OK ? THEN : ELSE, else_status == IRR_OK ? ELSE : THEN,
                           then_status != else_status);
}

static irr_status run(const irr_call *call) {
    if (!*call->memory)
        IRR_ALLOCATED(*call->memory = irr_alloc_zeroed(BRANCHES * sizeof(irr_body_runner)));
    const int taken = irr_load_integer(call->node->in[0]->type, call->in[0], 0) ? THEN : ELSE;
    const irr_body *body = &call->node->bodies[taken];
    irr_body_runner *runner = (irr_body_runner *)*call->memory + taken;
    IRR_TRY(irr_body_enter(runner, call, body, (const irr_body_plan *)call->node->params + taken));
    IRR_TRY(irr_body_run(runner, call, body));
    for (int i = 0; i < body->output_count; i++)
        IRR_TRY(irr_deliver_output(call, body->outputs[i].outer, &runner->outputs[body->outputs[i].inner]));
    return IRR_OK;
}

static void forget(void *memory) {
    for (int branch = THEN; branch < BRANCHES; branch++)
        irr_body_runner_release((irr_body_runner *)memory + branch);
    irr_free(memory);
}

const irr_op irr_branch_ops[] = {
    {.type = "If",
     .min_inputs = 1,
     .max_inputs = IRR_MANY,
     .max_outputs = IRR_MANY,
     .params_size = BRANCHES * sizeof(irr_body_plan),
     .flags = IRR_OP_SIZED_AT_RUN_TIME,
     .infer = infer,
     .reference = run,
     .forget = forget},
    {0},
};
