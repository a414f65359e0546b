/* Gather, GatherElements and GatherND. */
#include "layers/common/indices.h"
#include "layers/common/operands.h"
#include "layers/common/view.h"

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

/* Data [batch, outer, size, item] and indices [batch, picks] give [batch, outer, picks, item]. */
typedef struct gather_job {
    const irr_call *call;
    int64_t outer, size, picks, item_bytes;
    int64_t src_row_bytes, dst_row_bytes;
} gather_job;

static void gather_items(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const gather_job job = *(const gather_job *)argument;
    for (int64_t row = begin / job.picks; row * job.picks < end; row++) {
        const char *src = (const char *)job.call->in[DATA] + row * job.src_row_bytes;
        char *dst = (char *)job.call->out[0] + row * job.dst_row_bytes;
        const int64_t first_index = row / job.outer * job.picks,
                      past = irr_min(job.picks, end - row * job.picks);
        for (int64_t pick = irr_max(begin - row * job.picks, 0); pick < past; pick++) {
            const int64_t index = irr_index_at(job.call, INDICES, first_index + pick, job.size);
            if (index >= 0 && index < job.size)
                irr_copy_item(dst + pick * job.item_bytes, src + index * job.item_bytes, job.item_bytes);
            else
                memset(dst + pick * job.item_bytes, 0, job.item_bytes);
        }
    }
}

/* From opset 8 on, an index out of range gives zeros. Channels-last data is gathered along its channels. */
static irr_status run_gather(const irr_call *call) {
    const irr_node *node = call->node;
    const gather_params *params = node->params;
    const irr_value *data = node->in[DATA], *indices = node->in[INDICES], *y = node->out[0];
    gather_job job = {.call = call,
                      .outer = irr_dims_product(data->dims, params->batch_axes, params->axis),
                      .size = data->dims[params->axis],
                      .picks = irr_dims_product(indices->dims, params->batch_axes, indices->rank),
                      .item_bytes = irr_type_size(data->type)};
    if (node->opset < 8)
        IRR_TRY(irr_check_indices(call, INDICES, &job.size, 1));
    const int64_t inner = irr_dims_product(data->dims, params->axis + 1, data->rank);
    const bool by_pixel = data->layout == IRR_CHANNELS_LAST;
    *(by_pixel ? &job.outer : &job.item_bytes) *= inner;
    job.src_row_bytes = job.item_bytes * (by_pixel ? irr_value_strides(data).pixel : job.size);
    job.dst_row_bytes = job.item_bytes * (by_pixel ? irr_value_strides(y).pixel : job.picks);
    irr_parallel(call, irr_count(y) / (by_pixel ? 1 : inner),
                 3 + irr_cycles(node, (irr_work){.bytes = 2 * job.item_bytes}), gather_items, &job);
    return IRR_OK;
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

static void gather_element_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_value *data = call->node->in[DATA], *y = call->node->out[0];
    const int axis = ((const gather_params *)call->node->params)->axis;
    const int64_t length = y->dims[y->rank - 1], bytes = irr_type_size(data->type);
    int64_t stride;
    const irr_view others = irr_view_beside_axis(call, INDICES, axis, &stride);
    for (int64_t row = begin; row < end; row++) {
        const int64_t first = row * length, base = irr_view_locate(&others, first);
        for (int64_t i = 0; i < length; i++) {
            const int64_t index = irr_index_at(call, INDICES, first + i, data->dims[axis]);
            const int64_t from = base + i * others.strides[y->rank - 1] + index * stride;
            irr_copy_item((char *)call->out[0] + (first + i) * bytes, others.data + from * bytes, bytes);
        }
    }
}

static irr_status run_gather_elements(const irr_call *call) {
    const irr_value *y = call->node->out[0];
    const int axis = ((const gather_params *)call->node->params)->axis;
    const int64_t length = y->dims[y->rank - 1];
    IRR_TRY(irr_check_indices(call, INDICES, &call->node->in[DATA]->dims[axis], 1));
    irr_parallel(call, irr_count(y) / length, 40 + 4 * (double)length, gather_element_rows, (void *)call);
    return IRR_OK;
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

static void gather_tuples(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const gather_params *params = call->node->params;
    const irr_value *data = call->node->in[DATA], *indices = call->node->in[INDICES];
    const int64_t per_batch = irr_dims_product(indices->dims, params->batch_axes, indices->rank - 1);
    const int64_t bytes = irr_dims_product(data->dims, params->axis, data->rank) * irr_type_size(data->type);
    const int depth = params->axis - params->batch_axes;
    for (int64_t tuple = begin; tuple < end; tuple++) {
        const int64_t item =
            irr_tuple_at(call, INDICES, tuple, data->dims + params->batch_axes, depth, tuple / per_batch);
        irr_copy_item((char *)call->out[0] + tuple * bytes, (const char *)call->in[DATA] + item * bytes,
                      bytes);
    }
}

static irr_status run_gather_nd(const irr_call *call) {
    const gather_params *params = call->node->params;
    const irr_value *data = call->node->in[DATA], *indices = call->node->in[INDICES];
    const int64_t tuples = irr_dims_product(indices->dims, 0, indices->rank - 1);
    IRR_TRY(
        irr_check_indices(call, INDICES, data->dims + params->batch_axes, params->axis - params->batch_axes));
    irr_parallel(
        call, tuples,
        20 + irr_cycles(call->node, (irr_work){.bytes = 2.0 * irr_bytes(call->node->out[0]) / tuples}),
        gather_tuples, (void *)call);
    return IRR_OK;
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
