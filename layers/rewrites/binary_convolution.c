/* A binary convolution is an ordinary one of signs, and runs on those kernels. */
#include "layers/convolution/convolution.h"
#include "layers/kernels/quantize.h"
#include "layers/rewrites/patterns.h"
#include "runtime/graph/emitter.h"

static bool is_everywhere(irr_value *value, float number) {
    const float *elements;
    bool is = value->constant && value->type == IRR_F32 &&
              irr_constant_data(value, (const void **)&elements) == IRR_OK;
    for (int64_t i = 0; is && i < irr_count(value); i++)
        is = elements[i] == number;
    return is;
}

/* As files usually have it. */
static bool is_zero_or_one(const irr_value *input) {
    const irr_node *quantize = irr_made_by(input, "FakeQuantize");
    int64_t levels = 0;
    return quantize && irr_attr_int(quantize, "levels", &levels) == IRR_OK && levels == 2 &&
           is_everywhere(quantize->in[IRR_OUTPUT_LOW], 0) && is_everywhere(quantize->in[IRR_OUTPUT_HIGH], 1);
}

/* 1 where the input is positive and -1 elsewhere, less `offset`. As a FakeQuantize, whose third level is for
 * the padding, it takes the convolution to the integer kernels. */
static irr_status add_signs(irr_node *node, irr_value *input, float offset, irr_value **signs) {
    irr_emitter e = irr_emitter_before(node);
    irr_value *zero = irr_emit_scalar(&e, IRR_F32, 0);
    if (!is_zero_or_one(input)) {
        irr_value *positive = irr_emit(&e, "Greater", IRR_VALUES(input, zero), NULL);
        input = irr_emit(&e, "Convert", IRR_VALUES(positive), "destination_type=f32");
    }
    irr_value *inputs[] = {input, zero, irr_emit_scalar(&e, IRR_F32, 1),
                           irr_emit_scalar(&e, IRR_F32, -1 - offset),
                           irr_emit_scalar(&e, IRR_F32, 1 - offset)};
    *signs = irr_emit(&e, "FakeQuantize", IRR_LENGTH(inputs), inputs, "levels=3");
    return e.status;
}

/* The data is taken less the pad value, so that zeros pad it. The correction is what that leaves out. */
static irr_status add_weights(irr_node *node, float pad_value, irr_value **weights, irr_value **correction) {
    const irr_filter *filter = node->params;
    irr_tensor signs = irr_value_tensor(node->in[1]),
               sums = {.rank = node->out[0]->rank, .dims = {1, filter->dst_channels, 1, 1, 1}};
    const void *bits;
    IRR_TRY(irr_constant_data(node->in[1], &bits));
    signs.type = IRR_I8;
    IRR_ALLOCATED(signs.data = IRR_NEW(node->graph->region, int8_t, irr_count(node->in[1])));
    IRR_ALLOCATED(sums.data = IRR_NEW(node->graph->region, float, filter->dst_channels));
    for (int64_t i = 0; i < irr_count(node->in[1]); i++) {
        const bool positive = irr_binary_weight(node->in[1]->type, bits, i);
        ((int8_t *)signs.data)[i] = positive ? 1 : -1;
        ((float *)sums.data)[i / (filter->src_channels * filter->taps)] += positive ? pad_value : -pad_value;
    }
    IRR_TRY(irr_graph_add_constant(node->graph, node->name, &signs, weights));
    IRR_TRY(irr_insert_convert(node, *weights, IRR_F32, weights));
    return irr_graph_add_constant(node->graph, node->name, &sums, correction);
}

irr_status irr_rewrite_binary_convolution(irr_node *node) {
    if (!irr_node_is(node, "BinaryConvolution") || !node->in[1]->constant)
        return IRR_OK;
    float pad_value = 0;
    IRR_TRY(irr_attr_float(node, "pad_value", &pad_value));
    irr_value *operands[2], *terms[2], *sum;
    IRR_TRY(add_signs(node, node->in[0], pad_value, &operands[0]));
    IRR_TRY(add_weights(node, pad_value, &operands[1], &terms[1]));
    irr_node *dense;
    IRR_TRY(irr_graph_add(node->graph, node, irr_find_op("Convolution"), node->name, 2, operands, 1, &dense));
    for (int i = 0; i < node->attribute_count; i++)
        IRR_TRY(irr_attr_set(dense, node->attributes[i].key, node->attributes[i].text));
    IRR_TRY(irr_node_infer(dense));
    terms[0] = dense->out[0];
    IRR_TRY(irr_insert_layer(node, "Add", NULL, 2, terms, &sum));
    irr_replace_node(node, sum);
    return IRR_OK;
}
