/* A node that only applies an epilogue: what remains of a run of element-wise layers with no producer to fuse
 * them into. Only the epilogue rewrite makes it. */
#ifndef IRR_LAYERS_AFFINE_H
#define IRR_LAYERS_AFFINE_H

#include "layers/common/fusion.h"

/* It has no shape rule: give its output the input's shape, and call irr_fusion_allow(). */
extern const irr_op irr_op_affine;

#endif
