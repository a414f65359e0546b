/* Picture preprocessing, as ordinary layers between an input and its users. */
#include "runtime/graph/attribute.h"
#include "runtime/graph/network.h"

#include <math.h>
#include <string.h>

enum {
    CHANNEL_AXIS = 1,
    ALL_STEPS = IRR_PICTURE_RESIZE | IRR_PICTURE_REVERSE_CHANNELS | IRR_PICTURE_NETWORK_IS_NHWC
};

/* A chain of new layers that hangs off the input. */
typedef struct chain {
    irr_network *network;
    irr_node *before;
    irr_value *end;
} chain;

static irr_status add_constant(const chain *self, const char *name, irr_tensor tensor, irr_value **value) {
    tensor.data = irr_region_copy(&self->network->region, tensor.data, irr_tensor_bytes(&tensor));
    IRR_ALLOCATED(tensor.data);
    return irr_graph_add_constant(self->network->graph, name, &tensor, value);
}

static irr_tensor integer_list(const int64_t *values, int64_t count) {
    return (irr_tensor){IRR_I64, .rank = 1, .dims = {count}, .data = (void *)values};
}

/* Appends a layer with up to two constant operands. `attributes` is key, value, ..., NULL. */
static irr_status append(chain *self, const char *type, const char *name, const char *const *attributes,
                         int constant_count, const irr_tensor *constants) {
    irr_value *inputs[3] = {self->end};
    for (int i = 0; i < constant_count; i++)
        IRR_TRY(add_constant(self, name, constants[i], &inputs[1 + i]));
    irr_node *node;
    IRR_TRY(irr_graph_add(self->network->graph, self->before, irr_network_find_op(self->network, type), name,
                          1 + constant_count, inputs, 1, &node));
    for (; attributes && *attributes; attributes += 2)
        IRR_TRY(irr_attr_set(node, attributes[0], attributes[1]));
    self->end = node->out[0];
    return IRR_OK;
}

static irr_status transpose(chain *self, const char *name, const int64_t order[4]) {
    irr_tensor list = integer_list(order, 4);
    return append(self, "Transpose", name, NULL, 1, &list);
}

static irr_status convert(chain *self, const char *name, irr_type type) {
    return append(self, "Convert", name, (const char *[]){"destination_type", irr_type_name(type), NULL}, 0,
                  NULL);
}

static irr_status resize(chain *self, const int64_t size[2]) {
    static const char *const attributes[] = {
        "mode",       "linear_onnx", "shape_calculation_mode", "sizes", "coordinate_transformation_mode",
        "half_pixel", NULL};
    const irr_tensor operands[] = {integer_list(size, 2), integer_list((int64_t[]){2, 3}, 2)};
    return append(self, "Interpolate", "picture/resize", attributes, 2, operands);
}

static irr_status reverse_channels(chain *self) {
    const irr_tensor operands[] = {integer_list((int64_t[]){2, 1, 0}, 3),
                                   integer_list((int64_t[]){CHANNEL_AXIS}, 1)};
    return append(self, "Gather", "picture/reverse_channels", NULL, 2, operands);
}

static irr_status per_channel(chain *self, const char *type, const char *name, const float *values,
                              int64_t channels) {
    irr_tensor operand = {IRR_F32, .rank = 4, .dims = {1, channels, 1, 1}, .data = (void *)values};
    return values ? append(self, type, name, NULL, 1, &operand) : IRR_OK;
}

/* `nchw` is the input's shape with its axes in that order, and `type` is its type. */
static irr_status build(chain *self, unsigned steps, const float *mean, const float *scale,
                        const int64_t *nchw, irr_type type) {
    IRR_TRY(transpose(self, "picture/to_planes", (int64_t[]){0, 3, 1, 2}));
    IRR_TRY(convert(self, "picture/to_float", IRR_F32));
    if (steps & IRR_PICTURE_RESIZE)
        IRR_TRY(resize(self, nchw + 2));
    if (steps & IRR_PICTURE_REVERSE_CHANNELS && nchw[CHANNEL_AXIS] == 3)
        IRR_TRY(reverse_channels(self));
    IRR_TRY(per_channel(self, "Subtract", "picture/mean", mean, nchw[CHANNEL_AXIS]));
    IRR_TRY(per_channel(self, "Divide", "picture/scale", scale, nchw[CHANNEL_AXIS]));
    if (steps & IRR_PICTURE_NETWORK_IS_NHWC)
        IRR_TRY(transpose(self, "picture/to_pixels", (int64_t[]){0, 2, 3, 1}));
    if (irr_type_is_float(type))
        return IRR_OK;
    IRR_TRY(append(self, "Round", "picture/round", (const char *[]){"mode", "half_to_even", NULL}, 0, NULL));
    return convert(self, "picture/to_integer", type);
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
    chain self = {network, node->next, value};
    IRR_TRY(build(&self, steps, mean, scale, nchw, value->type));
    IRR_TRY(irr_value_set(self.end, irr_type_is_float(value->type) ? IRR_F32 : value->type, 4, dims));
    irr_value_replace_uses(value, self.end);
    irr_node_set_input(node->next, 0, value);
    bool any_size = steps & IRR_PICTURE_RESIZE;
    int64_t nhwc[4] = {nchw[0], any_size ? IRR_DYNAMIC : nchw[2], any_size ? IRR_DYNAMIC : nchw[3], nchw[1]};
    IRR_TRY(irr_value_set(value, IRR_U8, 4, nhwc));
    return irr_network_refresh(network);
}
