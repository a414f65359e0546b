/* Narrows an output to its last position, as early as the layers before it allow. */
#include "runtime/graph/emitter.h"
#include <string.h>

/* Whether a value is a constant, or widened from such with a few layers. */
static bool is_weight(const irr_value *value, int depth) {
    const irr_node *node = value->producer;
    bool all = depth > 0 && node->input_count > 0 && node->input_count <= 2;
    for (int i = 0; all && i < node->input_count; i++)
        all = is_weight(node->in[i], depth - 1);
    return all || node->op == &irr_op_constant;
}

static bool is_one_of(const irr_node *node, const char *const *types) {
    while (*types && strcmp(node->type, *types) != 0)
        types++;
    return *types;
}

/* Whether each position of the output comes from the same position of input 0, and from weights. */
static bool keeps_positions(const irr_node *node) {
    static const char *const unary[] = {"Convert", "Tanh", NULL};
    static const char *const binary[] = {"Add", "Subtract", "Multiply", "Divide", NULL};
    if (is_one_of(node, unary))
        return node->input_count == 1;
    if (node->input_count != 2 || node->in[0]->rank < 2 || node->in[1]->rank < 0 ||
        !is_weight(node->in[1], 6))
        return false;
    const irr_value *weight = node->in[1];
    bool transposed = false;
    if (!strcmp(node->type, "MatMul"))
        return weight->rank == 2 && irr_attr_bool(node, "transpose_a", &transposed) == IRR_OK && !transposed;
    return is_one_of(node, binary) && (weight->rank < 2 || weight->dims[weight->rank - 2] == 1);
}

static void declare_one_position(irr_value *value) {
    if (value->rank >= 2)
        value->dims[value->rank - 2] = 1;
}

irr_status irr_network_keep_last_position(irr_network *network, int output) {
    if (!irr_network_output(network, output))
        return irr_fail(IRR_ERROR_ARGUMENT, "there is no output %d", output);
    irr_node *last = network->graph->outputs[output], *reader = last;
    if (last->in[0]->rank == 0 || last->in[0]->rank == 1)
        return irr_network_blame(
            network, irr_fail(IRR_ERROR_ARGUMENT, "output '%.200s' has no axis of positions", last->name));
    while (reader->in[0]->use_count == 1 && keeps_positions(reader->in[0]->producer))
        reader = reader->in[0]->producer;

    irr_value *whole = reader->in[0];
    irr_emitter emitter = {.network = network, .graph = network->graph, .before = reader, .name = "last"};
    irr_value *inputs[] = {whole, irr_emit_ints(&emitter, IRR_INTS(-1)),
                           irr_emit_ints(&emitter, IRR_INTS(INT64_MAX)), irr_emit_ints(&emitter, IRR_INTS(1)),
                           irr_emit_ints(&emitter, IRR_INTS(-2))};
    irr_value *slice = irr_emit(&emitter, "Slice", IRR_LENGTH(inputs), inputs, NULL);
    IRR_TRY(emitter.status);
    irr_node_set_input(reader, 0, irr_emit_declare(slice, whole->type, whole->rank, whole->dims));
    for (int i = 0; reader == last && i < whole->name_count; i++)
        IRR_TRY(irr_value_add_name(slice, whole->names[i]));
    for (irr_value *value = last->in[0]; value != whole; value = value->producer->in[0])
        declare_one_position(value);
    return irr_network_refresh(network);
}
