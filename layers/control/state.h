/* ReadValue, and what shares its attributes. */
#ifndef IRR_LAYERS_STATE_H
#define IRR_LAYERS_STATE_H

#include "layers/control/body.h"

/* Overwrites the type and the shape with what variable_type and variable_shape say, if anything valid. */
void irr_read_variable_declaration(const irr_node *node, irr_tensor *declared);

#endif
