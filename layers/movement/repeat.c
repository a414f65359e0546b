/* Tile and Broadcast. */
#include "layers/common/operands.h"
#include "layers/common/view.h"

enum { NUMPY, BIDIRECTIONAL, EXPLICIT, NONE, PDPD };

typedef struct repeat_params {
    int meets[IRR_MAX_RANK]; /* the output's axis for each of the input's */
} repeat_params;

static void align_right(irr_node *node, int rank) {
    for (int axis = 0; axis < node->in[0]->rank; axis++)
        ((repeat_params *)node->params)->meets[axis] = axis + rank - node->in[0]->rank;
}

/* The size of input axis that meets output axis `axis`, when both are aligned at their ends. */
static int64_t size_from_end(const int64_t *dims, int count, int axis, int rank) {
    return axis + count >= rank ? dims[axis + count - rank] : 1;
}

static irr_status infer_tile(irr_node *node) {
    const irr_value *x = node->in[0];
    int64_t repeats[IRR_MAX_RANK], dims[IRR_MAX_RANK];
    int count;
    IRR_TRY(irr_constant_ints(node->in[1], IRR_MAX_RANK, repeats, &count));
    const int rank = (int)irr_max(count, x->rank);
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = irr_size_mul(size_from_end(x->dims, x->rank, axis, rank),
                                  irr_max(size_from_end(repeats, count, axis, rank), 0));
    align_right(node, rank);
    return irr_value_set(node->out[0], x->type, rank, dims);
}

static irr_status read_mapping(irr_node *node, int mode, int rank) {
    repeat_params *params = node->params;
    const int count = node->in[0]->rank;
    int64_t axes[IRR_MAX_RANK], first = -1;
    if (mode == PDPD)
        IRR_TRY(irr_attr_int(node, "axis", &first));
    IRR_REQUIRE(first >= -1 && first <= rank, "the axis is out of range");
    for (int axis = 0; axis < count; axis++)
        axes[axis] = axis + (first < 0 ? rank - count : first);
    if ((mode == EXPLICIT || mode == NONE) && count > 0) {
        IRR_REQUIRE(node->input_count > 2, "explicit mode needs a mapping of the axes");
        IRR_TRY(irr_input_ints(node, 2, count, axes));
    }
    for (int axis = 0; axis < count; axis++) {
        IRR_REQUIRE(axes[axis] > (axis ? axes[axis - 1] : -1) && axes[axis] < rank,
                    "the axes of %s cannot be mapped in order to %d axes", IRR_SHAPE_TEXT(node->in[0]), rank);
        params->meets[axis] = (int)axes[axis];
    }
    return IRR_OK;
}

static irr_status infer_broadcast(irr_node *node) {
    const repeat_params *params = node->params;
    const irr_value *x = node->in[0];
    int64_t target[IRR_MAX_RANK], dims[IRR_MAX_RANK];
    int mode = NUMPY, count;
    IRR_TRY(irr_attr_choice(node, "mode", "numpy|bidirectional|explicit|none|pdpd", &mode));
    IRR_TRY(irr_constant_ints(node->in[1], IRR_MAX_RANK, target, &count));
    const int rank = mode == BIDIRECTIONAL ? (int)irr_max(count, x->rank) : count;
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] = size_from_end(target, count, axis, rank);
        if (mode == BIDIRECTIONAL && dims[axis] == 1)
            dims[axis] = size_from_end(x->dims, x->rank, axis, rank);
    }
    IRR_TRY(read_mapping(node, mode, rank));
    for (int axis = 0; axis < x->rank; axis++)
        IRR_REQUIRE(x->dims[axis] == 1 || x->dims[axis] == dims[params->meets[axis]],
                    "cannot broadcast %s to %s", IRR_SHAPE_TEXT(x), irr_dims_text(count, target).text);
    return irr_value_set(node->out[0], x->type, rank, dims);
}

/* Each axis of the output becomes repeats and the input's extent. */
static irr_status run_repeat(const irr_call *call) {
    const repeat_params *params = call->node->params;
    const irr_view x = irr_input_view(call, 0);
    irr_view dst = irr_output_view(call, 0), src = irr_view_repeat(&dst, x.data);
    for (int axis = x.rank - 1; axis >= 0; axis--) {
        const int meets = params->meets[axis];
        irr_view_split(&dst, meets, x.dims[axis]);
        irr_view_split(&src, meets, x.dims[axis]);
        src.strides[meets + 1] = x.strides[axis];
    }
    irr_view_copy(call, &dst, &src);
    return IRR_OK;
}

static void offer_repeat(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "repeat", .run = run_repeat, .pitched = true};
    irr_offer_unblocked(node, offers, irr_moving_offer(node, &impl));
}

const irr_op irr_repeat_ops[] = {
    {.type = "Tile",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(repeat_params),
     .infer = infer_tile,
     .reference = run_repeat,
     .offer = offer_repeat},
    {.type = "Broadcast",
     .min_inputs = 2,
     .max_inputs = 3,
     .params_size = sizeof(repeat_params),
     .infer = infer_broadcast,
     .reference = run_repeat,
     .offer = offer_repeat},
    {0},
};
