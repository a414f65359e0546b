/* Batch normalisation with constant statistics becomes a Multiply and an Add, which a producer can take in.
 */
#include "layers/statistics/batch_norm.h"
#include "layers/rewrites/patterns.h"

irr_status irr_rewrite_batch_norm(irr_node *node) {
    if (!irr_node_is(node, "BatchNormInference"))
        return IRR_OK;
    const int data_port = irr_batch_norm_data_port(node);
    const void *inputs[5] = {NULL};
    for (int port = 0; port < IRR_LENGTH(inputs); port++) {
        if (port == data_port)
            continue;
        if (!node->in[port]->constant)
            return IRR_OK;
        IRR_TRY(irr_constant_data(node->in[port], &inputs[port]));
    }
    irr_value *x = node->in[data_port];
    const int64_t channels = x->dims[1];
    int64_t dims[IRR_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++)
        dims[axis] = axis == 1 ? channels : 1;
    float *map = IRR_NEW(node->graph->region, float, 2 * channels);
    IRR_ALLOCATED(map);
    for (int64_t c = 0; c < channels; c++)
        irr_batch_norm_map(node, inputs, c, &map[c], &map[channels + c]);
    for (int step = 0; step < 2; step++) {
        irr_value *operands[] = {x, NULL};
        IRR_TRY(irr_insert_constant(node, IRR_F32, x->rank, dims, map + step * channels, &operands[1]));
        IRR_TRY(irr_insert_layer(node, step ? "Add" : "Multiply", NULL, 2, operands, &x));
    }
    irr_replace_node(node, x);
    return IRR_OK;
}
