/* ScatterUpdate, ScatterElementsUpdate and ScatterNDUpdate. Updates are applied in order, so that the last of
 * several for one place wins. */
#include "layers/common/indices.h"
#include "layers/common/operands.h"
#include "layers/common/picking.h"
#include "layers/kernels/arithmetic.h"

enum { DATA, INDICES, UPDATES, AXIS };
enum { REPLACE, SUM, SUBTRACT, PRODUCT, MINIMUM, MAXIMUM, MEAN };
enum { LONG_ITEM = 8 };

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

static inline __attribute__((always_inline)) void combine(irr_type type, int reduction, void *table,
                                                          int64_t to, const void *updates, int64_t from) {
    if (type == IRR_F32) {
        const float x = ((float *)table)[to], y = ((const float *)updates)[from];
        const float results[] = {y, x + y, x - y, x * y, x < y ? x : y, x > y ? x : y, x + y};
        ((float *)table)[to] = results[reduction];
        return;
    }
    const uint64_t x = irr_integer_at(type, table, to), y = irr_integer_at(type, updates, from);
    const bool less = irr_integer_less(type, (int64_t)x, (int64_t)y);
    const uint64_t results[] = {y, x + y, x - y, x * y, less ? x : y, less ? y : x, x + y};
    irr_set_integer(type, table, to, (int64_t)results[reduction]);
}

/* `counts` is NULL, or has the number of updates that each element has had. */
static inline __attribute__((always_inline)) void
combine_items(const irr_call *call, irr_picks picks, irr_type type, int reduction, int64_t *counts) {
    const bool ignores_data = ((const scatter_params *)call->node->params)->ignores_data;
    const void *updates = call->in[UPDATES];
    void *table = call->out[0];
    for (int64_t row = 0; row < picks.rows; row++) {
        const irr_picks p = irr_picks_row(picks, row);
        for (int64_t k = 0; k < p.length; k++)
            for (int64_t i = 0; i < p.count; i++) {
                const int64_t to = p.table + k + i * p.table_step + p.places[i] * p.place_stride;
                const bool replaces = counts && counts[to]++ == 0 && ignores_data;
                combine(type, replaces ? REPLACE : reduction, table, to, updates,
                        p.list + k + i * p.list_step);
            }
    }
}

static void combine_long_floats(const irr_call *call, const irr_picks *picks, int reduction) {
    static const irr_arithmetic operations[] = {[SUM] = IRR_ARITHMETIC_ADD,
                                                [SUBTRACT] = IRR_ARITHMETIC_SUBTRACT,
                                                [PRODUCT] = IRR_ARITHMETIC_MULTIPLY,
                                                [MINIMUM] = IRR_ARITHMETIC_MINIMUM,
                                                [MAXIMUM] = IRR_ARITHMETIC_MAXIMUM};
    const irr_arithmetic_kernels *kernels =
        IRR_KERNELS_FOR(irr_arithmetic_kernels, irr_node_features(call->node));
    irr_arithmetic_rows item = {.a_step = 1, .b_step = 1, .rows = 1, .length = picks->length};
    for (int64_t row = 0; row < picks->rows; row++) {
        const irr_picks p = irr_picks_row(*picks, row);
        for (int64_t i = 0; i < p.count; i++) {
            item.a = item.dst =
                (float *)call->out[0] + p.table + i * p.table_step + p.places[i] * p.place_stride;
            item.b = (const float *)call->in[UPDATES] + p.list + i * p.list_step;
            kernels->apply(operations[reduction], &item);
        }
    }
}

static void update(const irr_call *call, const irr_picks *picks) {
    const int reduction = ((const scatter_params *)call->node->params)->reduction;
    const irr_type type = call->node->out[0]->type;
    int64_t *counts = call->node->work_bytes ? call->work : NULL;
    if (reduction == REPLACE)
        irr_put_items(picks, irr_type_size(type), call->in[UPDATES], call->out[0]);
    else if (type != IRR_F32 && reduction == SUM && !counts)
        combine_items(call, *picks, type, SUM, NULL);
    else if (type != IRR_F32)
        combine_items(call, *picks, type, reduction, counts);
    else if (picks->length >= LONG_ITEM && reduction != MEAN)
        combine_long_floats(call, picks, reduction);
    else if (reduction == SUM && !counts)
        combine_items(call, *picks, IRR_F32, SUM, NULL);
    else
        combine_items(call, *picks, IRR_F32, reduction, counts);
}

/* Picks of different groups never meet in the table. */
static irr_status scatter(const irr_call *call, irr_picking *picking, int64_t group) {
    IRR_TRY(irr_tuples_check(&picking->tuples));
    IRR_TRY(irr_copy_input(call));
    picking->group = group;
    picking->fn = update;
    irr_picking_run(picking);
    return IRR_OK;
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
    const int64_t picks = irr_count(call->node->in[INDICES]);
    irr_picking picking;
    irr_pick_slices(&picking, call, 0, ((const scatter_params *)call->node->params)->axis, 1, picks);
    return scatter(call, &picking, picks);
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
    const irr_value *indices = call->node->in[INDICES];
    const int64_t picks = irr_dims_product(indices->dims, 0, indices->rank - 1);
    irr_picking picking;
    irr_pick_slices(&picking, call, 0, 0, (int)indices->dims[indices->rank - 1], picks);
    return scatter(call, &picking, picks);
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
    const irr_value *indices = call->node->in[INDICES];
    int64_t *counts = call->node->work_bytes ? call->work : NULL;
    irr_picking picking;
    if (counts)
        memset(counts, 0, call->node->work_bytes);
    irr_pick_elements(&picking, call, params->axis);
    IRR_TRY(scatter(call, &picking, irr_dims_product(indices->dims, params->axis, indices->rank)));
    if (counts && params->reduction == MEAN)
        divide_sums(call, counts, !params->ignores_data);
    return IRR_OK;
}

static void offer_scatter(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "scatter", .run = irr_run_reference};
    irr_offer_add(
        offers,
        (irr_offer){.impl = &impl, .in_place_inputs = 1, .cost = 2 * (double)irr_count(node->in[UPDATES])});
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
