/* Activations. */
#include "parser/onnx/lowering/terms.h"

static void plain(onnx_call *c) {
    c->out[0] = unary(c, c->rule->layer, c->in[0]);
}

static term with_number(onnx_call *c, const char *type, term x, double number) {
    return ranked(layer(c, type, IRR_VALUES(x, real(c, number)), NULL), x->rank);
}

static void with_numbers(onnx_call *c, const char *type, double first, double second) {
    c->out[0] =
        ranked(layer(c, type, IRR_VALUES(c->in[0], real(c, first), real(c, second)), NULL), c->in[0]->rank);
}

static void leaky_relu(onnx_call *c) {
    c->out[0] = with_number(c, "PReLU", c->in[0], irr_onnx_real(c, "alpha", 0.01F));
}

/* PReLU lays a vector along the channels, as ONNX did before opset 7. */
static void prelu(onnx_call *c) {
    term x = c->in[0], slope = c->in[1];
    if (c->opset >= 7 && slope->rank < 2 && known_count(slope) != 1)
        slope = expand(c, slope, filled_like(c, shape_of(c, x), 1));
    c->out[0] = type_of(x) == IRR_F32
                    ? ranked(layer(c, "PReLU", IRR_VALUES(x, slope), NULL), x->rank)
                    : choose(c, compare(c, "Less", x, like(c, x, 0)), multiply(c, x, slope), x);
}

static void elu(onnx_call *c) {
    c->out[0] = with_real(c, unary(c, "Elu", c->in[0]), "alpha", irr_onnx_real(c, "alpha", 1));
}

static void celu(onnx_call *c) {
    const float alpha = irr_onnx_real(c, "alpha", 1);
    term x = c->in[0], zero = real(c, 0);
    term below = times(c, plus(c, unary(c, "Exp", divide(c, x, real(c, alpha))), -1), alpha);
    c->out[0] = choose(c, compare(c, "Greater", x, zero), x, below);
}

static void selu(onnx_call *c) {
    with_numbers(c, "Selu", irr_onnx_real(c, "alpha", 1.67326319F), irr_onnx_real(c, "gamma", 1.05070102F));
}

static void hard_sigmoid(onnx_call *c) {
    with_numbers(c, "HardSigmoid", irr_onnx_real(c, "alpha", 0.2F), irr_onnx_real(c, "beta", 0.5F));
}

static void thresholded_relu(onnx_call *c) {
    term x = c->in[0];
    c->out[0] = choose(c, compare(c, "Greater", x, real(c, irr_onnx_real(c, "alpha", 1))), x, real(c, 0));
}

static void shrink(onnx_call *c) {
    term x = cast(c, c->in[0], IRR_F32),
         far = compare(c, "Greater", unary(c, "Abs", x), real(c, irr_onnx_real(c, "lambd", 0.5F)));
    term moved = subtract(c, x, times(c, unary(c, "Sign", x), irr_onnx_real(c, "bias", 0)));
    c->out[0] = cast(c, choose(c, far, moved, real(c, 0)), type_of(c->in[0]));
}

static term gelu_of(onnx_call *c, term x, bool by_tanh) {
    return ranked(layer(c, "Gelu-7", IRR_VALUES(x), "approximation_mode=%s", by_tanh ? "TANH" : "ERF"),
                  x->rank);
}

/* These two have a second input if they are gates. */
static void gelu(onnx_call *c) {
    term y = gelu_of(c, c->in[0], irr_onnx_choice(c, "approximate", "none|tanh"));
    c->out[0] = c->in[1] ? multiply(c, y, c->in[1]) : y;
}

static void swish(onnx_call *c) {
    term y = with_number(c, "Swish-4", c->in[0], irr_onnx_real(c, "alpha", 1));
    c->out[0] = c->in[1] ? multiply(c, y, c->in[1]) : y;
}

static void quick_gelu(onnx_call *c) {
    c->out[0] = with_number(c, "Swish-4", c->in[0], irr_onnx_real(c, "alpha", 1.702F));
}

static void bias_gelu(onnx_call *c) {
    c->out[0] = gelu_of(c, add_any(c, c->in[0], c->in[1]), false);
}

static void fast_gelu(onnx_call *c) {
    c->out[0] = gelu_of(c, add_any(c, c->in[0], c->in[1]), true);
}

#define PLAIN(name, type) RULE(name, plain, 1, 1, .layer = (type))

const irr_onnx_rule irr_onnx_activation_rules[] = {
    PLAIN("Relu", "ReLU"),
    PLAIN("Sigmoid", "Sigmoid"),
    PLAIN("Tanh", "Tanh"),
    PLAIN("HardSwish", "HSwish-4"),
    PLAIN("Mish", "Mish-4"),
    PLAIN("Softplus", "SoftPlus-4"),
    PLAIN("Softsign", "SoftSign-9"),
    RULE("LeakyRelu", leaky_relu, 1, 1),
    RULE("PRelu", prelu, 2, 2),
    RULE("Elu", elu, 1, 1),
    RULE("Celu", celu, 1, 1),
    RULE("Selu", selu, 1, 1),
    RULE("HardSigmoid", hard_sigmoid, 1, 1),
    RULE("ThresholdedRelu", thresholded_relu, 1, 1),
    RULE("Shrink", shrink, 1, 1),
    RULE("Gelu", gelu, 1, 1),
    RULE("GeGLU", gelu, 2, 2),
    RULE("Swish", swish, 1, 1),
    RULE("SwiGLU", swish, 2, 2),
    RULE(MICROSOFT "Gelu", gelu, 1, 1),
    RULE(MICROSOFT "BiasGelu", bias_gelu, 2, 2),
    RULE(MICROSOFT "FastGelu", fast_gelu, 1, 2),
    RULE(MICROSOFT "QuickGelu", quick_gelu, 1, 1),
    {0},
};
