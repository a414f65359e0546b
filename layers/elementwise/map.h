/* The one vector loop of the element-wise layers. A chunk at a time, it brings operands of any type and
 * broadcast into dense runs of a kernel's type, and puts the results back. */
#ifndef IRR_LAYERS_MAP_H
#define IRR_LAYERS_MAP_H

#include "layers/elementwise/elementwise.h"
#include "layers/kernels/elementwise/map.h"

/* The first member of the params of a layer that runs on it. */
typedef struct irr_map {
    irr_elementwise operands;
    irr_operation operation; /* IRR_MAP_NONE if no kernel computes the layer */
    int64_t parameters[2];
    bool converts; /* the output has the type of a Convert that was taken in */
} irr_map;

/* An op's `offer`: the kernel if there is one for the operands' type, or else the reference loop, in every
 * layout that suits them. */
void irr_map_offer(const irr_node *node, irr_offers *offers);

/* If the node runs on the kernels, and these give its results as they are stored, lets its output have any
 * type of 8 bits or more. */
bool irr_map_take_conversion(irr_node *node);

#endif
