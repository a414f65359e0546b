#include "cli/input/preprocess.h"

#include "cli/input/model.h"
#include "cli/input/picture_shape.h"

/* What is done to a picture. */
typedef struct recipe {
    const char *input_name;
    picture_shape shape;
    irr_type type;
    float unit; /* the picture's levels that make one of the network's */
} recipe;

/* In the picture's levels. NULL if they stay as they are. */
static const float *per_channel(const channel_values *option, float neutral, float unit, float values[3]) {
    for (int c = 0; c < 3; c++)
        values[c] = unit * (option->count ? option->values[option->count == 3 ? c : 0] : neutral);
    return option->count || values[0] != neutral ? values : NULL;
}

static irr_status append_layer(irr_network *network, const char *type, const int64_t operand[ROLE_COUNT],
                               irr_id *id) {
    irr_tensor list = {IRR_I64, .rank = 1, .dims = {ROLE_COUNT}, .data = (void *)operand};
    irr_id inputs[2] = {*id};
    irr_status status = irr_network_add_constant(network, "operand", &list, &inputs[1]);
    return status ? status : irr_network_add_layer(network, type, type, NULL, 2, inputs, 1, id);
}

/* A network that puts one NCHW picture into the order of the input's axes, and repeats it. `dst` gets its
 * output's shape. */
static irr_status build_arrangement(const recipe *self, irr_network *network, irr_tensor *dst) {
    const picture_shape *shape = &self->shape;
    int64_t order[ROLE_COUNT];
    *dst = (irr_tensor){self->type, .rank = ROLE_COUNT};
    for (int role = 0; role < ROLE_COUNT; role++) {
        int place = 0;
        for (int other = 0; other < ROLE_COUNT; other++)
            place += shape->axis[other] < shape->axis[role] ||
                     (shape->axis[other] == shape->axis[role] && other < role);
        order[place] = role;
        dst->dims[place] = shape->size[role];
    }
    irr_tensor planes = {self->type, .rank = ROLE_COUNT,
                         .dims = {1, shape->size[CHANNELS], shape->size[HEIGHT], shape->size[WIDTH]}};
    irr_id id;
    irr_status status = irr_network_add_input(network, self->input_name, &planes, &id);
    status = status ? status : append_layer(network, "Transpose", order, &id);
    status = status || shape->size[BATCH] == 1 ? status : append_layer(network, "Broadcast", dst->dims, &id);
    return status ? status : irr_network_add_output(network, id);
}

/* The library does the work, in a network that is all preprocessing, so that the C API and this program give
 * a network the same values. The real network keeps its static shape and is planned only once. */
static bool transform(const arguments *args, const char *path, const picture *image, const recipe *self,
                      void *data) {
    irr_tensor dst, src = {image->deep ? IRR_U16 : IRR_U8, .rank = 4,
                           .dims = {1, image->height, image->width, image->channels}, .data = image->pixels};
    bool resized = image->height != self->shape.size[HEIGHT] || image->width != self->shape.size[WIDTH];
    unsigned steps = (resized ? IRR_PICTURE_RESIZE : 0) | (args->rgb ? 0 : IRR_PICTURE_REVERSE_CHANNELS) |
                     (image->deep ? IRR_PICTURE_16_BITS : 0);
    float mean[3], scale[3];
    irr_options *options = NULL;
    irr_network *network = NULL;
    irr_plan *plan = NULL;
    irr_request *request = NULL;
    bool failed = irr_options_create(&options) || irr_options_set(options, IRR_OPTION_THREADS, 1) ||
                  irr_options_set(options, IRR_OPTION_MAX_MEMORY,
                                  irr_options_get(args->options, IRR_OPTION_MAX_MEMORY)) ||
                  irr_network_create(options, &network) || build_arrangement(self, network, &dst);
    dst.data = data;
    failed = failed ||
             irr_network_take_pictures(network, 0, steps, per_channel(&args->mean, 0, self->unit, mean),
                                       per_channel(&args->scale, 1, self->unit, scale)) ||
             irr_plan_create(network, options, &plan) || irr_request_create(plan, &request) ||
             irr_request_set_input(request, 0, &src) || irr_request_set_output(request, 0, &dst) ||
             irr_request_run(request);
    if (failed)
        note_last_error(path);
    irr_request_free(request);
    irr_plan_free(plan);
    irr_network_free(network);
    irr_options_free(options);
    return !failed;
}

/* Networks are trained on 0..255, and a float input keeps 16 bits there as fractions. An integer input
 * cannot. */
static bool choose_levels(const arguments *args, const char *path, const irr_port_info *input, picture *image,
                          recipe *self) {
    self->unit = 1;
    if (args->bits == BITS_16 && !image->deep)
        self->unit = 1.0f / LEVEL_RATIO;
    if (args->bits == BITS_16 || (args->bits == BITS_AUTO && self->type == IRR_U16))
        return true;
    if (args->bits == BITS_8 || picture_fits_8_bits(image)) {
        picture_make_shallow(image);
        return true;
    }
    self->unit = LEVEL_RATIO;
    return is_float_type(self->type) || fail("%s has 16 bits, but input '%s' is %s: --bits 8 rounds the "
                                             "picture to 0..255, and --bits 16 feeds 0..65535",
                                             path, input->name, irr_type_name(self->type));
}

static bool refuse_input(const char *path, const irr_port_info *input) {
    bool has_letters = input->axes[strspn(input->axes, "?")] != 0;
    return fail("%s is a picture, but input '%s' of shape %s%s%s does not take pictures of 1 or 3 channels",
                path, input->name, shape_text(&input->tensor).text, has_letters ? " and layout " : "",
                has_letters ? input->axes : "");
}

bool picture_to_input(const arguments *args, const char *path, picture *image, const irr_port_info *input,
                      irr_tensor *tensor) {
    recipe self = {input->name, .type = is_float_type(input->tensor.type) ? IRR_F32 : input->tensor.type};
    picture_shape *shape = &self.shape;
    if (!find_picture_shape(&input->tensor, input->axes, shape) || irr_tensor_count(&input->tensor) == 0)
        return refuse_input(path, input);
    *tensor = (irr_tensor){self.type, .rank = shape->rank, .dims = {1, 1, 1, 1, 1, 1, 1, 1}};
    const int64_t own_size[ROLE_COUNT] = {1, 3, image->height, image->width};
    for (int role = 0; role < ROLE_COUNT; role++) {
        if (shape->size[role] == IRR_DYNAMIC)
            shape->size[role] = own_size[role];
        if (shape->axis[role] != NO_AXIS)
            tensor->dims[shape->axis[role]] = shape->size[role];
    }
    if (shape->size[CHANNELS] == 1 && (args->mean.count > 1 || args->scale.count > 1))
        return fail("input '%s' is grey: give --mean and --scale one value", input->name);
    if (!choose_levels(args, path, input, image, &self) || !model_allows(args, path, tensor) ||
        !tensor_allocate(tensor))
        return false;
    if (shape->size[CHANNELS] == 1)
        picture_make_grey(image);
    return transform(args, path, image, &self, tensor->data);
}
