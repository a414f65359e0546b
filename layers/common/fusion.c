#include "layers/common/fusion.h"

irr_status irr_fusion_allow(irr_node *node, int axis) {
    irr_fusion *fusion = node->epilogue = IRR_NEW(node->graph->region, irr_fusion, 1);
    IRR_ALLOCATED(fusion);
    fusion->axis = axis;
    fusion->channels = axis >= 0 && axis < node->out[0]->rank ? node->out[0]->dims[axis] : 1;
    return IRR_OK;
}

const irr_fusion *irr_fusion_of(const irr_node *node) {
    static const irr_fusion none;
    return node->epilogue ? node->epilogue : &none;
}

irr_offer irr_fusion_offer(const irr_node *node, irr_offer offer) {
    const irr_fusion *fusion = irr_fusion_of(node);
    if (fusion->residual_port) {
        offer.matching_inputs |= 1U << fusion->residual_port;
        offer.in_place_inputs |=
            fusion->steps.residual == IRR_RESIDUAL_EARLY ? 1U << fusion->residual_port : 0;
    }
    return offer;
}
