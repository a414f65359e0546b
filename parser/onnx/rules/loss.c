/* The losses of classification. */
#include "parser/onnx/lowering/terms.h"

static void negative_log_likelihood(onnx_call *c) {
    enum { MEAN, SUM, NONE };
    const irr_onnx_attribute *ignored = irr_onnx_attribute_of(c, "ignore_index", IRR_ONNX_INTEGER);
    const int reduction = irr_onnx_choice(c, "reduction", "mean|sum|none");
    term target = cast(c, c->in[1], IRR_I64), zero = real(c, 0);
    term counted = compare(c, "NotEqual", target, whole(c, ignored ? ignored->integer : INT32_MIN));
    term label = choose(c, counted, target, whole(c, 0));
    term picked =
        layer(c, "GatherElements-6", IRR_VALUES(c->in[0], unsqueeze(c, label, LIST(c, 1))), "axis=1");
    term weight = choose(c, counted, c->in[2] ? gather(c, c->in[2], label, 0) : real(c, 1), zero);
    term loss =
        choose(c, counted, multiply(c, unary(c, "Negative", squeeze(c, picked, LIST(c, 1))), weight), zero);
    if (reduction != NONE)
        loss = reduce(c, "ReduceSum", as_vector(c, loss), LIST(c, 0), false);
    c->out[0] = reduction == MEAN
                    ? divide(c, loss, reduce(c, "ReduceSum", as_vector(c, weight), LIST(c, 0), false))
                    : loss;
}

static void softmax_cross_entropy(onnx_call *c) {
    c->out[1] = layer(c, "LogSoftmax-5", 1, c->in, "axis=1");
    irr_onnx_apply(c, "NegativeLogLikelihoodLoss", IRR_VALUES(c->out[1], c->in[1], c->in[2]));
}

const irr_onnx_rule irr_onnx_loss_rules[] = {
    RULE("NegativeLogLikelihoodLoss", negative_log_likelihood, 2, 3),
    RULE("SoftmaxCrossEntropyLoss", softmax_cross_entropy, 2, 3),
    {0},
};
