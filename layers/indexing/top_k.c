/* TopK. Among equal elements the first ones win, so the result is always stable. NaN ranks last. */
#include "layers/common/conversion.h"
#include "layers/common/indices.h"
#include "layers/common/lines.h"
#include "layers/common/operands.h"
#include "layers/common/ranking.h"
#include "layers/kernels/top.h"

#include <math.h>

enum { SRC, VALUES, POSITIONS }; /* views */
enum { BY_VALUE, BY_INDEX };
enum { BATCH = 256, EXACT_IN_FLOAT = 1 << 24, MOST_INSERTED = 64 };
enum { FEWEST_LANES = 8, SHORT_LINE = 64, LONGEST_IN_LANES = 2048, TURNED_FLOATS = 8192 };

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
    node->scratch_bytes = irr_size_mul(irr_min(2 * params->k, x->dims[params->axis]), 2 * sizeof(irr_ranked));
    IRR_TRY(irr_value_set(node->out[0], x->type, x->rank, dims));
    return irr_value_set(node->out[1], index_type, x->rank, dims);
}

typedef struct top_job {
    const irr_node *node;
    const irr_top_kernels *kernels;
    top_params params;
    irr_type type;
    int64_t length, steps[3];
    const char *line; /* the one in hand */
} top_job;

/* Better elements have lower keys. */
static inline irr_ranked ranked_at(const top_job *job, int64_t position) {
    const int64_t at = position * job->steps[SRC];
    if (job->type == IRR_F32 && isnan(((const float *)job->line)[at]))
        return (irr_ranked){UINT64_MAX, position};
    const uint64_t key = irr_sort_key(job->type, job->line, at);
    return (irr_ranked){job->params.smallest ? key : ~key, position};
}

static bool has_contiguous_floats(const top_job *job) {
    return job->type == IRR_F32 && job->steps[SRC] == 1;
}

/* The first element from `position` on that beats the bar. If there is none, its position is the length. */
static irr_ranked next_better(const top_job *job, int64_t position, irr_ranked bar) {
    const float *floats = (const float *)job->line;
    for (; position < job->length; position++) {
        if (has_contiguous_floats(job))
            position += job->kernels->skip(floats + position, job->length - position, floats[bar.position],
                                           job->params.smallest);
        const irr_ranked next = position < job->length ? ranked_at(job, position) : bar;
        if (next.key < bar.key)
            return next;
    }
    return (irr_ranked){0, job->length};
}

/* Lists the first elements that might be among the best, at least k and at most `room`, and returns how many.
 * A long line is first searched for a bar that few pass. */
static int64_t first_candidates(const top_job *job, irr_ranked *best, int64_t room, int64_t *past) {
    const int64_t k = job->params.k;
    const bool smallest = job->params.smallest;
    const float *floats = (const float *)job->line;
    const float bar = has_contiguous_floats(job) && k > IRR_TOP_WIDTH && job->length >= 8 * k
                          ? job->kernels->find_bar(floats, job->length, k, smallest, (float *)best)
                          : NAN;
    int64_t held = 0, at = 0;
    for (; isnan(bar) && at < k; at++)
        best[held++] = ranked_at(job, at);
    for (; !isnan(bar) && at < job->length && held < room; at++) {
        at += job->kernels->skip(floats + at, job->length - at, bar, smallest);
        if (at < job->length && (smallest ? floats[at] < bar : floats[at] > bar))
            best[held++] = ranked_at(job, at);
    }
    *past = at;
    return held;
}

/* Drops the last of the k best. */
static void insert(irr_ranked *best, int64_t k, irr_ranked entry) {
    for (k--; k > 0 && entry.key < best[k - 1].key; k--)
        best[k] = best[k - 1];
    best[k] = entry;
}

/* The first k entries are the best so far, in order. If they are many, challengers wait behind them until
 * there are as many again. */
