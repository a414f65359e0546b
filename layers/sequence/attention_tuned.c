/* Fused attention. A thread packs the keys and values of one head, and takes blocks of queries through both
 * products and the softmax, so that the scores never leave its cache. */
#include "layers/kernels/attention.h"
#include "layers/product/linear.h"
#include "layers/sequence/attention.h"
#include <string.h>

enum {
    BLOCK_QUERIES = 8 * IRR_PANEL_TILE_ROWS,
    SKEW = 16 /* floats between rows of scores, so that the rows fall in different sets of the cache */
};

/* Sizes, and where each part of the scratch starts, in floats. The keys' panels come first. */
typedef struct layout {
    int64_t score_stride, result_stride;
    int64_t values, scores, results, bias, end;
} layout;

static const irr_panel_kernels *panel_kernels(const irr_node *node) {
    return irr_panel_kernels_for(irr_node_isa(node));
}

static layout layout_of(const irr_node *node) {
    const irr_attention *self = node->params;
    const int64_t width = panel_kernels(node)->width, keys = irr_round_up(self->keys, width);
    layout at = {.score_stride = keys + SKEW, .result_stride = irr_round_up(self->value_depth, width)};
    at.values = irr_size_mul(keys, self->depth);
    at.scores = irr_size_add(at.values, irr_size_mul(at.result_stride, self->keys));
    at.results = irr_size_add(at.scores, irr_size_mul(at.score_stride, BLOCK_QUERIES));
    at.bias = irr_size_add(at.results, irr_size_mul(at.result_stride, BLOCK_QUERIES));
    at.end = irr_size_add(at.bias, keys);
    return at;
}

static irr_status prepare(irr_node *node) {
    node->scratch_bytes = irr_size_mul(layout_of(node).end, sizeof(float));
    return IRR_OK;
}

static const float *input_row(const irr_call *call, int port, int64_t item, int64_t row) {
    return (const float *)call->in[port] + irr_attention_offset(call->node->params, port, item, row);
}

static void pack_head(const irr_call *call, const layout *at, int64_t item, float *scratch) {
    const irr_attention *self = call->node->params;
    const irr_panel_kernels *kernels = panel_kernels(call->node);
    const irr_matrices *key = &self->in[IRR_ATTENTION_KEY], *value = &self->in[IRR_ATTENTION_VALUE];
    for (int64_t i = 0; i < self->keys; i += kernels->width)
        kernels->pack(input_row(call, IRR_ATTENTION_KEY, item, i), key->column, key->row, self->depth,
                      self->keys - i, scratch + i * self->depth);
    for (int64_t i = 0; i < self->value_depth; i += kernels->width)
        kernels->pack(input_row(call, IRR_ATTENTION_VALUE, item, 0) + i * value->column, value->row,
                      value->column, self->keys, self->value_depth - i,
                      scratch + at->values + i * self->keys);
}

/* The mask of one query as dense floats, which are made in `room` unless the input has them. */
static const float *bias_of(const irr_call *call, int64_t item, int64_t query, float *room) {
    const irr_attention *self = call->node->params;
    if (call->node->in[IRR_ATTENTION_MASK]->type == IRR_F32 && self->in[IRR_ATTENTION_MASK].column == 1)
        return input_row(call, IRR_ATTENTION_MASK, item, query);
    memset(room, 0, (size_t)self->keys * sizeof *room);
    irr_attention_mask(call, item, query, room);
    return room;
}

static void attend(const irr_call *call, const layout *at, int64_t item, int64_t first, int64_t count,
                   float *scratch) {
    const irr_attention *self = call->node->params;
    const irr_panel_kernels *panels = panel_kernels(call->node);
    const irr_attention_kernels *kernels = IRR_KERNELS_FOR(irr_attention_kernels, irr_node_isa(call->node));
    float *scores = scratch + at->scores, *results = scratch + at->results, totals[BLOCK_QUERIES];
    irr_panels_multiply(panels,
                        (irr_panel_product){.a = input_row(call, IRR_ATTENTION_QUERY, item, first),
                                            .a_stride = self->in[IRR_ATTENTION_QUERY].row,
                                            .rows = count,
                                            .depth = self->depth,
                                            .b = scratch,
                                            .c = scores,
                                            .c_stride = at->score_stride},
                        irr_attention_visible(self, first + count - 1));
    const float scale = irr_attention_scale(call), *bias = NULL;
    for (int64_t i = 0; i < count; i++) {
        float *row = scores + i * at->score_stride;
        const int64_t visible = irr_attention_visible(self, first + i);
        if (self->masked && (i == 0 || self->in[IRR_ATTENTION_MASK].row))
            bias = bias_of(call, item, first + i, scratch + at->bias);
        totals[i] = kernels->weigh(row, visible, scale, bias, irr_attention_sink(call, item, first + i));
        if (visible < self->keys)
            memset(row + visible, 0, (size_t)(self->keys - visible) * sizeof *row);
    }
    irr_panels_multiply(panels,
                        (irr_panel_product){.a = scores,
                                            .a_stride = at->score_stride,
                                            .rows = count,
                                            .depth = self->keys,
                                            .b = scratch + at->values,
                                            .c = results,
                                            .c_stride = at->result_stride},
                        self->value_depth);
    float *out =
        (float *)call->out[0] + irr_matrix_offset(&self->batch, &self->out, item) + first * self->out.row;
    for (int64_t i = 0; i < count; i++)
        kernels->scale(results + i * at->result_stride, totals[i] == 0 ? 0 : 1 / totals[i], self->value_depth,
                       out + i * self->out.row);
}

/* A task is one head, or a part of one if there are too few heads to share out. */
static int64_t parts_per_head(const irr_attention *self) {
    enum { ENOUGH_TASKS = 12, LONG_TASK = 512 /* queries */ };
    const int64_t wanted =
        irr_max(irr_ceil_div(ENOUGH_TASKS, irr_batch_count(&self->batch)), self->queries / LONG_TASK);
    return irr_min(wanted, irr_ceil_div(self->queries, BLOCK_QUERIES));
}

static void run_tasks(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const irr_attention *self = call->node->params;
    const layout at = layout_of(call->node);
    const int64_t parts = parts_per_head(self);
    for (int64_t task = begin; task < end; task++) {
        const int64_t item = task / parts, part = task % parts, last = self->queries * (part + 1) / parts;
        if (task == begin || part == 0)
            pack_head(call, &at, item, scratch);
        for (int64_t first = self->queries * part / parts; first < last; first += BLOCK_QUERIES)
            attend(call, &at, item, first, irr_min(BLOCK_QUERIES, last - first), scratch);
    }
}

static irr_status run(const irr_call *call) {
    const irr_attention *self = call->node->params;
    const int64_t tasks = irr_batch_count(&self->batch) * parts_per_head(self);
    irr_parallel(call, tasks, call->node->choice->cost / (double)tasks, run_tasks, (void *)call);
    return IRR_OK;
}

void irr_attention_offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl fused = {.name = "fused-attention", .prepare = prepare, .run = run};
    const irr_attention *self = node->params;
    if (self->in[IRR_ATTENTION_QUERY].column == 1 || self->depth == 1)
        irr_offer_add(offers, (irr_offer){.impl = &fused,
                                          .cost = node->flops / (3 * irr_isa_lanes(irr_node_isa(node)))});
}
