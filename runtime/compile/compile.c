/* The passes of planning, in order. */
#include "runtime/compile/chain.h"
#include "runtime/graph/check.h"
#include "runtime/graph/constant.h"

static irr_status prepare_node(irr_node *node) {
    const irr_impl *impl = node->choice->impl;
    if (impl != &irr_impl_reference && impl->prepare) {
        node->scratch_bytes = node->work_bytes = 0;
        IRR_TRY(impl->prepare(node));
    }
    return irr_budget_check(node->graph->budget, irr_max(node->scratch_bytes, node->work_bytes));
}

static irr_status prepare_stages(irr_compiled *compiled) {
    for (irr_stage *stage = compiled->stages; stage < compiled->stages + compiled->stage_count; stage++) {
        int64_t scratch = 0;
        for (int i = 0; i < stage->running_count; i++) {
            irr_node *node = stage->running[i]->node;
            IRR_TRY(irr_node_blame(node, prepare_node(node)));
            scratch = irr_max(scratch, node->scratch_bytes);
        }
        if (stage->running_count && irr_step_streams(stage->running[0]))
            IRR_TRY(irr_chain_prepare(&compiled->region, stage, &scratch));
        /* Whole pages, so that one thread's prefetching does not take another's lines. */
        compiled->scratch_bytes = irr_max(compiled->scratch_bytes, irr_round_up(scratch, 4096));
    }
    return IRR_OK;
}

/* Refuses constants that cannot fit before any of them is computed. Packing saves at most seven eighths. */
static irr_status check_constants_fit(const irr_compiled *compiled, bool packed) {
    int64_t least = 0;
    for (int i = 0; i < compiled->storage_count; i++) {
        const irr_storage *storage = &compiled->storages[i];
        if (storage->kind == IRR_IN_CONSTANT && !storage->value->data && !storage->value->stored)
            least = irr_size_add(least, storage->read_by_runs ? storage->bytes
                                        : packed              ? 0
                                                              : storage->bytes / 8);
    }
    return irr_budget_check(&compiled->budget, least);
}

/* Preparing nodes takes time and memory, so tensors that may not fit get a trial arena before. */
static irr_status check_tensors_fit(irr_compiled *compiled) {
    int64_t most = 0;
    for (int i = 0; i < compiled->storage_count; i++)
        most = irr_size_add(most, compiled->storages[i].bytes);
    return irr_budget_has_room(&compiled->budget, most) ? IRR_OK : irr_plan_arena(compiled, false);
}

/* A stored constant is read where it lies in the snapshot, which all plans share. Runs load the rows of a
 * table as they need them. */
static irr_status settle_storage(irr_storage *storage) {
    if (!storage->value->stored)
        return irr_constant_data(storage->value, &storage->data);
    storage->data = storage->value->stored;
    return storage->read_whole ? irr_constant_load(storage->value, 0, irr_bytes(storage->value)) : IRR_OK;
}

/* Computes the constants that runs read, and releases the rest. */
static irr_status settle_constants(irr_compiled *compiled) {
    IRR_EACH_NODE (node, compiled->graph)
        for (int i = 0; i < node->output_count; i++)
            node->out[i]->pinned &= node->op == &irr_op_constant && !node->out[i]->stored;
    for (irr_storage *storage = compiled->storages; storage < compiled->storages + compiled->storage_count;
         storage++)
        if (storage->kind == IRR_IN_CONSTANT && storage->read_by_runs)
            IRR_TRY(settle_storage(storage));
    IRR_EACH_NODE (node, compiled->graph)
        for (int i = 0; i < node->output_count; i++)
            if (node->out[i]->owns_data && !node->out[i]->pinned)
                irr_constant_release(node->out[i]);
    return IRR_OK;
}

irr_status irr_compile(irr_compiled *compiled, const irr_source *source, irr_job *job,
                       const irr_tensor *inputs, const irr_tensor *outputs) {
    const irr_context *context = source->context;
    IRR_TRY(irr_specialize(compiled, source, job, inputs, outputs));
    irr_graph *graph = compiled->graph;
    IRR_TRY(irr_graph_check(graph, "shape inference"));
    if (!irr_options_get(context->options, IRR_OPTION_REFERENCE)) {
        IRR_TRY(context->dialect->rewrite(graph));
        irr_graph_sweep(graph);
    }
    IRR_TRY(irr_select_layouts(compiled));
    IRR_TRY(irr_graph_check(graph, "layout selection"));
    IRR_TRY(irr_schedule(compiled));
    IRR_TRY(irr_share_storage(compiled));
    IRR_TRY(check_constants_fit(compiled, false));
    IRR_TRY(check_tensors_fit(compiled));
    const irr_status prepared = prepare_stages(compiled);
    irr_buffer_free(&graph->staging);
    IRR_TRY(prepared);
    IRR_TRY(irr_plan_arena(compiled, true));
    const int64_t scratch = irr_size_mul(compiled->scratch_bytes, irr_pool_threads(context->pool));
    compiled->budget.expected =
        irr_size_add(compiled->budget.expected, irr_size_add(compiled->arena_bytes, scratch));
    IRR_TRY(check_constants_fit(compiled, true));
    IRR_TRY(settle_constants(compiled));
    graph->job = NULL;
    return IRR_OK;
}
