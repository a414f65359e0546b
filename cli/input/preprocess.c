#include "cli/input/preprocess.h"

#include "cli/input/model.h"

static bool is_channel_count(int64_t size) {
    return size == 1 || size == 3;
}

bool find_picture_shape(const irr_tensor *tensor, int layout, picture_shape *shape) {
    int64_t dims[4] = {1, 1, 1, 1};
    if (tensor->rank == IRR_DYNAMIC)
        dims[1] = dims[2] = dims[3] = IRR_DYNAMIC;
    else if (tensor->rank >= 2 && tensor->rank <= 4)
        memcpy(dims + 4 - tensor->rank, tensor->dims, tensor->rank * sizeof *dims);
    else
        return false;
    bool last = layout == LAYOUT_NHWC ||
                (layout == LAYOUT_AUTO && !is_channel_count(dims[1]) && is_channel_count(dims[3]));
    if (last && tensor->rank != 2)
        *shape = (picture_shape){dims[0], dims[3], dims[1], dims[2], true};
    else
        *shape = (picture_shape){dims[0], dims[1], dims[2], dims[3], false};
    bool is_vector = tensor->rank == 2 && dims[2] == 1;
    return !is_vector && (is_channel_count(shape->channels) || shape->channels == IRR_DYNAMIC);
}

static irr_tensor tensor_of(const picture_shape *shape, irr_type type) {
    if (shape->channels_last)
        return (irr_tensor){type, .rank = 4,
                            .dims = {shape->batch, shape->height, shape->width, shape->channels}};
    return (irr_tensor){type, .rank = 4,
                        .dims = {shape->batch, shape->channels, shape->height, shape->width}};
}

/* NULL if the option is not given. */
static const float *per_channel(const channel_values *option, float values[3]) {
    for (int c = 0; c < 3; c++)
        values[c] = option->values[option->count == 3 ? c : 0];
    return option->count ? values : NULL;
}

/* The library does the work, in a network that is all preprocessing, so that the C API and this program give
 * a network the same values. The real network keeps its static shape and is planned only once. */
static bool transform(const arguments *args, const char *path, const picture *image,
                      const picture_shape *shape, const irr_tensor *dst) {
    picture_shape own_shape = {1, image->channels, image->height, image->width, true};
    irr_tensor src = tensor_of(&own_shape, IRR_U8);
    src.data = image->pixels;
    unsigned steps =
        (image->height != shape->height || image->width != shape->width ? IRR_PICTURE_RESIZE : 0) |
        (args->rgb ? 0 : IRR_PICTURE_REVERSE_CHANNELS) |
        (shape->channels_last ? IRR_PICTURE_NETWORK_IS_NHWC : 0);
    float mean[3], scale[3];
    irr_options *options = NULL;
    irr_network *network = NULL;
    irr_plan *plan = NULL;
    irr_request *request = NULL;
    irr_id id;
    bool failed = irr_options_create(&options) || irr_options_set(options, IRR_OPTION_THREADS, 1) ||
                  irr_options_set(options, IRR_OPTION_MAX_MEMORY,
                                  irr_options_get(args->options, IRR_OPTION_MAX_MEMORY)) ||
                  irr_network_create(options, &network) ||
                  irr_network_add_input(network, "picture", dst, &id) ||
                  irr_network_add_output(network, id) ||
                  irr_network_take_pictures(network, 0, steps, per_channel(&args->mean, mean),
                                            per_channel(&args->scale, scale)) ||
                  irr_plan_create(network, options, &plan) || irr_request_create(plan, &request) ||
                  irr_request_set_input(request, 0, &src) || irr_request_set_output(request, 0, dst) ||
                  irr_request_run(request);
    if (failed)
        note_last_error(path);
    irr_request_free(request);
    irr_plan_free(plan);
    irr_network_free(network);
    irr_options_free(options);
    return !failed;
}

static int64_t fixed_or(int64_t size, int64_t otherwise) {
    return size == IRR_DYNAMIC ? otherwise : size;
}

bool picture_to_input(const arguments *args, const char *path, picture *image, const irr_port_info *input,
                      irr_tensor *tensor) {
    picture_shape shape;
    if (!find_picture_shape(&input->tensor, args->layout, &shape) || irr_tensor_count(&input->tensor) == 0)
        return fail("%s is a picture, but input '%s' of shape %s does not take pictures of 1 or 3 channels",
                    path, input->name, shape_text(&input->tensor).text);
    shape = (picture_shape){fixed_or(shape.batch, 1), fixed_or(shape.channels, 3),
                            fixed_or(shape.height, image->height), fixed_or(shape.width, image->width),
                            shape.channels_last};
    if (shape.channels == 1 && (args->mean.count > 1 || args->scale.count > 1))
        return fail("input '%s' is grey: give --mean and --scale one value", input->name);
    if (shape.channels == 1)
        picture_make_grey(image);

    *tensor = tensor_of(&shape, is_float_type(input->tensor.type) ? IRR_F32 : input->tensor.type);
    if (!model_allows(args, path, tensor) || !tensor_allocate(tensor))
        return false;
    irr_tensor first = *tensor;
    first.dims[0] = 1;
    if (!transform(args, path, image, &shape, &first))
        return false;
    int64_t bytes = irr_tensor_bytes(&first);
    for (int64_t item = 1; item < shape.batch; item++)
        memcpy((char *)tensor->data + item * bytes, tensor->data, bytes);

    tensor->rank = (int)fixed_or(input->tensor.rank, 4);
    memmove(tensor->dims, tensor->dims + 4 - tensor->rank, tensor->rank * sizeof *tensor->dims);
    return true;
}
