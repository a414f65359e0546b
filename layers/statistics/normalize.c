/* NormalizeL2 and GRN: division by the length of a group of elements. */
#include "layers/common/lines.h"
#include "layers/common/operands.h"
#include "layers/kernels/arithmetic.h"

#include <math.h>

enum { BATCH = 128 };

typedef struct normalize_params {
    unsigned axes;
    float eps;
    int eps_is_floor;
} normalize_params;

static irr_status infer_normalize(irr_node *node) {
    normalize_params *params = node->params;
    IRR_TRY(irr_expect_float(node, 0));
    IRR_TRY(irr_attr_float(node, "eps", &params->eps));
    IRR_TRY(irr_attr_choice(node, "eps_mode", "add|max", &params->eps_is_floor));
    IRR_TRY(irr_input_axes(node, 1, node->in[0]->rank, &params->axes));
    return irr_output_like_input(node);
}

static irr_status infer_grn(irr_node *node) {
    normalize_params *params = node->params;
    *params = (normalize_params){.axes = 1U << 1, .eps = 1};
    IRR_TRY(irr_expect_float(node, 0));
    IRR_TRY(irr_expect_rank(node, 0, 2, IRR_MAX_RANK));
    IRR_TRY(irr_attr_float(node, "bias", &params->eps));
    return irr_output_like_input(node);
}

static float inverse_length(const normalize_params *params, float squares) {
    return 1 / sqrtf(!params->eps_is_floor   ? squares + params->eps
                     : squares < params->eps ? params->eps
                                             : squares);
}

/* With no axes, an element that is not 0 becomes 1. */
static void reference_groups(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const normalize_params *params = call->node->params;
    const irr_view x = irr_input_view(call, 0), starts = irr_view_select(&x, ~params->axes);
    irr_view group = irr_view_select(&x, params->axes);
    const int64_t length = irr_view_count(&group);
    const float *src = call->in[0];
    for (int64_t index = begin; index < end; index++) {
        group.offset = irr_view_locate(&starts, index);
        double squares = 0;
        for (int64_t i = 0; i < length; i++) {
            const double element = src[irr_view_locate(&group, i)];
            squares += element * element;
        }
        const float scale = inverse_length(params, (float)squares);
        for (int64_t i = 0; i < length; i++) {
            const int64_t at = irr_view_locate(&group, i);
            ((float *)call->out[0])[at] = params->axes ? src[at] * scale : (float)(src[at] != 0);
        }
    }
}

static irr_status run_reference(const irr_call *call) {
    const irr_view x = irr_input_view(call, 0);
    const irr_view group = irr_view_select(&x, ((const normalize_params *)call->node->params)->axes);
    const int64_t length = irr_view_count(&group);
    irr_parallel(call, irr_view_count(&x) / length, 20 * (double)length, reference_groups, (void *)call);
    return IRR_OK;
}

typedef struct normalize_job {
    const irr_node *node;
    irr_lines shape;
} normalize_job;

/* The lines are contiguous, or neighbours, or only one. */
static void normalize_batch(const irr_node *node, irr_lines l) {
    float scales[BATCH];
    const irr_lines sums = {l.src, scales, l.count, l.length, l.src_line, l.src_step, 1, 0};
    IRR_KERNELS_FOR(irr_reduce_kernels, irr_node_features(node))->fold(IRR_FOLD_SQUARES, &sums);
    for (int64_t k = 0; k < l.count; k++)
        scales[k] = inverse_length(node->params, scales[k]);
    const irr_arithmetic_rows along = {l.src,      scales, l.dst, l.src_line, 1,
                                       l.dst_line, 1,      0,     l.count,    l.length};
    const irr_arithmetic_rows across = {l.src,      scales, l.dst, l.src_step, 0,
                                        l.dst_step, 1,      1,     l.length,   l.count};
    IRR_KERNELS_FOR(irr_arithmetic_kernels, irr_node_features(node))
        ->apply(IRR_ARITHMETIC_MULTIPLY, l.src_step == 1 && l.dst_step == 1 ? &along : &across);
}

static void normalize_block(const void *argument, const irr_block *block) {
    const normalize_job *job = argument;
    for (int64_t row = 0; row < block->rows; row++) {
        const irr_lines all = irr_block_lines(block, row, job->shape);
        const bool batches =
            (all.src_step == 1 && all.dst_step == 1) || (all.src_line == 1 && all.dst_line == 1);
        irr_lines batch = all;
        for (int64_t first = 0; first < all.count; first += batch.count) {
            batch.src = all.src + first * all.src_line;
            batch.dst = all.dst + first * all.dst_line;
            batch.count = batches ? irr_min(BATCH, all.count - first) : 1;
            normalize_batch(job->node, batch);
        }
    }
}

static irr_status run_vector(const irr_call *call) {
    const unsigned axes = ((const normalize_params *)call->node->params)->axes;
    const irr_view x = irr_input_view(call, 0), y = irr_output_view(call, 0);
    irr_view starts[] = {irr_view_select(&x, ~axes), irr_view_select(&y, ~axes)};
    const normalize_job job = {call->node,
                               {.length = irr_view_count(&x) / irr_view_count(starts),
                                .src_step = irr_line_step(&x, axes),
                                .dst_step = irr_line_step(&y, axes)}};
    irr_walk_lines(call, starts, 2, job.shape.length, job.shape.src_step, 0.7, normalize_block, &job);
    return IRR_OK;
}

static void offer_normalize(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "normalize", .run = run_vector, .pitched = true};
    const unsigned axes = ((const normalize_params *)node->params)->axes;
    irr_offer offer = irr_moving_offer(node, &impl);
    offer.in_place_inputs = 1;
    for (irr_layout layout = IRR_PLAIN; layout <= IRR_CHANNELS_LAST; layout++)
        if (axes && irr_axes_form_lines(node->in[0], layout, axes))
            irr_offer_in(offers, offer, layout);
}

const irr_op irr_normalize_ops[] = {
    {.type = "NormalizeL2",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(normalize_params),
     .infer = infer_normalize,
     .reference = run_reference,
     .offer = offer_normalize},
    {.type = "GRN",
     .min_inputs = 1,
     .max_inputs = 1,
     .params_size = sizeof(normalize_params),
     .infer = infer_grn,
     .reference = run_reference,
     .offer = offer_normalize},
    {0},
};
