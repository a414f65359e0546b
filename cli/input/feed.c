#include "cli/input/feed.h"

#include "cli/formats/npy.h"
#include "cli/input/model.h"
#include "cli/input/preprocess.h"

#include <inttypes.h>

enum { LONGEST_NPY_HEADER = 1 << 17 };

/* Such as a picture in 0..1 for a u8 input, which would become all zeros. */
static void warn_if_values_are_lost(const char *path, const irr_port_info *input, const irr_tensor *tensor) {
    irr_type type = input->tensor.type;
    if (is_float_type(type) || type == tensor->type)
        return;
    irr_tensor given = {0}, narrowed = {0}, fed = {0};
    if (tensor_convert(tensor, IRR_F64, &given) && tensor_convert(tensor, type, &narrowed) &&
        tensor_convert(&narrowed, IRR_F64, &fed)) {
        int64_t lost = 0;
        for (int64_t i = 0, count = irr_tensor_count(tensor); i < count; i++)
            lost += ((const double *)given.data)[i] != ((const double *)fed.data)[i];
        if (lost)
            note("%s: input '%s' is %s, which changes %" PRId64 " of the file's values", path, input->name,
                 irr_type_name(type), lost);
    }
    free(given.data);
    free(narrowed.data);
    free(fed.data);
}

/* The header is judged before the data are read, since they may be huge. */
static bool read_npy(const arguments *args, const char *path, FILE *stream, const irr_port_info *input,
                     file_bytes *file) {
    if (!file_read_up_to(path, stream, LONGEST_NPY_HEADER, file))
        return false;
    if (!is_npy(file))
        return fail("%s: %s", path, file->size ? "not an .npy, PNG or JPEG file" : "the file is empty");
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
    if (loaded)
        warn_if_values_are_lost(path, input, tensor);
    return loaded;
}

static bool load_picture(const arguments *args, const char *path, FILE *stream, const irr_port_info *input,
                         irr_tensor *tensor, picture *original) {
    picture image;
    bool loaded = picture_decode(path, stream, args->max_pixels, &image) &&
                  picture_to_input(args, path, &image, input, tensor);
    if (loaded && !original->pixels)
        *original = image;
    else
        free(image.pixels);
    return loaded;
}

static bool load_file(const arguments *args, const char *path, const irr_port_info *input, irr_tensor *tensor,
                      picture *original) {
    FILE *stream = file_open(path);
    if (!stream)
        return false;
    bool loaded = starts_picture(ungetc(getc(stream), stream))
                      ? load_picture(args, path, stream, input, tensor, original)
                      : load_npy(args, path, stream, input, tensor);
    fclose(stream);
    return loaded;
}

/* Faster R-CNN and its kin take [height, width, scales...] of the picture as a second input. */
static bool fill_picture_info(const irr_network *network, const irr_port_info *input,
                              const irr_tensor *values) {
    if (values->rank != 2 || values->dims[1] < 3 || values->dims[1] > 6 || !strstr(input->name, "info"))
        return false;
    for (int i = 0; i < irr_network_input_count(network); i++) {
        picture_shape shape;
        if (!find_picture_shape(&irr_network_input(network, i)->tensor, LAYOUT_AUTO, &shape) ||
            shape.channels != 3)
            continue;
        for (int64_t k = 0; k < irr_tensor_count(values); k++) {
            int64_t column = k % values->dims[1];
            ((float *)values->data)[k] = (float)(column == 0 ? shape.height : column == 1 ? shape.width : 1);
        }
        return true;
    }
    return false;
}

/* Pictures get 0..255 and other floats 0..1. Integers may be indices or masks, so they get 0 and 1. */
static void fill_random(const irr_tensor *values, irr_type type, bool is_picture, uint32_t seed) {
    float *data = values->data;
    int64_t count = irr_tensor_count(values);
    for (int64_t i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        float unit = (float)(seed >> 8) * 0x1p-24f;
        data[i] = is_picture            ? (float)(seed >> 24)
                  : is_float_type(type) ? unit
                                        : (float)(i == 0 || unit > 0.25f);
    }
}

static bool make_up(const arguments *args, const irr_network *network, int index, irr_tensor *tensor) {
    const irr_port_info *input = irr_network_input(network, index);
    irr_type type = input->tensor.type;
    irr_tensor values = *tensor;
    values.type = IRR_F32;
    if (!tensor_allocate(&values))
        return false;
    picture_shape shape;
    bool is_picture = type == IRR_U8 || (is_float_type(type) && !args->random_weights && values.rank == 4 &&
                                         find_picture_shape(&values, args->layout, &shape));
    if (!fill_picture_info(network, input, &values))
        fill_random(&values, type, is_picture, index + 1);
    if (type == IRR_F32) {
        *tensor = values;
        return true;
    }
    bool made = tensor_convert(&values, type, tensor);
    free(values.data);
    return made;
}

bool feed_load(const arguments *args, const irr_network *network, const sources *files, int job,
               feed *result) {
    *result = (feed){files->input_count, .tensors = allocate(files->input_count, sizeof(irr_tensor))};
    for (int i = 0; i < result->count; i++) {
        const char *path = sources_file(files, job, i);
        const irr_port_info *input = irr_network_input(network, i);
        if (path ? !load_file(args, path, input, &result->tensors[i], &result->original)
                 : !model_static_shape(input, &result->tensors[i]))
            return false;
    }
    return true;
}

bool feed_load_first(const arguments *args, irr_network *network, feed *result) {
    *result = (feed){0};
    sources files;
    bool loaded = sources_find(args, network, &files) && feed_load(args, network, &files, 0, result);
    if (loaded && files.job_count > 1)
        note("using %s, the first of %d files", sources_file(&files, 0, files.leading), files.job_count);
    sources_free(&files);
    for (int i = 0; loaded && i < result->count; i++)
        loaded = model_fix_shape(network, i, &result->tensors[i]);
    return loaded;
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
    if (!fits_in_memory(args, self))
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

void feed_free(feed *self) {
    for (int i = 0; i < self->count; i++)
        free(self->tensors[i].data);
    free(self->tensors);
    free(self->original.pixels);
}
