/* Softmax and LogSoftmax along one axis. */
#include "layers/common/lines.h"
#include "layers/common/operands.h"

#include <math.h>

static irr_status infer_softmax(irr_node *node) {
    IRR_TRY(irr_expect_float(node, 0));
    IRR_TRY(irr_attr_axis(node, "axis", 1, node->in[0]->rank, node->params));
    return irr_output_like_input(node);
}

static void reference_softmax(bool logarithm, const irr_lines *l) {
    for (int64_t line = 0; line < l->count; line++) {
        const float *src = l->src + line * l->src_line;
        double top = src[0], sum = 0;
        for (int64_t i = 1; i < l->length; i++)
            top = fmax(top, src[i * l->src_step]);
        for (int64_t i = 0; i < l->length; i++)
            sum += exp(src[i * l->src_step] - top);
        for (int64_t i = 0; i < l->length; i++) {
            const double shifted = src[i * l->src_step] - top;
            l->dst[line * l->dst_line + i * l->dst_step] =
                (float)(logarithm ? shifted - log(sum) : exp(shifted) / sum);
        }
    }
}

typedef struct softmax_job {
    void (*softmax)(bool logarithm, const irr_lines *lines);
    bool logarithm;
    irr_lines shape;
} softmax_job;

static void softmax_block(const void *argument, const irr_block *block) {
    const softmax_job *job = argument;
    for (int64_t row = 0; row < block->rows; row++) {
        const irr_lines lines = irr_block_lines(block, row, job->shape);
        job->softmax(job->logarithm, &lines);
    }
}

static irr_status run_with(const irr_call *call, void (*softmax)(bool, const irr_lines *), double cycles) {
    const int axis = *(const int *)call->node->params;
    const irr_view x = irr_input_view(call, 0), y = irr_output_view(call, 0);
    const softmax_job job = {
        softmax,
        call->node->op->code,
        {.length = x.dims[axis], .src_step = x.strides[axis], .dst_step = y.strides[axis]}};
    irr_view starts[] = {irr_view_select(&x, ~(1U << axis)), irr_view_select(&y, ~(1U << axis))};
    irr_walk_lines(call, starts, 2, x.dims[axis], x.strides[axis], cycles, softmax_block, &job);
    return IRR_OK;
}

static irr_status run_reference(const irr_call *call) {
    return run_with(call, reference_softmax, 40);
}

static irr_status run_vector(const irr_call *call) {
    return run_with(call, IRR_KERNELS_FOR(irr_softmax_kernels, irr_node_features(call->node))->softmax, 2);
}

static void offer_softmax(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "softmax", .run = run_vector, .pitched = true};
    const double cost = 2 * (double)irr_count(node->in[0]);
    irr_offer_unblocked(node, offers,
                        (irr_offer){.impl = &impl, .laid_out_inputs = 1, .in_place_inputs = 1, .cost = cost});
}

#define SOFTMAX(name, logarithm)                                                                             \
    {                                                                                                        \
        .type = (name), .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(int), .code = (logarithm),   \
        .infer = infer_softmax, .reference = run_reference, .offer = offer_softmax                           \
    }

const irr_op irr_softmax_ops[] = {SOFTMAX("SoftMax", false), SOFTMAX("LogSoftmax", true), {0}};
