#include "cli/output/draw.h"

#include "cli/formats/pictures/file.h"
#include "cli/input/model.h"
#include "cli/input/settings.h"
#include "cli/output/overlay.h"

#include <inttypes.h>
#include <math.h>

/* Networks overshoot 0..1 a little, and a picture in 0..255 this dark would be black anyway. */
#define HIGHEST_IN_UNIT_RANGE 2.0f
#define HIGHEST_IN_BYTE_RANGE (255 * HIGHEST_IN_UNIT_RANGE)

enum { COARSEST_MASK = 8, SMALLEST_SIDE = 16 }; /* a detector's finest grid is 1/8 of its input */

#define MOST_DISTORTION 1.5

/* The first item of an f32 tensor, seen as planes. */
typedef struct planes {
    int64_t items, channels, height, width;
    int64_t channel_stride, row_stride, column_stride;
    const float *data;
} planes;

static planes planes_of(const irr_picture_axes *shape, const float *data) {
    return (planes){shape->size[IRR_BATCH],      shape->size[IRR_CHANNELS],
                    shape->size[IRR_HEIGHT],     shape->size[IRR_WIDTH],
                    shape->stride[IRR_CHANNELS], shape->stride[IRR_HEIGHT],
                    shape->stride[IRR_WIDTH],    data};
}

static const float *pixel_at(const planes *self, int64_t pixel) {
    return self->data + pixel / self->width * self->row_stride + pixel % self->width * self->column_stride;
}

static picture blank_picture(const planes *like, int channels) {
    return (picture){like->width, like->height, channels,
                     .pixels = allocate(like->width * like->height, channels)};
}

static picture draw_values(const planes *src, int channels, bool is_rgb, float factor, float shift) {
    picture image = blank_picture(src, channels);
    int64_t last = src->channels - 1;
    for (int64_t pixel = 0; pixel < image.width * image.height; pixel++) {
        const float *values = pixel_at(src, pixel);
        for (int c = 0; c < channels; c++) {
            float value = (values[(last == 0 ? 0
                                   : is_rgb  ? c
                                             : last - c) *
                                  src->channel_stride] +
                           shift) *
                          factor;
            image.pixels[pixel * channels + c] = value >= 255 ? 255 : value > 0 ? (uint8_t)lrintf(value) : 0;
        }
    }
    return image;
}

/* PASCAL VOC's palette: a class's bits are dealt to red, green and blue from the top down. */
static void class_colour(int64_t class_id, uint8_t rgb[3]) {
    memset(rgb, 0, 3);
    for (int bit = 0; bit < 24; bit++)
        rgb[bit % 3] |= ((uint64_t)class_id >> bit & 1) << (7 - bit / 3);
}

/* A class that is stored as a float; -1 if it cannot be one. */
static int64_t class_from(float value) {
    return value >= 0 && value < 1e9f ? (int64_t)value : -1;
}

