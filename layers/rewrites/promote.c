/* The halves of a ConvertPromoteTypes have only their type in common. Apart, one is usually nothing and the
 * other a constant. */
#include "layers/rewrites/rewrites.h"

irr_status irr_rewrite_promote(irr_node *node) {
    if (!irr_node_is(node, "ConvertPromoteTypes"))
        return IRR_OK;
    for (int port = 0; port < 2; port++) {
        irr_value *value = node->in[port];
        if (value->type != node->out[port]->type)
            IRR_TRY(irr_insert_convert(node, value, node->out[port]->type, &value));
        irr_value_replace_uses(node->out[port], value);
    }
    irr_graph_remove(node);
    return IRR_OK;
}
