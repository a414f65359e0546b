/* Removes layers that change nothing, and joins neighbours that only move elements. */
#include "layers/common/view.h"
#include "layers/rewrites/patterns.h"

static bool is_identity(const irr_node *node) {
    static const char *const by_shape[] = {"Broadcast", "Concat", "Convert", "ConvertLike", "Identity",
                                           "Reshape",   "Split",  "Squeeze", "Tile",        "VariadicSplit"};
    for (int i = 0; i < IRR_LENGTH(by_shape); i++)
        if (irr_node_is(node, by_shape[i]))
            return true;
    if (irr_node_is(node, "Multiply") || irr_node_is(node, "Divide") || irr_node_is(node, "Power"))
        return irr_scalar_value(node->in[1]) == 1;
    bool stays = irr_node_is(node, "Transpose");
    for (int axis = 0; stays && axis < node->in[0]->rank; axis++)
        stays = irr_transpose_order(node)[axis] == axis;
    return stays;
}

irr_status irr_rewrite_drop_identity(irr_node *node) {
    irr_value *x = node->in[0], *y = node->out[0];
    if (node->output_count == 1 && !y->sized_at_run_time && x->type == y->type && irr_same_shape(x, y) &&
        is_identity(node)) {
        irr_value_replace_uses(y, x);
        irr_graph_remove(node);
    }
    return IRR_OK;
}

/* A reshape in the middle forces plain layout even where the two together would not. */
static irr_status merge_reshapes(irr_node *node, const irr_node *first) {
    irr_value *y = node->out[0], *result = first->in[0];
    IRR_TRY(irr_insert_reshape(node, y->rank, y->dims, &result));
    if (result == first->in[0]) {
        irr_value_replace_uses(y, result);
        irr_graph_remove(node);
    } else {
        irr_replace_node(node, result);
    }
    return IRR_OK;
}

static irr_status merge_transposes(irr_node *node, const irr_node *first) {
    int64_t order[IRR_MAX_RANK];
    irr_value *inputs[] = {first->in[0], NULL}, *result;
    const int64_t rank = node->out[0]->rank;
    for (int axis = 0; axis < rank; axis++)
        order[axis] = irr_transpose_order(first)[irr_transpose_order(node)[axis]];
    IRR_TRY(irr_insert_constant(node, IRR_I64, 1, &rank, order, &inputs[1]));
    IRR_TRY(irr_insert_layer(node, "Transpose", NULL, 2, inputs, &result));
    irr_node *merged = result->producer;
    irr_replace_node(node, result);
    return irr_rewrite_drop_identity(merged);
}

irr_status irr_rewrite_merge_moves(irr_node *node) {
    const irr_node *first = node->in[0]->producer;
    if (node->in[0]->use_count != 1 || node->in[0]->constant || node->out[0]->sized_at_run_time ||
        !irr_count(node->in[0]))
        return IRR_OK;
    if (irr_node_is(node, "Transpose") && irr_node_is(first, "Transpose"))
        return merge_transposes(node, first);
    return irr_only_reshapes(node) && irr_only_reshapes(first) ? merge_reshapes(node, first) : IRR_OK;
}
