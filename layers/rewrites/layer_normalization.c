/* Layer normalisation in one node: an MVN, found also where it is spelt out, with its gain and bias. */
#include "layers/rewrites/patterns.h"
#include "layers/statistics/mvn.h"
#include <math.h>
#include <string.h>

/* The ReduceMean, if `value` is a tensor less its mean. Converters also write x + -1 * mean. */
static const irr_node *centring_mean(const irr_value *value) {
    const irr_node *difference = irr_made_by(value, "Subtract"), *sum = irr_made_by(value, "Add");
    const irr_node *negation = sum ? irr_made_by(sum->in[1], "Multiply") : NULL;
    const irr_node *mean = difference ? irr_made_by(difference->in[1], "ReduceMean") : NULL;
    if (negation && irr_scalar_value(negation->in[1]) == -1)
        mean = irr_made_by(negation->in[0], "ReduceMean");
    return mean && mean->in[0] == value->producer->in[0] ? mean : NULL;
}

/* Replaces `node` if it is `centred` over the root of `padded`, and that is the variance plus a constant. */
static irr_status standardize(irr_node *node, const irr_value *centred, const irr_value *padded) {
    const irr_node *mean = centring_mean(centred), *sum = irr_made_by(padded, "Add");
    if (!irr_axes_of_mean(mean) || !sum || centred->type != IRR_F32 || !irr_same_shape(centred, node->out[0]))
        return IRR_OK;
    const bool eps_first = sum->in[0]->constant;
    const float eps = irr_scalar_value(sum->in[!eps_first]);
    const irr_node *variance = irr_made_by(sum->in[eps_first], "ReduceMean");
    if (isnan(eps) || irr_axes_of_mean(variance) != irr_axes_of_mean(mean) ||
        centring_mean(irr_base_of(variance->in[0], 2)) != mean)
        return IRR_OK;
    irr_node *mvn;
    IRR_TRY(irr_graph_add(node->graph, node, irr_find_op("MVN"), node->name, 2, mean->in, 1, &mvn));
    IRR_TRY(irr_attr_set(mvn, "normalize_variance", "true"));
    IRR_TRY(irr_attr_set_floats(mvn, "eps", &eps, 1));
    IRR_TRY(irr_node_infer(mvn));
    irr_replace_node(node, mvn->out[0]);
    return IRR_OK;
}

irr_status irr_rewrite_standardization(irr_node *node) {
    if (irr_node_is(node, "Divide"))
        return standardize(node, node->in[0], irr_base_of(node->in[1], 0.5F));
    for (int port = 0; irr_node_is(node, "Multiply") && port < 2; port++) {
        const irr_value *padded = irr_base_of(node->in[port], -0.5F);
        if (padded || (padded = irr_base_of(irr_base_of(node->in[port], -1), 0.5F)))
            return standardize(node, node->in[!port], padded);
    }
    return IRR_OK;
}

/* If the node's only consumer has this type and a constant with one value for each element of a row, takes
 * that consumer in and gives its constant. */
static irr_status absorb(irr_node *node, const char *type, irr_value **constant) {
    const irr_value *y = node->out[0];
    irr_node *next = irr_only_consumer(y);
    if (!next || !irr_node_is(next, type) || !irr_same_shape(next->out[0], y))
        return IRR_OK;
    irr_value *other = irr_other_input(next, y);
    const int rank = __builtin_popcount(((const irr_mvn *)node->params)->axes);
    if (!irr_broadcasts_from_the_end(next) || !other->constant || other->rank < rank ||
        irr_count(other) != ((const irr_mvn *)node->params)->length ||
        memcmp(other->dims + other->rank - rank, y->dims + y->rank - rank, (size_t)rank * sizeof *y->dims) !=
            0)
        return IRR_OK;
    *constant = other;
    irr_replace_node(next, node->out[0]);
    return irr_note_fused(node, type);
}

/* A copy that is sure to precede the node; `neutral` throughout if there is no constant. */
static irr_status copy_row(irr_node *node, irr_value *constant, float neutral, irr_value **copy) {
    const int64_t length = ((const irr_mvn *)node->params)->length;
    irr_tensor row = {.type = IRR_F32, .rank = 1, .dims = {length}};
    IRR_ALLOCATED(row.data = IRR_NEW(node->graph->region, float, length));
    const void *data = NULL;
    if (constant)
        IRR_TRY(irr_constant_data(constant, &data));
    for (int64_t i = 0; i < length; i++)
        ((float *)row.data)[i] = data ? ((const float *)data)[i] : neutral;
    return irr_graph_add_constant(node->graph, node->name, &row, copy);
}

irr_status irr_rewrite_layer_normalization(irr_node *node) {
    if (!irr_node_is(node, "MVN") || !irr_mvn_has_rows(node))
        return IRR_OK;
    irr_value *steps[2] = {NULL};
    IRR_TRY(absorb(node, "Multiply", &steps[0]));
    IRR_TRY(absorb(node, "Add", &steps[1]));
    if (!steps[0] && !steps[1])
        return IRR_OK;
    const int64_t first_axis = __builtin_ctz(((const irr_mvn *)node->params)->axes);
    for (int port = 1; port <= 2; port++) {
        irr_value *row;
        IRR_TRY(copy_row(node, steps[port - 1], port == 1 ? 1 : 0, &row));
        if (port < node->input_count)
            irr_node_set_input(node, port, row);
        else
            IRR_TRY(irr_node_append_input(node, row));
    }
    node->op = &irr_op_layer_normalization;
    IRR_TRY(irr_attr_set_ints(node, IRR_FIRST_AXIS_ATTRIBUTE, &first_axis, 1));
    return irr_node_infer(node);
}