static picture draw_mask(const planes *src) {
    picture image = blank_picture(src, 3);
    for (int64_t pixel = 0; pixel < image.width * image.height; pixel++) {
        const float *values = pixel_at(src, pixel);
        int64_t best = src->channels == 1 ? class_from(*values) : 0;
        for (int64_t c = 1; c < src->channels; c++)
            best = values[c * src->channel_stride] > values[best * src->channel_stride] ? c : best;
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

/* Records a finding that holds for all frames once one has shown it. */
static bool note_for_all(look *seen, bool *finding, bool shown) {
    seen->changes += shown && !*finding;
    return *finding |= shown;
}

static bool has_class_scores(const arguments *args, const meaning *output) {
    return find_choice("softmax", output->port->layer_type) == 0 ||
           settings_of(args)->task == IRR_TASK_SEMANTIC;
}

static bool is_mask(const arguments *args, const meaning *output, const planes *view, look *seen) {
    const char *type = output->port->layer_type;
    if (view->channels == 3)
        return has_class_scores(args, output);
    if (view->channels != 1)
        return true;
    /* Legacy networks give an ArgMax as floats, with or without its axis. */
    bool may_hold_classes =
        is_float_type(output->type)
            ? output->values.rank == 3 || strcmp(type, "ArgMax") == 0 || strcmp(type, "TopK") == 0
            : output->type != IRR_U8;
    return may_hold_classes && !note_for_all(seen, &seen->not_classes, !holds_only_classes(output));
}

static picture copy_in_colour(const picture *original) {
    size_t count = original->width * original->height, size = count * picture_pixel_size(original);
    picture image = *original;
    image.pixels = memcpy(allocate(size > 3 * count ? size : 3 * count, 1), original->pixels, size);
    picture_make_shallow(&image);
    for (size_t i = 3 * count; image.channels == 1 && i-- > 0;)
        image.pixels[i] = image.pixels[i / 3];
    image.channels = 3;
    return image;
}

static void widen_background(look *seen, float low, float high) {
    if (seen->has_background && !(low < seen->low) && !(high > seen->high))
        return;
    seen->low = seen->has_background ? fminf(low, seen->low) : low;
    seen->high = seen->has_background ? fmaxf(high, seen->high) : high;
    seen->has_background = !isnan(low);
    seen->changes++;
}

/* The picture that was read; else the first input that looks like one, stretched to full range. */
static picture draw_background(const arguments *args, const irr_network *network, const feed *inputs,
                               look *seen) {
    picture image = inputs->original.pixels ? copy_in_colour(&inputs->original) : (picture){0};
    for (int i = 0; !image.pixels && i < inputs->count; i++) {
        irr_port_info port = model_input(args, network, i);
        meaning input = {0};
        irr_picture_axes shape;
        if (find_numbers(&port, &inputs->tensors[i], &input) && input.count > 0 &&
            irr_find_picture_axes(&input.values, port.axes, &shape)) {
            planes view = planes_of(&shape, input.values.data);
            widen_background(seen, (float)input.low, (float)input.high);
            image = draw_values(&view, 3, settings_of(args)->rgb, 255 / (seen->high - seen->low), -seen->low);
        }
        free(input.copy);
    }
    return image;
}

static picture draw_detections(const meaning *output, picture image, short_text *description) {
    int count = image.pixels ? draw_overlay(output, &image) : 0;
    snprintf(description->text, sizeof description->text, "%d box%s over the input", count,
             count == 1 ? "" : "es");
    return image;
}

/* The size of the first input that has planes; false if none has. */
static bool find_input_planes(const arguments *args, const irr_network *network, const feed *inputs,
                              irr_picture_axes *shape) {
    for (int i = 0; i < inputs->count; i++)
        if (irr_find_plane_axes(&inputs->tensors[i], model_input(args, network, i).axes, shape) &&
            shape->size[IRR_HEIGHT] > 1 && shape->size[IRR_WIDTH] > 1)
            return true;
    return false;
}

/* Lists of boxes or points, and a detector's grids, have the axes of a picture too. Pictures and masks show
 * themselves by their layout, their three colours, or the proportions of the input. */
static bool shows_a_scene(const arguments *args, const irr_network *network, const meaning *output,
                          const feed *inputs, const planes *view) {
    bool has_levels = view->channels == 1 || view->channels == 3;
    if (settings_of(args)->task == IRR_TASK_SEMANTIC ||
        (has_levels &&
         (args->output_scale > 0 || (strchr(output->port->axes, 'H') && strchr(output->port->axes, 'W')))))
        return true;
    int64_t side = view->height < view->width ? view->height : view->width;
    if (has_levels && output->values.rank == 4 && side >= (view->channels == 3 ? 2 : SMALLEST_SIDE))
        return true;
    irr_picture_axes input;
    if (side < 2 || !find_input_planes(args, network, inputs, &input))
        return false;
    double rows = (double)view->height / (double)input.size[IRR_HEIGHT];
    double columns = (double)view->width / (double)input.size[IRR_WIDTH];
    bool is_fine =
        has_class_scores(args, output) || rows * COARSEST_MASK > 1 || (has_levels && side >= SMALLEST_SIDE);
    return is_fine && fmax(rows, columns) <= MOST_DISTORTION * fmin(rows, columns);
}

/* Such as a depth map, which would come out white. */
static bool is_far_too_bright(const meaning *output) {
    int64_t bright = 0;
    for (int64_t i = 0; output->high > HIGHEST_IN_BYTE_RANGE && i < output->count; i++)
        bright += ((const float *)output->values.data)[i] > HIGHEST_IN_BYTE_RANGE;
    return bright > output->count / 2;
}

static bool draw_planes(const arguments *args, const meaning *output, const planes *view, look *seen,
                        const char *path, picture *image, short_text *description) {
    bool forced = args->output_scale > 0;
    if (!(forced && (view->channels == 1 || view->channels == 3)) && is_mask(args, output, view, seen)) {
        *description = (short_text){"a mask, with a colour per class"};
        *image = draw_mask(view);
        return true;
    }
    if (!forced && is_far_too_bright(output))
        return fail(
            "%s: output '%s' lies mostly above 0..255, up to %Lg; give --output-scale, or write it as .npy",
            path, output->port->name, output->high);
    bool unit_range = !forced && output->type != IRR_U8 &&
                      !note_for_all(seen, &seen->above_unit_range, output->high > HIGHEST_IN_UNIT_RANGE);
    float factor = forced ? (float)args->output_scale : unit_range ? 255 : 1;
    snprintf(description->text, sizeof description->text, "a picture, with values taken as 0..%g%s",
             255 / factor, forced ? "" : " (--output-scale overrides)");
    *image = draw_values(view, (int)view->channels, settings_of(args)->rgb, factor, 0);
    return true;
}

bool draw_output(const arguments *args, const irr_network *network, const meaning *output, const feed *inputs,
                 look *seen, const char *path, short_text *description) {
    picture image = {0};
    irr_picture_axes shape;
    if (output->held->content == IRR_CONTENT_DETECTIONS) {
        image = draw_detections(output, draw_background(args, network, inputs, seen), description);
    } else if (output->held->content == IRR_CONTENT_UNKNOWN && output->count > 0 &&
               irr_find_plane_axes(&output->values, output->port->axes, &shape)) {
        planes view = planes_of(&shape, output->values.data);
        if (shows_a_scene(args, network, output, inputs, &view) &&
            !draw_planes(args, output, &view, seen, path, &image, description))
            return false;
        size_t length = image.pixels ? strlen(description->text) : 0;
        if (image.pixels && view.items > 1)
            snprintf(description->text + length, sizeof description->text - length,
                     ", of the first of %" PRId64 " items", view.items);
    }
    if (!image.pixels)
        return fail("%s: output '%s' of shape %s is not known to be a picture, a mask, or boxes in a "
                    "picture; write it as .npy, or say what it is with --task or --output-scale",
                    path, output->port->name, shape_text(&output->values).text);
    bool written = picture_write(path, &image);
    free(image.pixels);
    return written;
}
