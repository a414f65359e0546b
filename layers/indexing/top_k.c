/* TopK. Among equal elements the first ones win, so the result is always stable. NaN ranks last. */
#include "layers/common/indices.h"
#include "layers/common/lines.h"
#include "layers/common/operands.h"
#include "layers/common/ranking.h"

#include <math.h>

enum { SRC, VALUES, POSITIONS }; /* views */
enum { BY_VALUE, BY_INDEX };
enum { BATCH = 256, EXACT_IN_FLOAT = 1 << 24 };

typedef struct top_params {
    int axis, smallest, order;
    int64_t k;
} top_params;

static irr_status infer_top_k(irr_node *node) {
    top_params *params = node->params;
    const irr_value *x = node->in[0];
    irr_type index_type;
    int64_t dims[IRR_MAX_RANK];
    IRR_TRY(irr_attr_axis(node, "axis", -1, x->rank, &params->axis));
    IRR_TRY(irr_attr_choice(node, "mode", "max|min", &params->smallest));
    IRR_TRY(irr_attr_choice(node, "sort", "value|index|none", &params->order));
    IRR_TRY(irr_attr_index_type(node, "index_element_type", IRR_I32, &index_type));
    IRR_TRY(irr_constant_int(node->in[1], &params->k));
    IRR_REQUIRE(params->k >= 0, "k is negative");
    memcpy(dims, x->dims, sizeof dims);
    dims[params->axis] = params->k = irr_min(params->k, x->dims[params->axis]);
    node->scratch_bytes = params->k * (int64_t)sizeof(int64_t);
    IRR_TRY(irr_value_set(node->out[0], x->type, x->rank, dims));
    return irr_value_set(node->out[1], index_type, x->rank, dims);
}

typedef struct top_job {
    const irr_node *node;
    top_params params;
    irr_type type;
    int64_t length, steps[3];
    const char *line; /* the one in hand */
} top_job;

static uint64_t merit(const top_job *job, int64_t position) {
    const int64_t at = position * job->steps[SRC];
    if (job->type == IRR_F32 && isnan(((const float *)job->line)[at]))
        return 0;
    const uint64_t key = irr_sort_key(job->type, job->line, at);
    return job->params.smallest ? ~key : key;
}

static bool ranks_after(const void *job, int64_t a, int64_t b) {
    const uint64_t first = merit(job, a), second = merit(job, b);
    return first < second || (first == second && a > b);
}

static void choose(const top_job *job, int64_t *best) {
    const int64_t k = job->params.k;
    for (int64_t i = 0; i < k; i++)
        best[i] = i;
    irr_heap_make(best, k, ranks_after, job);
    uint64_t bar = merit(job, best[0]);
    for (int64_t i = k; i < job->length; i++)
        if (merit(job, i) > bar) {
            best[0] = i;
            irr_heap_sink(best, k, ranks_after, job);
            bar = merit(job, best[0]);
        }
    irr_heap_sort(best, k, job->params.order == BY_INDEX ? irr_after_by_value : ranks_after, job);
}

static int64_t line_start(const irr_block *block, int view, int64_t row, int64_t line) {
    return row * block->row_stride[view] + line * block->step[view];
}

static void store_position(const top_job *job, const irr_block *block, int64_t at, int64_t position) {
    if (job->node->out[1]->type == IRR_I32)
        ((int32_t *)block->data[POSITIONS])[at] = (int32_t)position;
    else
        ((int64_t *)block->data[POSITIONS])[at] = position;
}

static void heap_block(const void *argument, const irr_block *block) {
    top_job job = *(const top_job *)argument;
    const int64_t bytes = irr_type_size(job.type);
    int64_t *best = block->scratch;
    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t line = 0; line < block->length; line++) {
            job.line = (const char *)block->data[SRC] + line_start(block, SRC, row, line) * bytes;
            choose(&job, best);
            for (int64_t i = 0; i < job.params.k; i++) {
                const int64_t at = line_start(block, VALUES, row, line) + i * job.steps[VALUES];
                irr_copy_item((char *)block->data[VALUES] + at * bytes,
                              job.line + best[i] * job.steps[SRC] * bytes, bytes);
                store_position(&job, block,
                               line_start(block, POSITIONS, row, line) + i * job.steps[POSITIONS], best[i]);
            }
        }
}

static void first_block(const void *argument, const irr_block *block) {
    const top_job *job = argument;
    float found[BATCH];
    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t first = 0; first < block->length; first += BATCH) {
            const irr_lines lines = {.src =
                                         (const float *)block->data[SRC] + line_start(block, SRC, row, first),
                                     .dst = found,
                                     .count = irr_min(BATCH, block->length - first),
                                     .length = job->length,
                                     .src_line = block->step[SRC],
                                     .src_step = job->steps[SRC],
                                     .dst_line = 1};
            IRR_KERNELS_FOR(irr_reduce_kernels, irr_node_features(job->node))
                ->find(!job->params.smallest, &lines);
            for (int64_t i = 0; i < lines.count; i++) {
                const int64_t position = (int64_t)found[i];
                ((float *)block->data[VALUES])[line_start(block, VALUES, row, first + i)] =
                    lines.src[i * lines.src_line + position * lines.src_step];
                store_position(job, block, line_start(block, POSITIONS, row, first + i), position);
            }
        }
}

static irr_status run_with(const irr_call *call, irr_block_fn *fn, double cycles) {
    top_job job = {call->node, *(const top_params *)call->node->params, call->node->in[0]->type, 0, {0},
                   NULL};
    irr_view views[] = {irr_input_view(call, 0), irr_output_view(call, 0), irr_output_view(call, 1)};
    job.length = views[SRC].dims[job.params.axis];
    for (int k = SRC; k <= POSITIONS; k++) {
        job.steps[k] = views[k].strides[job.params.axis];
        views[k] = irr_view_select(&views[k], ~(1U << job.params.axis));
    }
    irr_walk_lines(call, views, 3, job.length, job.steps[SRC], cycles, fn, &job);
    return IRR_OK;
}

static irr_status run_heap(const irr_call *call) {
    return run_with(call, heap_block, 10);
}

static irr_status run_first(const irr_call *call) {
    return run_with(call, first_block, 1);
}

static void offer_top_k(const irr_node *node, irr_offers *offers) {
    static const irr_impl first = {.name = "top-1", .run = run_first, .pitched = true};
    static const irr_impl heap = {.name = "top-heap", .run = run_heap, .pitched = true};
    const top_params *params = node->params;
    const irr_value *x = node->in[0];
    const bool single = params->k == 1 && x->type == IRR_F32 && x->dims[params->axis] <= EXACT_IN_FLOAT;
    irr_offer_unblocked(node, offers,
                        (irr_offer){.impl = single ? &first : &heap,
                                    .laid_out_inputs = 1,
                                    .cost = (single ? 0.5 : 10) * (double)irr_count(x)});
}

const irr_op irr_top_k_ops[] = {
    {.type = "TopK",
     .min_inputs = 2,
     .max_inputs = 2,
     .min_outputs = 2,
     .max_outputs = 2,
     .params_size = sizeof(top_params),
     .infer = infer_top_k,
     .reference = run_heap,
     .offer = offer_top_k},
    {0},
};
