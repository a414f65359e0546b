/* Gives backward-data the operands that the tuned engines read: data on port 0, and plain weights on port 1.
 */
#include "layers/convolution/deconvolution.h"
#include "layers/convolution/restricted.h"
#include "layers/rewrites/rewrites.h"
#include <string.h>

static irr_status infer_unpacking(irr_node *node) {
    irr_weights_layout *layout = node->params;
    int64_t *dims;
    int rank;
    IRR_TRY(irr_attr_ints(node, "filter_shape", &dims, &rank));
    IRR_TRY(irr_weights_layout_read(node, node->in[0], strpbrk(irr_attr_text(node, "weights_layout"), "gG"),
                                    rank, layout));
    return irr_value_set(node->out[0], node->in[0]->type, layout->rank, layout->dims);
}

static irr_status unpack(const irr_call *call) {
    irr_weights_layout_unpack(call->node->params, call->node->in[0]->type, call->in[0], call->out[0]);
    return IRR_OK;
}

static const irr_op unpacking = {.type = "UnpackWeights",
                                 .min_inputs = 1,
                                 .max_inputs = 1,
                                 .params_size = sizeof(irr_weights_layout),
                                 .infer = infer_unpacking,
                                 .reference = unpack};

static irr_status unpack_weights(irr_node *node) {
    const irr_weights_layout *layout = &((const irr_deconvolution *)node->params)->weights;
    if (!layout->digit_count)
        return IRR_OK;
    const char *name = irr_region_format(node->graph->region, "%s/weights", node->name);
    IRR_ALLOCATED(name);
    irr_node *added;
    IRR_TRY(irr_graph_add(node->graph, node, &unpacking, name, 1, &node->in[1], 1, &added));
    IRR_TRY(irr_attr_set(added, "weights_layout", irr_attr_text(node, "weights_layout")));
    IRR_TRY(irr_attr_set_ints(added, "filter_shape", layout->dims, layout->rank));
    IRR_TRY(irr_node_infer(added));
    irr_node_set_input(node, 1, added->out[0]);
    IRR_TRY(irr_attr_set(node, "weights_layout", ""));
    return irr_node_infer(node);
}

irr_status irr_rewrite_filter_operands(irr_node *node) {
    if (irr_node_is(node, "ConvolutionBackpropData") || irr_node_is(node, "GroupConvolutionBackpropData"))
        return unpack_weights(node);
    if (irr_node_is(node, "RegionRestrictedConvolutionBackwardData")) {
        irr_value *weights = node->in[0];
        irr_node_set_input(node, 0, node->in[1]);
        irr_node_set_input(node, 1, weights);
        IRR_TRY(irr_attr_set(node, IRR_DATA_FIRST_ATTRIBUTE, "1"));
        return irr_node_infer(node);
    }
    return IRR_OK;
}
