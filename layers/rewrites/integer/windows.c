#include "layers/common/operands.h"
#include "layers/quantized/pooling.h"
#include "layers/rewrites/integer/lowering.h"
#include "layers/spatial/pooling.h"
#include "layers/spatial/resize.h"

static bool is_max_pool(const irr_node *node) {
    return irr_node_is(node, "MaxPool") || irr_node_is(node, "AdaptiveMaxPool");
}

static bool is_mean(const irr_node *node) {
    return irr_node_is(node, "AvgPool") || irr_node_is(node, "AdaptiveAvgPool") ||
           irr_node_is(node, "ReduceMean");
}

static bool resizes(const irr_node *node) {
    return irr_node_is(node, "Interpolate") || irr_node_is(node, "Resample") ||
           node->op == &irr_op_resample_any_layout;
}

bool irr_has_windows(const irr_node *node) {
    return node->output_count == 1 && (is_max_pool(node) || is_mean(node) || resizes(node));
}

bool irr_is_max_pool_without_gaps(const irr_node *node) {
    const irr_pooling *pooling = node->params;
    bool result = is_max_pool(node) && node->output_count == 1;
    for (int k = 0; result && k < IRR_WINDOW_AXES; k++)
        for (int64_t i = 0; i < pooling->axes[k].out; i++)
            result &= irr_pooling_window(pooling, k, i).taps > 0;
    return result;
}

/* Leaves the spans NULL if the layer does something else along the axis. */
static irr_status describe_axis(const irr_node *node, int k, irr_pooled_axis *self) {
    const irr_value *in = node->in[0];
    const int axis = in->rank - IRR_WINDOW_AXES + k;
    const bool whole = irr_node_is(node, "ReduceMean");
    *self = (irr_pooled_axis){axis < 2 ? 1 : in->dims[axis], axis < 2 || whole ? 1 : node->out[0]->dims[axis],
                              1, NULL};
    irr_resize_table table = {0};
    if (resizes(node))
        IRR_TRY(irr_resize_table_of(node, axis < 2 ? -1 : axis, &table));
    else if (!whole)
        self->dilation = ((const irr_pooling *)node->params)->axes[k].dilation;
    irr_pooling_span *spans = IRR_NEW(node->graph->region, irr_pooling_span, self->out);
    IRR_ALLOCATED(spans);
    for (int64_t i = 0; i < self->out; i++) {
        spans[i] = table.first ? (irr_pooling_span){table.first[i], table.copies, 1}
                   : whole     ? (irr_pooling_span){0, self->in, 1 / (float)self->in}
                               : irr_pooling_window(node->params, k, i);
        if (!spans[i].taps)
            return IRR_OK;
    }
    self->spans = spans;
    return IRR_OK;
}

/* Whether it leaves images and channels apart, and takes in no fewer axes than the others. */
static irr_status is_spatial(irr_node *node, bool *result) {
    const int rank = node->in[0]->rank;
    *result = rank >= 3 && rank <= 2 + IRR_WINDOW_AXES && irr_count(node->out[0]) &&
              irr_dims_product(node->in[0]->dims, 2, rank) <= (is_mean(node) ? IRR_MOST_POOLED : INT32_MAX);
    if (*result && resizes(node))
        *result = !((const irr_resize *)node->params)->resized[0] &&
                  !((const irr_resize *)node->params)->resized[1];
    if (!*result || !irr_node_is(node, "ReduceMean"))
        return IRR_OK;
    unsigned axes;
    IRR_TRY(irr_input_axes(node, 1, rank, &axes));
    *result = axes == (1U << rank) - 4;
    return IRR_OK;
}

irr_status irr_lower_windows(irr_node *node) {
    irr_value *codes = irr_codes_behind(node->in[0]);
    const irr_quantization *grid = codes ? codes->quantization : NULL;
    bool fits = grid && (grid->count == 1 || grid->axis == 1);
    if (fits)
        IRR_TRY(is_spatial(node, &fits));
    for (int64_t c = 0; fits && is_max_pool(node) && c < grid->count; c++)
        fits = grid->scales[c] >= 0;
    irr_byte_pool pool = {.mean = is_mean(node), .actions.axis = 1};
    for (int k = 0; fits && k < IRR_WINDOW_AXES; k++) {
        IRR_TRY(describe_axis(node, k, &pool.axes[k]));
        fits = pool.axes[k].spans != NULL;
    }
    if (!fits)
        return IRR_OK;
    irr_node *added;
    IRR_TRY(irr_add_in_place_of(node, &irr_op_byte_pool, 1, &codes, &added));
    pool.zeros = (irr_per_channel){grid->zeros, grid->count};
    if (pool.mean)
        IRR_TRY(irr_actions_append(added, &pool.actions,
                                   (irr_action){IRR_ACTION_AFFINE, .gain = {grid->scales, grid->count}}));
    *(irr_byte_pool *)added->params = pool;
    irr_replace_node(node, added->out[0]);
    return pool.mean ? IRR_OK : irr_hold_as_codes(added->out[0], grid);
}
