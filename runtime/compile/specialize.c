/* From a source graph and concrete inputs to a graph with static shapes. */
#include "runtime/compile/compiled.h"
#include "runtime/graph/constant.h"

/* node->index during this pass. */
enum { NOW, LATER, NOW_AND_LATER };

static bool is_convert(const irr_node *node, const irr_dialect *dialect) {
    return node->op->reference == dialect->convert->reference && node->input_count == 1;
}

bool irr_input_keeps_f64(const irr_value *input, irr_type declared, const irr_dialect *dialect) {
    if (declared != IRR_F64 || !input->producer->graph->outermost)
        return false;
    for (const irr_use *use = input->uses; use; use = use->next) {
        irr_type type = IRR_F64;
        const bool converts = is_convert(use->node, dialect) &&
                              irr_attr_type(use->node, "destination_type", &type) == IRR_OK &&
                              type != IRR_F64;
        if (!converts && use->node->op != &irr_op_output)
            return false;
    }
    return true;
}

static irr_status bind_input(irr_graph *graph, irr_value *value, const irr_tensor *given, irr_tensor *kept,
                             bool by_contents) {
    IRR_TRY(irr_check_static(graph->context->options, given->type, given->rank, given->dims));
    const irr_type declared = value->type, computed = irr_type_computed(declared);
    *kept = *given;
    kept->data = NULL;
    IRR_TRY(irr_value_set(value, given->type, given->rank, given->dims));
    value->layout = given->layout;
    irr_value *seen = value;
    if (by_contents) {
        IRR_ALLOCATED(kept->data = irr_region_copy(graph->region, given->data, irr_tensor_bytes(given)));
        IRR_TRY(irr_graph_add_constant(graph, value->label, kept, &seen));
        irr_value_replace_uses(value, seen);
    } else if (given->type != computed && !irr_input_keeps_f64(value, declared, graph->context->dialect)) {
        IRR_TRY(irr_insert_convert(value->producer->next, value, computed, &seen));
        irr_value_replace_uses(value, seen);
        irr_node_set_input(seen->producer, 0, value);
    }
    return IRR_OK;
}

static bool known(const irr_value *value) {
    return value->producer->index != LATER && !value->sized_at_run_time;
}

static irr_status infer_all(irr_graph *graph, bool *any_later) {
    IRR_EACH_NODE (node, graph) {
        if (node->op == &irr_op_constant)
            irr_constant_defer(node->out[0]);
        for (int i = 0; i < node->input_count; i++)
            if (!known(node->in[i]))
                node->index = LATER;
        if (node->index != LATER && node->op != &irr_op_input && node->op != &irr_op_output &&
            node->op != &irr_op_constant) {
            const irr_status status = irr_node_infer(node);
            if (status != IRR_OK && status != IRR_DEFERRED)
                return status;
            node->index = status == IRR_DEFERRED ? LATER : NOW;
        }
        *any_later |= node->index == LATER;
    }
    return IRR_OK;
}

/* The continuation gets its own copy of the recipes of the constants that it reads. */
static void mark_constants_for_later(irr_graph *graph) {
    IRR_EACH_NODE_REVERSED (node, graph)
        for (int i = 0; node->index != NOW && i < node->input_count; i++)
            if (node->in[i]->constant)
                node->in[i]->producer->index = NOW_AND_LATER;
}

typedef struct split {
    irr_graph *graph, *rest;
    irr_value **copies;
    bool *by_contents;
} split;

/* A tensor that is computed now and read later becomes an output here and an input there. */
static irr_status hand_on(split *self, irr_value *value) {
    if (self->copies[value->serial])
        return IRR_OK;
    const irr_tensor tensor = irr_value_tensor(value);
    self->by_contents[self->rest->input_count] = value->wanted;
    IRR_TRY(irr_graph_add_input(self->rest, value->label, &tensor, &self->copies[value->serial]));
    return irr_graph_add_output(self->graph, value->label, value);
}

static irr_status copy_later_node(split *self, const irr_node *node, irr_node **copy) {
    for (int i = 0; i < node->input_count; i++)
        IRR_TRY(hand_on(self, node->in[i]));
    return irr_graph_copy_node(self->rest, node, self->copies, copy);
}

