/* Reductions over a set of axes. */
#include "layers/statistics/reduce.h"
#include "layers/common/conversion.h"
#include "layers/common/integers.h"
#include "layers/common/lines.h"
#include "layers/common/operands.h"

#include <math.h>

/* Long lines with few results are folded in parts, which threads can share. */
enum { PART_ELEMENTS = 16384, SHORTEST_PART = 64, FEW_RESULTS = 4096 };

static irr_status infer_reduce(irr_node *node) {
    static const irr_fold folds[] = {IRR_FOLD_SUM, IRR_FOLD_SQUARES, IRR_FOLD_MIN, IRR_FOLD_MAX};
    irr_reduction *params = node->params;
    const irr_value *x = node->in[0];
    const int code = node->op->code;
    IRR_REQUIRE((code >= IRR_REDUCE_ALL) == (x->type == IRR_BOOL) || code == IRR_FOLD_MAX ||
                    code == IRR_FOLD_MIN,
                "the input cannot be of type %s", irr_type_name(x->type));
    IRR_TRY(irr_attr_bool(node, "keep_dims", &params->keeps_axes));
    IRR_TRY(irr_input_axes(node, 1, (int)irr_max(x->rank, 1), &params->axes));
    params->fold = code < IRR_REDUCE_MEAN ? (irr_fold)code : folds[code - IRR_REDUCE_MEAN];
    params->length = 1;
    int64_t dims[IRR_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        const bool reduced = params->axes >> axis & 1;
        params->length = irr_size_mul(params->length, reduced ? x->dims[axis] : 1);
        if (!reduced || params->keeps_axes)
            dims[rank++] = reduced ? 1 : x->dims[axis];
    }
    return irr_value_set(node->out[0], x->type, rank, dims);
}

static double finish(const irr_node *node, double total) {
    const irr_reduction *params = node->params;
    return node->op->code == IRR_REDUCE_L2     ? sqrt(total)
           : node->op->code == IRR_REDUCE_MEAN ? total / (double)params->length
                                               : total;
}

static double fold_reals(irr_fold fold, const irr_view *group, int64_t count) {
    double total = fold == IRR_FOLD_MAX   ? -INFINITY
                   : fold == IRR_FOLD_MIN ? INFINITY
                                          : (float)(fold == IRR_FOLD_PRODUCT);
    for (int64_t i = 0; i < count; i++) {
        const double x = irr_load_real(group->type, group->data, irr_view_locate(group, i));
        if (fold >= IRR_FOLD_MAX)
            total = fold == IRR_FOLD_MAX ? fmax(total, x) : fmin(total, x);
        else if (fold == IRR_FOLD_PRODUCT)
            total *= x;
        else
            total += fold == IRR_FOLD_SQUARES ? x * x : fold == IRR_FOLD_MAGNITUDES ? fabs(x) : x;
    }
    return total;
}

/* For count > 0. Sums and products wrap. */
static int64_t fold_integers(irr_fold fold, const irr_view *group, int64_t count) {
    const uint64_t sign = group->type == IRR_U64 ? 0 : UINT64_C(1) << 63;
    uint64_t total = fold == IRR_FOLD_PRODUCT;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t x = irr_load_integer(group->type, group->data, irr_view_locate(group, i));
        if (fold >= IRR_FOLD_MAX)
            total = i == 0 || ((x ^ sign) > (total ^ sign)) == (fold == IRR_FOLD_MAX) ? x : total;
        else if (fold == IRR_FOLD_PRODUCT)
            total *= x;
        else
            total += fold == IRR_FOLD_MAGNITUDES && x & sign ? -x : x;
    }
    return (int64_t)total;
}

static void reference_results(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_reduction *params = call->node->params;
    const int code = call->node->op->code;
    const irr_view x = irr_input_view(call, 0), starts = irr_view_select(&x, ~params->axes);
    irr_view group = irr_view_select(&x, params->axes);
    irr_views_simplify(&group, 1);
    for (int64_t at = begin; at < end; at++) {
        group.offset = irr_view_locate(&starts, at);
        if (x.type == IRR_BOOL && params->length == 0) {
            irr_store_integer(x.type, call->out[0], at, params->fold == IRR_FOLD_MIN);
        } else if (x.type == IRR_F32 || code == IRR_REDUCE_L2 || params->length == 0) {
            irr_store_real(x.type, call->out[0], at,
                           finish(call->node, fold_reals(params->fold, &group, params->length)));
        } else {
            const int64_t total = fold_integers(params->fold, &group, params->length);
            irr_store_integer(x.type, call->out[0], at,
                              code == IRR_REDUCE_MEAN ? irr_integer_mean(x.type, total, params->length)
                                                      : total);
        }
    }
}

static irr_status run_reference(const irr_call *call) {
    const irr_reduction *params = call->node->params;
    irr_parallel(call, irr_count(call->node->out[0]), 20 + 10 * (double)params->length, reference_results,
                 (void *)call);
    return IRR_OK;
}

static int64_t part_length(const irr_node *node) {
    const irr_reduction *params = node->params;
    const irr_view x = irr_view_as(node->in[0], NULL, node->in[0]->layout, 0);
    const int64_t part = irr_max(PART_ELEMENTS / irr_line_step(&x, params->axes), SHORTEST_PART);
    return irr_count(node->out[0]) <= FEW_RESULTS && params->length >= 2 * part ? part : params->length;
}

static irr_status prepare_vector(irr_node *node) {
    const int64_t parts = irr_ceil_div(((const irr_reduction *)node->params)->length, part_length(node));
    node->work_bytes = parts > 1 ? parts * irr_bytes(node->out[0]) : 0;
    return IRR_OK;
}

