/* Activation layers as an epilogue sees them. */
#ifndef IRR_LAYERS_ACTIVATION_H
#define IRR_LAYERS_ACTIVATION_H

#include "layers/kernels/epilogue.h"
#include "runtime/graph/op.h"

/* Whether an inferred node is an f32 activation with constant parameters, and which. False for PReLU. */
bool irr_activation_of(const irr_node *node, irr_activation *activation);

/* The plain definition of any kind but IRR_ACT_PRELU. */
double irr_activate(const irr_activation *activation, double x);

#endif
