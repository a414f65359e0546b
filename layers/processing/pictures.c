/* Picture preprocessing, as ordinary layers between an input and its users. */
#include "runtime/graph/emitter.h"
#include "runtime/graph/metadata.h"

#include <math.h>
#include <string.h>

enum { BATCH_AXIS, CHANNEL_AXIS, HEIGHT_AXIS, WIDTH_AXIS, RANK };
enum {
    ALL_STEPS =
        IRR_PICTURE_RESIZE | IRR_PICTURE_REVERSE_CHANNELS | IRR_PICTURE_NETWORK_IS_NHWC | IRR_PICTURE_16_BITS
};

/* An integer input keeps at least half of the levels of 8 bits. */
#define FEWEST_LEVELS 127.0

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

static void integer_range(irr_type type, double *least, double *most) {
    const bool is_signed = type == IRR_I8 || type == IRR_I16 || type == IRR_I32 || type == IRR_I64;
    const int bits =
        type == IRR_BOOL ? 1 : 8 * (int)irr_tensor_bytes(&(irr_tensor){.type = type}) - is_signed;
    *most = ldexp(1, bits) - 1;
    *least = is_signed ? -*most - 1 : 0;
}

/* The ends may lie half a step outside the type, as with a mean of 127.5. */
static irr_value *round_to_integers(irr_emitter *emitter, irr_value *value, irr_type type) {
    double least, most;
    integer_range(type, &least, &most);
    value = irr_emit(emitter, "Round", IRR_VALUES(value), "mode=half_to_even");
    value = irr_emit(emitter, "Clamp", IRR_VALUES(value), "min=%.0f max=%.0f", least, most);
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

/* An integer input must hold every level, and tell most of them apart. */
static irr_status check_levels(const recipe *how, int channel) {
    const double mean = how->mean ? how->mean[channel] : 0, scale = how->scale ? how->scale[channel] : 1;
    if (!isfinite(mean) || !isnormal((float)scale))
        return irr_fail(IRR_ERROR_ARGUMENT, "mean and scale must be finite, and the scale not zero");
    if (irr_type_is_float(how->type))
        return IRR_OK;
    const double black = (0 - mean) / scale;
    const double white = ((how->steps & IRR_PICTURE_16_BITS ? UINT16_MAX : UINT8_MAX) - mean) / scale;
    double least, most;
    integer_range(how->type, &least, &most);
    if (fmin(black, white) < least - 0.5 || fmax(black, white) > most + 0.5)
        return irr_fail(IRR_ERROR_ARGUMENT,
                        "%s cannot hold a picture's values of %g to %g; choose a mean and scale that bring "
                        "them into %.0f to %.0f",
                        irr_type_name(how->type), black, white, least, most);
    if (how->type != IRR_BOOL && fabs(white - black) < FEWEST_LEVELS)
        return irr_fail(IRR_ERROR_ARGUMENT,
                        "the scale leaves a picture values of %g to %g, and %s would round its levels away",
                        black, white, irr_type_name(how->type));
    return IRR_OK;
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
        IRR_TRY(check_levels(how, c));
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
