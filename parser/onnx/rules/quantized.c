/* Quantisation. Every quantised layer is its float form between a dequantisation and a quantisation, and a
 * quantisation that is undone again is a FakeQuantize: that is what the planner looks for. */
#include "parser/onnx/lowering/terms.h"

enum { PER_TENSOR = IRR_MAX_RANK + 1, MOST_MOVES = 6 };

static bool is_single(term parameter) {
    return parameter->rank == 0 || known_count(parameter) == 1;
}

/* A scale or zero point as floats that broadcast to x. */
static term spread(onnx_call *c, term parameter, term x, int axis, int64_t block) {
    double number;
    if (!parameter || known_scalar(parameter, &number))
        return parameter ? real(c, number) : NULL;
    term floats = cast(c, parameter, IRR_F32);
    if (is_single(parameter) || axis == PER_TENSOR)
        return as_scalar(c, floats);
    if (block <= 0)
        return along(c, floats, x, axis);
    return gather(c, floats, divide(c, count_to(c, dim(c, x, axis)), whole(c, block)), axis);
}

static irr_onnx_codes *codes_of(const onnx_call *c, term x) {
    return x->producer->index > 0 && x == x->producer->out[0] ? &c->reader->codes[x->producer->index - 1]
                                                              : NULL;
}

static void remember(onnx_call *c, term y, irr_onnx_codes codes) {
    irr_onnx_reader *reader = c->reader;
    irr_onnx_codes *all = irr_region_grow(&reader->scratch, reader->codes, reader->code_count, sizeof codes);
    if (!all)
        irr_emit_check(&c->emitter, irr_fail(IRR_ERROR_MEMORY, "out of memory"));
    if (!all || c->emitter.status)
        return;
    reader->codes = all;
    all[reader->code_count++] = codes;
    y->producer->index = reader->code_count;
}

static bool is_positive(term scale) {
    double number = 1;
    int64_t count = 0;
    while (number > 0 && irr_onnx_known(scale, count, &number))
        count++;
    return count && number > 0;
}

static term quantize_as(onnx_call *c, term x, term scale, term zero, irr_type type, int axis, int64_t block) {
    irr_onnx_codes codes = {.source = cast(c, x, IRR_F32),
                            .scale = spread(c, scale, x, axis, block),
                            .zero = is_zero(zero) ? NULL : spread(c, zero, x, axis, block),
                            .range = irr_type_range(type)};
    term steps = divide(c, codes.source, codes.scale);
    if (irr_type_is_float(type))
        return rounded_to(c, add_any(c, steps, codes.zero), type, irr_onnx_int(c, "saturate", 1));
    if (irr_type_bits(type) > 16 || type == IRR_BOOL)
        irr_onnx_refuse(c, "to %s", irr_type_name(type));
    term y = clamp(c, add_any(c, rounded(c, steps), codes.zero), codes.range.least, codes.range.past - 1);
    y = cast(c, y, irr_type_computed(type));
    if (block <= 0 && is_positive(scale))
        remember(c, y, codes);
    return y;
}

static term quantize(onnx_call *c, term x, term scale, term zero, irr_type otherwise) {
    if (!scale)
        irr_onnx_invalid(c, "the output's scale is missing");
    return quantize_as(c, x, scale, zero, zero ? stored_type(zero) : otherwise, PER_TENSOR, 0);
}

/* The number that a code stands for. */
static term level(onnx_call *c, double code, term scale, term zero) {
    double step, offset = 0;
    if (known_scalar(scale, &step) && (!zero || known_scalar(zero, &offset)))
        return real(c, (code - offset) * step);
    return multiply(c, zero ? subtract(c, real(c, code), zero) : real(c, code), scale);
}

static term fake_quantize(onnx_call *c, const irr_onnx_codes *codes, term scale, term zero) {
    const double least = codes->range.least, most = codes->range.past - 1;
    term y = layer(c, "FakeQuantize",
                   IRR_VALUES(codes->source, level(c, least, codes->scale, codes->zero),
                              level(c, most, codes->scale, codes->zero), level(c, least, scale, zero),
                              level(c, most, scale, zero)),
                   "levels=%d auto_broadcast=numpy", (int)(most - least + 1));
    return ranked(y, codes->source->rank);
}

