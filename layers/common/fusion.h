/* How a layer takes in the element-wise layers that follow it.
 *
 * Its shape rule calls irr_fusion_allow(), promising tuned offers that apply kernels/epilogue.h. The epilogue
 * rewrite then fills the node's irr_fusion, and may append a residual input of the output's shape. */
#ifndef IRR_LAYERS_FUSION_H
#define IRR_LAYERS_FUSION_H

#include "layers/common/view.h"
#include "layers/kernels/epilogue.h"

typedef struct irr_fusion {
    int axis;          /* of the output, along which the per-channel arrays run */
    int64_t channels;  /* their length */
    int residual_port; /* 0 if there is no residual */
    irr_epilogue steps;
} irr_fusion;

/* For an f32 output whose shape is set. */
irr_status irr_fusion_allow(irr_node *node, int axis);

/* Never NULL: a node that allows no fusion has an empty one. */
const irr_fusion *irr_fusion_of(const irr_node *node);

static inline bool irr_has_epilogue(const irr_node *node) {
    const irr_epilogue *steps = &irr_fusion_of(node)->steps;
    return steps->bias || steps->activation.kind || steps->scale || steps->residual;
}

/* Completes an offer: the residual comes in the output's layout, and an early one can be overwritten. */
irr_offer irr_fusion_offer(const irr_node *node, irr_offer offer);

/* The steps that remain for a kernel whose weights were multiplied by the gain. */
static inline irr_epilogue irr_fusion_without_gain(const irr_node *node) {
    irr_epilogue steps = irr_fusion_of(node)->steps;
    steps.gain = NULL;
    return steps;
}

/* The residual's value and memory, or NULL. */
static inline const irr_value *irr_residual_value(const irr_node *node) {
    const int port = irr_fusion_of(node)->residual_port;
    return port ? node->in[port] : NULL;
}

/* The output's, if there is none. */
static inline irr_strides irr_residual_strides(const irr_node *node) {
    return irr_value_strides(irr_residual_value(node) ? irr_residual_value(node) : node->out[0]);
}

static inline const float *irr_residual_data(const irr_call *call) {
    const int port = irr_fusion_of(call->node)->residual_port;
    return port ? call->in[port] : NULL;
}

#endif
