/* A binary convolution with constant weights runs on bits, and takes in the step that usually precedes it. */
#include "layers/convolution/convolution.h"
#include "layers/kernels/quantize.h"
#include "layers/rewrites/patterns.h"

#include <string.h>

/* The elements of a constant that has one for each channel of the data, or one for all; else NULL. */
static const float *by_channel(irr_value *operand, const irr_value *data) {
    const float *elements;
    int axis;
    const bool fits = operand->constant && operand->type == IRR_F32 &&
                      irr_varies_along(operand, data, &axis) && (axis < 0 || axis == 1) &&
                      irr_constant_data(operand, (const void **)&elements) == IRR_OK;
    return fits ? elements : NULL;
}

/* Whether a FakeQuantize is positive just where its input is above a threshold, which is then written. */
static bool read_step(const irr_node *quantize, float *thresholds) {
    const irr_value *data = quantize->in[IRR_QUANTIZE_DATA];
    if (data->type != IRR_F32 || !irr_broadcasts_from_the_end(quantize) ||
        !irr_same_shape(data, quantize->out[0]))
        return false;
    for (int64_t c = 0; c < data->dims[1]; c++) {
        float bounds[IRR_QUANTIZE_OPERANDS];
        for (int port = IRR_INPUT_LOW; port <= IRR_OUTPUT_HIGH; port++) {
            const float *elements = by_channel(quantize->in[port], data);
            if (!elements)
                return false;
            bounds[port] = elements[irr_count(quantize->in[port]) > 1 ? c : 0];
        }
        if (!(bounds[IRR_INPUT_LOW] == bounds[IRR_INPUT_HIGH] && bounds[IRR_OUTPUT_LOW] <= 0 &&
              bounds[IRR_OUTPUT_HIGH] > 0))
            return false;
        thresholds[c] = bounds[IRR_INPUT_LOW];
    }
    return true;
}

irr_status irr_rewrite_binary_convolution(irr_node *node) {
    if (!irr_node_is(node, "BinaryConvolution") || !node->in[1]->constant || node->in[0]->constant)
        return IRR_OK;
    irr_value *inputs[3] = {node->in[0], node->in[1]};
    irr_tensor thresholds = {.type = IRR_F32, .rank = 1, .dims = {inputs[0]->dims[1]}};
    IRR_ALLOCATED(thresholds.data = IRR_NEW(node->graph->region, float, thresholds.dims[0]));
    const irr_node *quantize = irr_made_by(inputs[0], "FakeQuantize");
    if (quantize && read_step(quantize, thresholds.data))
        inputs[0] = quantize->in[IRR_QUANTIZE_DATA];
    else
        memset(thresholds.data, 0, (size_t)thresholds.dims[0] * sizeof(float));
    IRR_TRY(irr_graph_add_constant(node->graph, node->name, &thresholds, &inputs[2]));
    irr_node *signs;
    IRR_TRY(irr_graph_add(node->graph, node, &irr_op_sign_convolution, node->name, 3, inputs, 1, &signs));
    for (int i = 0; i < node->attribute_count; i++)
        IRR_TRY(irr_attr_set(signs, node->attributes[i].key, node->attributes[i].text));
    IRR_TRY(irr_node_infer(signs));
    irr_replace_node(node, signs->out[0]);
    return IRR_OK;
}
