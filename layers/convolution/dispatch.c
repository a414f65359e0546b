/* Puts the phases of a filter on the engines. A forward convolution is the case of one phase. */
#include "layers/convolution/dispatch.h"
#include "layers/convolution/engines/engine.h"
#include "layers/convolution/engines/masked_depthwise.h"
#include "layers/convolution/engines/planar.h"
#include <math.h>

/* Beyond these, plans would be slow to make, or positions would not fit in the kernels' 32 bits. */
enum { MOST_PHASES = 1024, LONGEST_REACH = 1 << 24 };

enum { BAND_PIXELS = 96 };

/* Blocked layouts lose a little: they cannot be concatenated for free at any width, nor chained. */
#define BLOCKED_HANDICAP 1.05

/* The layouts that a candidate offers, besides channels-last on both sides. */
enum { FROM_PLAIN = 1, BLOCKED = 2, BLOCKED_WITH_GROUPS = 4 };

typedef struct candidate {
    const irr_engine *engine;
    int variant;
    unsigned layouts;
    irr_product_format format;
    irr_impl whole, banded;
} candidate;

/* An offer's variant is its row in this table. */
enum { DEPTHWISE, POINTWISE, DIRECT, I16_DIRECT, BF16_DIRECT, SPLIT_DIRECT };
static const candidate *candidate_at(int row);

typedef struct prepared_phase {
    const irr_engine *engine;
    const void *state;
} prepared_phase;

static irr_estimate estimate_with(const irr_node *node, const irr_conv *phase, int row, irr_layout layout) {
    return candidate_at(row)->engine->estimate(node, phase, layout, candidate_at(row)->variant);
}

/* A phase with few taps or none goes to the direct engine if that is better than the candidate's. */
static int row_for_phase(const irr_node *node, const irr_conv *phase, int row) {
    if (row <= DIRECT || irr_filter_phase_count(node->params) == 1)
        return row;
    int direct = DIRECT;
    double least = INFINITY;
    for (int each = DIRECT; each <= SPLIT_DIRECT; each++) {
        const double cycles = estimate_with(node, phase, each, IRR_CHANNELS_LAST).cycles;
        direct = cycles < least ? each : direct;
        least = fmin(least, cycles);
    }
    const double cycles = estimate_with(node, phase, row, IRR_CHANNELS_LAST).cycles;
    return isfinite(cycles) && (phase->kernel[1] * phase->kernel[2] >= 4 || cycles < least) ? row : direct;
}

static irr_status prepare(irr_node *node) {
    const int64_t count = irr_filter_phase_count(node->params);
    prepared_phase *phases = node->state = IRR_NEW(node->graph->region, prepared_phase, count);
    IRR_ALLOCATED(phases);
    for (int64_t i = 0; i < count; i++) {
        const irr_conv phase = irr_filter_phase(node->params, i);
        const candidate *chosen = candidate_at(row_for_phase(node, &phase, node->choice->variant));
        phases[i].engine = chosen->engine;
        IRR_TRY(chosen->engine->prepare(node, &phase, chosen->variant, &phases[i].state));
    }
    return IRR_OK;
}

/* ---- Running ---- */

/* One phase after another, each with its share of the weights. */
static irr_status run_phases(const irr_call *call) {
    const prepared_phase *phases = call->node->state;
    for (int64_t i = 0; i < irr_filter_phase_count(call->node->params); i++)
        phases[i].engine->run(call, phases[i].state);
    irr_clear_tail(call);
    return IRR_OK;
}

