/* Chooses each node's implementation and layout for the least cost over the graph, reorders included.
 *
 * A forward sweep finds, for each tensor and layout, the least cost of all that leads to it. A backward sweep
 * then settles each node given what its consumers chose. That is exact for chains and trees; where a tensor
 * has several consumers, each is charged its share. */
#include "runtime/compile/selection.h"
#include "runtime/compile/compiled.h"
#include "runtime/graph/constant.h"
#include <math.h>
#include <string.h>

enum { LAYOUTS = IRR_BLOCKED_16 + 1, MAX_OFFERS = 32 };

/* What it costs not to follow a producer's layout, for a node that must. */
#define FORBIDDING 1e15

struct irr_offers {
    int count;
    irr_offer list[MAX_OFFERS];
};

typedef struct tally {
    double cost[LAYOUTS];        /* of producing the tensor in each layout, above the least of them */
    bool wanted[LAYOUTS];        /* by some consumer */
    irr_value *version[LAYOUTS]; /* the reordered tensor, once there is one */
} tally;

const irr_impl irr_impl_view = {.name = "view"};
static const irr_impl port_impl = {.name = "none"};

irr_status irr_run_reference(const irr_call *call) {
    return call->node->op->reference(call);
}
const irr_impl irr_impl_reference = {.name = "reference", .run = irr_run_reference};

void irr_offer_add(irr_offers *offers, irr_offer offer) {
    if (offers->count < MAX_OFFERS)
        offers->list[offers->count++] = offer;
}

irr_layout irr_offer_input_layout(const irr_node *node, const irr_offer *offer, int port) {
    if (node->in[port]->rank < 3)
        return IRR_PLAIN;
    if (irr_input_in(offer->matching_inputs, port))
        return offer->output_layout;
    return irr_input_in(offer->laid_out_inputs, port) ? offer->input_layout : IRR_PLAIN;
}

static irr_layout output_layout(const irr_value *value, const irr_offer *offer) {
    return value->rank < 3 || value->sized_at_run_time ? IRR_PLAIN : offer->output_layout;
}

static double reorder_cost(const irr_node *node, const irr_value *value, irr_layout from, irr_layout to) {
    if (from == to || value->constant || value->sized_at_run_time) /* whose dims mean nothing */
        return 0;
    return irr_layouts_coincide(from, to, value->rank, value->dims)
               ? 1
               : irr_cycles(node, (irr_work){.calls = 2, .bytes = 3 * irr_bytes(value)});
}

/* ---- Offers ---- */

static void gather_offers(const irr_node *node, irr_offers *offers) {
    bool tunable = node->op->offer && !irr_node_option(node, IRR_OPTION_REFERENCE);
    double elements = 0, tuned = 0;
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        const irr_value *value = irr_operand(node, i);
        const int64_t count = value->sized_at_run_time ? 1 : irr_count(value);
        tunable &= count > 0;
        elements += (double)count;
    }
    if (tunable)
        node->op->offer(node, offers);
    if ((node->fused || node->op->flags & IRR_OP_ONLY_OFFERS) && offers->count)
        return;
    for (int i = 0; i < offers->count; i++) {
        if (offers->list[i].input_layout == IRR_PLAIN && offers->list[i].output_layout == IRR_PLAIN)
            return;
        tuned = fmax(tuned, offers->list[i].cost);
    }
    irr_offer_add(offers, (irr_offer){.impl = &irr_impl_reference,
                                      .cost = 100 + 8 * elements + node->flops + 2 * tuned});
}

static irr_status keep_offers(irr_node *node, const irr_offer *list, int count) {
    IRR_ALLOCATED(node->offers = irr_region_copy(node->graph->region, list, count * (int64_t)sizeof *list));
    node->offer_count = count;
    node->choice = node->offers;
    return IRR_OK;
}

irr_status irr_select_alone(irr_node *node) {
    irr_offers offers;
    offers.count = 0;
    gather_offers(node, &offers);
    const irr_offer *best = NULL;
    for (const irr_offer *offer = offers.list; offer < offers.list + offers.count; offer++)
        if (offer->input_layout == IRR_PLAIN && offer->output_layout == IRR_PLAIN && offer->impl->run &&
            !offer->impl->packed_inputs && (!best || offer->cost < best->cost))
            best = offer;
    if (!best)
        return IRR_OK;
    IRR_TRY(keep_offers(node, best, 1));
    if (!best->impl->prepare)
        return IRR_OK;
    node->scratch_bytes = node->work_bytes = 0;
    return best->impl->prepare(node);
}

