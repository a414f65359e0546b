#include "cli/output/draw.h"

#include "cli/input/preprocess.h"

#include <math.h>

/* Networks overshoot 0..1 a little, and a picture in 0..255 this dark would be black anyway. */
#define HIGHEST_IN_UNIT_RANGE 2.0f

/* The first item of an f32 tensor, seen as planes. */
typedef struct planes {
    picture_shape shape;
    const float *data;
} planes;

static float value_at(const planes *self, int64_t pixel, int64_t channel) {
    const picture_shape *shape = &self->shape;
    return self->data[shape->channels_last ? pixel * shape->channels + channel
                                           : channel * shape->height * shape->width + pixel];
}

static bool find_planes(const meaning *tensor, planes *result) {
    const irr_tensor *values = &tensor->values;
    if (values->rank < 2 || values->rank > 4 || tensor->count == 0)
        return false;
    result->data = values->data;
    if (!find_picture_shape(values, LAYOUT_AUTO, &result->shape) && values->rank > 2) {
        /* Class scores: the two equal axes are the picture's, else the shorter end holds the classes. */
        const int64_t *dims = values->dims + values->rank - 3;
        bool last = dims[1] != dims[2] && (dims[0] == dims[1] || dims[2] < dims[0]);
        find_picture_shape(values, last ? LAYOUT_NHWC : LAYOUT_NCHW, &result->shape);
    }
    return true;
}

static picture blank_picture(const planes *like, int channels) {
    int64_t width = like->shape.width, height = like->shape.height;
    return (picture){width, height, channels, allocate(width * height, channels)};
}

static picture draw_values(const planes *src, int channels, bool is_rgb, float factor, float shift) {
    picture image = blank_picture(src, channels);
    int64_t last = src->shape.channels - 1;
    for (int64_t pixel = 0; pixel < image.width * image.height; pixel++)
        for (int c = 0; c < channels; c++) {
            float value = (value_at(src, pixel, last == 0 ? 0 : is_rgb ? c : last - c) + shift) * factor;
            image.pixels[pixel * channels + c] = value >= 255 ? 255 : value > 0 ? (uint8_t)lrintf(value) : 0;
        }
    return image;
}

/* PASCAL VOC's palette: a class's bits are dealt to red, green and blue from the top down. */
static void class_colour(int64_t class_id, uint8_t rgb[3]) {
    memset(rgb, 0, 3);
    for (int bit = 0; bit < 24; bit++)
        rgb[bit % 3] |= ((uint64_t)class_id >> bit & 1) << (7 - bit / 3);
}

static picture draw_mask(const planes *src) {
    picture image = blank_picture(src, 3);
    for (int64_t pixel = 0; pixel < image.width * image.height; pixel++) {
        int64_t best = src->shape.channels == 1 ? class_from(value_at(src, pixel, 0)) : 0;
        for (int64_t c = 1; c < src->shape.channels; c++)
            best = value_at(src, pixel, c) > value_at(src, pixel, best) ? c : best;
        class_colour(best, image.pixels + 3 * pixel);
    }
    return image;
}

static bool holds_only_classes(const meaning *output) {
    const float *values = output->values.data;
    for (int64_t i = 0; i < output->count; i++)
        if (values[i] != (float)class_from(values[i]))
            return false;
    return true;
}

static bool is_mask(const meaning *output, const planes *view) {
    const char *type = output->port->layer_type;
    if (view->shape.channels == 3)
        return strcmp(type, "Softmax") == 0 || strcmp(type, "SoftMax") == 0;
    if (view->shape.channels != 1)
        return true;
    /* Legacy networks give an ArgMax as floats, with or without its axis. */
    bool may_hold_classes =
        is_float_type(output->type)
            ? output->values.rank == 3 || strcmp(type, "ArgMax") == 0 || strcmp(type, "TopK") == 0
            : output->type != IRR_U8;
    return may_hold_classes && holds_only_classes(output);
}

