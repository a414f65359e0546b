#include "parser/export/port_shapes.h"

#include "runtime/base/pool.h"

static bool is_static(const irr_value *value) {
    for (int i = 0; i < value->rank; i++)
        if (value->dims[i] == IRR_DYNAMIC)
            return false;
    return value->rank != IRR_DYNAMIC;
}

/* Sets *inferred if the outputs of `node` now have their shapes. */
static irr_status try_to_infer(irr_node *node, bool *inferred) {
    *inferred = node->op && !node->body_count;
    for (int i = 0; i < node->input_count; i++)
        *inferred &= is_static(node->in[i]);
    irr_status status = *inferred ? irr_node_infer(node) : IRR_OK;
    *inferred &= status == IRR_OK;
    for (int i = 0; i < node->output_count; i++)
        *inferred &= !node->out[i]->sized_at_run_time;
    return status == IRR_DEFERRED || status == IRR_ERROR_UNSUPPORTED ? IRR_OK : status;
}

/* Inference changes nodes, so it works on copies in `scratch`. */
static irr_status infer_all(irr_graph *graph, irr_graph *scratch, bool stale) {
    irr_value **copies = IRR_NEW(scratch->region, irr_value *, graph->value_count);
    IRR_ALLOCATED(copies);
    IRR_EACH_NODE (node, graph) {
        irr_node *copy;
        IRR_TRY(irr_graph_copy_node(scratch, node, copies, &copy));
        if (node->op == &irr_op_input || node->op == &irr_op_constant || node->op == &irr_op_output)
            continue;
        bool inferred;
        IRR_TRY(try_to_infer(copy, &inferred));
        for (int i = 0; i < node->output_count; i++) {
            irr_value *value = node->out[i];
            for (int axis = 0; stale && axis < value->rank; axis++)
                value->dims[axis] = IRR_DYNAMIC;
            const irr_value *from = inferred ? copy->out[i] : value;
            irr_type type =
                irr_type_computed(from->type) == irr_type_computed(value->type) ? value->type : from->type;
            IRR_TRY(irr_value_set(inferred ? value : copy->out[i], type, from->rank, from->dims));
        }
    }
    return IRR_OK;
}

irr_status irr_infer_port_shapes(const irr_network *network, irr_graph *graph, bool stale) {
    _Atomic int64_t none = 0;
    irr_budget budget = {.limit = irr_options_get(network->options, IRR_OPTION_MAX_MEMORY),
                         .plan_bytes = &none};
    irr_region region = {.budget = &budget};
    irr_context context = {
        .dialect = network->dialect, .options = network->options, .network = (irr_network *)network};
    irr_graph scratch = {.region = &region, .context = &context, .budget = &budget};
    irr_machine_describe(0, true, &context.machine);
    irr_status status = irr_pool_create(1, &context.pool);
    if (status == IRR_OK)
        status = irr_budget_explain(&budget, infer_all(graph, &scratch, stale));
    irr_region_free(&region);
    irr_pool_free(context.pool);
    return status;
}
