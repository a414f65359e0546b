/* Puts the phases of an integer filter on the engines, and spreads their blocks and panels over the pool. */
#include "layers/quantized/filter.h"
#include "runtime/graph/team.h"
#include <math.h>

enum { MOST_PHASES = 1024, ITEMS_PER_THREAD = 4 };

/* An offer's variant is its row in the table of candidates. */
enum { DEPTHWISE, MATRIX, POINTWISE, DIRECT, WINOGRAD };

static const irr_byte_engine *engine_at(int variant) {
    return variant == DEPTHWISE  ? &irr_byte_depthwise_engine
           : variant == WINOGRAD ? &irr_byte_winograd_engine
                                 : &irr_byte_direct_engine;
}

static bool is_pointwise(const irr_filter *filter) {
    bool result = filter->taps == 1;
    for (const irr_filter_axis *a = filter->axes; a < filter->axes + IRR_FILTER_AXES; a++)
        result &= a->stride == 1 && !a->pad && a->src == a->dst;
    return result;
}

/* Pixels that do not look at their neighbours are one long row. */
static irr_conv phase_of(const irr_node *node, int variant, bool planar, int64_t index) {
    irr_filter filter = *(const irr_filter *)node->params;
    if (variant == POINTWISE && !planar) {
        filter.axes[0].src = filter.axes[0].dst = filter.axes[1].src = filter.axes[1].dst = 1;
        filter.axes[2].src = filter.axes[2].dst = filter.batch * filter.dst_pixels;
        filter.batch = 1;
    }
    return irr_filter_phase(&filter, index);
}

static irr_status prepare(irr_node *node) {
    const int64_t count = irr_filter_phase_count(node->params);
    const int variant = node->choice->variant;
    const irr_byte_phase **phases = node->state = IRR_NEW(node->graph->region, const irr_byte_phase *, count);
    IRR_ALLOCATED(phases);
    for (int64_t i = 0; i < count; i++) {
        const irr_conv conv = phase_of(node, variant, irr_byte_input_is_planar(node), i);
        IRR_TRY(engine_at(variant)->prepare(node, &conv, &phases[i]));
    }
    return IRR_OK;
}

/* ---- Running ---- */

/* An item is a part of the panels of one block. A thread notes at the start of its scratch which block it has
 * loaded. */
typedef struct task {
    const irr_call *call;
    const irr_byte_phase *phase;
    int64_t down, across, parts;
} task;

/* The blocks of a slice have about the same number of rows. */
static irr_area area_of(const task *work, int64_t block) {
    const irr_byte_phase *phase = work->phase;
    const int64_t *output = phase->conv.output, slice = block / work->across / work->down;
    const int64_t band = block / work->across % work->down, granule = irr_max(phase->granule, 1),
                  units = irr_ceil_div(output[1], granule);
    const int64_t y = band * units / work->down * granule, past = (band + 1) * units / work->down * granule;
    const int64_t x = block % work->across * phase->width;
    return (irr_area){slice / output[0],
                      slice % output[0],
                      y,
                      irr_min(past, output[1]) - y,
                      x,
                      irr_min(phase->width, output[2] - x)};
}

static void run_items(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *work = argument;
    const irr_byte_phase *phase = work->phase;
    irr_call call = *work->call;
    call.scratch = scratch;
    int64_t *loaded = scratch;
    for (int64_t block = begin / work->parts; block * work->parts < end; block++) {
        const irr_area area = area_of(work, block);
        if (phase->load && (work->parts == 1 || *loaded != block))
            phase->load(&call, phase, &area);
        *loaded = block;
        const int64_t first = irr_max(begin - block * work->parts, 0),
                      past = irr_min(end - block * work->parts, work->parts);
        phase->compute(&call, phase, &area, first * phase->panels / work->parts,
                       past * phase->panels / work->parts);
    }
}

static irr_status run(const irr_call *call) {
    const int64_t count = irr_filter_phase_count(call->node->params);
    const int64_t threads = call->team ? irr_node_threads(call->node) : 1;
    for (int64_t i = 0; i < count; i++) {
        const irr_byte_phase *phase = ((const irr_byte_phase **)call->node->state)[i];
        const irr_conv *conv = &phase->conv;
        task work = {call, phase, irr_ceil_div(conv->output[1], phase->height),
                     irr_ceil_div(conv->output[2], phase->width), 1};
        const int64_t blocks = conv->batch * conv->output[0] * work.down * work.across;
        if (threads > 1)
            work.parts = irr_min(phase->panels, irr_ceil_div(ITEMS_PER_THREAD * threads, blocks));
        for (int64_t thread = 0; work.parts > 1 && thread < threads; thread++)
            *(int64_t *)(call->team->scratch + thread * call->team->scratch_stride) = -1;
        const int64_t items = blocks * work.parts;
        irr_parallel(call, items, call->node->choice->cost / (double)(items * count), run_items, &work);
    }
    return IRR_OK;
}

