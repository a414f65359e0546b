/* A node that does nothing but actions, from floats or codes to floats or codes. Only rewrites make it. */
#ifndef IRR_LAYERS_REQUANTIZE_H
#define IRR_LAYERS_REQUANTIZE_H

#include "layers/quantized/actions/actions.h"

/* Its params are an irr_actions, the first of which decodes input 0. It has no shape rule. */
extern const irr_op irr_op_requantize;

#endif
