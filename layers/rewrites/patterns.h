/* Helpers for rewrites that recognise several layers and put others in their place. */
#ifndef IRR_LAYERS_PATTERNS_H
#define IRR_LAYERS_PATTERNS_H

#include "layers/rewrites/rewrites.h"

/* The producer of a computed tensor if it has this type, else NULL. `value` may be NULL. */
irr_node *irr_made_by(const irr_value *value, const char *type);

/* Whether a node only gives its input another shape. */
bool irr_only_reshapes(const irr_node *node);

/* Whether an element-wise node lines its inputs up by their last axes, as all but PaddlePaddle's do. */
bool irr_broadcasts_from_the_end(const irr_node *node);

/* Whether an operand that broadcasts to the data varies along at most one of its axes; -1 if along none. */
bool irr_varies_along(const irr_value *operand, const irr_value *data, int *axis);

/* The value of a constant with one f32 element; NaN for any other tensor. */
float irr_scalar_value(irr_value *value);

/* The base, if `value` is a power of it with this exponent; else NULL. `value` may be NULL. */
irr_value *irr_base_of(const irr_value *value, float exponent);

/* The axes that a mean takes away, provided that it keeps the rank; else 0. `mean` may be NULL. */
unsigned irr_axes_of_mean(const irr_node *mean);

/* The input of a node with two that is not `value`. */
static inline irr_value *irr_other_input(const irr_node *node, const irr_value *value) {
    return node->in[node->in[0] == value];
}

/* Single steps of runtime/graph/emitter.h, in front of `before`. `attributes` is NULL, or key, value, ...,
 * NULL. */
irr_status irr_insert_layer(irr_node *before, const char *type, const char *const *attributes,
                            int input_count, irr_value *const *inputs, irr_value **result);
irr_status irr_insert_constant(irr_node *before, irr_type type, int rank, const int64_t *dims,
                               const void *data, irr_value **result);

/* The same for a copy of a layer that has one output, on other inputs. */
irr_status irr_insert_copy(irr_node *before, const irr_node *layer, irr_value *const *inputs,
                           irr_value **result);

/* These replace *value, unless there is nothing to do. */
irr_status irr_insert_reshape(irr_node *before, int rank, const int64_t *dims, irr_value **value);
irr_status irr_insert_transpose(irr_node *before, const int64_t *order, irr_value **value);

/* Removes a node: its output becomes that of the new node that made `result`, which has the same shape. */
void irr_replace_node(irr_node *node, irr_value *result);

/* The same for a node whose work its producer has taken on, which reports then show. */
irr_status irr_absorb(irr_node *producer, irr_node *node);

#endif
