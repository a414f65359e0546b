#include "layers/elementwise/elementwise.h"

enum { NUMPY, PDPD, NONE, EXPLICIT };

/* Each block stages its broadcast operands anew, so a large tensor gets large blocks. */
enum { SMALL_BLOCK = 4096, LARGE_BLOCK = 32768, BLOCKS = 32 };

irr_status irr_elementwise_attach(irr_node *node, int port, int first_axis) {
    irr_elementwise *operands = node->params;
    const irr_value *x = node->in[port], *y = node->out[0];
    bool fits = first_axis >= 0;
    for (int axis = 0; axis < x->rank && fits; axis++)
        fits = x->dims[axis] == 1 ||
               (first_axis + axis < y->rank && x->dims[axis] == y->dims[first_axis + axis]);
    IRR_REQUIRE(fits, "input %d of shape %s cannot be broadcast to %s", port, IRR_SHAPE_TEXT(x),
                IRR_SHAPE_TEXT(y));
    operands->first_axis[port] = first_axis;
    operands->count = port + 1;
    return IRR_OK;
}

static irr_status set_common_shape(irr_node *node, int count, irr_type type) {
    int64_t dims[IRR_MAX_RANK];
    int rank = 0;
    for (int k = 0; k < count; k++)
        rank = (int)irr_max(rank, node->in[k]->rank);
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] = 1;
        for (int k = 0; k < count && dims[axis] == 1; k++) {
            const int own = axis - (rank - node->in[k]->rank);
            dims[axis] = own >= 0 ? node->in[k]->dims[own] : 1;
        }
    }
    return irr_value_set(node->out[0], type, rank, dims);
}

irr_status irr_elementwise_infer(irr_node *node, int count, int main, irr_type type) {
    int rule = NUMPY;
    int64_t axis = -1;
    irr_value *y = node->out[0];
    IRR_TRY(irr_attr_choice(node, "auto_broadcast", "numpy|pdpd|none|explicit", &rule));
    if (rule == NUMPY)
        IRR_TRY(set_common_shape(node, count, type));
    else
        IRR_TRY(irr_value_set(y, type, node->in[main]->rank, node->in[main]->dims));
    if (rule == PDPD) {
        IRR_TRY(irr_attr_int(node, "auto_broadcast.auto_broadcast_axis", &axis));
        IRR_REQUIRE(axis >= -1 && axis <= y->rank, "the broadcast axis is out of range");
    }
    for (int k = 0; k < count; k++) {
        const irr_value *x = node->in[k];
        IRR_REQUIRE(rule < NONE || irr_same_shape(x, y), "shapes %s and %s differ, and broadcasting is off",
                    IRR_SHAPE_TEXT(y), IRR_SHAPE_TEXT(x));
        IRR_TRY(irr_elementwise_attach(node, k, axis < 0 || k == main ? y->rank - x->rank : (int)axis));
    }
    return IRR_OK;
}

/* Decides which operands come in a layout other than plain. False if one that has to stay plain would then be
 * read across its rows, or past its end. */
static bool lay_out_operands(const irr_node *node, irr_layout layout, unsigned *laid_out) {
    const irr_elementwise *operands = node->params;
    const irr_value *y = node->out[0];
    const bool has_tail = y->dims[1] % irr_layout_block(layout) != 0;
    *laid_out = 0;
    for (int k = 0; k < operands->count; k++) {
        const irr_value *x = node->in[k];
        const int channel_axis = 1 - operands->first_axis[k];
        const bool per_channel = channel_axis >= 0 && channel_axis < x->rank && x->dims[channel_axis] > 1;
        const bool needs_layout =
            per_channel && (has_tail || irr_dims_product(x->dims, channel_axis + 1, x->rank) > 1);
        const bool can = x->rank == y->rank && operands->first_axis[k] == 0;
        if (needs_layout && !can)
            return false;
        if (needs_layout || (can && !x->constant && (per_channel || y->dims[1] == 1)))
            *laid_out |= 1U << k;
    }
    return true;
}

