#include "layers/rewrites/integer/codes.h"
#include "layers/quantized/filter.h"
#include "layers/quantized/matmul.h"
#include "layers/quantized/pooling.h"
#include "layers/quantized/requantize.h"

irr_value *irr_codes_behind(const irr_value *value) {
    const irr_node *node = value->producer;
    const bool only_decodes = node->op == &irr_op_requantize && !irr_actions_of(node)->first->next;
    return only_decodes && node->in[0]->quantization ? node->in[0] : NULL;
}

irr_actions *irr_actions_of(const irr_node *node) {
    if (node->op == &irr_op_byte_filter)
        return &((irr_byte_filter *)node->params)->actions;
    if (node->op == &irr_op_byte_matmul)
        return &((irr_byte_matmul *)node->params)->actions;
    if (node->op == &irr_op_byte_pool && ((const irr_byte_pool *)node->params)->mean)
        return &((irr_byte_pool *)node->params)->actions;
    return node->op == &irr_op_requantize ? node->params : NULL;
}

bool irr_is_integer_made(const irr_value *value) {
    return irr_codes_behind(value) || (value->use_count == 1 && irr_actions_of(value->producer));
}

static irr_status add_node(irr_node *before, const irr_node *model, const irr_op *op, int input_count,
                           irr_value *const *inputs, irr_node **added) {
    IRR_TRY(irr_graph_add(model->graph, before, op, model->name, input_count, inputs, 1, added));
    IRR_ALLOCATED((*added)->params = irr_region_alloc(model->graph->region, 1, op->params_size));
    return IRR_OK;
}

static irr_status start_by_decoding(irr_node *node, int axis) {
    irr_actions *actions = node->params;
    actions->axis = axis;
    return irr_actions_append(node, actions,
                              (irr_action){IRR_ACTION_DECODE, .grid = node->in[0]->quantization});
}

irr_status irr_hold_as_codes(irr_value *value, const irr_quantization *grid) {
    irr_node *decoder;
    IRR_TRY(add_node(value->producer->next, value->producer, &irr_op_requantize, 1, &value, &decoder));
    decoder->type = "Dequantize";
    decoder->out[0]->label = value->label;
    IRR_TRY(irr_value_set(decoder->out[0], IRR_F32, value->rank, value->dims));
    irr_value_replace_uses(value, decoder->out[0]);
    irr_node_set_input(decoder, 0, value);
    value->type = IRR_U8;
    value->quantization = grid;
    return start_by_decoding(decoder, irr_grid_axis(grid));
}

irr_status irr_add_in_place_of(irr_node *model, const irr_op *op, int input_count, irr_value *const *inputs,
                               irr_node **added) {
    IRR_TRY(add_node(model, model, op, input_count, inputs, added));
    (*added)->type = model->type;
    (*added)->fused = model->fused;
    (*added)->flops = model->flops;
    return irr_value_set((*added)->out[0], IRR_F32, model->out[0]->rank, model->out[0]->dims);
}

/* Codes whose grid runs along another axis than the node's actions are left to their decoder. */
static irr_value *codes_or_floats(irr_value *value, int *axis) {
    irr_value *codes = irr_codes_behind(value);
    return codes && irr_join_axes(axis, irr_grid_axis(codes->quantization)) ? codes : value;
}

irr_status irr_start_actions(irr_node *model, irr_value *data, int axis, irr_node **added) {
    data = codes_or_floats(data, &axis);
    IRR_TRY(irr_add_in_place_of(model, &irr_op_requantize, 1, &data, added));
    return start_by_decoding(*added, axis);
}

irr_status irr_append_operand(irr_node *node, irr_combination combination, irr_value *operand,
                              irr_spread spread) {
    irr_actions *actions = irr_actions_of(node);
    if (operand->rank == node->out[0]->rank)
        operand = codes_or_floats(operand, &actions->axis);
    IRR_TRY(irr_node_append_input(node, operand));
    return irr_actions_append(node, actions,
                              (irr_action){IRR_ACTION_COMBINE, .grid = operand->quantization,
                                           .combination = combination, .spread = spread,
                                           .port = node->input_count - 1});
}

irr_status irr_per_channel_of(irr_value *constant, irr_per_channel *array) {
    const float *values;
    IRR_TRY(irr_constant_data(constant, (const void **)&values));
    array->count = 1;
    for (int64_t i = 1; i < irr_count(constant); i++)
        if (values[i] != values[0])
            array->count = irr_count(constant);
    IRR_ALLOCATED(array->values = irr_region_copy(constant->producer->graph->region, values,
                                                  array->count * (int64_t)sizeof(float)));
    return IRR_OK;
}
