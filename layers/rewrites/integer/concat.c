/* Actions on a concatenation are done on its parts, where the nodes that make those can take them in. The
 * parts are then written straight into the result. */
#include "layers/common/operands.h"
#include "layers/quantized/requantize.h"
#include "layers/rewrites/integer/codes.h"

static irr_per_channel part_of(irr_per_channel array, int64_t first, int64_t count) {
    return array.count > 1 ? (irr_per_channel){array.values + first, count} : array;
}

static bool can_split(const irr_node *node, const irr_node *concat) {
    for (const irr_action *action = irr_actions_of(node)->first; action; action = action->next)
        if (action->kind == IRR_ACTION_COMBINE || irr_grid_axis(action->grid) != IRR_ANY_AXIS)
            return false;
    bool helps = false;
    for (int port = 0; port < concat->input_count; port++) {
        const irr_value *part = concat->in[port];
        if (part->constant || !irr_count(part))
            return false;
        helps |= part->use_count == 1 && (irr_actions_of(part->producer) || irr_made_by(part, "Concat"));
    }
    return helps;
}

/* `first` is where the part starts among the actions' channels, or -1 if those run along another axis. */
static irr_status act_on_part(irr_node *node, irr_node *concat, int port, int64_t first) {
    const irr_actions *whole = node->params;
    irr_value *part = concat->in[port];
    irr_node *added;
    IRR_TRY(irr_add_in_place_of(node, &irr_op_requantize, 1, &part, &added));
    irr_graph_move(added, concat);
    IRR_TRY(irr_value_set(added->out[0], node->out[0]->type, part->rank, part->dims));
    ((irr_actions *)added->params)->axis = whole->axis;
    for (const irr_action *each = whole->first; each; each = each->next) {
        irr_action action = *each;
        if (first >= 0) {
            action.gain = part_of(each->gain, first, part->dims[whole->axis]);
            action.bias = part_of(each->bias, first, part->dims[whole->axis]);
        }
        IRR_TRY(irr_actions_append(added, added->params, action));
    }
    irr_node_set_input(concat, port, added->out[0]);
    return irr_made_by(part, "Concat") ? irr_rewrite_act_on_parts(added) : irr_rewrite_join_actions(added);
}

irr_status irr_rewrite_act_on_parts(irr_node *node) {
    irr_node *concat = node->op == &irr_op_requantize && node->in[0]->use_count == 1
                           ? irr_made_by(node->in[0], "Concat")
                           : NULL;
    if (!concat || node->out[0]->type != IRR_U8 || !can_split(node, concat))
        return IRR_OK;
    int axis;
    IRR_TRY(irr_attr_axis(concat, "axis", 0, concat->out[0]->rank, &axis));
    int64_t first = 0;
    for (int port = 0; port < concat->input_count; first += concat->in[port++]->dims[axis])
        IRR_TRY(act_on_part(node, concat, port, axis == irr_actions_of(node)->axis ? first : -1));
    irr_replace_node(node, concat->out[0]);
    return irr_node_infer(concat);
}
