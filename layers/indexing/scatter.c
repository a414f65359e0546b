/* ScatterUpdate, ScatterElementsUpdate and ScatterNDUpdate. Updates are applied in order, so that the last of
 * several for one place wins. */
#include "layers/common/indices.h"
#include "layers/common/integers.h"
#include "layers/common/operands.h"

enum { DATA, INDICES, UPDATES, AXIS };
enum { REPLACE, SUM, SUBTRACT, PRODUCT, MINIMUM, MAXIMUM, MEAN };

typedef struct scatter_params {
    int axis, reduction;
    bool ignores_data; /* where there are updates */
} scatter_params;

static irr_status infer_common(irr_node *node) {
    scatter_params *params = node->params;
    IRR_TRY(irr_expect_integer(node, INDICES));
    IRR_TRY(irr_expect_same_type(node, UPDATES, DATA));
    IRR_TRY(irr_attr_choice(node, "reduction", "none|sum|sub|prod|min|max|mean", &params->reduction));
    if (node->input_count > AXIS)
        IRR_TRY(irr_input_axis(node, AXIS, node->in[DATA]->rank, &params->axis));
    return irr_output_like_input(node);
}

static void combine(const irr_call *call, int reduction, int64_t to, int64_t from) {
    const irr_type type = call->node->out[0]->type;
    if (type == IRR_F32) {
        const float x = ((float *)call->out[0])[to], y = ((const float *)call->in[UPDATES])[from];
        const float results[] = {y, x + y, x - y, x * y, x < y ? x : y, x > y ? x : y, x + y};
        ((float *)call->out[0])[to] = results[reduction];
        return;
    }
    const uint64_t x = irr_load_integer(type, call->out[0], to),
                   y = irr_load_integer(type, call->in[UPDATES], from);
    const bool less = irr_integer_less(type, (int64_t)x, (int64_t)y);
    const uint64_t results[] = {y, x + y, x - y, x * y, less ? x : y, less ? y : x, x + y};
    irr_store_integer(type, call->out[0], to, (int64_t)results[reduction]);
}

/* Applies item `from` of the updates to item `to` of the output. */
static void update_item(const irr_call *call, int64_t to, int64_t from, int64_t length) {
    const int reduction = ((const scatter_params *)call->node->params)->reduction;
    const int64_t bytes = length * irr_type_size(call->node->out[0]->type);
    if (reduction == REPLACE)
        irr_copy_item((char *)call->out[0] + to * bytes, (const char *)call->in[UPDATES] + from * bytes,
                      bytes);
    else
        for (int64_t i = 0; i < length; i++)
            combine(call, reduction, to * length + i, from * length + i);
}

static irr_status infer_slices(irr_node *node) {
    const scatter_params *params = node->params;
    const irr_value *data = node->in[DATA], *indices = node->in[INDICES];
    int64_t dims[2 * IRR_MAX_RANK];
    IRR_TRY(infer_common(node));
    int rank = irr_append_dims(dims, 0, data, 0, params->axis);
    rank = irr_append_dims(dims, rank, indices, 0, indices->rank);
    rank = irr_append_dims(dims, rank, data, params->axis + 1, data->rank);
    return irr_expect_shape(node, UPDATES, rank, dims);
}

static irr_status run_slices(const irr_call *call) {
    const irr_value *data = call->node->in[DATA];
    const int axis = ((const scatter_params *)call->node->params)->axis;
    const int64_t outer = irr_dims_product(data->dims, 0, axis), size = data->dims[axis];
    const int64_t inner = irr_dims_product(data->dims, axis + 1, data->rank),
                  picks = irr_count(call->node->in[INDICES]);
    IRR_TRY(irr_check_indices(call, INDICES, &size, 1));
    IRR_TRY(irr_copy_input(call));
    for (int64_t row = 0; row < outer; row++)
        for (int64_t pick = 0; pick < picks; pick++)
            update_item(call, row * size + irr_index_at(call, INDICES, pick, size), row * picks + pick,
                        inner);
    return IRR_OK;
}

static irr_status infer_tuples(irr_node *node) {
    const irr_value *data = node->in[DATA], *indices = node->in[INDICES];
    int64_t dims[2 * IRR_MAX_RANK];
    IRR_TRY(infer_common(node));
    IRR_TRY(irr_expect_rank(node, INDICES, 1, IRR_MAX_RANK));
    IRR_REQUIRE(((const scatter_params *)node->params)->reduction != MEAN, "the reduction cannot be mean");
    const int64_t depth = indices->dims[indices->rank - 1];
    IRR_REQUIRE(depth <= data->rank, "indices %s address more axes than data %s has", IRR_SHAPE_TEXT(indices),
                IRR_SHAPE_TEXT(data));
    int rank = irr_append_dims(dims, 0, indices, 0, indices->rank - 1);
    rank = irr_append_dims(dims, rank, data, (int)depth, data->rank);
    return rank == 0 ? irr_expect_one_element(node, UPDATES) : irr_expect_shape(node, UPDATES, rank, dims);
}

