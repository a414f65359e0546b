/* FakeQuantize: rounding to one of a number of evenly spaced levels. */
#include "layers/kernels/quantize.h"
#include "layers/elementwise/elementwise.h"

#include <math.h>

typedef struct quantize_params {
    irr_elementwise operands;
    float steps;
} quantize_params;

static irr_status infer_quantize(irr_node *node) {
    int64_t levels = 0;
    IRR_TRY(irr_attr_int(node, "levels", &levels));
    IRR_REQUIRE(levels >= 2, "levels must be at least 2");
    ((quantize_params *)node->params)->steps = (float)(levels - 1);
    for (int port = 0; port < IRR_QUANTIZE_OPERANDS; port++)
        IRR_TRY(irr_expect_float(node, port));
    return irr_elementwise_infer(node, IRR_QUANTIZE_OPERANDS, 0, IRR_F32);
}

static float quantize_one(const float *operands, float steps) {
    const float x = operands[IRR_QUANTIZE_DATA], low = operands[IRR_INPUT_LOW],
                high = operands[IRR_INPUT_HIGH];
    const float first = operands[IRR_OUTPUT_LOW], last = operands[IRR_OUTPUT_HIGH];
    if (x <= low && x <= high)
        return first;
    if (x > low && x > high)
        return last;
    const float level = rintf(fmaf(x, steps / (high - low), -low * steps / (high - low)));
    return fmaf(level, (last - first) / steps, first);
}

static void quantize_plainly(const irr_quantize_rows *r) {
    for (int64_t row = 0; row < r->rows; row++)
        for (int64_t i = 0; i < r->length; i++) {
            float operands[IRR_QUANTIZE_OPERANDS];
            for (int k = 0; k < IRR_QUANTIZE_OPERANDS; k++)
                operands[k] = r->src[k][row * r->stride[k] + i * r->step[k]];
            r->dst[row * r->dst_stride + i] = quantize_one(operands, r->steps);
        }
}

typedef struct quantize_job {
    void (*quantize)(const irr_quantize_rows *rows);
    float steps;
} quantize_job;

static void quantize_block(const void *argument, const irr_block *block) {
    const quantize_job *job = argument;
    irr_quantize_rows rows = {.dst = block->data[0],
                              .dst_stride = block->row_stride[0],
                              .rows = block->rows,
                              .length = block->length,
                              .steps = job->steps};
    for (int k = 0; k < IRR_QUANTIZE_OPERANDS; k++) {
        rows.src[k] = block->data[k + 1];
        rows.stride[k] = block->row_stride[k + 1];
        rows.step[k] = block->step[k + 1];
    }
    job->quantize(&rows);
}

static irr_status run_with(const irr_call *call, void (*quantize)(const irr_quantize_rows *), double cycles) {
    const quantize_job job = {quantize, ((const quantize_params *)call->node->params)->steps};
    return irr_elementwise_run(call, cycles, quantize_block, &job);
}

static irr_status run_reference(const irr_call *call) {
    return run_with(call, quantize_plainly, 30);
}

static irr_status run_vector(const irr_call *call) {
    return run_with(call, IRR_KERNELS_FOR(irr_quantize_kernels, irr_node_features(call->node))->quantize, 0);
}

static void offer_quantize(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "quantize", .run = run_vector, .pitched = true};
    if (((const quantize_params *)node->params)->steps <= IRR_QUANTIZE_MOST_STEPS)
        irr_elementwise_offer(node, offers, &impl, 0.2);
}

const irr_op irr_quantize_ops[] = {
    {.type = "FakeQuantize",
     .min_inputs = 5,
     .max_inputs = 5,
     .params_size = sizeof(quantize_params),
     .infer = infer_quantize,
     .reference = run_reference,
     .offer = offer_quantize},
    {0},
};
