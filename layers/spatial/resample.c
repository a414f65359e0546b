/* Resample, the resize of legacy IR. One of three attributes gives the output's spatial size: `sizes` itself,
 * a `factor`, or a `ratio` of an output and an input size for each axis. */
#include "layers/common/operands.h"
#include "layers/spatial/resize.h"
#include <math.h>

enum { NEAREST, LINEAR };
enum { MAX_SPATIAL_AXES = 3 };

typedef struct resampled_axis {
    int64_t in, out;
    double offset; /* the centre of output 0 */
} resampled_axis;

static double nearest_centre(const void *argument, int64_t position) {
    const resampled_axis *axis = argument;
    const int64_t index = (2 * position + 1) * axis->in / (2 * axis->out);
    return (double)index;
}

static double linear_centre(const void *argument, int64_t position) {
    const resampled_axis *axis = argument;
    return (double)position * (double)axis->in / (double)axis->out + axis->offset;
}

static irr_status read_sizes(const irr_node *node, int64_t *sizes) {
    const int64_t *in = node->in[0]->dims + 2;
    const int count = node->in[0]->rank - 2;
    int64_t ratio[MAX_SPATIAL_AXES][2] = {0};
    float factor = 0;
    IRR_TRY(irr_attr_int_array(node, "sizes", count, 1, INT32_MAX, sizes));
    if (sizes[0])
        return IRR_OK;
    IRR_TRY(irr_attr_int_array(node, "ratio", 2 * count, 1, INT32_MAX, (int64_t *)ratio));
    IRR_TRY(irr_attr_float(node, "factor", &factor));
    IRR_REQUIRE(ratio[0][0] || factor > 0, "needs 'sizes', a 'ratio' or a positive 'factor'");
    for (int k = 0; k < count; k++)
        sizes[k] = ratio[0][0] ? irr_size_mul(in[k], ratio[k][0]) / ratio[k][1]
                               : (int64_t)fminf(ceilf((float)in[k] * factor), 0x1p40F);
    return IRR_OK;
}

static irr_status set_output(irr_node *node) {
    const irr_value *input = node->in[0];
    IRR_REQUIRE(input->rank == 4 || input->rank == 5, "the input %s must have rank 4 or 5",
                IRR_SHAPE_TEXT(input));
    int64_t dims[IRR_MAX_RANK] = {input->dims[0], input->dims[1]};
    IRR_TRY(read_sizes(node, dims + 2));
    for (int axis = 2; axis < input->rank; axis++)
        IRR_REQUIRE(input->dims[axis] > 0 && dims[axis] > 0, "a spatial size is below 1, from %s to %s",
                    IRR_SHAPE_TEXT(input), irr_dims_text(input->rank, dims).text);
    return irr_resize_set_output(node, dims);
}

static irr_status read_type(const irr_node *node, int *type) {
    *type = -1;
    IRR_TRY(irr_attr_choice(node, "type",
                            "caffe.ResampleParameter.NEAREST|caffe.ResampleParameter.LINEAR|"
                            "caffe.ResampleParameter.CUBIC|caffe.ResampleParameter.AREA",
                            type));
    IRR_REQUIRE(*type >= 0, "attribute 'type' is missing");
    if (*type > LINEAR)
        return irr_fail(IRR_ERROR_UNSUPPORTED, "type %s is not supported", irr_attr_text(node, "type"));
    return IRR_OK;
}

static double step_of(const irr_node *node, int axis) {
    return (double)node->in[0]->dims[axis] / (double)node->out[0]->dims[axis];
}

static irr_status infer_resample(irr_node *node) {
    const int rank = node->in[0]->rank;
    int64_t antialias = 0, crossed = 0;
    int type;
    IRR_TRY(read_type(node, &type));
    IRR_TRY(irr_attr_int_array(node, "antialias", 1, 0, 1, &antialias));
    IRR_TRY(irr_attr_int_array(node, "crossed", 1, 0, 1, &crossed));
    IRR_TRY(set_output(node));
    ((irr_resize *)node->params)->nearest = type == NEAREST;
    bool shrinks = false;
    for (int axis = 2; axis < rank; axis++)
        shrinks |= step_of(node, axis) > 1;
    for (int axis = 2; axis < rank; axis++) {
        /* Caffe's layer centres H with the step of W, and W with that of H. */
        const double centring_step = step_of(node, crossed && rank == 4 ? 5 - axis : axis);
        const resampled_axis sizes = {node->in[0]->dims[axis], node->out[0]->dims[axis],
                                      (centring_step - 1) / 2};
        const irr_sampling sampling = {.filter = type == NEAREST ? IRR_FILTER_NEAREST : IRR_FILTER_LINEAR,
                                       .stretch = antialias && shrinks ? step_of(node, axis) : 1,
                                       .renormalize = true,
                                       .centre = type == NEAREST ? nearest_centre : linear_centre,
                                       .argument = &sizes};
        IRR_TRY(irr_resize_set_axis(node, axis, &sampling));
    }
    return IRR_OK;
}

/* The layouts of the Inference Engine's layer, on which custom layers next to it can count. */
static void offer_resample(const irr_node *node, irr_offers *offers) {
    irr_resize_offer_layout(node, offers, IRR_PLAIN);
    if (((const irr_resize *)node->params)->nearest)
        irr_resize_offer_layout(node, offers, irr_node_blocked(node));
}

#define RESAMPLE(op_flags, op_offer)                                                                         \
    {                                                                                                        \
        .type = "Resample", .min_inputs = 1, .max_inputs = 2, .params_size = sizeof(irr_resize),             \
        .flags = (op_flags), .infer = infer_resample, .reference = irr_resize_reference, .offer = (op_offer) \
    }

const irr_op irr_op_resample_any_layout = RESAMPLE(0, irr_resize_offer);

const irr_op irr_resample_ops[] = {RESAMPLE(IRR_OP_FOLLOWS_LAYOUT, offer_resample), {0}};
