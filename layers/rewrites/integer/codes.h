/* How the rewrites of integer networks see a graph. A tensor on a grid becomes u8 codes, followed by a node
 * that decodes them for the readers it had. A reader that can take the codes themselves then steps over that
 * node, which is swept away if all do. */
#ifndef IRR_LAYERS_CODES_H
#define IRR_LAYERS_CODES_H

#include "layers/quantized/actions/actions.h"
#include "layers/rewrites/patterns.h"

/* The codes that a tensor is decoded from, or NULL. */
irr_value *irr_codes_behind(const irr_value *value);

/* The actions that end a node, or NULL if it can have none. */
irr_actions *irr_actions_of(const irr_node *node);

/* Whether it is decoded, or comes from a node that could take in its only reader. */
bool irr_is_integer_made(const irr_value *value);

/* Makes the output of a node that now gives codes u8, and decodes it for its readers. */
irr_status irr_hold_as_codes(irr_value *value, const irr_quantization *grid);

/* Adds a node with zeroed params in front of `model`, and names it after that. irr_replace_node() then gives
 * it its output. */
irr_status irr_add_in_place_of(irr_node *model, const irr_op *op, int input_count, irr_value *const *inputs,
                               irr_node **added);

/* The same for a node of actions on `data`, which starts by decoding that. */
irr_status irr_start_actions(irr_node *model, irr_value *data, int axis, irr_node **added);

/* Appends an action that combines with `operand`, and that or its codes as an input. */
irr_status irr_append_operand(irr_node *node, irr_combination combination, irr_value *operand,
                              irr_spread spread);

/* The f32 constant's elements, or only the first if they are all the same. */
irr_status irr_per_channel_of(irr_value *constant, irr_per_channel *array);

/* Whether two axes agree, either of which may be IRR_ANY_AXIS; if so, *axis becomes the more particular. */
static inline bool irr_join_axes(int *axis, int other) {
    if (*axis == IRR_ANY_AXIS)
        *axis = other;
    return other == IRR_ANY_AXIS || other == *axis;
}

static inline int irr_grid_axis(const irr_quantization *grid) {
    return grid && grid->count > 1 ? grid->axis : IRR_ANY_AXIS;
}

#endif
