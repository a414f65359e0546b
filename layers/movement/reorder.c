/* Reorder: the planner's copy from the layout of one value to that of another. */
#include "layers/common/operands.h"
#include "layers/common/view.h"

/* The channels from `first` on, as counts[i] runs of spans[i] channels, one inside the other. */
static irr_view channel_view(const irr_value *value, const void *data, int64_t first, const int64_t counts[3],
                             const int64_t spans[3]) {
    const irr_strides strides = irr_value_strides(value);
    irr_view view = {
        .data = (char *)data, .type = value->type, .offset = irr_channel_offset(&strides, first)};
    irr_view_insert(&view, 0, irr_dims_product(value->dims, 2, value->rank), strides.pixel);
    for (int i = 0; i < 3; i++)
        irr_view_insert(&view, i, counts[i], irr_channel_offset(&strides, spans[i]));
    irr_view_insert(&view, 0, value->dims[0], strides.image);
    return view;
}

static irr_status run_reorder(const irr_call *call) {
    const irr_value *x = call->node->in[0], *y = call->node->out[0];
    const int64_t from = irr_layout_block(x->layout), to = irr_layout_block(y->layout);
    if (from == to) {
        const irr_view src = irr_input_view(call, 0), dst = irr_output_view(call, 0);
        irr_view_copy(call, &dst, &src);
        return IRR_OK;
    }
    /* Whole large blocks, then whole small ones, then single channels: each part has constant strides. */
    const int64_t spans[] = {irr_max(from, to), irr_min(from, to), 1};
    int64_t counts[] = {0, spans[0] / spans[1], spans[1]}, first = 0;
    for (int level = 0; level < 3; level++) {
        counts[level] = (x->dims[1] - first) / spans[level];
        const irr_view src = channel_view(x, call->in[0], first, counts, spans);
        const irr_view dst = channel_view(y, call->out[0], first, counts, spans);
        irr_view_copy(call, &dst, &src);
        first += counts[level] * spans[level];
        counts[level] = 1;
    }
    irr_clear_tail(call);
    return IRR_OK;
}

static void offer_reorder(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "reorder", .run = run_reorder, .pitched = true};
    irr_offer offer = irr_moving_offer(node, &impl);
    offer.input_layout = node->in[0]->layout;
    offer.output_layout = node->out[0]->layout;
    irr_offer_add(offers, offer);
}

const irr_op irr_op_reorder = {.type = "Reorder",
                               .min_inputs = 1,
                               .max_inputs = 1,
                               .flags = IRR_OP_READS_STORAGE,
                               .infer = irr_output_like_input,
                               .reference = run_reorder,
                               .offer = offer_reorder};
