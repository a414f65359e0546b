#include "cli/input/feed.h"

#include "cli/formats/npy.h"
#include "cli/formats/pictures/file.h"
#include "cli/input/model.h"
#include "cli/input/preprocess.h"

#include <inttypes.h>

enum { LONGEST_NPY_HEADER = 1 << 17 };

/* With the type in which it is to be fed. */
static irr_port_info describe_input(const arguments *args, const irr_network *network, int index) {
    irr_port_info input = model_input(args, network, index);
    if (args->input_type.given)
        input.tensor.type = args->input_type.value;
    return input;
}

static bool change_type(const char *subject, irr_type type, irr_tensor *tensor) {
    irr_tensor old = *tensor;
    if (type == old.type)
        return true;
    tensor->type = type;
    bool changed = tensor_allocate(tensor) && succeeded_on(subject, irr_tensor_copy(&old, tensor));
    free(old.data);
    return changed;
}

/* The header is judged before the data are read, since they may be huge. */
static bool read_npy(const arguments *args, const char *path, FILE *stream, const irr_port_info *input,
                     file_bytes *file) {
    if (!file_read_up_to(path, stream, LONGEST_NPY_HEADER, file))
        return false;
    if (!is_npy(file))
        return fail("%s: %s", path, file->size ? NOT_AN_INPUT : "the file is empty");
    irr_tensor claimed;
    size_t header_size;
    if (!npy_describe(path, file, &claimed, &header_size))
        return false;
    if (!fits_shape(&claimed, &input->tensor))
        return fail("%s has shape %s, but input '%s' has shape %s (--shape changes that)", path,
                    shape_text(&claimed).text, input->name, shape_text(&input->tensor).text);
    /* One byte more shows a file that is too long. */
    return model_allows(args, path, &claimed) &&
           file_read_up_to(path, stream, header_size + irr_tensor_bytes(&claimed) + 1, file);
}

static bool load_npy(const arguments *args, const char *path, FILE *stream, const irr_port_info *input,
                     irr_tensor *tensor) {
    file_bytes file = {0};
    bool loaded = read_npy(args, path, stream, input, &file) && npy_decode(path, &file, tensor);
    free(file.data);
    return loaded;
}

static bool load_picture(const arguments *args, const char *path, FILE *stream, const irr_port_info *input,
                         irr_tensor *tensor, feed *result) {
    picture image;
    bool is_first = !result->original.pixels;
    bool loaded = picture_decode(path, stream, args->max_pixels, &image) &&
                  picture_to_input(args, path, &image, input, tensor, is_first ? &result->framing : NULL);
    if (loaded && is_first)
        result->original = image;
    else
        free(image.pixels);
    return loaded;
}

/* Those that the file sets for dynamic axes, as in "1..8". */
static bool is_within_bounds(const char *path, const irr_port_info *input, const irr_tensor *tensor) {
    for (int axis = 0; axis < input->tensor.rank; axis++) {
        int64_t size = tensor->dims[axis], least = input->min_dims[axis], most = input->max_dims[axis];
        if (size < least || (most && size > most))
            return fail("%s has shape %s, but axis %d of input '%s' is at %s %" PRId64
                        " (--shape changes that)",
                        path, shape_text(tensor).text, axis, input->name, size < least ? "least" : "most",
                        size < least ? least : most);
    }
    return true;
}

static bool load_file(const arguments *args, const char *path, const irr_port_info *input, irr_tensor *tensor,
                      feed *result) {
    FILE *stream = file_open(path);
    if (!stream)
        return false;
    bool loaded = starts_picture(ungetc(getc(stream), stream))
                      ? load_picture(args, path, stream, input, tensor, result)
                      : load_npy(args, path, stream, input, tensor);
    fclose(stream);
    return loaded && is_within_bounds(path, input, tensor) &&
           (!args->input_type.given || change_type(path, input->tensor.type, tensor));
}

