/* From a picture to the tensor that an input takes. */
#include "layers/processing/levels.h"
#include "vision/resampling.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LEVEL_RATIO = UINT16_MAX / UINT8_MAX }; /* of a 16-bit level to the 8-bit one that is as bright */
enum { LONGEST_SIDE = INT32_MAX, USUAL_YOLO_SIDE = 640, CHUNK = 8 };

typedef struct recipe {
    irr_tensor shape;
    irr_picture_axes axes;
    irr_framing framing;
    float mean[3], scale[3], pad; /* in the picture's levels */
} recipe;

/* Rounding follows Ultralytics' letterbox and torchvision's centre crop. */
static irr_framing place(const irr_picture *picture, int resize, int64_t width, int64_t height) {
    irr_framing result = {picture->width, picture->height, width, height, 0, 0, width, height};
    if (resize == IRR_CROP) {
        result.width = irr_max(width, irr_size_mul(height, picture->width) / picture->height);
        result.height = irr_max(height, irr_size_mul(width, picture->height) / picture->width);
        result.left = -llrint((double)(result.width - width) / 2);
        result.top = -llrint((double)(result.height - height) / 2);
    } else if (resize != IRR_STRETCH) {
        const double factor =
            fmin((double)width / (double)picture->width, (double)height / (double)picture->height);
        result.width = irr_clamp(llrint((double)picture->width * factor), 1, width);
        result.height = irr_clamp(llrint((double)picture->height * factor), 1, height);
        result.left = resize == IRR_LETTERBOX ? (width - result.width) / 2 : 0;
        result.top = resize == IRR_LETTERBOX ? (height - result.height) / 2 : 0;
    }
    return result;
}

/* An open side gets the size that the network was made for, else the picture's. A letterbox then keeps only
 * the padding that the network's stride needs. */
static irr_framing place_in_input(const irr_settings *settings, const irr_picture *picture,
                                  const irr_picture_axes *axes) {
    const bool is_yolo = settings->family != IRR_ANY_MODEL;
    const int64_t own[2] = {picture->height, picture->width}, stride = settings->stride;
    int64_t size[2] = {axes->size[IRR_HEIGHT], axes->size[IRR_WIDTH]};
    const bool is_open = size[0] == IRR_DYNAMIC && size[1] == IRR_DYNAMIC;
    for (int i = 0; i < 2; i++)
        if (size[i] == IRR_DYNAMIC)
            size[i] = settings->embedded  ? own[i]
                      : settings->size[i] ? settings->size[i]
                      : is_yolo           ? USUAL_YOLO_SIDE
                                          : own[i];
    irr_framing result = place(picture, settings->resize, size[1], size[0]);
    if (is_open && stride && settings->resize == IRR_LETTERBOX) {
        result.input_width = result.width + (size[1] - result.width) % stride;
        result.input_height = result.height + (size[0] - result.height) % stride;
        result.left = (result.input_width - result.width) / 2;
        result.top = (result.input_height - result.height) / 2;
    }
    return result;
}

static irr_status check_picture(const irr_picture *picture) {
    if (!picture->pixels || picture->width < 1 || picture->height < 1 || picture->width > LONGEST_SIDE ||
        picture->height > LONGEST_SIDE)
        return irr_fail(IRR_ERROR_ARGUMENT, "a picture needs pixels, and sides of 1 to %d", LONGEST_SIDE);
    if ((picture->type != IRR_U8 && picture->type != IRR_U16) ||
        (picture->channels != 1 && picture->channels != 3 && picture->channels != 4))
        return irr_fail(IRR_ERROR_ARGUMENT, "a picture has 1, 3 or 4 channels of u8 or u16");
    const int64_t size = irr_type_size(picture->type), dense = picture->width * picture->channels * size;
    if (picture->row_bytes && (picture->row_bytes < dense || picture->row_bytes % size))
        return irr_fail(IRR_ERROR_ARGUMENT, "%" PRId64 " bytes do not suit a row of the picture",
                        picture->row_bytes);
    return IRR_OK;
}

