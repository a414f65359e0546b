#include "layers/common/stored_weight.h"
#include <string.h>

/* A caller's own layer may have the name of a built-in one. */
static bool made_by(const irr_value *value, const char *type) {
    const irr_node *node = value->producer;
    return !strcmp(node->op->type, type) && node->op == node->graph->context->dialect->find(type);
}

/* Whether a parameter is one value, or varies along adjacent axes of the data as those before it do. */
static bool lines_up(const irr_value *parameter, const irr_value *data, irr_stored_weight *stored) {
    const int64_t count = irr_count(parameter);
    if (count == 1)
        return true;
    int first = 0, past = parameter->rank;
    while (parameter->dims[first] == 1)
        first++;
    while (parameter->dims[past - 1] == 1)
        past--;
    const int shift = data->rank - parameter->rank;
    const int64_t run = irr_dims_product(data->dims, shift + past, data->rank);
    if (count != irr_dims_product(data->dims, shift + first, shift + past) ||
        (stored->count > 1 && (stored->count != count || stored->run != run)))
        return false;
    stored->count = count;
    stored->run = run;
    return true;
}

/* Steps back over an arithmetic layer whose second operand is a parameter. */
static irr_value *take_parameter(irr_stored_weight *stored, const char *type) {
    if (!made_by(stored->codes, type))
        return NULL;
    const irr_node *node = stored->codes->producer;
    const char *rule = irr_attr_text(node, "auto_broadcast");
    if ((rule && strcmp(rule, "numpy") != 0) || !irr_same_shape(node->in[0], node->out[0]) ||
        !lines_up(node->in[1], node->in[0], stored))
        return NULL;
    stored->codes = node->in[0];
    return node->in[1];
}

static bool is_widened(const irr_value *value) {
    const irr_node *node = value->producer;
    return node->op == node->graph->context->dialect->convert && value->type == IRR_F32;
}

/* Reshapes keep the order of the elements. So does a Convert between two types that are computed in f32. */
static irr_value *skip_neutral(irr_value *value) {
    while (made_by(value, "Reshape") || made_by(value, "Unsqueeze") || made_by(value, "Squeeze") ||
           (is_widened(value) && value->producer->in[0]->type == IRR_F32 &&
            !strcmp(irr_attr_text(value->producer, "destination_type"), "f32")))
        value = value->producer->in[0];
    return value;
}

irr_stored_weight irr_stored_weight_of(irr_value *weight) {
    const irr_stored_weight itself = {.codes = weight, .run = 1, .count = 1};
    if (!weight->constant || weight->type != IRR_F32 || !irr_count(weight))
        return itself;
    irr_stored_weight stored = itself;
    stored.codes = skip_neutral(weight);
    stored.scales = take_parameter(&stored, "Multiply");
    stored.zeros = take_parameter(&stored, "Subtract");
    stored.codes = skip_neutral(stored.codes);
    if (!is_widened(stored.codes) || irr_type_bits(stored.codes->producer->in[0]->type) > 16)
        return itself;
    stored.codes = stored.codes->producer->in[0];
    return stored;
}

irr_value *irr_stored_floats(irr_value *weight) {
    const irr_stored_weight stored = irr_stored_weight_of(weight);
    return stored.codes->type == IRR_F16 && !stored.scales && !stored.zeros ? stored.codes : weight;
}