static void rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    const irr_byte_phase *phase = *(const irr_byte_phase **)call->node->state;
    const int64_t *dims = call->node->out[0]->dims;
    irr_area all = {image, 0, begin, end - begin, 0, dims[3]};
    if (phase->conv.output[2] != dims[3])
        all = (irr_area){0, 0, 0, 1, (image * dims[2] + begin) * dims[3], (end - begin) * dims[3]};
    for (int64_t y = 0; y < all.height; y += phase->height)
        for (int64_t x = 0; x < all.width; x += phase->width) {
            const irr_area area = {all.image, 0,
                                   all.y + y, irr_min(phase->height, all.height - y),
                                   all.x + x, irr_min(phase->width, all.width - x)};
            if (phase->load)
                phase->load(call, phase, &area);
            phase->compute(call, phase, &area, 0, phase->panels);
        }
}

/* ---- Offers ---- */

#define PACKED(text) .name = (text), .prepare = prepare, .run = run, .packed_inputs = 1 << 1, .pitched = true
#define NAMED(text)                                                                                          \
    {                                                                                                        \
        {PACKED(text)}, {                                                                                    \
            PACKED(text), .rows = rows, .rows_needed = irr_filter_rows_needed                                \
        }                                                                                                    \
    }

/* Whole, and in bands. */
static const irr_impl candidates[][2] = {[DEPTHWISE] = NAMED("depthwise"),
                                         [MATRIX] = NAMED("packed"),
                                         [POINTWISE] = NAMED("pointwise"),
                                         [DIRECT] = NAMED("direct"),
                                         [WINOGRAD] = NAMED("winograd-6x6")};

static const irr_impl from_planes = {PACKED("planar")};

static irr_offer offer_of(const irr_node *node, int variant, bool planar) {
    const irr_byte_filter *self = node->params;
    const int64_t count = irr_filter_phase_count(&self->filter);
    irr_byte_estimate total = {count > MOST_PHASES ? INFINITY : 0, 0};
    for (int64_t i = 0; i < count && isfinite(total.cycles); i++) {
        const irr_conv conv = phase_of(node, variant, planar, i);
        const irr_byte_estimate part = engine_at(variant)->estimate(node, &conv);
        total = (irr_byte_estimate){total.cycles + part.cycles, part.granule};
    }
    const bool in_bands = total.granule && count == 1 && self->filter.border == IRR_BORDER_ZERO;
    const irr_layout layout = self->matrix ? IRR_PLAIN : IRR_CHANNELS_LAST;
    return irr_actions_offer(
        &self->actions, (irr_offer){.impl = planar ? &from_planes : &candidates[variant][in_bands],
                                    .input_layout = planar ? IRR_PLAIN : layout,
                                    .output_layout = layout,
                                    .arithmetic = IRR_I8,
                                    .cost = total.cycles + (planar ? (double)irr_count(node->in[0]) / 8 : 0),
                                    .granule = total.granule,
                                    .variant = variant});
}

static int general_variant(const irr_node *node) {
    const irr_byte_filter *self = node->params;
    if (self->matrix)
        return MATRIX;
    if (isfinite(offer_of(node, DEPTHWISE, false).cost))
        return DEPTHWISE;
    return is_pointwise(&self->filter) ? POINTWISE : DIRECT;
}

bool irr_byte_filter_runs(const irr_node *node) {
    return isfinite(offer_of(node, general_variant(node), false).cost);
}

static void offer(const irr_node *node, irr_offers *offers) {
    const irr_filter *filter = node->params;
    const int variant = general_variant(node);
    irr_offer_add(offers, offer_of(node, variant, false));
    if (variant >= POINTWISE && filter->groups * filter->src_channels <= IRR_MOST_PLANES)
        irr_offer_add(offers, offer_of(node, variant, true));
    const irr_offer winograd = offer_of(node, WINOGRAD, false);
    if (isfinite(winograd.cost))
        irr_offer_add(offers, winograd);
}

const irr_op irr_op_byte_filter = {.type = "ByteFilter",
                                   .params_size = sizeof(irr_byte_filter),
                                   .flags = IRR_OP_ONLY_OFFERS,
                                   .offer = offer};
