/* Mesh indexing with vector kernels. */
#ifndef IRR_LAYERS_MESH_TUNED_H
#define IRR_LAYERS_MESH_TUNED_H

#include "runtime/graph/op.h"

void irr_mesh_offer(const irr_node *node, irr_offers *offers);

#endif
