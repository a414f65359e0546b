#include "layers/fusion.h"
#include <string.h>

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

uint64_t irr_fusion_hash_gain(const irr_node *node, uint64_t format) {
    const irr_fusion *fusion = irr_fusion_of(node);
    return fusion->steps.gain ? irr_hash(format, fusion->steps.gain, (size_t)fusion->channels * sizeof(float))
                              : format;
}

void irr_clear_tail(const irr_call *call) {
    const irr_value *out = call->node->out[0];
    const int64_t block = irr_layout_block(out->layout), used = block > 1 ? out->dims[1] % block : 0;
    if (!used)
        return;
    const irr_strides strides = irr_value_strides(out);
    const int64_t size = irr_type_size(out->type);
    for (int64_t n = 0; n < out->dims[0]; n++) {
        char *tail =
            (char *)call->out[0] + (n * strides.image + irr_channel_offset(&strides, out->dims[1])) * size;
        for (int64_t at = 0; at < strides.group; at += block)
            memset(tail + at * size, 0, (size_t)((block - used) * size));
    }
}
