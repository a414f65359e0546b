/* MVN and GroupNormalization: shape rules and the reference loop. */
#include "layers/statistics/mvn.h"
#include "layers/common/fusion.h"
#include "layers/common/operands.h"

#include <math.h>

static unsigned axes_from(int first, int rank) {
    return ~0U << first & ~(~0U << rank);
}

double irr_mvn_scale(const irr_mvn *mvn, double spread) {
    const double variance = spread / (double)mvn->length;
    return !mvn->divides      ? 1
           : mvn->eps_outside ? 1 / (sqrt(variance) + mvn->eps)
                              : 1 / sqrt(variance + mvn->eps);
}

bool irr_mvn_has_rows(const irr_node *node) {
    const unsigned axes = ((const irr_mvn *)node->params)->axes;
    return axes && axes == axes_from(__builtin_ctz(axes), node->in[0]->rank);
}

static irr_status set_axes(irr_node *node, unsigned axes) {
    irr_mvn *mvn = node->params;
    const irr_value *x = node->in[0];
    IRR_TRY(irr_expect_float(node, 0));
    IRR_TRY(irr_attr_float(node, "eps", &mvn->eps));
    mvn->axes = axes;
    mvn->length = 1;
    for (int axis = 0; axis < x->rank; axis++)
        mvn->length = irr_size_mul(mvn->length, axes >> axis & 1 ? x->dims[axis] : 1);
    IRR_TRY(irr_output_like_input(node));
    if (x->rank < 3 || (axes & ~2U) != axes_from(2, x->rank))
        return IRR_OK;
    mvn->group_channels = axes & 2 ? x->dims[1] : 1;
    return irr_fusion_allow(node, 1);
}

/* Before opset 6 the axes come from attributes. */
static irr_status read_old_axes(const irr_node *node, unsigned *axes) {
    const int rank = node->in[0]->rank;
    bool across_channels = false;
    int64_t *listed;
    int count;
    IRR_TRY(irr_attr_bool(node, "across_channels", &across_channels));
    IRR_TRY(irr_attr_ints(node, "reduction_axes", &listed, &count));
    *axes = count ? 0 : axes_from(across_channels ? 1 : 2, rank);
    for (int i = 0; i < count; i++) {
        int axis;
        IRR_TRY(irr_normalize_axis(listed[i], rank, &axis));
        *axes |= 1U << axis;
    }
    return IRR_OK;
}

static irr_status read_division(irr_node *node) {
    irr_mvn *mvn = node->params;
    int outside = 0;
    IRR_TRY(irr_attr_bool(node, "normalize_variance", &mvn->divides));
    IRR_TRY(irr_attr_choice(node, "eps_mode", "inside_sqrt|outside_sqrt", &outside));
    mvn->eps_outside = outside;
    return IRR_OK;
}

static irr_status infer_mvn(irr_node *node) {
    unsigned axes;
    IRR_TRY(read_division(node));
    IRR_TRY(node->input_count > 1 ? irr_input_axes(node, 1, node->in[0]->rank, &axes)
                                  : read_old_axes(node, &axes));
    return set_axes(node, axes);
}

static irr_status infer_layer_normalization(irr_node *node) {
    int64_t first = 0;
    IRR_TRY(read_division(node));
    IRR_TRY(irr_attr_int(node, IRR_FIRST_AXIS_ATTRIBUTE, &first));
    ((irr_mvn *)node->params)->gain = IRR_GAIN_BY_ELEMENT;
    return set_axes(node, axes_from((int)first, node->in[0]->rank));
}

static irr_status infer_group_normalization(irr_node *node) {
    irr_mvn *mvn = node->params;
    const irr_value *x = node->in[0];
    int64_t groups = 0;
    IRR_TRY(irr_expect_rank(node, 0, 2, IRR_MAX_RANK));
    IRR_TRY(irr_attr_int(node, "num_groups", &groups));
    IRR_REQUIRE(groups > 0 && x->dims[1] % groups == 0, "num_groups must divide the channels of %s",
                IRR_SHAPE_TEXT(x));
    for (int port = 1; port <= 2; port++) {
        IRR_TRY(irr_expect_float(node, port));
        IRR_TRY(irr_expect_shape(node, port, 1, &x->dims[1]));
    }
    IRR_TRY(set_axes(node, axes_from(1, x->rank)));
    mvn->group_channels /= groups;
    mvn->length /= groups;
    mvn->divides = true;
    mvn->gain = IRR_GAIN_BY_CHANNEL;
    return irr_attr_float(node, "epsilon", &mvn->eps);
}

static void standardize_group(const irr_call *call, const irr_view *group) {
    const irr_mvn *mvn = call->node->params;
    const irr_value *x = call->node->in[0];
    const float *src = call->in[0];
    double mean = 0, spread = 0;
    for (int64_t i = 0; i < mvn->length; i++)
        mean += src[irr_view_locate(group, i)];
    mean /= (double)mvn->length;
    for (int64_t i = 0; i < mvn->length; i++) {
        const double deviation = src[irr_view_locate(group, i)] - mean;
        spread += deviation * deviation;
    }
    const double scale = irr_mvn_scale(mvn, spread);
    const int64_t plane = irr_dims_product(x->dims, 2, x->rank);
    for (int64_t i = 0; i < mvn->length; i++) {
        const int64_t at = irr_view_locate(group, i);
        double y = (src[at] - mean) * scale;
        if (mvn->gain) {
            const int64_t k = mvn->gain == IRR_GAIN_BY_CHANNEL ? at / plane % x->dims[1] : i;
            y = y * ((const float *)call->in[1])[k] + ((const float *)call->in[2])[k];
        }
        ((float *)call->out[0])[at] = (float)y;
    }
}

static void reference_groups(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_mvn *mvn = call->node->params;
    const irr_view x = irr_input_view(call, 0), starts = irr_view_select(&x, ~mvn->axes);
    const bool has_rows = irr_mvn_has_rows(call->node);
    irr_view group = irr_view_select(&x, mvn->axes);
    irr_views_simplify(&group, 1);
    for (int64_t index = begin; index < end; index++) {
        group.offset = has_rows ? index * mvn->length : irr_view_locate(&starts, index);
        standardize_group(call, &group);
    }
}

static irr_status run_reference(const irr_call *call) {
    const int64_t length = ((const irr_mvn *)call->node->params)->length;
    irr_parallel(call, irr_count(call->node->in[0]) / length, 20 * (double)length, reference_groups,
                 (void *)call);
    return IRR_OK;
}

const irr_op irr_op_layer_normalization = {.type = "LayerNormalization",
                                           .min_inputs = 3,
                                           .max_inputs = 3,
                                           .params_size = sizeof(irr_mvn),
                                           .infer = infer_layer_normalization,
                                           .reference = run_reference,
                                           .offer = irr_mvn_offer};

const irr_op irr_mvn_ops[] = {
    {.type = "MVN",
     .min_inputs = 1,
     .max_inputs = 2,
     .params_size = sizeof(irr_mvn),
     .infer = infer_mvn,
     .reference = run_reference,
     .offer = irr_mvn_offer},
    {.type = "GroupNormalization",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(irr_mvn),
     .infer = infer_group_normalization,
     .reference = run_reference,
     .offer = irr_mvn_offer},
    {0},
};