bool takes_picture_info(const irr_port_info *input) {
    const irr_tensor *shape = &input->tensor;
    return shape->rank == 2 && shape->dims[1] >= 3 && shape->dims[1] <= 6 && strstr(input->name, "info");
}

/* The first input that has the shape of a batch of pictures. */
static bool find_pictures(const arguments *args, const irr_network *network, const feed *self,
                          irr_picture_axes *shape) {
    for (int i = 0; i < self->count; i++)
        if (self->tensors[i].rank == 4 && irr_tensor_count(&self->tensors[i]) > 0 &&
            irr_find_picture_axes(&self->tensors[i], model_input(args, network, i).axes, shape))
            return true;
    return false;
}

bool feed_fill_picture_info(const arguments *args, const irr_network *network, const feed *self) {
    irr_picture_axes shape;
    for (int i = 0; i < self->count; i++) {
        const irr_port_info *input = irr_network_input(network, i);
        irr_tensor *values = &self->tensors[i];
        if (values->data || !takes_picture_info(input) || !find_pictures(args, network, self, &shape))
            continue;
        values->type = IRR_F32;
        if (!tensor_allocate(values))
            return false;
        for (int64_t k = 0; k < irr_tensor_count(values); k++) {
            int64_t column = k % values->dims[1];
            ((float *)values->data)[k] = (float)(column < 2 ? shape.size[IRR_HEIGHT + column] : 1);
        }
        if (!change_type(input->name, input->tensor.type, values))
            return false;
    }
    return true;
}

static uint32_t next_random(uint32_t *seed) {
    return *seed = *seed * 1664525 + 1013904223;
}

/* Pictures get 0..255 and other floats 0..1. Integers may be indices or masks, so they get 0 and 1. */
static void fill_random(const irr_tensor *values, bool is_picture, bool is_float, uint32_t seed) {
    float *data = values->data;
    int64_t count = irr_tensor_count(values);
    for (int64_t i = 0; i < count; i++) {
        float unit = (float)(next_random(&seed) >> 8) * 0x1p-24f;
        data[i] = is_picture ? (float)(seed >> 24) : is_float ? unit : (float)(i == 0 || unit > 0.25f);
    }
}

static bool is_normalised(const arguments *args) {
    return gives_setting(args, "mean_values") || gives_setting(args, "scale_values") ||
           gives_setting(args, "bits");
}

static bool takes_made_up_picture(const irr_port_info *input, irr_picture_axes *shape) {
    return input->tensor.rank == 4 && irr_find_picture_axes(&input->tensor, input->axes, shape);
}

/* It goes the way of a file, so that --mean and --scale act on it. */
static bool make_up_picture(const arguments *args, const irr_port_info *input, const irr_picture_axes *shape,
                            uint32_t seed, irr_tensor *tensor) {
    int64_t width = shape->size[IRR_WIDTH], height = shape->size[IRR_HEIGHT];
    picture image = {width, height, 3, .pixels = allocate(width * height, 3)};
    for (int64_t i = 0; i < 3 * width * height; i++)
        image.pixels[i] = next_random(&seed) >> 24;
    bool made = picture_to_input(args, "a made-up picture", &image, input, tensor, NULL);
    free(image.pixels);
    return made;
}

static bool make_up(const arguments *args, const irr_network *network, int index, irr_tensor *tensor) {
    irr_port_info input = describe_input(args, network, index);
    irr_type own = irr_network_input(network, index)->tensor.type, fed = input.tensor.type;
    input.tensor = *tensor;
    irr_picture_axes shape;
    bool takes_picture = takes_made_up_picture(&input, &shape);
    bool has_range = is_float_type(fed) && (irr_vision_get(*args->vision, "scale_values") ||
                                            irr_vision_get(*args->vision, "mean_values"));
    if (takes_picture && (is_normalised(args) || has_range))
        return make_up_picture(args, &input, &shape, index + 1, tensor) &&
               change_type(input.name, fed, tensor);
    tensor->type = IRR_F32;
    if (!tensor_allocate(tensor))
        return false;
    bool is_picture = own == IRR_U8 || (is_float_type(own) && !args->random_weights && takes_picture);
    fill_random(tensor, is_picture && fed != IRR_I8 && fed != IRR_BOOL,
                is_float_type(own) && is_float_type(fed), index + 1);
    return change_type(input.name, fed, tensor);
}