void irr_elementwise_offer(const irr_node *node, irr_offers *offers, const irr_impl *impl, double cycles) {
    const irr_elementwise *operands = node->params;
    const irr_value *y = node->out[0];
    irr_offer offer = {.impl = impl,
                       .cost = cycles * (double)irr_count(y) +
                               irr_cycles(node, (irr_work){.bytes = irr_bytes(y)})};
    for (int k = 0; k < operands->count; k++) {
        offer.cost += irr_cycles(node, (irr_work){.bytes = irr_bytes(node->in[k])});
        if (node->in[k]->type == y->type)
            offer.in_place_inputs |= 1U << k;
    }
    irr_offer_in(offers, offer, IRR_PLAIN);
    if (y->rank < 3)
        return;
    if (lay_out_operands(node, IRR_CHANNELS_LAST, &offer.laid_out_inputs))
        irr_offer_in(offers, offer, IRR_CHANNELS_LAST);
    const irr_layout blocked = irr_node_blocked(node);
    offer.cost *= (double)irr_round_up(y->dims[1], irr_layout_block(blocked)) / (double)y->dims[1];
    if (lay_out_operands(node, blocked, &offer.laid_out_inputs))
        irr_offer_in(offers, offer, blocked);
}

/* The usual case, where each operand lies as the output does or is one number. For a small tensor, making and
 * simplifying whole views would cost many times the arithmetic. */
static bool view_as_runs(const irr_call *call, int count, irr_view *views) {
    const irr_value *y = call->node->out[0];
    const int64_t length = irr_count(y);
    if (y->layout >= IRR_BLOCKED_4)
        return false;
    for (int k = 0; k < count; k++) {
        const irr_value *value = k ? call->node->in[k - 1] : y;
        const int64_t own = irr_count(value);
        if (value->pitch || (own != 1 && (own != length || value->layout != y->layout)))
            return false;
        irr_view *view = &views[k];
        view->data = k ? (void *)call->in[k - 1] : call->out[0];
        view->type = value->type;
        view->rank = 2;
        view->offset = 0;
        view->dims[0] = view->strides[0] = 1;
        view->dims[1] = length;
        view->strides[1] = own == length;
    }
    return true;
}

static void view_in_full(const irr_call *call, int count, irr_view *views) {
    const irr_node *node = call->node;
    const irr_elementwise *operands = node->params;
    views[0] = irr_output_view(call, 0);
    for (int k = 0; k < operands->count; k++)
        views[k + 1] = irr_view_broadcast(node->in[k], call->in[k], node->out[0], operands->first_axis[k]);
    irr_views_simplify(views, count);

    /* A single channel inside wider pixels has no contiguous rows. */
    bool strided = false;
    for (int k = 0; k < count; k++)
        strided |= views[k].strides[views[k].rank - 1] > 1;
    for (int k = 0; k < count && strided; k++)
        irr_view_insert(&views[k], views[k].rank, 1, 1);
}

irr_status irr_elementwise_run(const irr_call *call, double cycles, irr_block_fn *fn, const void *argument) {
    const int count = ((const irr_elementwise *)call->node->params)->count + 1;
    irr_view views[IRR_WALK_VIEWS];
    if (!view_as_runs(call, count, views))
        view_in_full(call, count, views);
    cycles += irr_cycles(call->node, (irr_work){.bytes = count * irr_type_size(call->node->out[0]->type)});
    const int64_t grain = irr_clamp(irr_count(call->node->out[0]) / BLOCKS / SMALL_BLOCK * SMALL_BLOCK,
                                    SMALL_BLOCK, LARGE_BLOCK);
    irr_walk_run(call, &(irr_walk){.views = views,
                                   .count = count,
                                   .cycles = cycles,
                                   .grain = grain,
                                   .fn = fn,
                                   .argument = argument});
    irr_clear_tail(call);
    return IRR_OK;
}
