#include "layers/statistics/rms_norm.h"
#include "layers/common/operands.h"
#include "layers/kernels/tokens.h"

static irr_status infer(irr_node *node) {
    IRR_TRY(irr_attr_float(node, "eps", node->params));
    return irr_output_like_input(node);
}

static int64_t row_length(const irr_node *node) {
    return node->in[0]->dims[node->in[0]->rank - 1];
}

static void run_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_node *node = call->node;
    const int64_t length = row_length(node);
    for (int64_t row = begin; row < end; row++)
        IRR_KERNELS_FOR(irr_token_kernels, irr_node_features(node))
            ->normalize((const float *)call->in[0] + row * length, node->input_count > 1 ? call->in[1] : NULL,
                        *(const float *)node->params, (float *)call->out[0] + row * length, length);
}

static irr_status run(const irr_call *call) {
    const int64_t rows = irr_count(call->node->in[0]) / row_length(call->node);
    irr_parallel(call, rows, call->node->choice->cost / (double)rows, run_rows, (void *)call);
    return IRR_OK;
}

static void offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "rms-rows", .run = run};
    const irr_work work = {.bytes = 3 * (double)irr_bytes(node->in[0]),
                           .waits = 10 * (double)irr_count(node->in[0]) / (double)row_length(node)};
    irr_offer_add(offers, (irr_offer){.impl = &impl, .in_place_inputs = 1, .cost = irr_cycles(node, work)});
}

const irr_op irr_op_rms_norm = {
    .type = "RMSNorm", .max_inputs = 2, .params_size = sizeof(float), .infer = infer, .offer = offer};
