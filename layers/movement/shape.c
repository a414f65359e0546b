/* Layers that read or change a shape, and leave the elements in their order. */
#include "layers/common/operands.h"
#include "layers/common/view.h"

static irr_status infer_shape_of(irr_node *node) {
    irr_type type;
    IRR_TRY(irr_attr_index_type(node, "output_type", IRR_I64, &type));
    for (int axis = 0; axis < node->in[0]->rank; axis++)
        IRR_REQUIRE(type == IRR_I64 || node->in[0]->dims[axis] <= INT32_MAX,
                    "a dimension does not fit in i32");
    return irr_value_set(node->out[0], type, 1, &(int64_t){node->in[0]->rank});
}

static irr_status run_shape_of(const irr_call *call) {
    const irr_value *x = call->node->in[0];
    irr_convert(IRR_I64, x->dims, call->node->out[0]->type, call->out[0], x->rank);
    return IRR_OK;
}

/* The size that a -1 stands for. Zeros copied from the input are left out on both sides, so that an empty
 * tensor has an answer too. */
static int64_t missing_size(const irr_value *x, const int64_t *target, int rank, bool copies_zeros) {
    int64_t have = 1, known = 1;
    for (int axis = 0; axis < irr_max(rank, x->rank); axis++) {
        if (copies_zeros && axis < rank && target[axis] == 0)
            continue;
        have = irr_size_mul(have, axis < x->rank ? x->dims[axis] : 1);
        known = irr_size_mul(known, axis < rank && target[axis] >= 0 ? target[axis] : 1);
    }
    return known ? have / known : 0;
}

static irr_status infer_reshape(irr_node *node) {
    const irr_value *x = node->in[0];
    int64_t target[IRR_MAX_RANK], dims[IRR_MAX_RANK];
    int rank, missing = -1;
    bool copies_zeros = false;
    IRR_TRY(irr_attr_bool(node, "special_zero", &copies_zeros));
    IRR_TRY(irr_expect_rank(node, 1, 0, 1));
    IRR_TRY(irr_constant_ints(node->in[1], IRR_MAX_RANK, target, &rank));
    if (node->in[1]->rank == 0 && target[0] == 1)
        rank = 0; /* how early exports ask for a scalar */
    for (int axis = 0; axis < rank; axis++) {
        const bool copied = copies_zeros && target[axis] == 0;
        IRR_REQUIRE(target[axis] >= 0 || (target[axis] == -1 && missing < 0),
                    "the new shape can have no negative size but one -1");
        IRR_REQUIRE(!copied || axis < x->rank,
                    "size %d of the new shape is 0, but the input %s has no such axis", axis,
                    IRR_SHAPE_TEXT(x));
        dims[axis] = copied ? x->dims[axis] : target[axis];
        missing = target[axis] == -1 ? axis : missing;
    }
    if (missing >= 0)
        dims[missing] = missing_size(x, target, rank, copies_zeros);
    IRR_REQUIRE(irr_dims_product(dims, 0, rank) == irr_count(x), "cannot reshape %s to %s", IRR_SHAPE_TEXT(x),
                irr_dims_text(rank, target).text);
    return irr_value_set(node->out[0], x->type, rank, dims);
}

/* A listed axis whose size is not 1 stays. */
static irr_status infer_squeeze(irr_node *node) {
    const irr_value *x = node->in[0];
    unsigned axes = ~0U;
    if (node->input_count > 1 && irr_count(node->in[1]) > 0)
        IRR_TRY(irr_input_axes(node, 1, (int)irr_max(x->rank, 1), &axes));
    int64_t dims[IRR_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < x->rank; axis++)
        if (x->dims[axis] != 1 || !(axes >> axis & 1))
            dims[rank++] = x->dims[axis];
    return irr_value_set(node->out[0], x->type, rank, dims);
}

/* A number that is listed twice counts once. */
static irr_status infer_unsqueeze(irr_node *node) {
    const irr_value *x = node->in[0];
    int64_t listed[2 * IRR_MAX_RANK];
    int count, rank = x->rank;
    IRR_TRY(irr_constant_ints(node->in[1], IRR_LENGTH(listed), listed, &count));
    for (int i = 0; i < count; i++) {
        int first = 0;
        while (listed[first] != listed[i])
            first++;
        rank += first == i;
    }
    IRR_REQUIRE(rank <= IRR_MAX_RANK, "the result would have more than %d axes", IRR_MAX_RANK);
    unsigned axes;
    IRR_TRY(irr_input_axes(node, 1, rank, &axes));
    IRR_REQUIRE(x->rank + __builtin_popcount(axes) == rank, "an axis is listed from both ends");
    int64_t dims[IRR_MAX_RANK];
    for (int axis = 0, next = 0; axis < rank; axis++)
        dims[axis] = axes >> axis & 1 ? 1 : x->dims[next++];
    return irr_value_set(node->out[0], x->type, rank, dims);
}

/* Channels-last memory stays as it is when only the spatial axes are regrouped. */
static void offer_view(const irr_node *node, irr_offers *offers) {
    const irr_value *x = node->in[0], *y = node->out[0];
    const irr_offer offer = {.impl = &irr_impl_view, .laid_out_inputs = 1};
    irr_offer_in(offers, offer, IRR_PLAIN);
    if (x->rank >= 3 && y->rank >= 3 && x->dims[0] == y->dims[0] && x->dims[1] == y->dims[1])
        irr_offer_in(offers, offer, IRR_CHANNELS_LAST);
}

#define RESHAPING(name, fewest, most, rule)                                                                  \
    {                                                                                                        \
        .type = (name), .min_inputs = (fewest), .max_inputs = (most), .infer = (rule),                       \
        .reference = irr_copy_input, .offer = offer_view                                                     \
    }

const irr_op irr_shape_ops[] = {
    {.type = "ShapeOf",
     .min_inputs = 1,
     .max_inputs = 1,
     .flags = IRR_OP_READS_SHAPES | IRR_OP_READS_STORAGE,
     .infer = infer_shape_of,
     .reference = run_shape_of},
    RESHAPING("Reshape", 2, 2, infer_reshape),
    RESHAPING("Squeeze", 1, 2, infer_squeeze),
    RESHAPING("Unsqueeze", 2, 2, infer_unsqueeze),
    RESHAPING("Identity", 1, 1, irr_output_like_input),
    {0},
};