static void choose(const top_job *job, irr_ranked *best) {
    const int64_t k = job->params.k, room = irr_min(2 * k, job->length);
    irr_ranked *spare = best + room;
    int64_t past, held = k;
    irr_sort_ranked(best, spare, 0, first_candidates(job, best, room, &past));
    for (irr_ranked next = next_better(job, past, best[k - 1]); next.position < job->length;
         next = next_better(job, next.position + 1, best[k - 1])) {
        if (k <= MOST_INSERTED) {
            insert(best, k, next);
            continue;
        }
        best[held++] = next;
        if (held == room) {
            irr_sort_ranked(best, spare, k, held);
            held = k;
        }
    }
    irr_sort_ranked(best, spare, k, held);
    if (job->params.order != BY_INDEX)
        return;
    for (int64_t i = 0; i < k; i++)
        best[i].key = (uint64_t)best[i].position;
    irr_sort_ranked(best, spare, 0, k);
}

static int64_t line_start(const irr_block *block, int view, int64_t row, int64_t line) {
    return row * block->row_stride[view] + line * block->step[view];
}

static void store_position(const top_job *job, const irr_block *block, int64_t at, int64_t position) {
    irr_set_integer(job->node->out[1]->type, block->data[POSITIONS], at, position);
}

static void sorting_block(const void *argument, const irr_block *block) {
    top_job job = *(const top_job *)argument;
    const int64_t bytes = irr_type_size(job.type);
    irr_ranked *best = block->scratch;
    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t line = 0; line < block->length; line++) {
            job.line = (const char *)block->data[SRC] + line_start(block, SRC, row, line) * bytes;
            choose(&job, best);
            for (int64_t i = 0; i < job.params.k; i++) {
                const int64_t at = line_start(block, VALUES, row, line) + i * job.steps[VALUES];
                irr_copy_item((char *)block->data[VALUES] + at * bytes,
                              job.line + best[i].position * job.steps[SRC] * bytes, bytes);
                store_position(&job, block,
                               line_start(block, POSITIONS, row, line) + i * job.steps[POSITIONS],
                               best[i].position);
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

/* How many lines are ranked at once, side by side. */
static int64_t lane_batch(int64_t length) {
    return irr_clamp(TURNED_FLOATS / length / IRR_TOP_WIDTH, 1, BATCH / IRR_TOP_WIDTH) * IRR_TOP_WIDTH;
}

/* The scratch has the positions in both widths, the values, and the lines on their side. */
static irr_status prepare_lanes(irr_node *node) {
    const top_params *params = node->params;
    const int64_t length = node->in[0]->dims[params->axis];
    node->scratch_bytes = lane_batch(length) * (4 * params->k + length) * (int64_t)sizeof(float);
    return IRR_OK;
}

/* Between dense [elements, lines] and some lines of view k, from the one that starts at `start`. */
static void copy_lines(const top_job *job, const irr_block *block, int k, int64_t start, irr_view dense) {
    irr_view lines = dense;
    lines.data = block->data[k];
    lines.offset = start;
    lines.strides[0] = job->steps[k];
    lines.strides[1] = block->step[k];
    irr_view_copy(&(irr_call){.node = job->node}, k == SRC ? &dense : &lines, k == SRC ? &lines : &dense);
}

/* For results that lie side by side in the outputs too. Only wide positions pass through the scratch. */
static void rank_in_place(const top_job *job, const irr_block *block, int64_t row, int64_t first,
                          irr_top_lines *lines) {
    const bool wide = job->node->out[1]->type == IRR_I64;
    const int64_t start = line_start(block, POSITIONS, row, first);
    lines->values = (float *)block->data[VALUES] + line_start(block, VALUES, row, first);
    lines->value_step = job->steps[VALUES];
    if (!wide) {
        lines->positions = (int32_t *)block->data[POSITIONS] + start;
        lines->position_step = job->steps[POSITIONS];
    }
    job->kernels->rank(lines);
    for (int64_t j = 0; wide && j < lines->k; j++)
        irr_convert_run(job->node, IRR_I32, lines->positions + j * lines->count, IRR_I64,
                        (int64_t *)block->data[POSITIONS] + start + j * job->steps[POSITIONS], lines->count);
}

static void rank_batch(const top_job *job, const irr_block *block, int64_t row, int64_t first,
                       int64_t count) {
    const int64_t k = job->params.k, results = k * lane_batch(job->length), dims[] = {k, count};
    const irr_type index_type = job->node->out[1]->type;
    int64_t *wide = block->scratch;
    int32_t *positions = (int32_t *)(wide + results);
    float *values = (float *)(positions + results), *turned = values + results;
    irr_top_lines lines = {.src = (const float *)block->data[SRC] + line_start(block, SRC, row, first),
                           .values = values,
                           .positions = positions,
                           .count = count,
                           .length = job->length,
                           .step = job->steps[SRC],
                           .k = k,
                           .value_step = count,
                           .position_step = count,
                           .smallest = job->params.smallest,
                           .by_position = job->params.order == BY_INDEX};
    if (block->step[SRC] != 1) {
        copy_lines(job, block, SRC, line_start(block, SRC, row, first),
                   irr_view_dense(IRR_F32, 2, (int64_t[]){job->length, count}, turned));
        lines.src = turned;
        lines.step = count;
    }
    if (block->step[VALUES] == 1 && block->step[POSITIONS] == 1) {
        rank_in_place(job, block, row, first, &lines);
        return;
    }
    job->kernels->rank(&lines);
    if (index_type == IRR_I64)
        irr_convert_run(job->node, IRR_I32, positions, IRR_I64, wide, k * count);
    copy_lines(job, block, VALUES, line_start(block, VALUES, row, first),
               irr_view_dense(IRR_F32, 2, dims, values));
    copy_lines(job, block, POSITIONS, line_start(block, POSITIONS, row, first),
               irr_view_dense(index_type, 2, dims, index_type == IRR_I64 ? (void *)wide : positions));
}

static void lanes_block(const void *argument, const irr_block *block) {
    const top_job *job = argument;
    const int64_t batch = lane_batch(job->length);
    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t first = 0; first < block->length; first += batch)
            rank_batch(job, block, row, first, irr_min(batch, block->length - first));
}

static irr_status run_with(const irr_call *call, irr_block_fn *fn, double cycles) {
    top_job job = {.node = call->node,
                   .kernels = IRR_KERNELS_FOR(irr_top_kernels, irr_node_features(call->node)),
                   .params = *(const top_params *)call->node->params,
                   .type = call->node->in[0]->type};
    irr_view views[] = {irr_input_view(call, 0), irr_output_view(call, 0), irr_output_view(call, 1)};
    job.length = views[SRC].dims[job.params.axis];
    for (int k = SRC; k <= POSITIONS; k++) {
        job.steps[k] = views[k].strides[job.params.axis];
        views[k] = irr_view_select(&views[k], ~(1U << job.params.axis));
    }
    irr_walk_lines(call, views, 3, job.length, fn == lanes_block ? 0 : job.steps[SRC], cycles, fn, &job);
    return IRR_OK;
}

static irr_status run_sorting(const irr_call *call) {
    return run_with(call, sorting_block, 4);
}

static irr_status run_first(const irr_call *call) {
    return run_with(call, first_block, 1);
}

static irr_status run_lanes(const irr_call *call) {
    return run_with(call, lanes_block, 1);
}

static void offer_top_k(const irr_node *node, irr_offers *offers) {
    static const irr_impl first = {.name = "top-1", .run = run_first, .pitched = true};
    static const irr_impl lanes = {
        .name = "top-lanes", .prepare = prepare_lanes, .run = run_lanes, .pitched = true};
    static const irr_impl sorting = {.name = "top-sort", .run = run_sorting, .pitched = true};
    const top_params *params = node->params;
    const irr_value *x = node->in[0];
    const int64_t length = x->dims[params->axis];
    irr_offer offer = {.impl = &sorting, .laid_out_inputs = 1, .cost = 4 * (double)irr_count(x)};
    if (x->type == IRR_F32 && length <= (params->k > 1 ? LONGEST_IN_LANES : SHORT_LINE) &&
        params->k <= IRR_TOP_MOST && irr_count(x) / length >= FEWEST_LANES)
        offer.impl = &lanes;
    else if (x->type == IRR_F32 && params->k == 1 && length <= EXACT_IN_FLOAT)
        offer.impl = &first;
    if (offer.impl != &sorting)
        offer.cost = (0.4 + 0.1 * (double)params->k) * (double)irr_count(x);
    irr_offer_unblocked(node, offers, offer);
}

const irr_op irr_top_k_ops[] = {
    {.type = "TopK",
     .min_inputs = 2,
     .max_inputs = 2,
     .min_outputs = 2,
     .max_outputs = 2,
     .params_size = sizeof(top_params),
     .infer = infer_top_k,
     .reference = run_sorting,
     .offer = offer_top_k},
    {0},
};
