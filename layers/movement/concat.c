/* Concat, and its inverses Split and VariadicSplit: one whole and its parts along an axis. */
#include "layers/common/operands.h"
#include "layers/common/view.h"
#include "layers/kernels/copy.h"

#include <inttypes.h>
#include <string.h>

enum { STRIP_PIXELS = 64, NARROW_CHANNELS = 16, BEYOND_CACHE_BYTES = 24 << 20 };

typedef struct parts_params {
    int axis;
    int64_t *starts; /* of each part along the axis */
} parts_params;

/* Lays the parts end to end, and gives their total length. */
static irr_status line_up(irr_node *node, irr_value *const *parts, int count, int64_t *total) {
    parts_params *params = node->params;
    IRR_ALLOCATED(params->starts = IRR_NEW(node->graph->region, int64_t, count));
    *total = 0;
    for (int k = 0; k < count; k++) {
        params->starts[k] = *total;
        *total = irr_size_add(*total, parts[k]->dims[params->axis]);
    }
    return IRR_OK;
}

static irr_status infer_concat(irr_node *node) {
    parts_params *params = node->params;
    const irr_value *first = node->in[0];
    IRR_TRY(irr_attr_require(node, "axis"));
    IRR_TRY(irr_attr_axis(node, "axis", 0, first->rank, &params->axis));
    for (int k = 1; k < node->input_count; k++) {
        const irr_value *x = node->in[k];
        bool fits = x->rank == first->rank;
        for (int axis = 0; axis < x->rank && fits; axis++)
            fits = axis == params->axis || x->dims[axis] == first->dims[axis];
        IRR_REQUIRE(fits, "cannot join %s and %s along axis %d", IRR_SHAPE_TEXT(first), IRR_SHAPE_TEXT(x),
                    params->axis);
        IRR_TRY(irr_expect_same_type(node, k, 0));
    }
    IRR_TRY(irr_output_like_input(node));
    return line_up(node, node->in, node->input_count, &node->out[0]->dims[params->axis]);
}

static irr_status set_part(irr_node *node, int port, int64_t length) {
    const irr_value *x = node->in[0];
    int64_t dims[IRR_MAX_RANK];
    memcpy(dims, x->dims, sizeof dims);
    dims[((const parts_params *)node->params)->axis] = length;
    return irr_value_set(node->out[port], x->type, x->rank, dims);
}

static irr_status check_parts(irr_node *node) {
    const int axis = ((const parts_params *)node->params)->axis;
    int64_t total;
    IRR_TRY(line_up(node, node->out, node->output_count, &total));
    IRR_REQUIRE(total == node->in[0]->dims[axis], "the %d parts add up to %" PRId64 ", not to axis %d of %s",
                node->output_count, total, axis, IRR_SHAPE_TEXT(node->in[0]));
    return IRR_OK;
}

static irr_status infer_split(irr_node *node) {
    parts_params *params = node->params;
    int64_t count = node->output_count;
    IRR_TRY(irr_attr_int(node, "num_splits", &count));
    IRR_REQUIRE(count == node->output_count, "num_splits is not the number of outputs, %d",
                node->output_count);
    IRR_TRY(irr_input_axis(node, 1, node->in[0]->rank, &params->axis));
    for (int k = 0; k < count; k++)
        IRR_TRY(set_part(node, k, node->in[0]->dims[params->axis] / count));
    return check_parts(node);
}

static irr_status infer_variadic_split(irr_node *node) {
    parts_params *params = node->params;
    int64_t *lengths = IRR_NEW(node->graph->region, int64_t, node->output_count), known = 0;
    IRR_ALLOCATED(lengths);
    IRR_TRY(irr_input_axis(node, 1, node->in[0]->rank, &params->axis));
    IRR_TRY(irr_input_ints(node, 2, node->output_count, lengths));
    int rest = -1;
    for (int k = 0; k < node->output_count; k++) {
        IRR_REQUIRE(lengths[k] >= 0 || (lengths[k] == -1 && rest < 0),
                    "no length but one -1 can be negative");
        rest = lengths[k] < 0 ? k : rest;
        known = irr_size_add(known, irr_max(lengths[k], 0));
    }
    if (rest >= 0)
        lengths[rest] = irr_max(node->in[0]->dims[params->axis] - known, 0);
    for (int k = 0; k < node->output_count; k++)
        IRR_TRY(set_part(node, k, lengths[k]));
    return check_parts(node);
}

/* Where part `port` lies in the whole. */
static irr_view part_view(const irr_node *node, const irr_value *whole, const void *data,
                          const irr_value *part, int port) {
    const parts_params *params = node->params;
    const int unit = params->axis == 1 ? irr_layout_block(whole->layout) : 1;
    irr_view view = irr_view_of(whole, data);
    irr_view_slice(&view, params->axis, params->starts[port] / unit,
                   irr_ceil_div(part->dims[params->axis], unit), 1);
    return view;
}

static bool joins_pixels(const irr_node *node) {
    const irr_value *y = node->out[0];
    return y->layout == IRR_CHANNELS_LAST && y->type == IRR_F32 &&
           ((const parts_params *)node->params)->axis == 1;
}

