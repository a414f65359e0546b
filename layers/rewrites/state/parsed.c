#include "layers/rewrites/state/parsed.h"
#include "layers/registry.h"
#include <string.h>

bool irr_parsed_is(const irr_node *node, const char *type) {
    return !strcmp(node->op->type, type) && node->op == irr_find_op(type);
}

bool irr_parsed_is_light(const irr_node *node) {
    static const char *const heavy[] = {"MatMul", "Einsum", "Attention", "Convolution", "Sequence", "Cell"};
    for (int i = 0; i < IRR_LENGTH(heavy); i++)
        if (strstr(node->op->type, heavy[i]))
            return false;
    return node->input_count && node->output_count && !node->body_count &&
           !(node->op->flags & (IRR_OP_STATEFUL | IRR_OP_SIZED_AT_RUN_TIME | IRR_OP_RANDOM)) &&
           node->op == irr_find_op(node->op->type);
}

/* Readers load small constants at once. */
bool irr_parsed_equals(const irr_value *value, int64_t number) {
    return value->producer->op == &irr_op_constant && irr_type_is_integer(value->type) &&
           irr_count(value) == 1 && irr_load_integer(value->type, value->data, 0) == number;
}

void irr_mark_origin(const irr_node *node) {
    int origin = IRR_FROM_CONSTANTS;
    for (int i = 0; i < node->input_count; i++)
        origin = (int)irr_max(origin, node->in[i]->mark);
    if (node->op == &irr_op_input || node->op->flags & (IRR_OP_STATEFUL | IRR_OP_SIZED_AT_RUN_TIME))
        origin = IRR_FROM_DATA;
    origin = (int)irr_min(origin, node->op->flags & IRR_OP_READS_SHAPES ? IRR_FROM_SHAPES : IRR_FROM_DATA);
    for (int i = 0; i < node->output_count; i++)
        node->out[i]->mark = origin;
}

static bool picks_items(const irr_node *node) {
    const char *batch_dims = irr_attr_text(node, "batch_dims");
    return irr_parsed_is(node, "Gather") && node->input_count == 3 && irr_parsed_equals(node->in[2], 0) &&
           (!batch_dims || !strcmp(batch_dims, "0")) && (node->in[1]->rank == 1 || node->in[1]->rank < 0);
}

bool irr_state_chain_follow(irr_state_chain *chain) {
    irr_node *node = chain->assign->in[0]->producer;
    if (irr_parsed_is(node, "Concat") && node->input_count == 2) {
        chain->concat = node;
        node = node->in[0]->producer;
    }
    if (picks_items(node)) {
        chain->gather = node;
        node = node->in[0]->producer;
    }
    return node == chain->read;
}