/* A narrow constant is widened in one step. */
static term widened(onnx_call *c, term x, irr_type type) {
    return cast(c, x && irr_onnx_stored(x) && type_of(x) != IRR_F32 ? irr_onnx_stored(x) : x, type);
}

/* Whether the value is made of quantised ones by a few layers that only move or pick them. */
static bool is_moved(const onnx_call *c, term x) {
    static const char *const movers[] = {"MaxPool", "Reshape", "Transpose", "Squeeze", "Unsqueeze"};
    for (int steps = 0; steps < MOST_MOVES && x->producer->op; steps++) {
        int kind = 0;
        while (kind < IRR_LENGTH(movers) && strcmp(x->producer->type, movers[kind]) != 0)
            kind++;
        if (kind == IRR_LENGTH(movers) || x != x->producer->out[0] || !x->producer->input_count ||
            x->producer->input_count > 2)
            return false;
        x = x->producer->in[0];
        if (codes_of(c, x))
            return true;
    }
    return false;
}

/* The layer that gives `model`, on another first input. */
static term again(onnx_call *c, term model, term x) {
    const irr_node *node = model->producer;
    const term inputs[] = {x, node->in[node->input_count - 1]};
    term y = irr_onnx_layer(c, node->output_count, node->type, node->input_count, inputs, NULL);
    y->producer->opset = node->opset;
    for (int i = 0; i < node->attribute_count; i++)
        irr_emit_attribute(&c->emitter, y, node->attributes[i].key, node->attributes[i].text);
    for (int i = 1; i < node->output_count; i++)
        typed(sibling(y, i), node->out[i]->type);
    return ranked(y, model->rank);
}

/* Recurses on the moves, which are few. */
static term dequantize_along(onnx_call *c, term x, term scale, term zero, int axis, int64_t block) {
    if (!x || !scale) {
        irr_onnx_invalid(c, "a quantised input or its scale is missing");
        return &c->stand_in;
    }
    if (!codes_of(c, x) && known_count(scale) == 1 && is_positive(scale) && is_moved(c, x)) {
        term y = again(c, x, dequantize_along(c, x->producer->in[0], scale, zero, PER_TENSOR, 0));
        remember(c, x,
                 (irr_onnx_codes){y, spread(c, scale, x, PER_TENSOR, 0), spread(c, zero, x, PER_TENSOR, 0),
                                  irr_type_range(x->type), y, scale, zero});
        return y;
    }
    irr_onnx_codes *codes = block <= 0 ? codes_of(c, x) : NULL;
    if (codes && codes->restored && is_single(scale) && codes->restored_scale == scale &&
        codes->restored_zero == zero)
        return codes->restored;
    term step = spread(c, scale, x, axis, block),
         offset = is_zero(zero) ? NULL : spread(c, zero, x, axis, block);
    if (codes) {
        codes->restored_scale = scale;
        codes->restored_zero = zero;
        return codes->restored = fake_quantize(c, codes, step, offset);
    }
    term y = widened(c, x, IRR_F32);
    return ranked(multiply(c, offset ? subtract(c, y, offset) : y, step), x->rank);
}

/* Inputs `port` to `port + 2` are codes, a scale and a zero point. */
static term dequantize(onnx_call *c, int port, int axis) {
    return dequantize_along(c, c->in[port], c->in[port + 1], c->in[port + 2], axis, 0);
}

static void quantize_linear(onnx_call *c) {
    const irr_type type = irr_onnx_type_of(c, "output_dtype", c->in[2] ? stored_type(c->in[2]) : IRR_U8);
    c->out[0] = quantize_as(c, c->in[0], c->in[1], c->in[2], type, irr_onnx_axis(c, "axis", 1),
                            irr_onnx_int(c, "block_size", 0));
}

