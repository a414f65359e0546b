/* Puts the tensors whose shapes follow the length of a cache into boxes: masks, positions, and what leads to
 * them. Whatever else reads such a tensor gets it unboxed, and is compiled again only if its shape does
 * change. */
#ifndef IRR_LAYERS_STATE_BOXES_H
#define IRR_LAYERS_STATE_BOXES_H

#include "runtime/graph/op.h"

irr_status irr_box_varying_shapes(irr_graph *graph);

#endif
