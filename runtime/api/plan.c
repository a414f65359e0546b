#include "runtime/api/plan.h"
#include "runtime/base/cores.h"
#include "runtime/base/cpu.h"
#include "runtime/graph/constant.h"
#include <string.h>

static irr_status check_supported(const irr_network *network) {
    if (!network->missing_count)
        return IRR_OK;
    irr_error_set("unsupported layer types:");
    for (int i = 0; i < network->missing_count; i++) {
        const irr_node *example = network->missing_count <= 16 ? network->graph->first : NULL;
        while (example && (example->op || strcmp(example->type, network->missing[i]) != 0))
            example = example->next;
        irr_error_set("%s%s %.100s", irr_last_error(), i ? "," : "", network->missing[i]);
        if (example)
            irr_error_set("%s (layer '%.60s')", irr_last_error(), example->name);
    }
    return IRR_ERROR_UNSUPPORTED;
}

static bool has_layer(const irr_graph *graph, const char *name) {
    IRR_EACH_NODE (node, graph) {
        if (!strcmp(node->name, name))
            return true;
        for (int i = 0; i < node->body_count; i++)
            if (has_layer(node->bodies[i].graph, name))
                return true;
    }
    return false;
}

static irr_status make_context(irr_plan *plan, const irr_options *given) {
    irr_context *context = &plan->context;
    irr_options *options;
    IRR_TRY(irr_options_clone(given, &options));
    context->options = options;
    /* Linux grants memory that it does not have, and kills the process that uses it. */
    int64_t *memory = &options->values[IRR_OPTION_MAX_MEMORY];
    if (*memory == irr_options_get(NULL, IRR_OPTION_MAX_MEMORY))
        *memory = irr_min(*memory, irr_usable_memory());
    for (int i = 0; i < options->forced_count; i++)
        if (!has_layer(context->network->graph, options->forced[i].layer))
            return irr_fail(IRR_ERROR_ARGUMENT, "cannot force layer '%.200s': there is none",
                            options->forced[i].layer);
    irr_features features;
    IRR_TRY(irr_cpu_features((irr_isa)irr_options_get(options, IRR_OPTION_MAX_ISA), &features));
    irr_machine_describe(features & ~options->withheld, irr_options_get(options, IRR_OPTION_STANDARD_CPU),
                         &context->machine);
    if (!options->pool)
        IRR_TRY(irr_pool_create((int)irr_options_get(options, IRR_OPTION_THREADS), &options->pool));
    context->pool = options->pool;
    context->held_bytes = &plan->held_bytes;
    return irr_weight_store_create(&plan->region, &plan->held_bytes, &context->weights);
}

/* Where a shape depends on data, a file that declares a static one gives only a bound. */
static void describe_output(irr_tensor *tensor, const irr_result *result) {
    if (!result->later)
        *tensor = result->tensor;
    else if (irr_tensor_count(tensor) >= 0)
        for (int axis = 0; axis < tensor->rank; axis++)
            tensor->dims[axis] = IRR_DYNAMIC;
}

static irr_status compile_if_static(irr_plan *plan) {
    irr_tensor *inputs = IRR_NEW(&plan->region, irr_tensor, plan->input_count);
    IRR_ALLOCATED(inputs);
    for (int i = 0; i < plan->input_count; i++) {
        inputs[i] = plan->inputs[i].tensor;
        if (inputs[i].rank == IRR_DYNAMIC)
            return IRR_OK;
        for (int axis = 0; axis < inputs[i].rank; axis++)
            if (inputs[i].dims[axis] == IRR_DYNAMIC)
                return IRR_OK;
    }
    IRR_TRY(irr_program_acquire(plan->program, NULL, 0, inputs, NULL, &plan->compiled));
    for (int i = 0; i < plan->output_count; i++)
        describe_output(&plan->outputs[i].tensor, &plan->compiled->results[i]);
    return IRR_OK;
}

/* The plan works on a snapshot of the graph, which shares its text and weights with the network. */
static irr_status build(irr_plan *plan, const irr_network *network, const irr_options *options) {
    irr_region *region = &plan->region;
    IRR_TRY(check_supported(network));
    IRR_TRY(make_context(plan, options));
    plan->input_count = network->graph->input_count;
    plan->output_count = network->graph->output_count;
    IRR_REQUIRE(plan->output_count > 0, "the network has no outputs");
    IRR_ALLOCATED(plan->inputs = irr_region_copy(region, network->inputs,
                                                 plan->input_count * (int64_t)sizeof(irr_port_info)));
    IRR_ALLOCATED(plan->outputs = irr_region_copy(region, network->outputs,
                                                  plan->output_count * (int64_t)sizeof(irr_port_info)));
    irr_graph *snapshot;
    IRR_TRY(irr_graph_copy(region, network->graph, &snapshot));
    snapshot->outermost = true;
    IRR_TRY(network->dialect->plan_states(snapshot, &plan->context, &plan->state_count, &plan->states));
    IRR_TRY(irr_program_create(region, &plan->context, snapshot, &plan->program));
    return compile_if_static(plan);
}

irr_status irr_plan_create(const irr_network *network, const irr_options *options, irr_plan **plan) {
    if (plan)
        *plan = NULL;
    if (!network || !plan)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_plan_create: NULL argument");
    irr_plan *created = irr_alloc_zeroed(sizeof *created);
    IRR_ALLOCATED(created);
    created->references = 1;
    created->context.dialect = network->dialect;
    created->context.network = (irr_network *)network;
    atomic_fetch_add(&created->context.network->references, 1);
    const irr_status status = irr_network_blame(network, build(created, network, options));
    if (status)
        irr_plan_free(created);
    else
        *plan = created;
    return status;
}

void irr_plan_free(irr_plan *plan) {
    if (!plan || atomic_fetch_sub(&plan->references, 1) != 1)
        return;
    irr_compiled_release(plan->compiled);
    irr_region_free(&plan->region);
    irr_options_free((irr_options *)plan->context.options);
    irr_network_free(plan->context.network);
    irr_free(plan);
}

int irr_plan_threads(const irr_plan *plan) {
    return plan ? irr_pool_threads(plan->context.pool) : 0;
}
const char *irr_plan_isa(const irr_plan *plan) {
    return plan ? irr_features_name(plan->context.machine.features) : NULL;
}
int irr_plan_input_count(const irr_plan *plan) {
    return plan ? plan->input_count : 0;
}
int irr_plan_output_count(const irr_plan *plan) {
    return plan ? plan->output_count : 0;
}
double irr_plan_measure_peak(const irr_plan *plan) {
    return plan ? plan->context.dialect->measure_peak(plan->context.machine.features, IRR_F32) : 0;
}
double irr_plan_measure_integer_peak(const irr_plan *plan) {
    return plan ? plan->context.dialect->measure_peak(plan->context.machine.features, IRR_I8) : 0;
}

const irr_port_info *irr_plan_input(const irr_plan *plan, int index) {
    return index >= 0 && index < irr_plan_input_count(plan) ? &plan->inputs[index] : NULL;
}

const irr_port_info *irr_plan_output(const irr_plan *plan, int index) {
    return index >= 0 && index < irr_plan_output_count(plan) ? &plan->outputs[index] : NULL;
}