static irr_status find_shape(const irr_settings *settings, const irr_port_info *input,
                             const irr_picture *picture, recipe *self) {
    irr_picture_axes *axes = &self->axes;
    if (!irr_find_picture_axes(&input->tensor, input->axes, axes) || !axes->size[IRR_BATCH] ||
        !axes->size[IRR_HEIGHT] || !axes->size[IRR_WIDTH]) {
        const bool has_letters = input->axes[strspn(input->axes, "?")] != 0;
        return irr_fail(IRR_ERROR_ARGUMENT, "shape %s%s%s does not take pictures of 1 or 3 channels",
                        IRR_SHAPE_TEXT(&input->tensor), has_letters ? " with layout " : "",
                        has_letters ? input->axes : "");
    }
    self->framing = place_in_input(settings, picture, axes);
    const int64_t wanted[] = {1, 3, self->framing.input_height, self->framing.input_width};
    const irr_type type = irr_type_is_float(input->tensor.type) ? IRR_F32 : input->tensor.type;
    self->shape = (irr_tensor){type, .rank = axes->rank};
    for (int axis = 0; axis < axes->rank; axis++)
        self->shape.dims[axis] = 1;
    for (int role = 0; role < IRR_ROLE_COUNT; role++) {
        axes->size[role] = axes->size[role] == IRR_DYNAMIC ? wanted[role] : axes->size[role];
        if (axes->axis[role] >= 0)
            self->shape.dims[axes->axis[role]] = axes->size[role];
    }
    for (int role = 0; role < IRR_ROLE_COUNT; role++)
        axes->stride[role] = irr_dims_product(self->shape.dims, axes->axis[role] + 1, axes->rank);
    return IRR_OK;
}

/* Networks are trained on 0..255, where a float input keeps 16 bits as fractions. */
static irr_status find_levels(const irr_settings *settings, const irr_picture *picture, recipe *self) {
    const bool is_deep = picture->type == IRR_U16;
    const bool as_stored =
        settings->bits ? is_deep == (settings->bits == 16) : !is_deep || self->shape.type == IRR_U16;
    const float unit = as_stored ? 1 : is_deep ? LEVEL_RATIO : 1.0f / LEVEL_RATIO;
    self->pad = unit * settings->pad;
    for (int c = 0; c < 3; c++) {
        self->mean[c] = unit * settings->mean[c];
        self->scale[c] = unit * settings->scale[c];
        if (self->axes.size[IRR_CHANNELS] == 1 &&
            (self->mean[c] != self->mean[0] || self->scale[c] != self->scale[0]))
            return irr_fail(IRR_ERROR_ARGUMENT, "it is grey, so the mean and the scale take one value");
        IRR_TRY(irr_check_levels(self->shape.type, picture->type, self->mean[c], self->scale[c]));
    }
    return IRR_OK;
}

static irr_status find_recipe(const irr_vision *vision, const irr_port_info *input,
                              const irr_picture *picture, const irr_tensor *dst, recipe *self) {
    if (!vision || !input || !picture || !dst)
        return irr_fail(IRR_ERROR_ARGUMENT, "a vision, an input, a picture and a tensor are needed");
    IRR_TRY(check_picture(picture));
    irr_status status = find_shape(&vision->settings, input, picture, self);
    status = status ? status : find_levels(&vision->settings, picture, self);
    if (status)
        irr_error_prepend("input '%s'", input->name);
    return status;
}

irr_status irr_vision_shape(const irr_vision *vision, const irr_port_info *input, const irr_picture *picture,
                            irr_tensor *shape) {
    recipe self;
    IRR_TRY(find_recipe(vision, input, picture, shape, &self));
    *shape = self.shape;
    return IRR_OK;
}

/* With the weights of ITU-R BT.601, as OpenCV and Pillow do. */
static irr_status make_grey(irr_picture *picture, irr_region *region) {
    const int64_t size = irr_type_size(picture->type), width = picture->width;
    void *grey = irr_region_alloc(region, width * picture->height, (size_t)size);
    IRR_ALLOCATED(grey);
    const unsigned first = picture->bgr ? 114 : 299, last = picture->bgr ? 299 : 114;
    for (int64_t y = 0; y < picture->height; y++) {
        const void *row = (const char *)picture->pixels + y * picture->row_bytes;
        const uint8_t *bytes = row;
        const uint16_t *words = row;
        for (int64_t x = 0, i = 0; x < width; x++, i += picture->channels)
            if (size == 1)
                ((uint8_t *)grey)[y * width + x] =
                    (first * bytes[i] + 587 * bytes[i + 1] + last * bytes[i + 2] + 500) / 1000;
            else
                ((uint16_t *)grey)[y * width + x] =
                    (first * words[i] + 587 * words[i + 1] + last * words[i + 2] + 500) / 1000;
    }
    *picture = (irr_picture){width, picture->height, 1, picture->type, grey, width * size, 0};
    return IRR_OK;
}

