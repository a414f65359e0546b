/* Picture preprocessing, as ordinary layers between an input and its users. */
#include "layers/processing/levels.h"
#include "runtime/graph/emitter.h"
#include "runtime/graph/metadata.h"

#include <string.h>

enum { BATCH_AXIS, CHANNEL_AXIS, HEIGHT_AXIS, WIDTH_AXIS, RANK };
enum {
    ALL_STEPS =
        IRR_PICTURE_RESIZE | IRR_PICTURE_REVERSE_CHANNELS | IRR_PICTURE_NETWORK_IS_NHWC | IRR_PICTURE_16_BITS
};

typedef struct recipe {
    unsigned steps;
    const float *mean, *scale;
    irr_type type;      /* of the input */
    const char *axes;   /* of the input: the letters of NCHW in some order */
    int position[RANK]; /* where it has the batch, channels, height and width */
    int64_t nchw[RANK]; /* their sizes */
} recipe;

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

/* The ends may lie half a step outside the type, as with a mean of 127.5. */
static irr_value *round_to_integers(irr_emitter *emitter, irr_value *value, irr_type type) {
    const irr_range range = irr_type_range(type);
    value = irr_emit(emitter, "Round", IRR_VALUES(value), "mode=half_to_even");
    value = irr_emit(emitter, "Clamp", IRR_VALUES(value), "min=%.0f max=%.0f", range.least, range.past - 1);
    return convert(emitter, value, type);
}

static irr_value *build(irr_emitter *emitter, irr_value *input, const recipe *how) {
    const int64_t channels = how->nchw[CHANNEL_AXIS];
    irr_value *value = convert(emitter, transpose(emitter, input, (int64_t[]){0, 3, 1, 2}), IRR_F32);
    if (how->steps & IRR_PICTURE_RESIZE)
        value = resize(emitter, value, how->nchw + HEIGHT_AXIS);
    if (how->steps & IRR_PICTURE_REVERSE_CHANNELS && channels == 3)
        value = reverse_channels(emitter, value);
    value = per_channel(emitter, "Subtract", value, how->mean, channels);
    value = per_channel(emitter, "Divide", value, how->scale, channels);
    int64_t order[RANK];
    for (int axis = 0; axis < RANK; axis++)
        order[how->position[axis]] = axis;
    if (strcmp(how->axes, "NCHW") != 0)
        value = transpose(emitter, value, order);
    if (!irr_type_is_float(how->type))
        value = round_to_integers(emitter, value, how->type);
    return irr_emit_declare(value, irr_type_is_float(how->type) ? IRR_F32 : how->type, RANK, input->dims);
}

static irr_status check(const irr_value *input, const recipe *how) {
    const int64_t *nchw = how->nchw, channels = nchw[CHANNEL_AXIS];
    if (how->steps & ~(unsigned)ALL_STEPS)
        return irr_fail(IRR_ERROR_ARGUMENT, "0x%x holds unknown picture steps", how->steps);
    if (input->rank != RANK || (channels != 1 && channels != 3))
        return irr_fail(IRR_ERROR_ARGUMENT, "shape %s is not %s with 1 or 3 channels", IRR_SHAPE_TEXT(input),
                        how->axes);
    if (how->steps & IRR_PICTURE_RESIZE &&
        (nchw[HEIGHT_AXIS] == IRR_DYNAMIC || nchw[WIDTH_AXIS] == IRR_DYNAMIC))
        return irr_fail(IRR_ERROR_ARGUMENT, "shape %s has no fixed size to resize to", IRR_SHAPE_TEXT(input));
    for (int c = 0; c < channels; c++)
        IRR_TRY(irr_check_levels(how->type, how->steps & IRR_PICTURE_16_BITS ? IRR_U16 : IRR_U8,
                                 how->mean ? how->mean[c] : 0, how->scale ? how->scale[c] : 1));
    return IRR_OK;
}

static const char *choose_axes(const char *declared, unsigned steps) {
    if (steps & IRR_PICTURE_NETWORK_IS_NHWC)
        return "NHWC";
    if (strlen(declared) == RANK && strspn("NCHW", declared) == RANK)
        return declared;
    return strcspn(declared, "C") == RANK - 1 && strlen(declared) == RANK ? "NHWC" : "NCHW";
}

/* The input becomes NHWC. What the file declares of it passes to `end`, the tensor that the layers now read.
 */
static irr_status declare_pictures(irr_value *input, irr_value *end, const recipe *how) {
    static const irr_attribute fields[] = {{"name", "layout"}, {"version", "0"}, {"layout", "[N,H,W,C]"}};
    static const irr_metadata layout = {"attribute", .attributes = fields,
                                        .attribute_count = IRR_LENGTH(fields)};
    static const irr_metadata rt_info = {"rt_info", .first = &layout};
    static const int nhwc[RANK] = {BATCH_AXIS, HEIGHT_AXIS, WIDTH_AXIS, CHANNEL_AXIS};
    irr_annotations *own = input->producer->annotations;
    const irr_annotations before = own ? *own : (irr_annotations){0};
    int64_t dims[RANK];
    for (int i = 0; i < RANK; i++) {
        const bool any_size = how->steps & IRR_PICTURE_RESIZE && nhwc[i] >= HEIGHT_AXIS;
        dims[i] = any_size ? IRR_DYNAMIC : how->nchw[nhwc[i]];
        if (own) {
            own->min_dims[i] = before.min_dims[how->position[nhwc[i]]];
            own->max_dims[i] = before.max_dims[how->position[nhwc[i]]];
        }
    }
    end->metadata = input->metadata;
    input->metadata = &rt_info;
    return irr_value_set(input, how->steps & IRR_PICTURE_16_BITS ? IRR_U16 : IRR_U8, RANK, dims);
}

irr_status irr_network_take_pictures(irr_network *network, int input, unsigned steps, const float *mean,
                                     const float *scale) {
    const irr_port_info *port = irr_network_input(network, input);
    if (!port)
        return irr_fail(IRR_ERROR_ARGUMENT, "there is no input %d", input);
    irr_node *node = network->graph->inputs[input];
    irr_value *value = node->out[0];
    recipe how = {steps, mean, scale, value->type, .axes = choose_axes(port->axes, steps)};
    for (int axis = 0; axis < RANK; axis++) {
        how.position[axis] = (int)(strchr(how.axes, "NCHW"[axis]) - how.axes);
        how.nchw[axis] = value->dims[how.position[axis]];
    }
    IRR_TRY(irr_node_blame(node, check(value, &how)));

    /* Until the chain is whole nothing uses it, so a failure leaves the network as it was. */
    irr_emitter emitter = {
        .network = network, .graph = network->graph, .before = node->next, .name = "picture"};
    irr_value *end = build(&emitter, value, &how);
    IRR_TRY(emitter.status);
    irr_value_replace_uses(value, end);
    irr_node_set_input(node->next, 0, value);
    IRR_TRY(declare_pictures(value, end, &how));
    return irr_network_refresh(network);
}
