/* The phases of a filter on the engines of the forward convolution. */
#include "layers/convolution/engines/depthwise.h"
#include "layers/convolution/engines/direct.h"
#include "layers/convolution/engines/filter_phases.h"
#include "layers/convolution/engines/winograd.h"
#include "runtime/base/cpu.h"
#include <math.h>

/* An offer's variant: one of these, or a Winograd variant for each phase where that beats the direct engine.
 */
enum { DIRECT, DEPTHWISE };

enum { BAND_PIXELS = 96 };

/* One of these is set. */
typedef struct engine {
    irr_direct *direct;
    irr_depthwise *depthwise;
    irr_winograd *winograd;
} engine;

static bool takes_winograd(const irr_node *node, const irr_conv *phase, int variant) {
    if (variant < IRR_WINOGRAD_SMALL || phase->labels.src_port)
        return false;
    const double cost = irr_winograd_cost(node, phase, variant);
    /* Where all phases have equal kernels, the planner decides by the offers' costs. */
    return isfinite(cost) && (phase->kernel[1] * phase->kernel[2] >= 4 ||
                              cost < irr_direct_cost(node, phase, IRR_CHANNELS_LAST));
}

static irr_status prepare(irr_node *node) {
    const int64_t count = irr_filter_phase_count(node->params);
    const int variant = node->choice->variant;
    engine *engines = node->state = IRR_NEW(node->graph->region, engine, count);
    IRR_ALLOCATED(engines);
    for (int64_t i = 0; i < count; i++) {
        const irr_conv phase = irr_filter_phase(node->params, i);
        if (variant == DEPTHWISE)
            IRR_TRY(irr_depthwise_prepare(node, &phase, &engines[i].depthwise));
        else if (takes_winograd(node, &phase, variant))
            IRR_TRY(irr_winograd_prepare(node, &phase, variant, &engines[i].winograd));
        else
            IRR_TRY(irr_direct_prepare(node, &phase, &engines[i].direct));
    }
    return IRR_OK;
}

/* One phase after another, each with its share of the weights. */
static irr_status run_phases(const irr_call *call) {
    const engine *engines = call->node->state;
    for (int64_t i = 0; i < irr_filter_phase_count(call->node->params); i++)
        if (engines[i].winograd)
            irr_winograd_run(call, engines[i].winograd);
        else
            irr_direct_run(call, engines[i].direct);
    irr_clear_tail(call);
    return IRR_OK;
}

/* Rows [begin, end) of one slice, in all their phases. */
static void run_band(const irr_call *call, int64_t image, int64_t z, int64_t begin, int64_t end) {
    const irr_filter *f = call->node->params;
    const int64_t deep = irr_axis_phases(f, 0), down = irr_axis_phases(f, 1), across = irr_axis_phases(f, 2);
    for (int64_t y = begin; y < irr_min(end, begin + down); y++) {
        const engine *row = (const engine *)call->node->state + (z % deep * down + y % down) * across;
        const int64_t first = z / deep * irr_ceil_div(f->axes[1].dst - y % down, down) + y / down;
        const int64_t past = first + irr_ceil_div(end - y, down);
        for (const engine *phase = row; phase < row + across; phase++)
            if (phase->depthwise)
                irr_depthwise_rows(call, phase->depthwise, image, first, past);
            else
                irr_direct_rows(call, phase->direct, image, first, past);
    }
}

static int64_t band_height(const irr_filter *f) {
    return irr_axis_phases(f, 1) * irr_ceil_div(BAND_PIXELS * irr_axis_phases(f, 2), f->axes[2].dst);
}

static void slice_rows(const irr_call *call, int64_t image, int64_t z, int64_t begin, int64_t end) {
    const int64_t height = band_height(call->node->params);
    for (int64_t y = begin; y < end; y += height)
        run_band(call, image, z, y, irr_min(y + height, end));
}

static void rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    slice_rows(call, image, 0, begin, end);
}

/* The phases share their input and the output's cache lines, so with few weights they go band by band. */
static irr_status run_bands(const irr_call *call) {
    irr_filter_run_rows(call, band_height(call->node->params), slice_rows);
    irr_clear_tail(call);
    return IRR_OK;
}

#define PACKED(text, how)                                                                                    \
    .name = (text), .prepare = prepare, .run = (how), .packed_inputs = 1 << 1, .pitched = true
#define CHAINED .rows = rows, .rows_needed = irr_filter_rows_needed

static const irr_impl direct_bands = {PACKED("direct", run_bands), CHAINED};
static const irr_impl direct_phases = {PACKED("direct", run_phases)};
static const irr_impl direct_unpacked = {
    .name = "direct", .prepare = prepare, .run = run_phases, .pitched = true};
static const irr_impl depthwise = {PACKED("depthwise", run_bands), CHAINED};
static const irr_impl winograd[] = {{PACKED("winograd-4x4", run_phases)},
                                    {PACKED("winograd-6x6", run_phases)}};

static double cost_of(const irr_node *node, int variant, irr_layout input_layout) {
    double cost = 0;
    bool differs = variant < IRR_WINOGRAD_SMALL; /* from the direct offer */
    for (int64_t i = 0; i < irr_filter_phase_count(node->params); i++) {
        const irr_conv phase = irr_filter_phase(node->params, i);
        const bool transforms = takes_winograd(node, &phase, variant);
        differs |= transforms;
        cost += variant == DEPTHWISE ? irr_depthwise_cost(node, &phase)
                : transforms         ? irr_winograd_cost(node, &phase, variant)
                                     : irr_direct_cost(node, &phase, input_layout);
    }
    return differs ? cost : INFINITY;
}

static void add(const irr_node *node, irr_offers *offers, const irr_impl *impl, int variant, irr_layout in,
                irr_layout out) {
    const double cost = cost_of(node, variant, in) * (out == IRR_CHANNELS_LAST ? 1 : IRR_BLOCKED_HANDICAP);
    irr_filter_add_offer(
        node, offers,
        (irr_offer){.impl = impl, .input_layout = in, .output_layout = out, .cost = cost, .variant = variant},
        variant != DEPTHWISE);
}

void irr_filter_offer_engines(const irr_node *node, irr_offers *offers) {
    const irr_filter *filter = node->params;
    const irr_layout last = IRR_CHANNELS_LAST,
                     blocked = irr_layout_blocked(irr_isa_lanes(irr_node_isa(node)));
    const bool labelled = filter->src_labels_port;
    if (!labelled && isfinite(cost_of(node, DEPTHWISE, last))) {
        add(node, offers, &depthwise, DEPTHWISE, last, last);
        add(node, offers, &depthwise, DEPTHWISE, blocked, blocked);
        return;
    }
    const irr_impl *direct = !node->in[1]->constant                                ? &direct_unpacked
                             : irr_bytes(node->in[1]) <= irr_cpu_cache_bytes() / 2 ? &direct_bands
                                                                                   : &direct_phases;
    add(node, offers, direct, DIRECT, last, last);
    if (labelled)
        return;
    add(node, offers, direct, DIRECT, IRR_PLAIN, last);
    if (filter->groups == 1)
        add(node, offers, direct, DIRECT, blocked, blocked);
    add(node, offers, &winograd[1], IRR_WINOGRAD_LARGE, last, last);
    add(node, offers, &winograd[0], IRR_WINOGRAD_SMALL, last, last);
}
