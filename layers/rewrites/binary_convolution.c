/* A binary convolution is an ordinary one of signs, and runs on those kernels. */
#include "layers/convolution.h"
#include "layers/rewrites/rewrites.h"

static irr_status add_scalar(irr_node *node, irr_type type, double number, irr_value **value) {
    irr_tensor tensor = {.type = type, .data = irr_region_alloc(node->graph->region, 1, sizeof(double))};
    IRR_ALLOCATED(tensor.data);
    irr_store_real(type, tensor.data, 0, number);
    return irr_graph_add_constant(node->graph, node->name, &tensor, value);
}

static irr_status add_layer(irr_node *before, const char *type, int count, irr_value *const *inputs,
                            irr_value **output) {
    irr_node *node;
    IRR_TRY(irr_graph_add(before->graph, before, irr_find_op(type), before->name, count, inputs, 1, &node));
    *output = node->out[0];
    return irr_node_infer(node);
}

/* 1 where the input is positive and -1 elsewhere, less `offset`. */
static irr_status add_signs(irr_node *node, irr_value *input, float offset, irr_value **signs) {
    irr_value *compared[2] = {input}, *selected[3];
    IRR_TRY(add_scalar(node, input->type, 0, &compared[1]));
    IRR_TRY(add_layer(node, "Greater", 2, compared, &selected[0]));
    IRR_TRY(add_scalar(node, IRR_F32, 1 - offset, &selected[1]));
    IRR_TRY(add_scalar(node, IRR_F32, -1 - offset, &selected[2]));
    return add_layer(node, "Select", 3, selected, signs);
}

/* The data is taken less the pad value, so that zeros pad it; this is what that leaves out of each channel.
 */
static irr_status add_correction(irr_node *node, irr_value *weights, float pad_value,
                                 irr_value **correction) {
    const irr_conv *conv = node->params;
    const float *signs;
    IRR_TRY(irr_constant_data(weights, (const void **)&signs));
    irr_tensor tensor = {
        .type = IRR_F32, .rank = node->out[0]->rank, .dims = {1, conv->out_channels, 1, 1, 1}};
    float *sums = tensor.data = IRR_NEW(node->graph->region, float, conv->out_channels);
    IRR_ALLOCATED(sums);
    for (int64_t i = 0; i < irr_count(weights); i++)
        sums[i / conv->weights.out] += pad_value * signs[i];
    return irr_graph_add_constant(node->graph, node->name, &tensor, correction);
}

irr_status irr_rewrite_binary_convolution(irr_node *node) {
    if (!irr_node_is(node, "BinaryConvolution") || !node->in[1]->constant || node->in[1]->type == IRR_BOOL)
        return IRR_OK;
    float pad_value = 0;
    IRR_TRY(irr_attr_float(node, "pad_value", &pad_value));
    irr_value *operands[2], *terms[2], *sum;
    IRR_TRY(add_signs(node, node->in[0], pad_value, &operands[0]));
    IRR_TRY(add_signs(node, node->in[1], 0, &operands[1]));
    irr_node *dense;
    IRR_TRY(irr_graph_add(node->graph, node, irr_find_op("Convolution"), node->name, 2, operands, 1, &dense));
    for (int i = 0; i < node->attribute_count; i++)
        IRR_TRY(irr_attr_set(dense, node->attributes[i].key, node->attributes[i].text));
    IRR_TRY(irr_node_infer(dense));
    terms[0] = dense->out[0];
    IRR_TRY(add_correction(node, operands[1], pad_value, &terms[1]));
    IRR_TRY(add_layer(node, "Add", 2, terms, &sum));
    irr_node_take_output(sum->producer, 0, node->out[0]);
    irr_graph_remove(node);
    return IRR_OK;
}
