/* Reductions of integers and booleans, widened a chunk at a time to a type that has a kernel. */
#include "layers/common/conversion.h"
#include "layers/common/integers.h"
#include "layers/common/lines.h"
#include "layers/kernels/copy.h"
#include "layers/kernels/elementwise/fold.h"
#include "layers/statistics/reduce.h"

#include <string.h>

enum { CHUNK = 1024, SHORT_LINE = 32 };

typedef struct integer_job {
    const irr_node *node;
    const irr_integer_folds *folds;
    irr_type type, lanes;
    int64_t size, step; /* of an element, and between those of a line */
} integer_job;

static const void *widened(const integer_job *job, const char *src, int64_t count, void *buffer) {
    if (job->type == job->lanes)
        return src;
    irr_convert_run(job->node, job->type, src, job->lanes, buffer, count);
    return buffer;
}

static int64_t neutral(const integer_job *job, irr_fold fold) {
    const int64_t most = job->lanes == IRR_I32 ? INT32_MAX : INT64_MAX;
    return fold == IRR_FOLD_MIN ? most : fold == IRR_FOLD_MAX ? -most - 1 : fold == IRR_FOLD_PRODUCT;
}

typedef union chunk {
    int32_t narrow[CHUNK];
    int64_t wide[CHUNK];
} chunk;

static void clear(const integer_job *job, chunk *totals, int64_t count) {
    const int64_t start = neutral(job, ((const irr_reduction *)job->node->params)->fold);
    for (int64_t k = 0; k < count; k++)
        irr_set_integer(job->lanes, totals, k, start);
}

/* Of contiguous lines that follow each other. */
static void fold_along(const integer_job *job, const char *src, int64_t count, chunk *totals) {
    const irr_reduction *r = job->node->params;
    chunk buffer;
    for (int64_t k = 0; k < count; k++) {
        int64_t total = neutral(job, r->fold);
        for (int64_t i = 0; i < r->length; i += CHUNK) {
            const int64_t part = irr_min(CHUNK, r->length - i);
            total = job->folds->along(
                r->fold, widened(job, src + (k * r->length + i) * job->size, part, &buffer), part, total);
        }
        irr_set_integer(job->lanes, totals, k, total);
    }
}

/* The same for short lines in i32 lanes, which are turned on their side. */
static void fold_turned(const integer_job *job, const char *src, int64_t count, chunk *totals) {
    const irr_reduction *r = job->node->params;
    chunk buffer, turned;
    clear(job, totals, count);
    for (int64_t first = 0, lines; first < count; first += lines) {
        lines = irr_min(CHUNK / r->length, count - first);
        const void *wide = widened(job, src + first * r->length * job->size, lines * r->length, &buffer);
        IRR_KERNELS_FOR(irr_copy_kernels, irr_node_features(job->node))
            ->transpose(&(irr_copy_rows){wide, (float *)turned.narrow, r->length, lines, r->length, lines});
        for (int64_t i = 0; i < r->length; i++)
            job->folds->across(r->fold, turned.narrow + i * lines, lines, totals->narrow + first);
    }
}

/* Of neighbouring lines. If they are all there are, several of their rows are taken as one. */
static void fold_across(const integer_job *job, const char *src, int64_t count, chunk *totals) {
    const irr_reduction *r = job->node->params;
    const int64_t group = count == job->step ? irr_min(CHUNK / count, r->length) : 1;
    const int64_t row_bytes = count * irr_type_size(job->lanes);
    chunk buffer;
    clear(job, totals, group * count);
    for (int64_t i = 0; i < r->length; i += group) {
        const int64_t part = irr_min(group, r->length - i) * count;
        job->folds->across(r->fold, widened(job, src + i * job->step * job->size, part, &buffer), part,
                           totals);
    }
    for (int64_t rows = group; rows > 1; rows -= rows / 2)
        job->folds->across(r->fold == IRR_FOLD_MAGNITUDES ? IRR_FOLD_SUM : r->fold,
                           (char *)totals + (rows - rows / 2) * row_bytes, rows / 2 * count, totals);
}

static void fold_lines(const integer_job *job, const char *src, int64_t count, void *dst) {
    const int64_t length = ((const irr_reduction *)job->node->params)->length;
    chunk totals;
    memset(&totals, 0, (size_t)count * sizeof *totals.wide);
    if (job->step != 1)
        fold_across(job, src, count, &totals);
    else if (job->lanes == IRR_I32 && length < SHORT_LINE)
        fold_turned(job, src, count, &totals);
    else
        fold_along(job, src, count, &totals);
    for (int64_t k = 0; job->node->op->code == IRR_REDUCE_MEAN && k < count; k++)
        totals.wide[k] = irr_integer_mean(job->type, totals.wide[k], length);
    irr_convert_run(job->node, job->lanes, &totals, job->type, dst, count);
}

static void fold_block(const void *argument, const irr_block *block) {
    const integer_job *job = argument;
    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t first = 0; first < block->length; first += CHUNK)
            fold_lines(job,
                       (char *)block->data[0] +
                           (row * block->row_stride[0] + first * block->step[0]) * job->size,
                       irr_min(CHUNK, block->length - first),
                       (char *)block->data[1] + (row * block->row_stride[1] + first) * job->size);
}

static irr_status run(const irr_call *call) {
    const irr_reduction *r = call->node->params;
    const irr_integer_fold_kernels *kernels =
        IRR_KERNELS_FOR(irr_integer_fold_kernels, irr_node_features(call->node));
    const irr_view x = irr_input_view(call, 0), starts = irr_view_select(&x, ~r->axes);
    const irr_type lanes = call->node->op->code == IRR_REDUCE_MEAN ? IRR_I64 : irr_lane_type(x.type);
    const integer_job job = {call->node,
                             lanes == IRR_I32 ? &kernels->i32 : &kernels->i64,
                             x.type,
                             lanes,
                             irr_type_size(x.type),
                             irr_line_step(&x, r->axes)};
    irr_view views[] = {starts, irr_view_dense(x.type, starts.rank, starts.dims, call->out[0])};
    irr_walk_lines(call, views, 2, r->length, job.step, 0.3, fold_block, &job);
    return IRR_OK;
}

void irr_offer_integer_reduction(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "reduce-integers", .run = run};
    const irr_reduction *r = node->params;
    const irr_value *x = node->in[0];
    const bool ignores_sign = r->fold == IRR_FOLD_SUM || r->fold == IRR_FOLD_PRODUCT;
    if (r->fold != IRR_FOLD_SQUARES && (x->type != IRR_U64 || ignores_sign) &&
        irr_axes_form_lines(x, IRR_PLAIN, r->axes))
        irr_offer_add(
            offers, (irr_offer){.impl = &impl, .cost = irr_cycles(node, (irr_work){.bytes = irr_bytes(x)})});
}