static irr_status offer_port(irr_node *node, irr_layout layout) {
    const irr_offer offer = {
        .impl = &port_impl, .input_layout = layout, .output_layout = layout, .laid_out_inputs = 1};
    return keep_offers(node, &offer, 1);
}

static irr_status collect_offers(irr_compiled *compiled) {
    irr_graph *graph = compiled->graph;
    for (int i = 0; i < compiled->result_count; i++)
        if (!compiled->results[i].later)
            IRR_TRY(
                offer_port(graph->outputs[compiled->results[i].index], compiled->results[i].tensor.layout));
    IRR_EACH_NODE (node, graph) {
        if (!irr_node_is_live(node) || node->offers)
            continue;
        if (node->op == &irr_op_input || node->op == &irr_op_output) {
            IRR_TRY(offer_port(node, node->output_count ? node->out[0]->layout : IRR_PLAIN));
        } else {
            irr_offers offers;
            offers.count = 0;
            gather_offers(node, &offers);
            IRR_TRY(keep_offers(node, offers.list, offers.count));
        }
    }
    return IRR_OK;
}

static bool answers_to(const irr_node *node, const char *name) {
    if (node->op == &irr_op_input || node->op == &irr_op_output)
        return false;
    return !strcmp(node->name, name) || (node->output_count && !strcmp(node->out[0]->label, name));
}

static bool allowed(const irr_node *node, const irr_offer *offer) {
    const irr_options *options = node->graph->context->options;
    for (int i = 0; i < options->forced_count; i++) {
        const irr_forced *forced = &options->forced[i];
        if (answers_to(node, forced->layer) &&
            (forced->kernel ? strncmp(offer->impl->name, forced->kernel, strlen(forced->kernel)) != 0
                            : offer->output_layout != forced->layout))
            return false;
    }
    return true;
}

static irr_status refuse_forced(const irr_node *node) {
    irr_error_set("it has no offer with the forced kernel or layout, only");
    for (int i = 0; i < node->offer_count; i++)
        irr_error_set("%s%s %s (%s)", irr_last_error(), i ? "," : "", node->offers[i].impl->name,
                      irr_layout_name(node->offers[i].output_layout));
    return irr_node_blame(node, IRR_ERROR_UNSUPPORTED);
}

/* ---- Choosing ---- */

/* The cost of an offer, and of all that leads to its inputs. */
static double cost_with_inputs(const irr_node *node, const irr_offer *offer, const tally *tallies) {
    if (!allowed(node, offer))
        return INFINITY;
    double total = offer->cost;
    for (int i = 0; i < node->input_count; i++) {
        const irr_value *value = node->in[i];
        if (value->constant)
            continue;
        const irr_layout wanted = irr_offer_input_layout(node, offer, i);
        const double *cost = tallies[value->serial].cost;
        double least = INFINITY;
        for (irr_layout from = IRR_PLAIN; from <= IRR_BLOCKED_16; from++)
            least = fmin(least, cost[from] + reorder_cost(node, value, from, wanted));
        total += least / value->use_count;
        if (i == 0 && node->op->flags & IRR_OP_FOLLOWS_LAYOUT && cost[wanted] > 0)
            total += FORBIDDING;
    }
    return total;
}

static irr_status sweep_forward(const irr_graph *graph, tally *tallies) {
    IRR_EACH_NODE (node, graph) {
        if (!irr_node_is_live(node))
            continue;
        double totals[MAX_OFFERS], least = INFINITY;
        for (int k = 0; k < node->offer_count; k++)
            least = fmin(least, totals[k] = cost_with_inputs(node, &node->offers[k], tallies));
        if (isinf(least))
            return refuse_forced(node);
        for (int i = 0; i < node->output_count; i++) {
            double *cost = tallies[node->out[i]->serial].cost;
            for (int layout = 0; layout < LAYOUTS; layout++)
                cost[layout] = INFINITY;
            for (int k = 0; k < node->offer_count; k++) {
                const irr_layout layout = output_layout(node->out[i], &node->offers[k]);
                cost[layout] = fmin(cost[layout], (totals[k] - least) / node->output_count);
            }
        }
    }
    return IRR_OK;
}

