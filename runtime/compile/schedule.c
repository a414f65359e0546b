/* Puts the nodes into stages. A node with enough work has a stage to itself and splits that work over the
 * pool; small ones join the first stage of small nodes that comes after their inputs; chains share one. */
#include "runtime/compile/chain.h"

/* Nodes below this many cycles gain more from running beside each other than from splitting. */
#define SMALL_COST (2 * IRR_WORTH_SHARING)

static bool has_work(const irr_node *node) {
    if (node->op == &irr_op_output || node->op->flags & IRR_OP_STATEFUL)
        return true;
    for (int i = 0; node->choice->impl->run && i < node->output_count; i++)
        if (node->out[i]->sized_at_run_time || irr_count(node->out[i]))
            return true;
    return false;
}

static bool is_small(const irr_node *node) {
    const bool needs_caller =
        node->op->flags & (IRR_OP_STATEFUL | IRR_OP_SIZED_AT_RUN_TIME | IRR_OP_RANDOM) || node->body_count ||
        node->op->forget || node->op == &irr_op_output;
    return !needs_caller && node->choice->cost < SMALL_COST;
}

/* The first of the ascending stages that is after `stage`, or -1. */
static int first_after(const int *stages, int count, int stage) {
    int low = 0, high = count;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (stages[middle] > stage)
            high = middle;
        else
            low = middle + 1;
    }
    return low < count ? stages[low] : -1;
}

/* Stage 0 has the inputs. `steps` is in graph order. Returns the number of stages. */
static int assign_stages(irr_step *steps, int count, int *small_stages) {
    int stage_count = 1, small_count = 0;
    for (int i = 0; i < count; i++) {
        const irr_node *node = steps[i].node;
        int ready = 0;
        for (int k = 0; k < node->input_count; k++)
            if (!node->in[k]->constant)
                ready = (int)irr_max(ready, steps[node->in[k]->producer->index].stage);
        if (!steps[i].runs) {
            steps[i].stage = ready;
        } else if (i > 0 && irr_step_streams(&steps[i - 1])) {
            steps[i].stage = steps[i - 1].stage;
        } else if (irr_step_streams(&steps[i]) || !is_small(node)) {
            steps[i].stage = stage_count++;
        } else if ((steps[i].stage = first_after(small_stages, small_count, ready)) < 0) {
            steps[i].stage = small_stages[small_count++] = stage_count++;
        }
    }
    return stage_count;
}

/* A stable counting sort by stage. */
static irr_status group_steps(irr_compiled *compiled, const irr_step *unsorted) {
    irr_stage *stages = compiled->stages = IRR_NEW(&compiled->region, irr_stage, compiled->stage_count);
    irr_step **running = IRR_NEW(&compiled->region, irr_step *, compiled->step_count);
    IRR_ALLOCATED(stages && running);
    for (int i = 0; i < compiled->step_count; i++)
        if (unsorted[i].stage + 1 < compiled->stage_count)
            stages[unsorted[i].stage + 1].first_step++;
    for (int i = 1; i < compiled->stage_count; i++)
        stages[i].first_step += stages[i - 1].first_step;
    for (int i = 0; i < compiled->step_count; i++) {
        irr_node *node = unsorted[i].node;
        irr_stage *stage = &stages[unsorted[i].stage];
        node->index = stage->first_step + stage->step_count++;
        irr_step *step = &compiled->steps[node->index];
        *step = unsorted[i];
        step->first_pointer = compiled->pointer_count;
        compiled->pointer_count += node->input_count + node->output_count;
        stage->running = running + stage->first_step;
        if (step->runs) {
            stage->running[stage->running_count++] = step;
            stage->cost += node->choice->cost;
        }
    }
    return IRR_OK;
}

irr_status irr_schedule(irr_compiled *compiled) {
    irr_graph *graph = compiled->graph;
    int count = 0;
    IRR_EACH_NODE (node, graph)
        node->index = irr_node_is_live(node) ? count++ : -1;
    irr_region temporary = {0};
    irr_step *steps = IRR_NEW(&temporary, irr_step, count);
    int *small_stages = IRR_NEW(&temporary, int, count);
    compiled->steps = IRR_NEW(&compiled->region, irr_step, count);
    irr_status status =
        steps && small_stages && compiled->steps ? IRR_OK : irr_fail(IRR_ERROR_MEMORY, "out of memory");
    if (!status) {
        IRR_EACH_NODE (node, graph)
            if (node->index >= 0)
                steps[node->index] = (irr_step){.node = node, .runs = has_work(node)};
        irr_chain_mark(steps, count);
        compiled->step_count = count;
        compiled->stage_count = assign_stages(steps, count, small_stages);
        status = group_steps(compiled, steps);
    }
    irr_region_free(&temporary);
    return status;
}
