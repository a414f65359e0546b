/* A DeformableConvolution becomes the gathering of its windows, and an ordinary convolution over those. */
#include "layers/convolution/deformable.h"
#include "layers/rewrites/patterns.h"

irr_status irr_rewrite_deformable(irr_node *node) {
    if (!irr_node_is(node, "DeformableConvolution"))
        return IRR_OK;
    irr_node *windows;
    IRR_TRY(irr_graph_add(node->graph, node, &irr_op_deformable_windows, node->name, node->input_count,
                          node->in, 1, &windows));
    windows->attributes = node->attributes;
    windows->attribute_count = node->attribute_count;
    IRR_TRY(irr_node_infer(windows));

    const int64_t *dims = node->in[2]->dims, groups = node->in[0]->dims[1] / dims[1];
    irr_value *inputs[] = {windows->out[0], node->in[2]}, *result;
    if (groups > 1)
        IRR_TRY(irr_insert_reshape(node, 5, (int64_t[]){groups, dims[0] / groups, dims[1], dims[2], dims[3]},
                                   &inputs[1]));
    const char *strides =
        irr_region_format(node->graph->region, "%lld,%lld", (long long)dims[2], (long long)dims[3]);
    IRR_ALLOCATED(strides);
    IRR_TRY(irr_insert_layer(node, groups > 1 ? "GroupConvolution" : "Convolution",
                             (const char *[]){"strides", strides, NULL}, 2, inputs, &result));
    irr_replace_node(node, result);
    return IRR_OK;
}
