/* Checks and offers that many shape rules share. */
#ifndef IRR_LAYERS_OPERANDS_H
#define IRR_LAYERS_OPERANDS_H

#include "runtime/graph/op.h"

irr_status irr_expect_float(const irr_node *node, int port);
irr_status irr_expect_integer(const irr_node *node, int port);
irr_status irr_expect_rank(const irr_node *node, int port, int low, int high);
irr_status irr_expect_shape(const irr_node *node, int port, int rank, const int64_t *dims);
irr_status irr_expect_same_type(const irr_node *node, int port, int other);
irr_status irr_expect_one_element(const irr_node *node, int port);

/* Fails unless the input is f32 of this rank; `what` names it. */
irr_status irr_require_floats(const irr_value *value, int rank, const char *what);

/* Output 0 gets the type and shape of input 0. */
irr_status irr_output_like_input(irr_node *node);

/* Appends a value's dims [begin, end) to `rank` dims, and returns how many there are then. */
int irr_append_dims(int64_t *dims, int rank, const irr_value *value, int begin, int end);

/* An attribute that says i32 or i64. */
irr_status irr_attr_index_type(const irr_node *node, const char *key, irr_type fallback, irr_type *type);

/* An axis, made non-negative, from an attribute or from a constant input of one element. */
irr_status irr_attr_axis(const irr_node *node, const char *key, int64_t fallback, int rank, int *axis);
irr_status irr_input_axis(irr_node *node, int port, int rank, int *axis);

/* The set of axes in a constant input, a bit for each. */
irr_status irr_input_axes(irr_node *node, int port, int rank, unsigned *axes);

/* A constant input of exactly `count` integers. */
irr_status irr_input_ints(irr_node *node, int port, int count, int64_t *values);

/* Adds `offer` in plain layout and, where input 0 has spatial axes, channels-last; in and out alike. */
void irr_offer_unblocked(const irr_node *node, irr_offers *offers, irr_offer offer);

/* Adds the offer between each pair of those two layouts. */
void irr_offer_layout_pairs(const irr_node *node, irr_offers *offers,
                            irr_offer (*between)(const irr_node *node, irr_layout from, irr_layout to));

/* The blocked layout of the node's instruction set. */
static inline irr_layout irr_node_blocked(const irr_node *node) {
    return irr_layout_blocked(irr_node_lanes(node));
}

static inline void irr_offer_in(irr_offers *offers, irr_offer offer, irr_layout layout) {
    offer.input_layout = offer.output_layout = layout;
    irr_offer_add(offers, offer);
}

/* An offer that reads input 0 in its layout, at the cost of reading and writing output 0. */
static inline irr_offer irr_moving_offer(const irr_node *node, const irr_impl *impl) {
    return (irr_offer){.impl = impl,
                       .laid_out_inputs = 1,
                       .cost = 2 * irr_cycles(node, (irr_work){.bytes = irr_bytes(node->out[0])})};
}

#endif
