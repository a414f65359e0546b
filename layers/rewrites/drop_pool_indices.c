/* Exporters give every MaxPool an output of indices. Without it the layer runs on the vector kernels. */
#include "layers/rewrites/rewrites.h"

irr_status irr_rewrite_drop_pool_indices(irr_node *node) {
    if ((irr_node_is(node, "MaxPool") || irr_node_is(node, "AdaptiveMaxPool")) && node->output_count > 1 &&
        !node->out[1]->use_count)
        node->output_count = 1;
    return IRR_OK;
}