static void dequantize_linear(onnx_call *c) {
    c->out[0] = dequantize_along(c, c->in[0], c->in[1], c->in[2], irr_onnx_axis(c, "axis", 1),
                                 irr_onnx_int(c, "block_size", 0));
}

/* ---- Layers from codes to codes ---- */

/* A bias counts in steps of the product of the two scales. */
static term scaled_bias(onnx_call *c, term bias, term first_scale, term second_scale) {
    return bias ? multiply(c, cast(c, bias, IRR_F32), multiply(c, first_scale, second_scale)) : NULL;
}

static void qlinear_convolution(onnx_call *c) {
    term *in = c->in, x = dequantize(c, 0, PER_TENSOR), w = dequantize(c, 3, 0);
    term y = irr_onnx_apply(c, "Conv", IRR_VALUES(x, w, scaled_bias(c, in[8], in[1], in[4])));
    c->out[0] = quantize(c, y, in[6], in[7], IRR_U8);
}

/* Parameters of more than one axis broadcast as they are. */
static term dequantize_matrix(onnx_call *c, int port, int axis) {
    term *in = c->in + port;
    if (in[1]->rank < 2)
        return dequantize(c, port, axis);
    return multiply(c, subtract(c, cast(c, in[0], IRR_F32), cast(c, in[2], IRR_F32)), in[1]);
}

static void qlinear_matmul(onnx_call *c) {
    term a = dequantize_matrix(c, 0, -2), b = dequantize_matrix(c, 3, -1);
    c->out[0] = quantize(c, matmul(c, a, b, false, false), c->in[6], c->in[7], IRR_U8);
}

static void qgemm(onnx_call *c) {
    term *in = c->in, a = dequantize(c, 0, PER_TENSOR),
         b = dequantize(c, 3, irr_onnx_int(c, "transB", 0) ? 0 : 1);
    term bias = scaled_bias(c, in[6], in[1], in[4]);
    term y = irr_onnx_apply(c, "Gemm",
                            IRR_VALUES(a, b, bias ? times(c, bias, irr_onnx_real(c, "alpha", 1)) : NULL));
    c->out[0] = in[7] ? quantize(c, y, in[7], in[8], type_of(in[0])) : y;
}

static void qlinear_unary(onnx_call *c) {
    if (irr_onnx_int(c, "channels_last", 0))
        irr_onnx_refuse(c, "channels_last");
    c->opset = irr_onnx_int(c, "opset", 13);
    term y = irr_onnx_apply(c, c->rule->layer, IRR_VALUES(dequantize(c, 0, PER_TENSOR)));
    c->out[0] = quantize(c, y, c->in[3], c->in[4], type_of(c->in[0]));
}

static void qlinear_binary(onnx_call *c) {
    term y = binary(c, c->rule->layer, dequantize(c, 0, PER_TENSOR), dequantize(c, 3, PER_TENSOR));
    c->out[0] = quantize(c, y, c->in[6], c->in[7], type_of(c->in[0]));
}

static void qlinear_concat(onnx_call *c) {
    const int count = (c->input_count - 2) / 3;
    term *parts = irr_onnx_scratch(c, count, sizeof(term));
    if (c->input_count != 2 + 3 * count)
        irr_onnx_invalid(c, "its inputs do not come in threes");
    if (c->emitter.status)
        return;
    for (int i = 0; i < count; i++)
        parts[i] = dequantize(c, 2 + 3 * i, PER_TENSOR);
    c->out[0] =
        quantize(c, concat(c, irr_onnx_axis(c, "axis", END), count, parts), c->in[0], c->in[1], IRR_U8);
}

/* ---- Dynamic quantisation, layer for layer as OpenVINO's converter spells it ---- */

