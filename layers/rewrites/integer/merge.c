/* Joins a node of actions to the node before it, if nothing else reads what passes between them. */
#include "layers/quantized/requantize.h"
#include "layers/rewrites/integer/codes.h"

enum { MOST_INPUTS = 8 };

static bool can_take(const irr_value *between, const irr_node *node) {
    const irr_actions *before = between->use_count == 1 ? irr_actions_of(between->producer) : NULL;
    return before && between->producer->input_count + node->input_count - 1 <= MOST_INPUTS &&
           irr_join_axes(&(int){before->axis}, irr_actions_of(node)->axis);
}

/* A node that starts with a sum or a product of equals can join the producer of either. The later one stays
 * where it is. */
static void choose_operand(irr_node *node) {
    irr_action *first = irr_actions_of(node)->first, *second = first->next;
    if (!second || second->kind != IRR_ACTION_COMBINE || second->spread != IRR_SPREAD_WHOLE ||
        second->combination == IRR_COMBINE_DIVIDE)
        return;
    irr_value *data = node->in[0], *operand = node->in[second->port];
    if (!can_take(operand, node) || (can_take(data, node) && operand->producer != node->previous))
        return;
    irr_node_set_input(node, 0, operand);
    irr_node_set_input(node, second->port, data);
    first->grid = operand->quantization;
    second->grid = data->quantization;
}

irr_status irr_rewrite_join_actions(irr_node *node) {
    if (node->op != &irr_op_requantize)
        return IRR_OK;
    choose_operand(node);
    if (!can_take(node->in[0], node))
        return IRR_OK;
    irr_node *producer = node->in[0]->producer;
    irr_actions *actions = irr_actions_of(producer), *own = node->params;
    irr_join_axes(&actions->axis, own->axis);
    for (irr_action *action = own->first; action; action = action->next) {
        if (action->kind != IRR_ACTION_COMBINE)
            continue;
        IRR_TRY(irr_node_append_input(producer, node->in[action->port]));
        action->port = producer->input_count - 1;
        irr_graph_move(producer, node);
    }
    actions->last->next = own->first;
    actions->last = own->last;
    if (!irr_codes_behind(node->out[0]))
        return irr_absorb(producer, node);
    node->out[0]->id = node->in[0]->id;
    irr_replace_node(node, node->in[0]);
    return IRR_OK;
}