/* Rows [begin, end) of one slice, in all their phases. */
static void run_band(const irr_call *call, int64_t image, int64_t z, int64_t begin, int64_t end) {
    const irr_filter *f = call->node->params;
    const int64_t deep = irr_axis_phases(f, 0), down = irr_axis_phases(f, 1), across = irr_axis_phases(f, 2);
    for (int64_t y = begin; y < irr_min(end, begin + down); y++) {
        const prepared_phase *row =
            (const prepared_phase *)call->node->state + (z % deep * down + y % down) * across;
        const int64_t first = z / deep * irr_ceil_div(f->axes[1].dst - y % down, down) + y / down;
        for (const prepared_phase *phase = row; phase < row + across; phase++)
            phase->engine->rows(call, phase->state, image, first, first + irr_ceil_div(end - y, down));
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
    const prepared_phase *phase = call->node->state;
    if (irr_filter_phase_count(call->node->params) == 1)
        phase->engine->rows(call, phase->state, image, begin, end);
    else
        slice_rows(call, image, 0, begin, end);
}

/* Several phases share their input and the output's cache lines, so they go band by band. */
static irr_status run_banded(const irr_call *call) {
    if (irr_filter_phase_count(call->node->params) == 1)
        return run_phases(call);
    irr_filter_run_rows(call, band_height(call->node->params), slice_rows);
    irr_clear_tail(call);
    return IRR_OK;
}

/* ---- Offers ---- */

#define PACKED(text) .name = (text), .prepare = prepare, .packed_inputs = 1 << 1, .pitched = true
#define NAMED(text)                                                                                          \
    .whole = {PACKED(text), .run = run_phases},                                                              \
    .banded = {PACKED(text), .run = run_banded, .rows = rows, .rows_needed = irr_filter_rows_needed}

/* In order of preference. */
static const candidate candidates[] = {
    [DEPTHWISE] = {&irr_depthwise_engine, 0, BLOCKED_WITH_GROUPS, NAMED("depthwise")},
    [POINTWISE] = {&irr_direct_engine, IRR_FLOATS, FROM_PLAIN | BLOCKED, NAMED("pointwise")},
    [DIRECT] = {&irr_direct_engine, IRR_FLOATS, FROM_PLAIN | BLOCKED, NAMED("direct")},
    [I16_DIRECT] = {&irr_direct_engine, IRR_I16_PAIRS, 0, IRR_I16_PAIRS, NAMED("i16-direct")},
    [BF16_DIRECT] = {&irr_direct_engine, IRR_BF16_PAIRS, 0, IRR_BF16_PAIRS, NAMED("bf16-direct")},
    [SPLIT_DIRECT] = {&irr_direct_engine, IRR_SPLIT_PAIRS, 0, IRR_SPLIT_PAIRS, NAMED("split-direct")},
    {&irr_lines_engine, 0, FROM_PLAIN, IRR_BF16_PAIRS, NAMED("bf16-lines")},
    {&irr_winograd_engine, IRR_WINOGRAD_LARGE, 0, NAMED("winograd-6x6")},
    {&irr_winograd_engine, IRR_WINOGRAD_LEAN, 0, NAMED("winograd-lean")},
    {&irr_winograd_engine, IRR_WINOGRAD_SMALL, 0, NAMED("winograd-4x4")},
    {&irr_winograd_engine, IRR_WINOGRAD_LARGE | IRR_WINOGRAD_I16, 0, IRR_I16_PAIRS,
     NAMED("i16-winograd-6x6")},
    {&irr_winograd_engine, IRR_WINOGRAD_SMALL | IRR_WINOGRAD_I16, 0, IRR_I16_PAIRS,
     NAMED("i16-winograd-4x4")},
    {&irr_im2col_engine, 0, 0, NAMED("openblas")},
};

static const candidate *candidate_at(int row) {
    return &candidates[row];
}

/* Several phases go band by band only if each can take a single row, and their weights stay cached. */
static irr_estimate estimate_phases(const irr_node *node, int row, irr_layout input_layout) {
    const int64_t count = irr_filter_phase_count(node->params);
    irr_estimate total = {0, row == DEPTHWISE || irr_bytes(node->in[1]) <= irr_node_cache(node) / 2};
    bool takes_part = false;
    for (int64_t i = 0; i < count; i++) {
        const irr_conv phase = irr_filter_phase(node->params, i);
        const int used = row_for_phase(node, &phase, row);
        const irr_estimate part = estimate_with(node, &phase, used, input_layout);
        if (count == 1)
            return part;
        takes_part |= used == row;
        total.cycles += part.cycles;
        total.granule &= part.granule == 1;
    }
    return takes_part ? total : (irr_estimate){INFINITY, 0};
}

static bool add(const irr_node *node, irr_offers *offers, int row, irr_layout in, irr_layout out) {
    static const irr_impl unpacked = {
        .name = "direct", .prepare = prepare, .run = run_phases, .pitched = true};
    const irr_estimate estimate = estimate_phases(node, row, in);
    const irr_offer offer = {.impl = !node->in[1]->constant ? &unpacked
                                     : estimate.granule     ? &candidates[row].banded
                                                            : &candidates[row].whole,
                             .input_layout = in,
                             .output_layout = out,
                             .arithmetic = irr_product_arithmetic(candidates[row].format),
                             .cost = estimate.cycles * (out == IRR_CHANNELS_LAST ? 1 : BLOCKED_HANDICAP),
                             .granule = estimate.granule,
                             .variant = row};
    irr_filter_add_offer(node, offers, offer, candidates[row].engine->overwrites_residual);
    return isfinite(estimate.cycles);
}

/* Returns whether the candidate can do it. */
static bool offer_candidate(const irr_node *node, irr_offers *offers, int row) {
    const irr_filter *filter = node->params;
    const irr_layout last = IRR_CHANNELS_LAST, blocked = irr_layout_blocked(irr_node_lanes(node));
    const unsigned layouts = filter->src_labels_port ? 0 : candidates[row].layouts;
    if (!add(node, offers, row, last, last))
        return false;
    if (layouts & FROM_PLAIN)
        add(node, offers, row, IRR_PLAIN, last);
    if (layouts & BLOCKED_WITH_GROUPS || (layouts & BLOCKED && filter->groups == 1)) {
        add(node, offers, row, blocked, blocked);
        if (layouts & FROM_PLAIN)
            add(node, offers, row, IRR_PLAIN, blocked);
    }
    return true;
}

static bool is_tunable(const irr_node *node) {
    const irr_filter *filter = node->params;
    bool tunable = filter->batch && filter->src_pixels && filter->dst_pixels &&
                   irr_filter_phase_count(filter) <= MOST_PHASES;
    for (int k = 0; (filter->transposed || filter->src_labels_port) && k < IRR_FILTER_AXES; k++) {
        const irr_filter_axis *a = &filter->axes[k];
        tunable &= a->src + a->dst + a->stride + a->pad + irr_filter_extent(a) < LONGEST_REACH;
    }
    return tunable;
}

irr_status irr_filter_allow_fusion(irr_node *node) {
    return is_tunable(node) && node->out[0]->type == IRR_F32 ? irr_fusion_allow(node, 1) : IRR_OK;
}

void irr_filter_offer(const irr_node *node, irr_offers *offers) {
    const irr_filter *filter = node->params;
    const bool depthwise = filter->groups > 1 && filter->src_channels == 1 && filter->dst_channels == 1;
    if (!is_tunable(node))
        return;
    if (node->out[0]->type != IRR_F32) {
        irr_offer_planar(node, offers);
        return;
    }
    if (filter->src_labels_port && depthwise && filter->src_pixels + filter->taps < LONGEST_REACH / 2) {
        irr_offer_masked_depthwise(node, offers);
        return;
    }
    if (offer_candidate(node, offers, DEPTHWISE))
        return;
    const bool pointwise = filter->taps == 1 && !filter->transposed && !filter->src_labels_port;
    offer_candidate(node, offers, pointwise ? POINTWISE : DIRECT);
    irr_offer_planar(node, offers);
    for (int row = DIRECT + 1; row < IRR_LENGTH(candidates); row++)
        offer_candidate(node, offers, row);
}
