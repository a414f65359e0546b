/* A rotary embedding: x, cosines and sines, where the last two have whole rows and broadcast to x. With a and
 * b the halves of a row, it gives (a, b) * cosines + (-b, a) * sines. Only a rewrite makes it. */
#ifndef IRR_LAYERS_ROTARY_H
#define IRR_LAYERS_ROTARY_H

#include "runtime/graph/op.h"

extern const irr_op irr_op_rotary;

#endif
