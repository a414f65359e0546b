/* Random numbers. A seed makes a network repeat its numbers, which are not those of another runtime. */
#include "parser/onnx/lowering/terms.h"

/* 0 without a seed, and never 0 with one. */
static unsigned long long seed_of(onnx_call *c) {
    const irr_onnx_attribute *seed = irr_onnx_attribute_of(c, "seed", IRR_ONNX_REAL);
    return seed ? irr_hash(0, &seed->real, sizeof seed->real) >> 33 | 1 : 0;
}

/* Each `stream` of a node has its own numbers. */
static term uniform(onnx_call *c, term shape, double low, double high, int stream) {
    const unsigned long long seed = seed_of(c);
    return typed(layer(c, "RandomUniform-8", IRR_VALUES(shape, real(c, low), real(c, high)),
                       "output_type=f32 global_seed=%llu op_seed=%d", seed, seed ? stream : 0),
                 IRR_F32);
}

static term drawn_shape(onnx_call *c) {
    if (!irr_type_is_float(irr_onnx_type_of(c, "dtype", c->in[0] ? c->in[0]->type : IRR_F32)))
        irr_onnx_invalid(c, "its type is not one of floats");
    return c->in[0] ? shape_of(c, c->in[0]) : irr_onnx_list(c, "shape", 0);
}

static void random_uniform(onnx_call *c) {
    c->out[0] = ranked(uniform(c, drawn_shape(c), irr_onnx_real(c, "low", 0), irr_onnx_real(c, "high", 1), 0),
                       rank_of(c->in[0]));
}

/* By the transform of Box and Muller. */
static void random_normal(onnx_call *c) {
    term shape = drawn_shape(c),
         logarithm = unary(c, "Log", subtract(c, real(c, 1), uniform(c, shape, 0, 1, 0)));
    term y = multiply(c, unary(c, "Sqrt", times(c, logarithm, -2)),
                      unary(c, "Cos", uniform(c, shape, 0, 2 * M_PI, 1)));
    c->out[0] = ranked(plus(c, times(c, y, irr_onnx_real(c, "scale", 1)), irr_onnx_real(c, "mean", 0)),
                       rank_of(c->in[0]));
}

static void bernoulli(onnx_call *c) {
    term hits = compare(c, "Less", uniform(c, shape_of(c, c->in[0]), 0, 1, 0), c->in[0]);
    c->out[0] = cast(c, hits, irr_type_computed(irr_onnx_type_of(c, "dtype", IRR_F32)));
}

static void multinomial(onnx_call *c) {
    const irr_type type = irr_onnx_type_of(c, "dtype", IRR_I32);
    term y = layer(c, "Multinomial-13", IRR_VALUES(c->in[0], whole(c, irr_onnx_int(c, "sample_size", 1))),
                   "convert_type=%s with_replacement=true log_probs=true global_seed=%llu op_seed=0",
                   type_text(type), seed_of(c));
    c->out[0] = ranked(typed(y, irr_type_computed(type)), 2);
}

const irr_onnx_rule irr_onnx_random_rules[] = {
    RULE("RandomUniform", random_uniform, 0, 0),
    RULE("RandomUniformLike", random_uniform, 1, 1),
    RULE("RandomNormal", random_normal, 0, 0),
    RULE("RandomNormalLike", random_normal, 1, 1),
    RULE("Bernoulli", bernoulli, 1, 1),
    RULE("Multinomial", multinomial, 1, 1),
    {0},
};
