#include "layers/common/operands.h"

#include <string.h>

irr_status irr_expect_float(const irr_node *node, int port) {
    const irr_type type = node->in[port]->type;
    IRR_REQUIRE(type == IRR_F32, "input %d must be of a float type, not %s", port, irr_type_name(type));
    return IRR_OK;
}

irr_status irr_expect_integer(const irr_node *node, int port) {
    const irr_type type = node->in[port]->type;
    IRR_REQUIRE(irr_type_is_integer(type), "input %d must be of an integer type, not %s", port,
                irr_type_name(type));
    return IRR_OK;
}

irr_status irr_expect_rank(const irr_node *node, int port, int low, int high) {
    const irr_value *value = node->in[port];
    IRR_REQUIRE(value->rank >= low, "input %d has shape %s, but its rank must be at least %d", port,
                IRR_SHAPE_TEXT(value), low);
    IRR_REQUIRE(value->rank <= high, "input %d has shape %s, but its rank must be at most %d", port,
                IRR_SHAPE_TEXT(value), high);
    return IRR_OK;
}

irr_status irr_expect_shape(const irr_node *node, int port, int rank, const int64_t *dims) {
    const irr_value *value = node->in[port];
    IRR_REQUIRE(rank <= IRR_MAX_RANK, "input %d would need more than %d axes", port, IRR_MAX_RANK);
    IRR_REQUIRE(value->rank == rank && !memcmp(value->dims, dims, rank * sizeof *dims),
                "input %d must have shape %s, not %s", port, irr_dims_text(rank, dims).text,
                IRR_SHAPE_TEXT(value));
    return IRR_OK;
}

irr_status irr_expect_same_type(const irr_node *node, int port, int other) {
    const irr_type type = node->in[port]->type, other_type = node->in[other]->type;
    IRR_REQUIRE(type == other_type, "input %d is %s, but input %d is %s", port, irr_type_name(type), other,
                irr_type_name(other_type));
    return IRR_OK;
}

irr_status irr_expect_one_element(const irr_node *node, int port) {
    IRR_REQUIRE(irr_count(node->in[port]) == 1, "input %d must have one element, but has shape %s", port,
                IRR_SHAPE_TEXT(node->in[port]));
    return IRR_OK;
}

irr_status irr_require_floats(const irr_value *value, int rank, const char *what) {
    IRR_REQUIRE(value->type == IRR_F32 && value->rank == rank, "%s must be floats of rank %d, not %s %s",
                what, rank, irr_type_name(value->type), IRR_SHAPE_TEXT(value));
    return IRR_OK;
}

irr_status irr_output_like_input(irr_node *node) {
    const irr_value *x = node->in[0];
    return irr_value_set(node->out[0], x->type, x->rank, x->dims);
}

int irr_append_dims(int64_t *dims, int rank, const irr_value *value, int begin, int end) {
    for (int axis = begin; axis < end; axis++)
        dims[rank++] = value->dims[axis];
    return rank;
}

irr_status irr_attr_index_type(const irr_node *node, const char *key, irr_type fallback, irr_type *type) {
    *type = fallback;
    IRR_TRY(irr_attr_type(node, key, type));
    IRR_REQUIRE(*type == IRR_I32 || *type == IRR_I64, "%s must be i32 or i64, not %s", key,
                irr_type_name(*type));
    return IRR_OK;
}

irr_status irr_attr_axis(const irr_node *node, const char *key, int64_t fallback, int rank, int *axis) {
    IRR_TRY(irr_attr_int(node, key, &fallback));
    return irr_normalize_axis(fallback, rank, axis);
}

irr_status irr_input_axis(irr_node *node, int port, int rank, int *axis) {
    int64_t given;
    IRR_TRY(irr_constant_int(node->in[port], &given));
    return irr_normalize_axis(given, rank, axis);
}

irr_status irr_input_axes(irr_node *node, int port, int rank, unsigned *axes) {
    int64_t given[2 * IRR_MAX_RANK];
    int count;
    IRR_TRY(irr_constant_ints(node->in[port], IRR_LENGTH(given), given, &count));
    *axes = 0;
    for (int i = 0; i < count; i++) {
        int axis;
        IRR_TRY(irr_normalize_axis(given[i], rank, &axis));
        *axes |= 1U << axis;
    }
    return IRR_OK;
}

irr_status irr_input_ints(irr_node *node, int port, int count, int64_t *values) {
    IRR_REQUIRE(irr_count(node->in[port]) == count, "input %d must have %d elements, but has shape %s", port,
                count, IRR_SHAPE_TEXT(node->in[port]));
    return irr_constant_ints(node->in[port], count, values, &count);
}

void irr_offer_unblocked(const irr_node *node, irr_offers *offers, irr_offer offer) {
    irr_offer_in(offers, offer, IRR_PLAIN);
    if (node->in[0]->rank >= 3)
        irr_offer_in(offers, offer, IRR_CHANNELS_LAST);
}

void irr_offer_layout_pairs(const irr_node *node, irr_offers *offers,
                            irr_offer (*between)(const irr_node *node, irr_layout from, irr_layout to)) {
    const irr_layout last = node->in[0]->rank >= 3 ? IRR_CHANNELS_LAST : IRR_PLAIN;
    for (irr_layout from = IRR_PLAIN; from <= last; from++)
        for (irr_layout to = IRR_PLAIN; to <= last; to++) {
            irr_offer offer = between(node, from, to);
            offer.input_layout = from;
            offer.output_layout = to;
            irr_offer_add(offers, offer);
        }
}
