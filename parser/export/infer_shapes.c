/* The shapes that a written file would have, for callers who want them without a plan. */
#include "parser/export/port_shapes.h"

#include <irrun/graph.h>

static irr_status infer(const irr_network *network, irr_region *region, const irr_tensor *inputs, int count,
                        const irr_id *ids, irr_tensor *shapes) {
    irr_graph *graph;
    IRR_TRY(irr_graph_copy(region, network->graph, &graph));
    for (int i = 0; i < network->graph->input_count; i++) {
        irr_value *value = graph->inputs[i]->out[0];
        IRR_TRY(irr_network_check_shape(network, inputs[i].rank, inputs[i].dims));
        IRR_TRY(irr_value_set(value, value->type, inputs[i].rank, inputs[i].dims));
    }
    const irr_value **by_id = IRR_NEW(region, const irr_value *, network->value_count);
    IRR_ALLOCATED(by_id);
    IRR_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            if (node->out[i]->id >= 0)
                by_id[node->out[i]->id] = node->out[i];
    IRR_TRY(irr_infer_port_shapes(network, graph, true));
    for (int i = 0; i < count; i++) {
        if (ids[i] < 0 || ids[i] >= network->value_count || !by_id[ids[i]])
            return irr_fail(IRR_ERROR_ARGUMENT, "the network has no tensor with id %d", ids[i]);
        shapes[i] = irr_value_tensor(by_id[ids[i]]);
    }
    return IRR_OK;
}

irr_status irr_network_infer_shapes(const irr_network *network, const irr_tensor *inputs, int count,
                                    const irr_id *ids, irr_tensor *shapes) {
    if (!network || !inputs || (count > 0 && !(ids && shapes)))
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_network_infer_shapes: NULL argument");
    irr_region region = {0};
    const irr_status status = infer(network, &region, inputs, count, ids, shapes);
    irr_region_free(&region);
    return irr_network_blame(network, status);
}