/* The line has room for whole chunks. */
static void normalise(float *line, int64_t count, float mean, float scale) {
    for (int64_t i = 0; (mean != 0 || scale != 1) && i < count; i += CHUNK)
        for (int k = 0; k < CHUNK; k++)
            line[i + k] = (line[i + k] - mean) / scale;
}

/* An integer's ends may lie half a step outside its type, where the store saturates. */
static void store(const float *line, int64_t count, const irr_tensor *dst, int64_t start, int64_t stride) {
    if (dst->type == IRR_F32 && stride == 1) {
        memcpy((float *)dst->data + start, line, (size_t)count * sizeof *line);
    } else if (dst->type == IRR_F32) {
        for (int64_t x = 0; x < count; x++)
            ((float *)dst->data)[start + x * stride] = line[x];
    } else if (dst->type == IRR_U8) {
        for (int64_t x = 0; x < count; x++)
            ((uint8_t *)dst->data)[start + x * stride] = (uint8_t)irr_clamp(lrintf(line[x]), 0, UINT8_MAX);
    } else {
        for (int64_t x = 0; x < count; x++)
            irr_store_real(dst->type, dst->data, start + x * stride, rintf(line[x]));
    }
}

static irr_status fill(const irr_settings *settings, const recipe *self, irr_picture picture,
                       const irr_tensor *dst, irr_region *region) {
    const int64_t *size = self->axes.size, *stride = self->axes.stride, width = size[IRR_WIDTH];
    if (!picture.row_bytes)
        picture.row_bytes = picture.width * picture.channels * irr_type_size(picture.type);
    if (size[IRR_CHANNELS] == 1 && picture.channels > 1)
        IRR_TRY(make_grey(&picture, region));
    irr_resampler source;
    IRR_TRY(irr_resampler_init(&source, &picture, &self->framing, settings->interpolation, region));
    float *line = IRR_NEW(region, float, irr_round_up(width, CHUNK));
    IRR_ALLOCATED(line);
    const int64_t left = irr_max(self->framing.left, 0), top = irr_max(self->framing.top, 0);
    const bool reversed = (picture.bgr != 0) == settings->rgb;
    for (int64_t y = 0; y < size[IRR_HEIGHT]; y++) {
        const bool covered = y >= top && y < top + source.down.count;
        if (covered)
            irr_resampler_seek(&source, y - top);
        for (int c = 0; c < size[IRR_CHANNELS]; c++) {
            for (int64_t x = 0; x < (covered ? left : width); x++)
                line[x] = self->pad;
            for (int64_t x = left + source.across.count; x < irr_round_up(width, CHUNK); x++)
                line[x] = self->pad;
            if (covered)
                irr_resampler_read(&source, picture.channels == 1 ? 0 : reversed ? 2 - c : c, line + left);
            normalise(line, width, self->mean[c], self->scale[c]);
            for (int64_t item = 0; item < size[IRR_BATCH]; item++)
                store(line, width, dst,
                      item * stride[IRR_BATCH] + c * stride[IRR_CHANNELS] + y * stride[IRR_HEIGHT],
                      stride[IRR_WIDTH]);
        }
    }
    return IRR_OK;
}

irr_status irr_vision_prepare(const irr_vision *vision, const irr_port_info *input,
                              const irr_picture *picture, const irr_tensor *dst, irr_framing *framing) {
    recipe self;
    IRR_TRY(find_recipe(vision, input, picture, dst, &self));
    if (!dst->data || dst->type != self.shape.type || dst->layout != IRR_PLAIN ||
        !irr_same_dims(dst, &self.shape))
        return irr_fail(IRR_ERROR_ARGUMENT, "input '%s' takes this picture in a plain tensor of %s %s",
                        input->name, irr_type_name(self.shape.type), IRR_SHAPE_TEXT(&self.shape));
    const irr_settings *settings = &vision->settings;
    irr_region region = {0};
    const irr_status status = fill(settings, &self, *picture, dst, &region);
    irr_region_free(&region);
    /* The outputs of a network that resizes by itself refer to what it has made of the picture. */
    const bool resizes = settings->embedded && settings->size[0] &&
                         self.framing.input_width == picture->width &&
                         self.framing.input_height == picture->height;
    if (framing)
        *framing =
            resizes ? place(picture, settings->resize, settings->size[1], settings->size[0]) : self.framing;
    return status;
}
