#include "layers/quantized/pooling.h"
#include "layers/kernels/integer/pixels.h"
#include "layers/quantized/actions/passes.h"

enum { PIXELS = 32 };

typedef struct state {
    const irr_passes *passes;
    const float *zeros;
} state;

static irr_status prepare(irr_node *node) {
    const irr_byte_pool *pool = node->params;
    if (!pool->mean)
        return IRR_OK;
    const int64_t channels = node->in[0]->dims[1];
    state *self = node->state = IRR_NEW(node->graph->region, state, 1);
    float *zeros = IRR_NEW(node->graph->region, float, channels + IRR_SUMS_WIDTH);
    IRR_ALLOCATED(self && zeros);
    for (int64_t c = 0; c < channels; c++)
        zeros[c] = irr_at_channel(pool->zeros, c, 0);
    self->zeros = zeros;
    node->scratch_bytes = sizeof(float) * PIXELS * IRR_SUMS_WIDTH;
    return irr_passes_prepare(node, &pool->actions, channels, NULL, &self->passes);
}

/* Some channels of one row of the output, counted through all its planes and images. */
static void pool_row(const irr_call *call, int64_t row, int64_t first, int64_t past, void *scratch) {
    const irr_node *node = call->node;
    const irr_byte_pool *pool = node->params;
    const irr_pooled_axis *axes = pool->axes;
    const irr_byte_pixel_kernels *kernels = IRR_KERNELS_FOR(irr_byte_pixel_kernels, irr_node_features(node));
    const irr_pooling_span *deep = &axes[0].spans[row / axes[1].out % axes[0].out],
                           *down = &axes[1].spans[row % axes[1].out];
    const int64_t channels = node->in[0]->dims[1], pixel = irr_value_strides(node->in[0]).pixel;
    const int64_t plane = row / axes[1].out / axes[0].out * axes[0].in + deep->first,
                  line = axes[2].in * pixel;
    const uint8_t *src = (const uint8_t *)call->in[0] + (plane * axes[1].in + down->first) * line;
    irr_byte_pooling job = {src + first,
                            deep->taps,
                            down->taps,
                            axes[0].dilation * axes[1].in * line,
                            axes[1].dilation * line,
                            axes[2].dilation * pixel,
                            pixel,
                            past - first,
                            axes[2].out,
                            axes[2].spans};
    if (!pool->mean) {
        const irr_held_rows dst = irr_pixel_rows(node->out[0], call->out[0], channels,
                                                 (irr_pixels){row * axes[2].out, 1, .channel = first});
        kernels->maximum(&job, (uint8_t *)dst.data, dst.stride);
        return;
    }
    const state *self = node->state;
    for (int64_t x = 0; x < axes[2].out; x += PIXELS)
        for (int64_t c = first; c < past; c += IRR_SUMS_WIDTH) {
            job.src = src + c;
            job.channels = irr_min(IRR_SUMS_WIDTH, past - c);
            job.columns = axes[2].spans + x;
            job.width = irr_min(PIXELS, axes[2].out - x);
            kernels->mean(&job, self->zeros + c, deep->scale * down->scale, scratch);
            irr_passes_apply(call, self->passes, irr_sums_rows(scratch, IRR_HELD_FLOATS),
                             (irr_pixels){row * axes[2].out + x, 1, job.width, c, job.channels}, scratch);
        }
}

/* With one row to an image, threads share its channels. */
static int64_t strips_of(const irr_node *node) {
    const irr_pooled_axis *axes = ((const irr_byte_pool *)node->params)->axes;
    return axes[0].out * axes[1].out > 1 ? 1 : irr_ceil_div(node->in[0]->dims[1], IRR_SUMS_WIDTH);
}

static void run_items(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const int64_t strips = strips_of(call->node), channels = call->node->in[0]->dims[1];
    for (int64_t item = begin; item < end; item++) {
        const int64_t first = item % strips * IRR_SUMS_WIDTH;
        pool_row(call, item / strips, first, item % strips + 1 < strips ? first + IRR_SUMS_WIDTH : channels,
                 scratch);
    }
}

static irr_status run(const irr_call *call) {
    const irr_pooled_axis *axes = ((const irr_byte_pool *)call->node->params)->axes;
    const int64_t items = call->node->in[0]->dims[0] * axes[0].out * axes[1].out * strips_of(call->node);
    irr_parallel(call, items, call->node->choice->cost / (double)items, run_items, (void *)call);
    return IRR_OK;
}

static void rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    const int64_t *dims = call->node->out[0]->dims;
    for (int64_t y = begin; y < end; y++)
        pool_row(call, image * dims[2] + y, 0, dims[1], call->scratch);
}

static void rows_needed(const irr_node *node, int64_t begin, int64_t end, int64_t *first, int64_t *past) {
    const irr_pooled_axis *axis = &((const irr_byte_pool *)node->params)->axes[1];
    const irr_pooling_span *last = &axis->spans[irr_min(end, axis->out) - 1];
    *first = axis->spans[irr_min(begin, axis->out - 1)].first;
    *past = last->first + last->taps;
}

static void offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl whole = {.name = "pool", .prepare = prepare, .run = run, .pitched = true},
                          banded = {.name = "pool",
                                    .prepare = prepare,
                                    .run = run,
                                    .pitched = true,
                                    .rows = rows,
                                    .rows_needed = rows_needed};
    const irr_byte_pool *pool = node->params;
    double taps = (double)irr_count(node->out[0]);
    for (int k = 0; k < IRR_WINDOW_AXES; k++) {
        const irr_pooling_span *middle = &pool->axes[k].spans[pool->axes[k].out / 2];
        taps *= (double)middle->taps;
    }
    const irr_work work = {.vector_steps = taps / irr_node_lanes(node) / (pool->mean ? 1.0 : 2.0),
                           .calls = 1};
    const bool in_bands = pool->axes[1].dilation == 1 && pool->axes[1].out > 1;
    irr_offer_add(offers, irr_actions_offer(&pool->actions, (irr_offer){.impl = in_bands ? &banded : &whole,
                                                                        .input_layout = IRR_CHANNELS_LAST,
                                                                        .output_layout = IRR_CHANNELS_LAST,
                                                                        .arithmetic = IRR_U8,
                                                                        .cost = irr_cycles(node, work)}));
}

const irr_op irr_op_byte_pool = {
    .type = "BytePool", .params_size = sizeof(irr_byte_pool), .flags = IRR_OP_ONLY_OFFERS, .offer = offer};
