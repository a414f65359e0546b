#include "layers/rewrites/state/spelt_attention.h"
#include "layers/registry.h"
#include "layers/rewrites/patterns.h"

enum { RANK = 4 };

/* The producer, if it has this type and nothing else reads its result. */
static const irr_node *step(const irr_value *value, const char *type, int inputs) {
    const irr_node *node = value->producer;
    const bool fits = value->use_count == 1 && irr_parsed_is(node, type) && node->input_count == inputs;
    return fits && irr_broadcasts_from_the_end(node) ? node : NULL;
}

static bool transposes(const irr_node *matmul, bool b) {
    bool flags[2] = {false, false};
    return irr_attr_bool(matmul, "transpose_a", &flags[0]) == IRR_OK &&
           irr_attr_bool(matmul, "transpose_b", &flags[1]) == IRR_OK && !flags[0] && flags[1] == b;
}

static bool is_scalar(const irr_value *value) {
    const irr_node *node = value->producer;
    if (irr_parsed_is(node, "Convert") && node->input_count == 1)
        value = node->in[0];
    return value->producer->op == &irr_op_constant && irr_count(value) == 1 && value->rank <= RANK;
}

static bool match_scaled(const irr_value *value, irr_spelt_attention *found) {
    const irr_node *product = step(value, "Multiply", 2),
                   *scaling = product ? product : step(value, "Divide", 2);
    const int port = product && is_scalar(product->in[0]);
    const irr_node *scoring = step(scaling ? scaling->in[port] : value, "MatMul", 2);
    found->scale = scaling ? scaling->in[!port] : NULL;
    found->divides = scaling && !product;
    if (!scoring || !transposes(scoring, true) || (scaling && !is_scalar(found->scale)))
        return false;
    found->query = scoring->in[0];
    found->key = scoring->in[1];
    return found->query->rank == RANK || found->query->rank == IRR_DYNAMIC;
}

bool irr_find_spelt_attention(irr_node *node, irr_spelt_attention *found) {
    if (!irr_parsed_is(node, "MatMul") || node->input_count != 2 || node->output_count != 1 ||
        !transposes(node, false))
        return false;
    const irr_node *softmax = step(node->in[0], "SoftMax", 1);
    int64_t axis = 1;
    if (!softmax || irr_attr_int(softmax, "axis", &axis) || (axis != -1 && axis != RANK - 1))
        return false;
    *found = (irr_spelt_attention){.mixing = node, .value = node->in[1]};
    const irr_node *sum = step(softmax->in[0], "Add", 2);
    for (int port = 0; sum && port < 2; port++) {
        found->mask = sum->in[!port];
        if (match_scaled(sum->in[port], found))
            return found->mask->rank <= RANK;
    }
    return !sum && match_scaled(softmax->in[0], found);
}

static irr_status add_scalar(irr_node *before, const float *number, irr_value **value) {
    return irr_graph_add_constant(before->graph, before->name,
                                  &(irr_tensor){.type = IRR_F32, .data = (void *)number}, value);
}

irr_status irr_join_spelt_attention(const irr_spelt_attention *found) {
    static const float zero = 0, one = 1;
    irr_node *last = found->mixing, *node;
    irr_value *inputs[] = {found->query, found->key, found->value, found->mask, found->scale};
    if (!found->mask)
        IRR_TRY(add_scalar(last, &zero, &inputs[3]));
    if (!found->scale || found->divides)
        IRR_TRY(add_scalar(last, &one, &inputs[4]));
    if (found->divides) {
        IRR_TRY(irr_graph_add(last->graph, last, irr_find_op("Divide"), last->name, 2,
                              (irr_value *[]){inputs[4], found->scale}, 1, &node));
        inputs[4] = node->out[0];
    }
    IRR_TRY(irr_graph_add(last->graph, last, irr_find_op("ScaledDotProductAttention"), last->name,
                          IRR_LENGTH(inputs), inputs, 1, &node));
    irr_replace_node(last, node->out[0]);
    return IRR_OK;
}
