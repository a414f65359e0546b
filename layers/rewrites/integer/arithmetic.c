#include "layers/elementwise/activation.h"
#include "layers/rewrites/integer/lowering.h"
#include <math.h>

enum { LONGEST_RUN = 8 };

/* Beyond this, factors might overflow when they are folded. */
#define LARGEST_CONSTANT 1e15F

static irr_status replace(irr_node *node, irr_value *data, int axis, irr_action action) {
    irr_node *added;
    IRR_TRY(irr_start_actions(node, data, axis, &added));
    IRR_TRY(irr_actions_append(added, added->params, action));
    irr_replace_node(node, added->out[0]);
    return IRR_OK;
}

static irr_status with_constant(irr_node *node, int port) {
    static const float minus_one = -1;
    irr_value *data = node->in[port], *constant = node->in[!port];
    const bool slopes = irr_node_is(node, "PReLU"), divides = irr_node_is(node, "Divide"),
               subtracts = irr_node_is(node, "Subtract");
    int axis = 1;
    const bool by_channel =
        slopes && constant->rank == 1 && data->rank >= 2 && constant->dims[0] == data->dims[1];
    if ((!by_channel && !irr_varies_along(constant, data, &axis)) || (port && (slopes || divides)))
        return IRR_OK;
    irr_per_channel array;
    IRR_TRY(irr_per_channel_of(constant, &array));
    for (float *value = (float *)array.values; value < array.values + array.count; value++) {
        *value = divides ? 1 / *value : subtracts && !port ? -*value : *value;
        if (!(fabsf(*value) < LARGEST_CONSTANT))
            return IRR_OK;
    }
    irr_action action = {slopes ? IRR_ACTION_ACTIVATE : IRR_ACTION_AFFINE, .activation.kind = IRR_ACT_PRELU};
    *(subtracts || irr_node_is(node, "Add") ? &action.bias : &action.gain) = array;
    if (subtracts && port)
        action.gain = (irr_per_channel){&minus_one, 1};
    return replace(node, data, array.count > 1 ? axis : IRR_ANY_AXIS, action);
}

static bool find_spread(const irr_value *operand, const irr_value *out, irr_spread *spread, int *axis) {
    *axis = IRR_ANY_AXIS;
    *spread = irr_same_shape(operand, out) ? IRR_SPREAD_WHOLE : IRR_SPREAD_SCALAR;
    if (*spread == IRR_SPREAD_WHOLE || irr_count(operand) == 1)
        return true;
    *spread = IRR_SPREAD_CHANNELS;
    if (irr_varies_along(operand, out, axis))
        return true;
    *spread = IRR_SPREAD_IMAGES;
    *axis = 1;
    return operand->rank == out->rank && operand->dims[0] == out->dims[0] &&
           operand->dims[1] == out->dims[1] && irr_count(operand) == out->dims[0] * out->dims[1];
}

static irr_status with_operand(irr_node *node, int port) {
    const bool adds = irr_node_is(node, "Add");
    irr_spread spread;
    int axis;
    if ((!adds && !irr_node_is(node, "Multiply")) ||
        !find_spread(node->in[!port], node->out[0], &spread, &axis))
        return IRR_OK;
    irr_node *added;
    IRR_TRY(irr_start_actions(node, node->in[port], axis, &added));
    IRR_TRY(
        irr_append_operand(added, adds ? IRR_COMBINE_ADD : IRR_COMBINE_MULTIPLY, node->in[!port], spread));
    irr_replace_node(node, added->out[0]);
    return IRR_OK;
}

static bool is_binary(const irr_node *node) {
    static const char *const types[] = {"Add", "Subtract", "Multiply", "Divide", "PReLU"};
    for (int i = 0; i < IRR_LENGTH(types); i++)
        if (irr_node_is(node, types[i]))
            return irr_broadcasts_from_the_end(node);
    return false;
}

irr_status irr_lower_arithmetic(irr_node *node, bool anyway) {
    static const float minus_one = -1;
    if (!node->input_count || node->output_count != 1 || node->fused)
        return IRR_OK;
    const irr_value *out = node->out[0];
    const bool binary = is_binary(node);
    const int port = binary && (node->in[0]->constant || !irr_same_shape(node->in[0], out));
    irr_value *data = node->in[port];
    if (out->sized_at_run_time || out->type != IRR_F32 || !irr_count(out) || data->type != IRR_F32 ||
        data->constant || !irr_same_shape(data, out))
        return IRR_OK;
    if (!anyway && !irr_is_integer_made(data) &&
        !(binary && irr_same_shape(node->in[!port], out) && irr_is_integer_made(node->in[!port])))
        return IRR_OK;
    irr_action action = {.kind = IRR_ACTION_ACTIVATE};
    if (binary)
        return node->in[!port]->constant ? with_constant(node, port) : with_operand(node, port);
    if (irr_node_is(node, "Negative"))
        return replace(node, data, IRR_ANY_AXIS, (irr_action){IRR_ACTION_AFFINE, .gain = {&minus_one, 1}});
    return irr_activation_of(node, &action.activation) ? replace(node, data, IRR_ANY_AXIS, action) : IRR_OK;
}

irr_status irr_lower_arithmetic_before(const irr_value *value) {
    for (int i = 0; i < LONGEST_RUN && value->use_count == 1 && !irr_actions_of(value->producer); i++) {
        IRR_TRY(irr_lower_arithmetic(value->producer, true));
        if (!irr_actions_of(value->producer))
            break;
        value = value->producer->in[0];
    }
    return IRR_OK;
}
