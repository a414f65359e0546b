#include "layers/statistics/batch_norm.h"
#include "layers/common/operands.h"

#include <math.h>

enum { MEAN = 3, VARIANCE };

static irr_status infer_batch_norm(irr_node *node) {
    const int data = irr_batch_norm_data_port(node);
    const irr_value *x = node->in[data];
    IRR_TRY(irr_expect_rank(node, data, 2, IRR_MAX_RANK));
    IRR_TRY(irr_attr_float(node, "epsilon", node->params));
    for (int port = 0; port <= VARIANCE; port++) {
        IRR_TRY(irr_expect_float(node, port));
        if (port != data)
            IRR_TRY(irr_expect_shape(node, port, 1, &x->dims[1]));
    }
    return irr_value_set(node->out[0], IRR_F32, x->rank, x->dims);
}

void irr_batch_norm_map(const irr_node *node, const void *const *inputs, int64_t channel, float *scale,
                        float *shift) {
    const int first = irr_batch_norm_data_port(node) ? 0 : 1;
    const float *gamma = inputs[first], *beta = inputs[first + 1], *mean = inputs[MEAN],
                *variance = inputs[VARIANCE];
    const double factor = gamma[channel] / sqrt((double)variance[channel] + *(const float *)node->params);
    *scale = (float)factor;
    *shift = (float)(beta[channel] - mean[channel] * factor);
}

static void map_planes(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_value *y = call->node->out[0];
    const int64_t size = irr_dims_product(y->dims, 2, y->rank);
    const float *src = call->in[irr_batch_norm_data_port(call->node)];
    for (int64_t plane = begin; plane < end; plane++) {
        float scale, shift;
        irr_batch_norm_map(call->node, call->in, plane % y->dims[1], &scale, &shift);
        for (int64_t at = plane * size; at < (plane + 1) * size; at++)
            ((float *)call->out[0])[at] = src[at] * scale + shift;
    }
}

static irr_status run_batch_norm(const irr_call *call) {
    const irr_value *y = call->node->out[0];
    irr_parallel(call, y->dims[0] * y->dims[1], 50 + (double)irr_dims_product(y->dims, 2, y->rank),
                 map_planes, (void *)call);
    return IRR_OK;
}

const irr_op irr_batch_norm_ops[] = {
    {.type = "BatchNormInference",
     .min_inputs = 5,
     .max_inputs = 5,
     .params_size = sizeof(float),
     .infer = infer_batch_norm,
     .reference = run_batch_norm},
    {0},
};