/* Strip by strip, so that each cache line of the output is filled while it is at hand. */
static void join_strips(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_node *node = call->node;
    const irr_copy_kernels *kernels = IRR_KERNELS_FOR(irr_copy_kernels, irr_node_features(node));
    const int64_t pixels = irr_count(node->out[0]) / node->out[0]->dims[1],
                  pitch = irr_value_strides(node->out[0]).pixel;
    for (int64_t first = begin * STRIP_PIXELS; first < end * STRIP_PIXELS; first += STRIP_PIXELS)
        for (int k = 0; k < node->input_count; k++) {
            const irr_value *x = node->in[k];
            const float *src = call->in[k];
            float *dst = (float *)call->out[0] + ((const parts_params *)node->params)->starts[k];
            const int64_t own_pitch = x->pitch ? x->pitch : x->dims[1];
            if (src != dst)
                kernels->copy(&(irr_copy_rows){src + first * own_pitch, dst + first * pitch, own_pitch, pitch,
                                               irr_min(STRIP_PIXELS, pixels - first), x->dims[1]});
        }
}

static irr_status run_concat(const irr_call *call) {
    const irr_node *node = call->node;
    if (joins_pixels(node)) {
        const parts_params *params = node->params;
        int64_t channels = 0;
        for (int k = 0; k < node->input_count; k++)
            channels += call->in[k] != (float *)call->out[0] + params->starts[k] ? node->in[k]->dims[1] : 0;
        if (channels)
            irr_parallel(
                call, irr_ceil_div(irr_count(node->out[0]) / node->out[0]->dims[1], STRIP_PIXELS),
                irr_cycles(node, (irr_work){.bytes = channels * 2 * STRIP_PIXELS * (int64_t)sizeof(float)}),
                join_strips, (void *)call);
        return IRR_OK;
    }
    for (int k = 0; k < node->input_count; k++) {
        const irr_view src = irr_input_view(call, k),
                       dst = part_view(node, node->out[0], call->out[0], node->in[k], k);
        irr_view_copy(call, &dst, &src);
    }
    return IRR_OK;
}

static irr_status run_split(const irr_call *call) {
    const irr_node *node = call->node;
    for (int k = 0; k < node->output_count; k++) {
        const irr_view dst = irr_output_view(call, k),
                       src = part_view(node, node->in[0], call->in[0], node->out[k], k);
        irr_view_copy(call, &dst, &src);
    }
    return IRR_OK;
}

static bool place_input(const irr_node *node, int port, irr_placement *placement) {
    /* From main memory, one cache line of each wide pixel takes about as long as all of them. */
    if (joins_pixels(node) && irr_bytes(node->out[0]) > BEYOND_CACHE_BYTES &&
        node->in[port]->dims[1] <= NARROW_CHANNELS && node->in[port]->use_count > 1)
        return false;
    const irr_view part = part_view(node, node->out[0], NULL, node->in[port], port);
    return irr_view_placement(&part, node->out[0], node->in[port], placement);
}

static bool place_output(const irr_node *node, int port, irr_placement *placement) {
    const irr_view part = part_view(node, node->in[0], NULL, node->out[port], port);
    return irr_view_placement(&part, node->in[0], node->out[port], placement);
}

/* A layout in which the parts can be used where they lie is offered at a fraction of a copy's cost. */
static void offer_parts(const irr_node *node, irr_offers *offers, irr_offer offer, const irr_value *whole,
                        int count) {
    const parts_params *params = node->params;
    const int axis = params->axis;
    const double copied = 2 * irr_cycles(node, (irr_work){.bytes = irr_bytes(whole)}), placed = copied / 8;
    offer.cost = irr_dims_product(whole->dims, 0, axis) == 1 ? placed : copied;
    irr_offer_in(offers, offer, IRR_PLAIN);
    if (whole->rank < 3)
        return;

    const irr_layout blocked = irr_node_blocked(node);
    const double blocked_cost =
        offer.cost * (double)irr_round_up(whole->dims[1], irr_layout_block(blocked)) / (double)whole->dims[1];
    offer.cost = axis <= 1 || (axis == 2 && whole->dims[0] == 1) ? placed : copied;
    irr_offer_in(offers, offer, IRR_CHANNELS_LAST);
    for (int k = 0; k < count && axis == 1; k++)
        if (params->starts[k] % irr_layout_block(blocked))
            return;
    offer.cost = blocked_cost;
    irr_offer_in(offers, offer, blocked);
}

static void offer_concat(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {
        .name = "concat", .run = run_concat, .pitched = true, .place_input = place_input};
    offer_parts(node, offers, (irr_offer){.impl = &impl, .laid_out_inputs = IRR_ALL_INPUTS}, node->out[0],
                node->input_count);
}

static void offer_split(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {
        .name = "split", .run = run_split, .pitched = true, .place_output = place_output};
    offer_parts(node, offers, (irr_offer){.impl = &impl, .laid_out_inputs = 1}, node->in[0],
                node->output_count);
}

const irr_op irr_concat_ops[] = {
    {.type = "Concat",
     .min_inputs = 1,
     .max_inputs = IRR_MANY,
     .params_size = sizeof(parts_params),
     .infer = infer_concat,
     .reference = run_concat,
     .offer = offer_concat},
    {.type = "Split",
     .min_inputs = 2,
     .max_inputs = 2,
     .max_outputs = IRR_MANY,
     .params_size = sizeof(parts_params),
     .infer = infer_split,
     .reference = run_split,
     .offer = offer_split},
    {.type = "VariadicSplit",
     .min_inputs = 3,
     .max_inputs = 3,
     .max_outputs = IRR_MANY,
     .params_size = sizeof(parts_params),
     .infer = infer_variadic_split,
     .reference = run_split,
     .offer = offer_split},
    {0},
};
