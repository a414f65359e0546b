/* The layers that can work on codes. Each function replaces a node by its integer form, if it has one. */
#ifndef IRR_LAYERS_LOWERING_H
#define IRR_LAYERS_LOWERING_H

#include "layers/rewrites/integer/codes.h"

/* arithmetic.c: element-wise layers. Unless `anyway`, only if an input is made in integers. */
irr_status irr_lower_arithmetic(irr_node *node, bool anyway);

/* The same for those that lead up to `value` and to nothing else. */
irr_status irr_lower_arithmetic_before(const irr_value *value);

/* moves.c: layers that only move elements. */
bool irr_only_moves(const irr_node *node);
irr_status irr_lower_move(irr_node *node);

/* windows.c: pooling, the mean of an image and nearest resizing. */
bool irr_has_windows(const irr_node *node);
bool irr_is_max_pool_without_gaps(const irr_node *node);
irr_status irr_lower_windows(irr_node *node);

/* products.c: convolutions and MatMul, in floats. */
bool irr_has_integer_weights(const irr_node *node);
irr_status irr_lower_product(irr_node *node);

/* The same in i32, from the Convert that takes their result to floats. */
irr_status irr_lower_whole_product(irr_node *convert);

/* computed.c: MatMul of two computed tensors, and attention. */
bool irr_multiplies_computed(const irr_node *node);
irr_status irr_lower_computed_product(irr_node *node);

/* dynamic.c: the Convert that ends a quantisation whose range is found at run time. */
irr_status irr_lower_dynamic_quantize(irr_node *convert);

#endif
