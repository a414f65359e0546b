/* x / sqrt(mean(x^2) + eps) over the last axis, with the gain that follows, becomes one node. */
#include "layers/statistics/rms_norm.h"
#include "layers/rewrites/patterns.h"
#include <math.h>

/* The eps, if `padded` is the mean square of each row of x plus a constant; else NaN. */
static float eps_of(const irr_value *x, const irr_value *padded) {
    const irr_node *sum = irr_made_by(padded, "Add");
    const irr_node *mean = sum ? irr_made_by(sum->in[sum->in[0]->constant], "ReduceMean") : NULL;
    if (!mean || irr_base_of(mean->in[0], 2) != x || x->rank < 1 || padded->rank != x->rank ||
        irr_axes_of_mean(mean) != 1U << (x->rank - 1))
        return NAN;
    return irr_scalar_value(sum->in[!sum->in[0]->constant]);
}

/* The Multiply that is the node's only consumer, if it has a constant with a value for each place in a row.
 */
static irr_node *gain_after(const irr_node *node) {
    const irr_value *y = node->out[0];
    irr_node *next = irr_only_consumer(y);
    if (!next || !irr_node_is(next, "Multiply") || !irr_broadcasts_from_the_end(next) ||
        !irr_same_shape(next->out[0], y))
        return NULL;
    const irr_value *gain = irr_other_input(next, y);
    const int64_t length = y->dims[y->rank - 1];
    return gain->constant && irr_count(gain) == length && gain->dims[gain->rank - 1] == length ? next : NULL;
}

static irr_status replace(irr_node *node, irr_value *x, const irr_value *padded) {
    const float eps = eps_of(x, padded);
    if (isnan(eps) || x->type != IRR_F32 || !irr_count(x) || !irr_same_shape(x, node->out[0]) ||
        !irr_broadcasts_from_the_end(node))
        return IRR_OK;
    irr_node *scaling = gain_after(node), *last = scaling ? scaling : node, *norm;
    irr_value *inputs[] = {x, scaling ? irr_other_input(scaling, node->out[0]) : NULL};
    IRR_TRY(
        irr_graph_add(node->graph, last, &irr_op_rms_norm, last->name, scaling ? 2 : 1, inputs, 1, &norm));
    IRR_TRY(irr_attr_set_floats(norm, "eps", &eps, 1));
    IRR_TRY(irr_node_infer(norm));
    irr_replace_node(last, norm->out[0]);
    return IRR_OK;
}

irr_status irr_rewrite_rms_norm(irr_node *node) {
    if (irr_node_is(node, "Divide"))
        return replace(node, node->in[0], irr_base_of(node->in[1], 0.5F));
    for (int port = 0; irr_node_is(node, "Multiply") && port < 2; port++) {
        const irr_value *padded = irr_base_of(node->in[port], -0.5F);
        if (padded || (padded = irr_base_of(irr_base_of(node->in[port], -1), 0.5F)))
            return replace(node, node->in[!port], padded);
    }
    return IRR_OK;
}