bool feed_load(const arguments *args, const irr_network *network, const sources *files, int job,
               feed *result) {
    *result = (feed){files->input_count, .tensors = allocate(files->input_count, sizeof(irr_tensor))};
    bool makes_picture = false;
    for (int i = 0; i < result->count; i++) {
        const char *path = sources_file(files, job, i);
        irr_port_info input = describe_input(args, network, i);
        irr_picture_axes shape;
        if (path ? !load_file(args, path, &input, &result->tensors[i], result)
                 : !model_static_shape(&input, &result->tensors[i]))
            return false;
        makes_picture |= !path && takes_made_up_picture(&input, &shape);
    }
    irr_picture_axes shape;
    if (!result->original.pixels && find_pictures(args, network, result, &shape)) {
        int64_t width = shape.size[IRR_WIDTH], height = shape.size[IRR_HEIGHT];
        result->framing = (irr_framing){width, height, width, height, 0, 0, width, height};
    }
    const char *path = result->count ? sources_file(files, job, files->leading) : NULL;
    return !is_normalised(args) || result->original.pixels || makes_picture ||
           fail("%s: --mean, --scale and --bits act on pictures, and no input gets one; an .npy is fed as it "
                "is",
                path ? path : args->network);
}

bool feed_fix_shapes(const feed *self, irr_network *network) {
    for (int i = 0; i < self->count; i++)
        if (!model_fix_shape(network, i, &self->tensors[i]))
            return false;
    return true;
}

bool feed_load_first(const arguments *args, irr_network *network, feed *result) {
    *result = (feed){0};
    sources files;
    bool loaded = sources_find(args, network, &files) && feed_load(args, network, &files, 0, result);
    if (loaded && files.job_count > 1)
        note("using %s, the first of %d files", sources_file(&files, 0, files.leading), files.job_count);
    sources_free(&files);
    return loaded && feed_fix_shapes(result, network);
}

/* The library's limit leaves out inputs, whose memory is the caller's. */
static bool fits_in_memory(const arguments *args, const feed *self) {
    int64_t most = irr_options_get(args->options, IRR_OPTION_MAX_MEMORY), left = most;
    for (int i = 0; i < self->count; i++) {
        int64_t bytes = irr_tensor_bytes(&self->tensors[i]);
        if (bytes < 0 || bytes > left)
            return fail("%s: the bytes of the inputs pass the limit of %" PRId64 " (--limit memory=N)",
                        args->network, most);
        left -= bytes;
    }
    return true;
}

bool feed_make_up(const arguments *args, const irr_network *network, const feed *self) {
    if (!fits_in_memory(args, self) || !feed_fill_picture_info(args, network, self))
        return false;
    for (int i = 0; i < self->count; i++)
        if (!self->tensors[i].data && !make_up(args, network, i, &self->tensors[i]))
            return false;
    return true;
}

bool feed_bind(const feed *self, irr_request *request) {
    for (int i = 0; i < self->count; i++)
        if (!succeeded(irr_request_set_input(request, i, &self->tensors[i])))
            return false;
    return true;
}

void feed_drop_data(feed *self) {
    for (int i = 0; i < self->count; i++) {
        free(self->tensors[i].data);
        self->tensors[i].data = NULL;
    }
    free(self->original.pixels);
    self->original.pixels = NULL;
}

void feed_free(feed *self) {
    feed_drop_data(self);
    free(self->tensors);
}
