#include "layers/registry.h"
#include "runtime/graph/network.h"
#include <string.h>

extern const irr_op irr_op_convert;

static const irr_op *const families[] = {
#define IRR_FAMILY(name) irr_##name##_ops,
#include "layers/families.def"
#undef IRR_FAMILY
};

const irr_op *irr_op_at(int index) {
    for (int i = 0; i < IRR_LENGTH(families); i++)
        for (const irr_op *op = families[i]; op->type; op++)
            if (index-- == 0)
                return op;
    return NULL;
}

const char *irr_builtin_type(int index) {
    const irr_op *op = irr_op_at(index);
    return op ? op->type : NULL;
}

const irr_op *irr_find_op(const char *type) {
    if (!strcmp(type, irr_op_convert.type)) /* the planner knows it by address */
        return &irr_op_convert;
    for (int i = 0; i < IRR_LENGTH(families); i++)
        for (const irr_op *op = families[i]; op->type; op++)
            if (op->type[0] == type[0] && !strcmp(op->type, type))
                return op;
    return NULL;
}

/* A caller's own layer of the same name is not the built-in one. */
bool irr_node_is(const irr_node *node, const char *type) {
    return node->op && !strcmp(node->op->type, type) &&
           (!node->graph->context || !node->graph->context->network->options->custom ||
            irr_network_find_op(node->graph->context->network, type) == irr_find_op(type));
}
