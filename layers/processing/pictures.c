/* Picture preprocessing, as ordinary layers between an input and its users. */
#include "runtime/graph/emitter.h"
#include "runtime/graph/metadata.h"

#include <math.h>
#include <string.h>

enum {
    CHANNEL_AXIS = 1,
    ALL_STEPS = IRR_PICTURE_RESIZE | IRR_PICTURE_REVERSE_CHANNELS | IRR_PICTURE_NETWORK_IS_NHWC
};

static irr_value *transpose(irr_emitter *emitter, irr_value *value, const int64_t order[4]) {
    return irr_emit(emitter, "Transpose", IRR_VALUES(value, irr_emit_ints(emitter, 4, order)), NULL);
}

static irr_value *convert(irr_emitter *emitter, irr_value *value, irr_type type) {
    value = irr_emit(emitter, "Convert", IRR_VALUES(value), "destination_type=%s", irr_type_name(type));
    return irr_emit_retype(value, type);
}

static irr_value *resize(irr_emitter *emitter, irr_value *value, const int64_t size[2]) {
    irr_value *sizes = irr_emit_ints(emitter, 2, size), *axes = irr_emit_axes(emitter, 2, 4);
    return irr_emit(
        emitter, "Interpolate", IRR_VALUES(value, sizes, axes),
        "mode=linear_onnx shape_calculation_mode=sizes coordinate_transformation_mode=half_pixel");
}

static irr_value *reverse_channels(irr_emitter *emitter, irr_value *value) {
    irr_value *order = irr_emit_ints(emitter, IRR_INTS(2, 1, 0));
    irr_value *axis = irr_emit_ints(emitter, IRR_INTS(CHANNEL_AXIS));
    return irr_emit(emitter, "Gather", IRR_VALUES(value, order, axis), NULL);
}

static irr_value *per_channel(irr_emitter *emitter, const char *type, irr_value *value, const float *numbers,
                              int64_t channels) {
    if (!numbers)
        return value;
    irr_value *operand = irr_emit_copied(emitter, IRR_F32, IRR_INTS(1, channels, 1, 1), numbers);
    return irr_emit(emitter, type, IRR_VALUES(value, operand), NULL);
}

/* `nchw` is the input's shape with its axes in that order. */
static irr_value *build(irr_emitter *emitter, irr_value *input, unsigned steps, const float *mean,
                        const float *scale, const int64_t *nchw) {
    irr_value *value = convert(emitter, transpose(emitter, input, (int64_t[]){0, 3, 1, 2}), IRR_F32);
    if (steps & IRR_PICTURE_RESIZE)
        value = resize(emitter, value, nchw + 2);
    if (steps & IRR_PICTURE_REVERSE_CHANNELS && nchw[CHANNEL_AXIS] == 3)
        value = reverse_channels(emitter, value);
    value = per_channel(emitter, "Subtract", value, mean, nchw[CHANNEL_AXIS]);
    value = per_channel(emitter, "Divide", value, scale, nchw[CHANNEL_AXIS]);
    if (steps & IRR_PICTURE_NETWORK_IS_NHWC)
        value = transpose(emitter, value, (int64_t[]){0, 2, 3, 1});
    if (!irr_type_is_float(input->type))
        value =
            convert(emitter, irr_emit(emitter, "Round", IRR_VALUES(value), "mode=half_to_even"), input->type);
    return irr_emit_declare(value, irr_type_is_float(input->type) ? IRR_F32 : input->type, 4, input->dims);
}

/* What the file declares of the input passes to `end`, the tensor that the layers now read. */
static void declare_pictures(irr_value *input, irr_value *end, unsigned steps) {
    static const irr_attribute fields[] = {{"name", "layout"}, {"version", "0"}, {"layout", "[N,H,W,C]"}};
    static const irr_metadata layout = {"attribute", .attributes = fields,
                                        .attribute_count = IRR_LENGTH(fields)};
    static const irr_metadata rt_info = {"rt_info", .first = &layout};
    end->metadata = input->metadata;
    input->metadata = &rt_info;
    irr_annotations *own = input->producer->annotations;
    if (!own || steps & IRR_PICTURE_NETWORK_IS_NHWC)
        return;
    for (int axis = CHANNEL_AXIS; axis < 4; axis++) { /* the bounds follow height and width */
        own->min_dims[axis] = own->min_dims[axis + 1];
        own->max_dims[axis] = own->max_dims[axis + 1];
    }
}

static irr_status check(const irr_value *input, const int64_t *nchw, unsigned steps, const float *mean,
                        const float *scale) {
    int64_t channels = nchw[CHANNEL_AXIS];
    if (steps & ~(unsigned)ALL_STEPS)
        return irr_fail(IRR_ERROR_ARGUMENT, "0x%x holds unknown picture steps", steps);
    if (input->rank != 4 || (channels != 1 && channels != 3))
        return irr_fail(IRR_ERROR_ARGUMENT, "shape %s is not %s with 1 or 3 channels", IRR_SHAPE_TEXT(input),
                        steps & IRR_PICTURE_NETWORK_IS_NHWC ? "NHWC" : "NCHW");
    if (steps & IRR_PICTURE_RESIZE && (nchw[2] == IRR_DYNAMIC || nchw[3] == IRR_DYNAMIC))
        return irr_fail(IRR_ERROR_ARGUMENT, "shape %s has no fixed size to resize to", IRR_SHAPE_TEXT(input));
    for (int c = 0; c < channels; c++)
        if ((mean && !isfinite(mean[c])) || (scale && !isnormal(scale[c])))
            return irr_fail(IRR_ERROR_ARGUMENT, "mean and scale must be finite, and the scale not zero");
    return IRR_OK;
}

irr_status irr_network_take_pictures(irr_network *network, int input, unsigned steps, const float *mean,
                                     const float *scale) {
    if (!irr_network_input(network, input))
        return irr_fail(IRR_ERROR_ARGUMENT, "there is no input %d", input);
    irr_node *node = network->graph->inputs[input];
    irr_value *value = node->out[0];
    const int64_t *dims = value->dims;
    int64_t nchw[4] = {dims[0], dims[3], dims[1], dims[2]};
    if (!(steps & IRR_PICTURE_NETWORK_IS_NHWC))
        memcpy(nchw, dims, sizeof nchw);
    IRR_TRY(irr_node_blame(node, check(value, nchw, steps, mean, scale)));

    /* Until the chain is whole nothing uses it, so a failure leaves the network as it was. */
    irr_emitter emitter = {
        .network = network, .graph = network->graph, .before = node->next, .name = "picture"};
    irr_value *end = build(&emitter, value, steps, mean, scale, nchw);
    IRR_TRY(emitter.status);
    irr_value_replace_uses(value, end);
    declare_pictures(value, end, steps);
    irr_node_set_input(node->next, 0, value);
    bool any_size = steps & IRR_PICTURE_RESIZE;
    int64_t nhwc[4] = {nchw[0], any_size ? IRR_DYNAMIC : nchw[2], any_size ? IRR_DYNAMIC : nchw[3], nchw[1]};
    IRR_TRY(irr_value_set(value, IRR_U8, 4, nhwc));
    return irr_network_refresh(network);
}
