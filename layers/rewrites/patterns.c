#include "layers/rewrites/patterns.h"
#include "runtime/base/text.h"
#include "runtime/graph/emitter.h"
#include <math.h>
#include <string.h>

irr_node *irr_made_by(const irr_value *value, const char *type) {
    return value && !value->constant && irr_node_is(value->producer, type) ? value->producer : NULL;
}

bool irr_only_reshapes(const irr_node *node) {
    return irr_node_is(node, "Reshape") || irr_node_is(node, "Squeeze") || irr_node_is(node, "Unsqueeze");
}

bool irr_broadcasts_from_the_end(const irr_node *node) {
    const char *rule = irr_attr_text(node, "auto_broadcast");
    return !rule || irr_ascii_lower(rule[0]) != 'p'; /* no other rule starts like pdpd */
}

float irr_scalar_value(irr_value *value) {
    float result;
    const bool is_scalar = value->constant && value->type == IRR_F32 && irr_count(value) == 1;
    return is_scalar && irr_constant_float(value, &result) == IRR_OK ? result : NAN;
}

irr_value *irr_base_of(const irr_value *value, float exponent) {
    const irr_node *node = irr_made_by(value, "Power");
    if (node)
        return irr_scalar_value(node->in[1]) == exponent ? node->in[0] : NULL;
    if (exponent == 0.5F && (node = irr_made_by(value, "Sqrt")))
        return node->in[0];
    if (exponent == 2 && (node = irr_made_by(value, "Multiply")))
        return node->in[0] == node->in[1] ? node->in[0] : NULL;
    if (exponent == -1 && (node = irr_made_by(value, "Divide")))
        return irr_scalar_value(node->in[0]) == 1 ? node->in[1] : NULL;
    return NULL;
}

unsigned irr_axes_of_mean(const irr_node *mean) {
    unsigned axes = 0;
    for (int axis = 0; mean && mean->out[0]->rank == mean->in[0]->rank && axis < mean->in[0]->rank; axis++)
        axes |= (unsigned)(mean->in[0]->dims[axis] != mean->out[0]->dims[axis]) << axis;
    return axes;
}

irr_status irr_insert_layer(irr_node *before, const char *type, const char *const *attributes,
                            int input_count, irr_value *const *inputs, irr_value **result) {
    irr_emitter emitter = irr_emitter_before(before);
    *result = irr_emit_layer(&emitter, 1, type, input_count, inputs, attributes);
    return emitter.status;
}

irr_status irr_insert_constant(irr_node *before, irr_type type, int rank, const int64_t *dims,
                               const void *data, irr_value **result) {
    irr_emitter emitter = irr_emitter_before(before);
    *result = irr_emit_copied(&emitter, type, rank, dims, data);
    return emitter.status;
}

static irr_status insert_with_list(irr_node *before, const char *type, int count, const int64_t *list,
                                   irr_value **value) {
    irr_emitter emitter = irr_emitter_before(before);
    *value = irr_emit(&emitter, type, IRR_VALUES(*value, irr_emit_ints(&emitter, count, list)), NULL);
    return emitter.status;
}

irr_status irr_insert_reshape(irr_node *before, int rank, const int64_t *dims, irr_value **value) {
    if (rank == (*value)->rank && memcmp(dims, (*value)->dims, (size_t)rank * sizeof *dims) == 0)
        return IRR_OK;
    return insert_with_list(before, "Reshape", rank, dims, value);
}

irr_status irr_insert_transpose(irr_node *before, const int64_t *order, irr_value **value) {
    for (int axis = 0; axis < (*value)->rank; axis++)
        if (order[axis] != axis)
            return insert_with_list(before, "Transpose", (*value)->rank, order, value);
    return IRR_OK;
}

irr_status irr_insert_copy(irr_node *before, const irr_node *layer, irr_value *const *inputs,
                           irr_value **result) {
    irr_emitter emitter = irr_emitter_before(before);
    emitter.name = layer->name;
    *result = irr_emit_like(&emitter, layer, inputs);
    return emitter.status;
}

void irr_replace_node(irr_node *node, irr_value *result) {
    irr_node_take_output(result->producer, 0, node->out[0]);
    irr_graph_remove(node);
}

bool irr_varies_along(const irr_value *operand, const irr_value *data, int *axis) {
    *axis = -1;
    for (int i = 0; i < operand->rank; i++) {
        if (operand->dims[i] == 1)
            continue;
        if (*axis != -1)
            return false;
        *axis = data->rank - operand->rank + i;
    }
    return true;
}

irr_status irr_absorb(irr_node *producer, irr_node *node) {
    /* The parts of a lowered legacy layer are named after it, and the last has the name itself. */
    if (!strncmp(producer->name, node->name, strlen(node->name)))
        producer->name = node->name;
    irr_node_take_output(producer, 0, node->out[0]);
    irr_graph_remove(node);
    IRR_TRY(irr_note_fused(producer, node->type));
    return node->fused ? irr_note_fused(producer, node->fused) : IRR_OK;
}