static int64_t to_pixel(float share, int64_t size) {
    return share >= 1 ? size - 1 : share > 0 ? (int64_t)((double)share * (double)size) : 0;
}

static void draw_box(const picture *image, const detection *box) {
    static const uint8_t colours[][3] = {{255, 64, 64}, {0, 230, 64},   {64, 128, 255},
                                         {255, 220, 0}, {255, 64, 255}, {0, 230, 230}};
    const uint8_t *colour = colours[(uint64_t)class_from(box->class_id) % COUNT_OF(colours)];
    int64_t left = to_pixel(box->left, image->width), right = to_pixel(box->right, image->width);
    int64_t top = to_pixel(box->top, image->height), bottom = to_pixel(box->bottom, image->height);
    int64_t line = 1 + (image->width + image->height) / 600;
    for (int64_t y = top; y <= bottom; y++)
        for (int64_t x = left; x <= right; x++)
            if (y - top < line || bottom - y < line || x - left < line || right - x < line)
                memcpy(image->pixels + 3 * (y * image->width + x), colour, 3);
}

/* The picture that was read; else the first input that looks like one, stretched to full range. */
static picture draw_background(const arguments *args, const irr_port_info *port, const feed *inputs) {
    picture image = inputs->original;
    if (image.pixels) {
        image.pixels = allocate(image.width * image.height, 3);
        for (int64_t i = 0; i < image.width * image.height * 3; i++)
            image.pixels[i] = inputs->original.pixels[image.channels == 3 ? i : i / 3];
        image.channels = 3;
    }
    for (int i = 0; !image.pixels && i < inputs->count; i++) {
        meaning input;
        planes view;
        if (find_meaning(args, port, &inputs->tensors[i], &input) && input.count > 0 &&
            find_picture_shape(&input.values, args->layout, &view.shape)) {
            view.data = input.values.data;
            image = draw_values(&view, 3, args->rgb, 255 / (input.high - input.low), -input.low);
        }
        free(input.values.data);
    }
    return image;
}

static picture draw_detections(const arguments *args, const meaning *output, const feed *inputs,
                               short_text *description) {
    picture image = draw_background(args, output->port, inputs);
    int64_t position = 0;
    int count = 0;
    for (const detection *box; image.pixels && (box = next_detection(output, &position));)
        if (box->item == 0) {
            draw_box(&image, box);
            count++;
        }
    snprintf(description->text, sizeof description->text, "%d box%s over the input", count,
             count == 1 ? "" : "es");
    return image;
}

static picture draw_planes(const arguments *args, const meaning *output, const planes *view,
                           short_text *description) {
    int64_t channels = view->shape.channels;
    bool forced = args->output_scale > 0;
    if (is_mask(output, view) && !(forced && (channels == 1 || channels == 3))) {
        *description = (short_text){"a mask, with a colour per class"};
        return draw_mask(view);
    }
    bool unit_range = output->type != IRR_U8 && output->high <= HIGHEST_IN_UNIT_RANGE;
    float factor = forced ? (float)args->output_scale : unit_range ? 255 : 1;
    snprintf(description->text, sizeof description->text, "a picture, with values taken as 0..%g%s",
             255 / factor, forced ? "" : " (--output-scale overrides)");
    return draw_values(view, (int)channels, args->rgb, factor, 0);
}

bool draw_output(const arguments *args, const meaning *output, const feed *inputs, const char *path,
                 short_text *description) {
    picture image = {0};
    planes view;
    if (output->kind == DETECTIONS)
        image = draw_detections(args, output, inputs, description);
    else if (output->kind == NUMBERS && find_planes(output, &view))
        image = draw_planes(args, output, &view, description);
    if (!image.pixels)
        return fail(
            "%s: output '%s' of shape %s is not a picture, a mask, or boxes in a picture; write it as .npy",
            path, output->port->name, shape_text(&output->values).text);
    bool written = picture_write_png(path, &image);
    free(image.pixels);
    return written;
}
