/* Transpose. */
#include "layers/common/operands.h"
#include "layers/common/view.h"

typedef struct transpose_params {
    int order[IRR_MAX_RANK];
} transpose_params;

static irr_status infer_transpose(irr_node *node) {
    transpose_params *params = node->params;
    const irr_value *x = node->in[0];
    int64_t order[IRR_MAX_RANK], dims[IRR_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++)
        order[axis] = x->rank - 1 - axis;
    if (irr_count(node->in[1]) > 0)
        IRR_TRY(irr_input_ints(node, 1, x->rank, order));
    unsigned seen = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        IRR_TRY(irr_normalize_axis(order[axis], x->rank, &params->order[axis]));
        IRR_REQUIRE(!(seen >> params->order[axis] & 1), "the order lists axis %d twice", params->order[axis]);
        seen |= 1U << params->order[axis];
        dims[axis] = x->dims[params->order[axis]];
    }
    return irr_value_set(node->out[0], x->type, x->rank, dims);
}

const int *irr_transpose_order(const irr_node *node) {
    return ((const transpose_params *)node->params)->order;
}

static irr_status run_transpose(const irr_call *call) {
    const irr_view dst = irr_output_view(call, 0);
    irr_view src = irr_input_view(call, 0);
    irr_view_permute(&src, irr_transpose_order(call->node));
    irr_view_copy(call, &dst, &src);
    return IRR_OK;
}

/* Between some pairs of layouts the permutation moves nothing, or only whole rows. */
static irr_offer offer_between(const irr_node *node, irr_layout from, irr_layout to) {
    static const irr_impl impl = {.name = "transpose", .run = run_transpose, .pitched = true};
    irr_view views[] = {irr_view_as(node->out[0], NULL, to, 0), irr_view_as(node->in[0], NULL, from, 0)};
    irr_view_permute(&views[1], ((const transpose_params *)node->params)->order);
    irr_views_simplify(views, 2);
    if (views->dims[views->rank - 1] == irr_count(node->out[0]))
        return (irr_offer){.impl = &irr_impl_view, .laid_out_inputs = 1};
    return (irr_offer){
        .impl = &impl, .laid_out_inputs = 1, .cost = irr_view_copy_cost(node, &views[0], &views[1])};
}

static void offer_transpose(const irr_node *node, irr_offers *offers) {
    irr_offer_layout_pairs(node, offers, offer_between);
}

const irr_op irr_transpose_ops[] = {
    {.type = "Transpose",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(transpose_params),
     .infer = infer_transpose,
     .reference = run_transpose,
     .offer = offer_transpose},
    {0},
};
