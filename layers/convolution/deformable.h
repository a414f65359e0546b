/* The half of DeformableConvolution that an ordinary convolution cannot do. */
#ifndef IRR_LAYERS_DEFORMABLE_H
#define IRR_LAYERS_DEFORMABLE_H

#include "runtime/graph/op.h"

/* Takes that layer's inputs and attributes, and lays the samples of each window side by side:
 * [N, C, OH * KH, OW * KW]. A convolution whose strides are its kernel size does the rest. */
extern const irr_op irr_op_deformable_windows;

#endif