static irr_status run_tuples(const irr_call *call) {
    const irr_value *data = call->node->in[DATA], *indices = call->node->in[INDICES];
    const int depth = (int)indices->dims[indices->rank - 1];
    const int64_t tuples = irr_dims_product(indices->dims, 0, indices->rank - 1);
    const int64_t inner = irr_dims_product(data->dims, depth, data->rank);
    IRR_TRY(irr_check_indices(call, INDICES, data->dims, depth));
    IRR_TRY(irr_copy_input(call));
    for (int64_t tuple = 0; tuple < tuples; tuple++)
        update_item(call, irr_tuple_at(call, INDICES, tuple, data->dims, depth, 0), tuple, inner);
    return IRR_OK;
}

static irr_status infer_elements(irr_node *node) {
    scatter_params *params = node->params;
    bool uses_data = true;
    IRR_TRY(infer_common(node));
    IRR_TRY(irr_attr_bool(node, "use_init_val", &uses_data));
    IRR_TRY(irr_expect_within(node, INDICES, params->axis));
    IRR_TRY(irr_expect_shape(node, UPDATES, node->in[INDICES]->rank, node->in[INDICES]->dims));
    params->ignores_data = !uses_data && params->reduction != REPLACE;
    if (params->ignores_data || params->reduction == MEAN) /* a count of updates for each place */
        node->work_bytes = irr_size_mul(irr_count(node->in[DATA]), sizeof(int64_t));
    return IRR_OK;
}

/* Integers round down. */
static void divide_sums(const irr_call *call, const int64_t *counts, int extra) {
    const irr_value *y = call->node->out[0];
    for (int64_t at = irr_count(y) - 1; at >= 0; at--) {
        const int64_t count = counts[at] ? counts[at] + extra : 1;
        if (y->type == IRR_F32) {
            ((float *)call->out[0])[at] /= (float)count;
        } else {
            const int64_t sum = irr_load_integer(y->type, call->out[0], at);
            const bool rounded_up = irr_integer_less(y->type, sum, 0) && sum % count;
            irr_store_integer(y->type, call->out[0], at, irr_integer_mean(y->type, sum, count) - rounded_up);
        }
    }
}

static irr_status run_elements(const irr_call *call) {
    const scatter_params *params = call->node->params;
    const int64_t size = call->node->in[DATA]->dims[params->axis], total = irr_count(call->node->in[INDICES]);
    int64_t stride, *counts = call->node->work_bytes ? call->work : NULL;
    const irr_view others = irr_view_beside_axis(call, INDICES, params->axis, &stride);
    IRR_TRY(irr_check_indices(call, INDICES, &size, 1));
    IRR_TRY(irr_copy_input(call));
    if (counts)
        memset(counts, 0, call->node->work_bytes);
    for (int64_t from = 0; from < total; from++) {
        const int64_t to = irr_view_locate(&others, from) + irr_index_at(call, INDICES, from, size) * stride;
        const bool is_first = counts && counts[to]++ == 0;
        combine(call, is_first && params->ignores_data ? REPLACE : params->reduction, to, from);
    }
    if (counts && params->reduction == MEAN)
        divide_sums(call, counts, !params->ignores_data);
    return IRR_OK;
}

static irr_status run_in_place(const irr_call *call) {
    return call->node->op->reference(call);
}

static void offer_scatter(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "scatter", .run = run_in_place};
    irr_offer_add(
        offers,
        (irr_offer){.impl = &impl, .in_place_inputs = 1, .cost = 8 * (double)irr_count(node->in[UPDATES])});
}

#define SCATTER(name, inputs, rule, loop)                                                                    \
    {                                                                                                        \
        .type = (name), .min_inputs = (inputs), .max_inputs = (inputs),                                      \
        .params_size = sizeof(scatter_params), .infer = (rule), .reference = (loop), .offer = offer_scatter  \
    }

const irr_op irr_scatter_ops[] = {
    SCATTER("ScatterUpdate", 4, infer_slices, run_slices),
    SCATTER("ScatterNDUpdate", 3, infer_tuples, run_tuples),
    SCATTER("ScatterElementsUpdate", 4, infer_elements, run_elements),
    {0},
};