typedef struct fold_job {
    const irr_node *node;
    irr_fold fold;
    irr_lines shape;
    bool is_last;
} fold_job;

/* finish() of the lines' totals. */
static void finish_lines(const irr_node *node, const irr_lines *l) {
    const int64_t rooted = node->op->code == IRR_REDUCE_L2 && l->dst_line == 1 ? l->count & -IRR_PACKET : 0;
    if (rooted)
        irr_map_kernel(node, IRR_F32)(IRR_MAP_SQRT,
                                      &(irr_span){.in = {l->dst}, .dst = l->dst, .count = rooted});
    if (node->op->code == IRR_REDUCE_MEAN && l->dst_line == 1) {
        const float length = (float)((const irr_reduction *)node->params)->length;
        IRR_KERNELS_FOR(irr_arithmetic_kernels, irr_node_features(node))
            ->apply(
                IRR_ARITHMETIC_DIVIDE,
                &(irr_arithmetic_rows){
                    .a = l->dst, .b = &length, .dst = l->dst, .a_step = 1, .rows = 1, .length = l->count});
        return;
    }
    for (int64_t k = rooted; k < l->count; k++)
        l->dst[k * l->dst_line] = (float)finish(node, l->dst[k * l->dst_line]);
}

static void fold_block(const void *argument, const irr_block *block) {
    const fold_job *job = argument;
    for (int64_t row = 0; row < block->rows; row++) {
        const irr_lines lines = irr_block_lines(block, row, job->shape);
        IRR_KERNELS_FOR(irr_reduce_kernels, irr_node_features(job->node))->fold(job->fold, &lines);
        if (job->is_last && job->node->op->code >= IRR_REDUCE_MEAN)
            finish_lines(job->node, &lines);
    }
}

/* Folds parts [first, first + count) of the lines, of the job's length each, `part` apart. */
static void fold_parts(const irr_call *call, const fold_job *job, const irr_view *src, const irr_view *dst,
                       int64_t part, int64_t first, int64_t count) {
    irr_view views[] = {*src, *dst};
    irr_view_insert(&views[0], 0, 0, part * job->shape.src_step);
    irr_view_insert(&views[1], 0, 0, irr_view_count(dst));
    for (int k = 0; k < 2; k++)
        irr_view_slice(&views[k], 0, first, count, 1);
    irr_walk_lines(call, views, 2, job->shape.length, job->shape.src_step, 0.3, fold_block, job);
}

static irr_status run_vector(const irr_call *call) {
    const irr_node *node = call->node;
    const irr_reduction *params = node->params;
    const irr_view x = irr_input_view(call, 0), y = irr_output_view(call, 0);
    const irr_view results = params->keeps_axes ? irr_view_select(&y, ~params->axes) : y;
    irr_view starts = irr_view_select(&x, ~params->axes);
    const int64_t part = part_length(node), whole = params->length / part;
    fold_job job = {node, params->fold, {.length = part, .src_step = irr_line_step(&x, params->axes)}, false};
    if (whole > 1) {
        const irr_view partial = irr_view_dense(IRR_F32, starts.rank, starts.dims, call->work);
        fold_parts(call, &job, &starts, &partial, part, 0, whole);
        job.shape.length = params->length % part;
        fold_parts(call, &job, &starts, &partial, part, whole, job.shape.length > 0);
        starts = partial;
        job.fold = job.fold <= IRR_FOLD_SQUARES ? IRR_FOLD_SUM : job.fold;
        job.shape =
            (irr_lines){.length = irr_ceil_div(params->length, part), .src_step = irr_view_count(&partial)};
    }
    job.is_last = true;
    fold_parts(call, &job, &starts, &results, 0, 0, 1);
    return IRR_OK;
}

static void offer_reduce(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {
        .name = "reduce", .prepare = prepare_vector, .run = run_vector, .pitched = true};
    const irr_value *x = node->in[0];
    if (x->type != IRR_F32) {
        irr_offer_integer_reduction(node, offers);
        return;
    }
    for (irr_layout layout = IRR_PLAIN; layout <= IRR_CHANNELS_LAST; layout++) {
        if (!irr_axes_form_lines(x, layout, ((const irr_reduction *)node->params)->axes))
            continue;
        irr_offer offer = {.impl = &impl,
                           .laid_out_inputs = 1,
                           .input_layout = layout,
                           .cost = irr_cycles(node, (irr_work){.bytes = irr_bytes(x)})};
        if (layout != IRR_PLAIN && node->out[0]->rank == x->rank)
            irr_offer_in(offers, offer, layout);
        irr_offer_add(offers, offer);
    }
}

#define REDUCTION(name, operation)                                                                           \
    {                                                                                                        \
        .type = (name), .min_inputs = 2, .max_inputs = 2, .params_size = sizeof(irr_reduction),              \
        .code = (operation), .infer = infer_reduce, .reference = run_reference, .offer = offer_reduce        \
    }

const irr_op irr_reduce_ops[] = {
    REDUCTION("ReduceSum", IRR_FOLD_SUM),         REDUCTION("ReduceMean", IRR_REDUCE_MEAN),
    REDUCTION("ReduceL1", IRR_FOLD_MAGNITUDES),   REDUCTION("ReduceL2", IRR_REDUCE_L2),
    REDUCTION("ReduceProd", IRR_FOLD_PRODUCT),    REDUCTION("ReduceMax", IRR_FOLD_MAX),
    REDUCTION("ReduceMin", IRR_FOLD_MIN),         REDUCTION("ReduceLogicalAnd", IRR_REDUCE_ALL),
    REDUCTION("ReduceLogicalOr", IRR_REDUCE_ANY), {0},
};