static void settle(irr_node *node, tally *tallies) {
    double least = INFINITY;
    for (int k = 0; k < node->offer_count; k++) {
        const irr_offer *offer = &node->offers[k];
        double total = cost_with_inputs(node, offer, tallies);
        for (int i = 0; i < node->output_count; i++)
            for (irr_layout to = IRR_PLAIN; to <= IRR_BLOCKED_16; to++)
                if (tallies[node->out[i]->serial].wanted[to])
                    total += reorder_cost(node, node->out[i], output_layout(node->out[i], offer), to);
        if (total < least) {
            least = total;
            node->choice = offer;
        }
    }
    for (int i = 0; i < node->output_count; i++)
        node->out[i]->layout = output_layout(node->out[i], node->choice);
    for (int i = 0; i < node->input_count; i++)
        tallies[node->in[i]->serial].wanted[irr_offer_input_layout(node, node->choice, i)] = true;
}

/* ---- Reorders ---- */

static irr_status reorder_constant(irr_value *value, irr_layout layout, irr_value **reordered) {
    irr_graph *graph = value->producer->graph;
    irr_tensor src = irr_value_tensor(value), dst = src;
    dst.layout = layout;
    IRR_TRY(irr_constant_data(value, (const void **)&src.data));

    IRR_ALLOCATED(dst.data = irr_region_alloc(graph->region, irr_tensor_bytes(&dst), 1));
    irr_copy_elements(&src, 0, &dst);
    return irr_graph_add_constant(graph, value->label, &dst, reordered);
}

static irr_status reorder(irr_node *consumer, irr_value *value, irr_layout layout, irr_value **reordered) {
    if (value->constant)
        return reorder_constant(value, layout, reordered);
    irr_graph *graph = consumer->graph;
    const irr_op *op = graph->context->dialect->reorder;
    const char *name = irr_region_format(graph->region, "%s/%s", value->label, irr_layout_name(layout));
    IRR_ALLOCATED(name);
    irr_node *node;
    IRR_TRY(irr_graph_add(graph, consumer, op, name, 1, &value, 1, &node));
    IRR_TRY(irr_node_infer(node));
    *reordered = node->out[0];
    node->out[0]->layout = layout;
    irr_offers offers = {.list = {{.impl = &irr_impl_view}}};
    if (irr_count(value) && !irr_layouts_coincide(value->layout, layout, value->rank, value->dims))
        op->offer(node, &offers);
    offers.list[0].input_layout = value->layout;
    offers.list[0].output_layout = layout;
    offers.list[0].laid_out_inputs = 1;
    return keep_offers(node, offers.list, 1);
}

static irr_status insert_reorders(irr_graph *graph, tally *tallies) {
    IRR_EACH_NODE (node, graph)
        for (int i = 0; irr_node_is_live(node) && i < node->input_count; i++) {
            irr_value *value = node->in[i];
            const irr_layout wanted = irr_offer_input_layout(node, node->choice, i);
            if (wanted == value->layout || value->sized_at_run_time)
                continue;
            irr_value **version = &tallies[value->serial].version[wanted];
            if (!*version)
                IRR_TRY(reorder(node, value, wanted, version));
            irr_node_set_input(node, i, *version);
        }
    return IRR_OK;
}

static irr_status choose(irr_graph *graph, tally *tallies) {
    IRR_TRY(sweep_forward(graph, tallies));
    IRR_EACH_NODE_REVERSED (node, graph)
        if (irr_node_is_live(node))
            settle(node, tallies);
    return insert_reorders(graph, tallies);
}

irr_status irr_select_layouts(irr_compiled *compiled) {
    IRR_TRY(collect_offers(compiled));
    tally *tallies = irr_alloc_zeroed(compiled->graph->value_count * (int64_t)sizeof(tally));
    IRR_ALLOCATED(tallies);
    const irr_status status = choose(compiled->graph, tallies);
    irr_free(tallies);
    return status;
}