static void dynamic_quantize(onnx_call *c) {
    term x = c->in[0], axes = axes_from(c, x, 0);
    term high = binary(c, "Maximum", real(c, 0), ranked(reduce(c, "ReduceMax", x, axes, false), 0));
    term low = binary(c, "Minimum", real(c, 0), ranked(reduce(c, "ReduceMin", x, axes, false), 0));
    term span = subtract(c, high, low), scale = times(c, span, 1.0 / 255);
    term zero = cast(c, clamp(c, rounded(c, divide(c, subtract(c, real(c, 0), low), scale)), 0, 255), IRR_U8);
    term steps = rounded(c, divide(c, times(c, x, 255), span));
    c->out[0] = cast(c, clamp(c, add(c, steps, cast(c, zero, IRR_F32)), 0, 255), IRR_U8);
    c->out[1] = scale;
    c->out[2] = zero;
}

static term centred(onnx_call *c, term x, term zero, int axis) {
    term y = widened(c, x, IRR_I32);
    if (is_zero(zero))
        return y;
    term offset = cast(c, zero, IRR_I32);
    return subtract(c, y, zero->rank == 1 && !is_single(zero) ? along(c, offset, x, axis) : offset);
}

static term integer_product(onnx_call *c, term a, term b, term a_zero, term b_zero) {
    return matmul(c, centred(c, a, a_zero, -2), centred(c, b, b_zero, -1), false, false);
}

static void matmul_integer(onnx_call *c) {
    c->out[0] = integer_product(c, c->in[0], c->in[1], c->in[2], c->in[3]);
}

static void convolution_integer(onnx_call *c) {
    irr_onnx_apply(c, "Conv",
                   IRR_VALUES(centred(c, c->in[0], c->in[2], 1), centred(c, c->in[1], c->in[3], 0)));
}

static void matmul_integer_to_float(onnx_call *c) {
    term *in = c->in, sums = cast(c, integer_product(c, in[0], in[1], in[4], in[5]), IRR_F32);
    c->out[0] = add_any(c, multiply(c, sums, multiply(c, in[2], in[3])), in[6]);
}

static void dynamic_quantize_matmul(onnx_call *c) {
    term *in = c->in;
    dynamic_quantize(c);
    irr_onnx_apply(c, MICROSOFT "MatMulIntegerToFloat",
                   IRR_VALUES(c->out[0], in[1], c->out[1], in[2], c->out[2], in[3], in[4]));
}

#define QLINEAR_UNARY(name) RULE(MICROSOFT "QLinear" name, qlinear_unary, 2, 5, .layer = (name))

const irr_onnx_rule irr_onnx_quantized_rules[] = {
    RULE("QuantizeLinear", quantize_linear, 2, 3, .ignored = " saturate precision "),
    RULE("DequantizeLinear", dequantize_linear, 2, 3, .ignored = " output_dtype "),
    RULE(MICROSOFT "QuantizeLinear", quantize_linear, 2, 3),
    RULE(MICROSOFT "DequantizeLinear", dequantize_linear, 2, 3),
    RULE("QLinearConv", qlinear_convolution, 8, 9),
    RULE("QLinearMatMul", qlinear_matmul, 8, 8),
    RULE(MICROSOFT "QGemm", qgemm, 6, 9),
    RULE(MICROSOFT "QLinearAdd", qlinear_binary, 2, 8, .layer = "Add"),
    RULE(MICROSOFT "QLinearMul", qlinear_binary, 2, 8, .layer = "Multiply"),
    RULE(MICROSOFT "QLinearConcat", qlinear_concat, 5, IRR_MANY),
    QLINEAR_UNARY("Sigmoid"),
    QLINEAR_UNARY("LeakyRelu"),
    QLINEAR_UNARY("Softmax"),
    QLINEAR_UNARY("AveragePool"),
    QLINEAR_UNARY("GlobalAveragePool"),
    RULE("DynamicQuantizeLinear", dynamic_quantize, 1, 1),
    RULE("MatMulInteger", matmul_integer, 2, 4),
    RULE("ConvInteger", convolution_integer, 2, 4),
    RULE(MICROSOFT "MatMulIntegerToFloat", matmul_integer_to_float, 4, 7),
    RULE(MICROSOFT "DynamicQuantizeMatMul", dynamic_quantize_matmul, 3, 5),
    {0},
};
