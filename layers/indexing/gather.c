/* Gather, GatherElements and GatherND. */
#include "layers/common/indices.h"
#include "layers/common/operands.h"
#include "layers/common/picking.h"

enum { DATA, INDICES, AXIS };

typedef struct gather_params {
    int axis, batch_axes;
} gather_params;

static irr_status check_batch(const irr_node *node, int batch_axes) {
    const irr_value *data = node->in[DATA], *indices = node->in[INDICES];
    for (int axis = 0; axis < batch_axes; axis++)
        IRR_REQUIRE(data->dims[axis] == indices->dims[axis], "data %s and indices %s differ in batch axis %d",
                    IRR_SHAPE_TEXT(data), IRR_SHAPE_TEXT(indices), axis);
    return IRR_OK;
}

/* Where the indices name whole rows, the data is a table of which a run needs only those. */
static void note_table(irr_node *node, int axis) {
    if (irr_dims_product(node->in[DATA]->dims, 0, axis) == 1) {
        node->table_rows = node->in[DATA]->dims[axis];
        node->row_inputs = 1U << INDICES;
    }
}

static irr_status infer_gather(irr_node *node) {
    gather_params *params = node->params;
    const irr_value *data = node->in[DATA], *indices = node->in[INDICES];
    int64_t batch_axes = 0, dims[2 * IRR_MAX_RANK];
    /* Files before IR v10 keep indices in floats. */
    IRR_REQUIRE(indices->type != IRR_BOOL, "the indices cannot be boolean");
    IRR_TRY(irr_attr_int(node, "batch_dims", &batch_axes));
    IRR_TRY(irr_input_axis(node, AXIS, data->rank, &params->axis));
    batch_axes += batch_axes < 0 ? indices->rank : 0;
    IRR_REQUIRE(batch_axes >= 0 && batch_axes <= irr_min(params->axis, indices->rank),
                "batch_dims is out of range");
    params->batch_axes = (int)batch_axes;
    IRR_TRY(check_batch(node, params->batch_axes));
    note_table(node, params->axis);
    int rank = irr_append_dims(dims, 0, data, 0, params->axis);
    rank = irr_append_dims(dims, rank, indices, params->batch_axes, indices->rank);
    rank = irr_append_dims(dims, rank, data, params->axis + 1, data->rank);
    return irr_value_set(node->out[0], data->type, rank, dims);
}

static void take(const irr_call *call, const irr_picks *picks) {
    irr_take_items(picks, irr_type_size(call->node->in[DATA]->type), call->in[DATA], call->out[0]);
}

static irr_status gather(irr_picking *picking, bool checks) {
    if (checks)
        IRR_TRY(irr_tuples_check(&picking->tuples));
    picking->group = 1;
    picking->fn = take;
    irr_picking_run(picking);
    return IRR_OK;
}

/* Channels-last data is gathered along its channels: each pixel is a table. */
static void pick_by_pixel(irr_picking *picking, const irr_node *node) {
    const int64_t pitches[] = {irr_value_strides(node->out[0]).pixel,
                               irr_value_strides(node->in[DATA]).pixel};
    for (int k = 0; k < IRR_PICK_VIEWS; k++) {
        irr_view *view = &picking->views[k];
        view->dims[1] *= picking->length;
        if (k != IRR_PICK_TUPLE) {
            view->strides[0] = view->dims[1] * pitches[k];
            view->strides[1] = pitches[k];
            view->strides[2] = k == IRR_PICK_LIST;
        }
    }
    picking->length = picking->place_stride = 1;
}

/* From opset 8 on, an index out of range gives zeros. */
static irr_status run_gather(const irr_call *call) {
    const irr_node *node = call->node;
    const gather_params *params = node->params;
    const irr_value *indices = node->in[INDICES];
    irr_picking picking;
    irr_pick_slices(&picking, call, params->batch_axes, params->axis, 1,
                    irr_dims_product(indices->dims, params->batch_axes, indices->rank));
    if (node->in[DATA]->layout == IRR_CHANNELS_LAST)
        pick_by_pixel(&picking, node);
    return gather(&picking, node->opset < 8);
}

static void offer_gather(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "gather", .run = run_gather, .pitched = true};
    const gather_params *params = node->params;
    const irr_value *y = node->out[0];
    irr_offer offer = irr_moving_offer(node, &impl);
    irr_offer_add(offers, offer);
    offer.cost += 2 * (double)irr_count(y);
    if (params->axis == 1 && y->rank >= 3 && y->rank == node->in[DATA]->rank)
        irr_offer_in(offers, offer, IRR_CHANNELS_LAST);
}

static irr_status infer_gather_elements(irr_node *node) {
    gather_params *params = node->params;
    const irr_value *data = node->in[DATA], *indices = node->in[INDICES];
    IRR_TRY(irr_expect_integer(node, INDICES));
    IRR_TRY(irr_attr_require(node, "axis"));
    IRR_TRY(irr_attr_axis(node, "axis", 0, data->rank, &params->axis));
    IRR_TRY(irr_expect_within(node, INDICES, params->axis));
    return irr_value_set(node->out[0], data->type, indices->rank, indices->dims);
}

static irr_status run_gather_elements(const irr_call *call) {
    irr_picking picking;
    irr_pick_elements(&picking, call, ((const gather_params *)call->node->params)->axis);
    return gather(&picking, true);
}

/* In opset 5 the batch axes are flattened into one. */
static irr_status infer_gather_nd(irr_node *node) {
    gather_params *params = node->params;
    const irr_value *data = node->in[DATA], *indices = node->in[INDICES];
    int64_t batch_axes = 0, dims[2 * IRR_MAX_RANK];
    IRR_TRY(irr_expect_integer(node, INDICES));
    IRR_TRY(irr_attr_int(node, "batch_dims", &batch_axes));
    IRR_REQUIRE(batch_axes >= 0 && batch_axes < irr_min(data->rank, indices->rank),
                "batch_dims is out of range");
    const int64_t depth = indices->dims[indices->rank - 1];
    IRR_REQUIRE(depth <= data->rank - batch_axes, "indices %s address more axes than data %s has",
                IRR_SHAPE_TEXT(indices), IRR_SHAPE_TEXT(data));
    params->batch_axes = (int)batch_axes;
    params->axis = (int)(batch_axes + depth);
    IRR_TRY(check_batch(node, params->batch_axes));
    if (depth == 1)
        note_table(node, params->batch_axes);
    const int merged = node->opset < 8 ? params->batch_axes : 0;
    dims[0] = irr_dims_product(data->dims, 0, merged);
    int rank = irr_append_dims(dims, merged > 0, indices, merged, indices->rank - 1);
    rank = irr_append_dims(dims, rank, data, params->axis, data->rank);
    return irr_value_set(node->out[0], data->type, rank, dims);
}

static irr_status run_gather_nd(const irr_call *call) {
    const gather_params *params = call->node->params;
    const irr_value *indices = call->node->in[INDICES];
    irr_picking picking;
    irr_pick_slices(&picking, call, params->batch_axes, params->batch_axes, params->axis - params->batch_axes,
                    irr_dims_product(indices->dims, params->batch_axes, indices->rank - 1));
    return gather(&picking, true);
}

const irr_op irr_gather_ops[] = {
    {.type = "Gather",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(gather_params),
     .infer = infer_gather,
     .reference = run_gather,
     .offer = offer_gather},
    {.type = "GatherElements",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(gather_params),
     .infer = infer_gather_elements,
     .reference = run_gather_elements},
    {.type = "GatherND",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(gather_params),
     .infer = infer_gather_nd,
     .reference = run_gather_nd},
    {0},
};
