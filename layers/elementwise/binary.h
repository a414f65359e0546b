/* What other element-wise layers need of those with two operands. */
#ifndef IRR_LAYERS_BINARY_H
#define IRR_LAYERS_BINARY_H

#include "runtime/graph/op.h"

/* Converters write both ONNX's Div and PyTorch's // as a Divide with "m_pythondiv". They differ only by the
 * Floor that follows the second. So an integer Divide truncates, and a Floor of it rounds the exact quotient
 * down. This tells whether a tensor is such a quotient. */
bool irr_is_open_quotient(const irr_value *value);

/* For the shape rule of such a Floor: turns it into a division of the Divide's operands, and infers that.
 * This is no rewrite, since reference plans and shapes need it too. */
irr_status irr_infer_floor_of_quotient(irr_node *node);

#endif
