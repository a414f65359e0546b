/* Describes compiled graphs and their timing to the caller. A report is a copy that depends on nothing. */
#include "runtime/api/plan.h"

struct irr_report {
    irr_region region;
    int node_count, span_count;
    irr_node_info *nodes;
    irr_span_info *spans;
    int64_t arena_bytes;
};

static irr_status describe_offers(irr_region *region, const irr_node *node, irr_node_info *info) {
    irr_offer_info *offers = IRR_NEW(region, irr_offer_info, node->offer_count);
    const irr_offer_info **pointers = IRR_NEW(region, const irr_offer_info *, node->offer_count);
    IRR_ALLOCATED(offers && pointers);
    for (int i = 0; i < node->offer_count; i++) {
        const irr_offer *offer = &node->offers[i];
        offers[i] = (irr_offer_info){irr_region_text(region, offer->impl->name), offer->input_layout,
                                     offer->output_layout, offer->cost};
        IRR_ALLOCATED(offers[i].kernel);
        pointers[i] = &offers[i];
    }
    info->offer_count = node->offer_count;
    info->offers = pointers;
    info->kernel = offers[node->choice - node->offers].kernel;
    return IRR_OK;
}

/* `first` is the position of the graph's first node in the report. */
static irr_status describe_node(irr_region *region, const irr_step *step, int first, irr_node_info *info) {
    const irr_node *node = step->node;
    const irr_value *shown = node->output_count ? node->out[0] : node->in[0];
    int *inputs = IRR_NEW(region, int, node->input_count);
    *info = (irr_node_info){.name = irr_region_text(region, node->name),
                            .type = irr_region_text(region, node->type),
                            .fused = irr_region_text(region, node->fused ? node->fused : ""),
                            .output = irr_value_tensor(shown),
                            .input_count = node->input_count,
                            .inputs = inputs,
                            .flops = node->flops,
                            .chained = irr_step_streams(step),
                            .arithmetic =
                                node->choice->arithmetic != IRR_F32 ? node->choice->arithmetic : shown->type};
    IRR_ALLOCATED(inputs && info->name && info->type && info->fused);
    if (shown->sized_at_run_time)
        info->output.rank = IRR_DYNAMIC;
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = node->in[i]->constant ? -1 : first + node->in[i]->producer->index;
    return describe_offers(region, node, info);
}

static irr_status add_graph(irr_report *report, const irr_compiled *compiled) {
    const int first = report->node_count;
    for (int i = 0; i < compiled->step_count; i++) {
        IRR_ALLOCATED(report->nodes = irr_region_grow(&report->region, report->nodes, report->node_count,
                                                      sizeof(irr_node_info)));
        IRR_TRY(
            describe_node(&report->region, &compiled->steps[i], first, &report->nodes[report->node_count++]));
    }
    report->arena_bytes += compiled->arena_bytes;
    return IRR_OK;
}

/* For the graph that was added last. */
static irr_status add_times(irr_report *report, const irr_runner *runner, double origin) {
    const int steps = runner->compiled->step_count,
              threads = irr_pool_threads(runner->program->source.context->pool);
    for (int i = 0; i < steps; i++) {
        const int node = report->node_count - steps + i;
        report->nodes[node].seconds = runner->seconds[i] / (double)runner->profiled_runs;
        for (int thread = 0; thread < threads; thread++) {
            const irr_span *span = &runner->spans[(int64_t)i * threads + thread];
            if (span->end == 0)
                continue;
            IRR_ALLOCATED(report->spans = irr_region_grow(&report->region, report->spans, report->span_count,
                                                          sizeof(irr_span_info)));
            report->spans[report->span_count++] =
                (irr_span_info){node, thread, span->begin - origin, span->end - origin};
        }
    }
    return IRR_OK;
}

static irr_status add_runners(irr_report *report, const irr_runner *first) {
    for (const irr_runner *runner = first; runner && runner->compiled; runner = runner->next) {
        IRR_TRY(add_graph(report, runner->compiled));
        if (runner->profiled_runs)
            IRR_TRY(add_times(report, runner, first->started));
    }
    return IRR_OK;
}

static irr_status make_report(const irr_plan *plan, const irr_runner *runner, irr_report **report) {
    if (report)
        *report = NULL;
    if (!plan || !report)
        return irr_fail(IRR_ERROR_ARGUMENT, "making a report: NULL argument");
    if (!(runner ? runner->compiled : plan->compiled))
        return irr_network_blame(
            plan->context.network,
            irr_fail(IRR_ERROR_ARGUMENT,
                     "the input shapes are dynamic, so there is no plan to show until they are set"));
    irr_report *created = irr_alloc_zeroed(sizeof *created);
    IRR_ALLOCATED(created);
    const irr_status status = runner ? add_runners(created, runner) : add_graph(created, plan->compiled);
    if (status)
        irr_report_free(created);
    else
        *report = created;
    return status;
}

irr_status irr_plan_report(const irr_plan *plan, irr_report **report) {
    return make_report(plan, NULL, report);
}

irr_status irr_request_report(const irr_request *request, irr_report **report) {
    return make_report(request ? request->plan : NULL, request ? request->runner : NULL, report);
}

void irr_report_free(irr_report *report) {
    if (report)
        irr_region_free(&report->region);
    irr_free(report);
}

int irr_report_node_count(const irr_report *report) {
    return report ? report->node_count : 0;
}
int64_t irr_report_arena_bytes(const irr_report *report) {
    return report ? report->arena_bytes : 0;
}

const irr_node_info *irr_report_node(const irr_report *report, int index) {
    return report && index >= 0 && index < report->node_count ? &report->nodes[index] : NULL;
}

const irr_span_info *irr_report_span(const irr_report *report, int index) {
    return report && index >= 0 && index < report->span_count ? &report->spans[index] : NULL;
}
