#include "layers/quantized/requantize.h"
#include "layers/quantized/actions/passes.h"

enum { ROWS = 32, PIECE = ROWS * IRR_SUMS_WIDTH };

typedef struct state {
    const irr_passes *passes;
    int64_t channels;
    int64_t plane; /* its elements; 0 where channels run along pixels */
} state;

static state describe(const irr_node *node, irr_layout layout, bool pitched) {
    const irr_value *out = node->out[0];
    const int axis = ((const irr_actions *)node->params)->axis;
    if (axis == IRR_ANY_AXIS && !pitched)
        return (state){NULL, 1, irr_count(out)};
    if (layout == IRR_CHANNELS_LAST)
        return (state){NULL, out->dims[1], 0};
    const int64_t inner = irr_dims_product(out->dims, axis + 1, out->rank);
    return (state){NULL, out->dims[axis], inner > 1 ? inner : 0};
}

static irr_status prepare(irr_node *node) {
    bool pitched = node->out[0]->pitch;
    for (int i = 0; i < node->input_count; i++)
        pitched |= node->in[i]->pitch != 0;
    const state described = describe(node, node->out[0]->layout, pitched);
    state *self = node->state = irr_region_copy(node->graph->region, &described, sizeof described);
    IRR_ALLOCATED(self);
    node->scratch_bytes = PIECE * sizeof(float);
    return irr_passes_prepare(node, node->params, self->channels, NULL, &self->passes);
}

/* Elements [begin, end) in memory order: whole pixels, if there are any. */
static void convert(const irr_call *call, int64_t begin, int64_t end, void *scratch) {
    const state *self = call->node->state;
    for (int64_t count; self->plane && begin < end; begin += count) {
        count = irr_min(irr_min(end - begin, PIECE), self->plane - begin % self->plane);
        irr_passes_apply_plane(call, self->passes, begin / self->plane, begin, count, scratch);
    }
    for (int64_t pixel = begin / self->channels; !self->plane && pixel < end / self->channels; pixel += ROWS)
        for (int64_t c = 0; c < self->channels; c += IRR_SUMS_WIDTH) {
            const irr_pixels pixels = {pixel, 1, irr_min(ROWS, end / self->channels - pixel), c,
                                       irr_min(IRR_SUMS_WIDTH, self->channels - c)};
            irr_passes_apply(call, self->passes,
                             irr_pixel_rows(call->node->in[0], call->in[0], self->channels, pixels), pixels,
                             scratch);
        }
}

static int64_t item_size(const state *self) {
    return self->plane ? PIECE : ROWS / 2 * self->channels;
}

static void run_items(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const int64_t size = item_size(call->node->state);
    convert(call, begin * size, irr_min(end * size, irr_count(call->node->out[0])), scratch);
}

static irr_status run(const irr_call *call) {
    const int64_t items = irr_ceil_div(irr_count(call->node->out[0]), item_size(call->node->state));
    irr_parallel(call, items, call->node->choice->cost / (double)items, run_items, (void *)call);
    return IRR_OK;
}

static void rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    const int64_t *dims = call->node->out[0]->dims, row = dims[1] * dims[3];
    convert(call, (image * dims[2] + begin) * row, (image * dims[2] + end) * row, call->scratch);
}

static void rows_needed(const irr_node *node, int64_t begin, int64_t end, int64_t *first, int64_t *past) {
    (void)node;
    *first = begin;
    *past = end;
}

static void offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "quantize",
                                  .prepare = prepare,
                                  .run = run,
                                  .pitched = true,
                                  .rows = rows,
                                  .rows_needed = rows_needed};
    const irr_actions *actions = node->params;
    const irr_value *out = node->out[0];
    const bool any_layout = out->rank >= 3 && (actions->axis == 1 || actions->axis == IRR_ANY_AXIS);
    for (irr_layout layout = IRR_PLAIN; layout <= (any_layout ? IRR_CHANNELS_LAST : IRR_PLAIN); layout++) {
        const state shape = describe(node, layout, false);
        const int64_t run = shape.plane ? shape.plane : shape.channels, runs = irr_count(out) / run;
        const irr_work work = {.vector_steps = 3.0 * node->input_count *
                                               (double)(runs * irr_ceil_div(run, irr_node_lanes(node))),
                               .bytes = (double)(irr_bytes(node->in[0]) + irr_bytes(out)) / 2,
                               .calls = shape.plane ? (double)runs : 1};
        irr_offer_add(offers, irr_actions_offer(actions, (irr_offer){.impl = &impl,
                                                                     .input_layout = layout,
                                                                     .output_layout = layout,
                                                                     .in_place_inputs = 1,
                                                                     .cost = irr_cycles(node, work)}));
    }
}

const irr_op irr_op_requantize = {
    .type = "Requantize", .params_size = sizeof(irr_actions), .flags = IRR_OP_ONLY_OFFERS, .offer = offer};