static irr_status split_off(irr_compiled *compiled, const irr_source *source, irr_node *const *outputs) {
    irr_graph *graph = compiled->graph;
    irr_region *region = graph->region;
    split self = {graph, NULL, IRR_NEW(region, irr_value *, graph->value_count),
                  IRR_NEW(region, bool, graph->value_count)};
    IRR_ALLOCATED(self.copies && self.by_contents);
    IRR_TRY(irr_graph_create(region, &self.rest));
    mark_constants_for_later(graph);
    irr_node *copy;
    IRR_EACH_NODE (node, graph)
        if (node->index != NOW && node->op != &irr_op_output)
            IRR_TRY(copy_later_node(&self, node, &copy));
    IRR_ALLOCATED(self.rest->outputs = IRR_NEW(region, irr_node *, source->graph->output_count));
    for (int i = 0; i < source->graph->output_count; i++)
        if (outputs[i]->index == LATER) {
            IRR_TRY(copy_later_node(&self, outputs[i], &copy));
            compiled->results[i].index = self.rest->output_count;
            self.rest->outputs[self.rest->output_count++] = copy;
        }
    IRR_EACH_NODE_REVERSED (node, graph)
        if (node->index == LATER)
            irr_graph_remove(node);
    compiled->rest = (irr_source){source->context, self.rest, self.by_contents};
    return IRR_OK;
}

/* Describes one result, and converts it to the type that is offered or bound. */
static irr_status deliver(irr_graph *graph, irr_node *output, const irr_tensor *bound, irr_result *result) {
    irr_value *value = output->in[0];
    irr_type offered = irr_type_computed(value->type);
    IRR_TRY(irr_attr_type(output, "type", &offered));
    if (irr_type_is_narrow(offered))
        offered = irr_type_computed(offered);
    *result = (irr_result){.tensor = {.type = offered, .rank = IRR_DYNAMIC}, .later = output->index == LATER};
    if (result->later)
        return IRR_OK;
    result->tensor = irr_value_tensor(value);
    result->tensor.type = bound ? bound->type : offered;
    result->tensor.layout = bound && value->rank >= 3 ? bound->layout : IRR_PLAIN;
    result->natural = result->tensor.type == offered && result->tensor.layout == IRR_PLAIN;
    result->index = graph->output_count;
    irr_node **kept = irr_region_grow(graph->region, graph->outputs, graph->output_count, sizeof(irr_node *));
    IRR_ALLOCATED(graph->outputs = kept);
    kept[graph->output_count++] = output;
    irr_type named = offered;
    if (offered == IRR_F64 && is_convert(value->producer, graph->context->dialect)) {
        IRR_TRY(irr_attr_type(value->producer, "destination_type", &named));
        if (named == IRR_F64 && known(value->producer->in[0])) /* it would have rounded to f32 on the way */
            irr_node_set_input(output, 0, value = value->producer->in[0]);
    }
    if (value->type != result->tensor.type) {
        IRR_TRY(irr_insert_convert(output, value, result->tensor.type, &value));
        irr_node_set_input(output, 0, value);
    }
    return IRR_OK;
}

irr_status irr_specialize(irr_compiled *compiled, const irr_source *source, irr_job *job,
                          const irr_tensor *inputs, const irr_tensor *outputs) {
    irr_region *region = &compiled->region;
    IRR_ALLOCATED(compiled->inputs = IRR_NEW(region, irr_tensor, source->graph->input_count));
    IRR_ALLOCATED(compiled->results = IRR_NEW(region, irr_result, source->graph->output_count));
    compiled->result_count = source->graph->output_count;
    IRR_TRY(irr_graph_copy(region, source->graph, &compiled->graph));
    irr_graph *graph = compiled->graph;
    graph->outermost = source->graph->outermost;
    graph->context = source->context;
    graph->job = job;
    graph->budget = &compiled->budget;
    irr_graph_sweep(graph);
    for (int i = 0; i < graph->input_count; i++) {
        const bool by_contents = source->by_contents && source->by_contents[i];
        if (source->by_contents) /* a continuation takes what it is handed */
            graph->inputs[i]->out[0]->type = inputs[i].type;
        IRR_TRY(irr_node_blame(graph->inputs[i], bind_input(graph, graph->inputs[i]->out[0], &inputs[i],
                                                            &compiled->inputs[i], by_contents)));
    }
    bool any_later = false;
    IRR_TRY(infer_all(graph, &any_later));

    irr_node **all_outputs = graph->outputs;
    graph->outputs = NULL;
    graph->output_count = 0;
    for (int i = 0; i < source->graph->output_count; i++)
        IRR_TRY(deliver(graph, all_outputs[i], outputs && outputs[i].data ? &outputs[i] : NULL,
                        &compiled->results[i]));
    compiled->first_handed_on = graph->output_count;
    if (any_later)
        IRR_TRY(split_off(compiled, source, all_outputs));
    irr_graph_sweep(graph);
    return IRR_OK;
}
