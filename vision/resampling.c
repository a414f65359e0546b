#include "vision/resampling.h"

#include <math.h>

enum { CHUNK = 16 };       /* loops of this length become vector code */
enum { FIXED_ONE = 2048 }; /* of OpenCV's weights for 8-bit pictures */

/* A triangle around each output's centre. To prevent aliasing it widens as the picture shrinks. */
static void weigh(irr_taps *self, int64_t index, double centre, double radius, int64_t size) {
    const int64_t first = irr_clamp((int64_t)floor(centre - radius) + 1, 0, size - self->taps);
    float *weights = self->weights + index * self->taps;
    double sum = 0;
    for (int64_t k = 0; k < self->taps; k++)
        sum += weights[k] = (float)fmax(0, 1 - fabs((double)(first + k) - centre) / radius);
    for (int64_t k = 0; k < self->taps; k++)
        weights[k] = (float)(weights[k] / sum);
    self->first[index] = first;
}

/* At the picture's edges these two taps reach one pixel outside it. */
static void weigh_fixed(irr_taps *self, int64_t index, float centre) {
    const float first = floorf(centre), share = centre - first;
    self->first[index] = (int64_t)first;
    self->weights[2 * index] = rintf((1 - share) * FIXED_ONE);
    self->weights[2 * index + 1] = rintf(share * FIXED_ONE);
}

/* `size` pixels become `length`, which start at `start` in an input of `room`. */
static irr_status find_taps(irr_taps *self, int64_t size, int64_t start, int64_t length, int64_t room,
                            int interpolation, irr_region *region) {
    const double step = (double)size / (double)length;
    const double radius = interpolation == IRR_ANTIALIASED ? fmax(step, 1) : 1;
    const int64_t hidden = irr_max(-start, 0);
    self->count = irr_min(start + length, room) - irr_max(start, 0);
    self->taps = interpolation == IRR_ROUNDED ? 2
                 : size == length             ? 1
                                              : irr_min((int64_t)ceil(2 * radius), size);
    IRR_ALLOCATED(self->first = IRR_NEW(region, int64_t, self->count));
    IRR_ALLOCATED(self->weights = IRR_NEW(region, float, irr_size_mul(self->count, self->taps)));
    for (int64_t i = 0; i < self->count; i++) {
        const double centre = ((double)(hidden + i) + 0.5) * step - 0.5;
        if (interpolation == IRR_ROUNDED)
            weigh_fixed(self, i, (float)centre);
        else
            weigh(self, i, centre, radius, size);
    }
    return IRR_OK;
}

irr_status irr_resampler_init(irr_resampler *self, const irr_picture *picture, const irr_framing *framing,
                              int interpolation, irr_region *region) {
    const bool resized = framing->width != picture->width || framing->height != picture->height;
    if (interpolation == IRR_ROUNDED && (picture->type != IRR_U8 || !resized))
        interpolation = IRR_LINEAR;
    *self = (irr_resampler){*picture, .rounded = interpolation == IRR_ROUNDED};
    IRR_TRY(find_taps(&self->across, picture->width, framing->left, framing->width, framing->input_width,
                      interpolation, region));
    IRR_TRY(find_taps(&self->down, picture->height, framing->top, framing->height, framing->input_height,
                      interpolation, region));
    IRR_ALLOCATED(self->blend = IRR_NEW(region, float, picture->width * picture->channels));
    return IRR_OK;
}

static const void *row_at(const irr_picture *picture, int64_t y) {
    return (const char *)picture->pixels + irr_clamp(y, 0, picture->height - 1) * picture->row_bytes;
}

static inline void blend_bytes(const uint8_t *restrict base, const uint8_t *restrict other, float weight,
                               bool adds, int64_t count, float *restrict dst) {
    for (int64_t i = 0; i < count; i++)
        dst[i] = (adds ? dst[i] : (float)base[i]) + weight * (float)(other[i] - base[i]);
}

/* Differences from the first row are weighed, so that an even area keeps its level exactly. */
static void blend_row(const irr_picture *picture, const void *base, const void *other, float weight,
                      bool adds, float *restrict dst) {
    const int64_t count = picture->width * picture->channels;
    if (picture->type == IRR_U16) {
        const uint16_t *wide_base = base, *wide_other = other;
        for (int64_t i = 0; i < count; i++)
            dst[i] = (adds ? dst[i] : (float)wide_base[i]) + weight * (float)(wide_other[i] - wide_base[i]);
        return;
    }
    const uint8_t *base_bytes = base, *other_bytes = other;
    int64_t i = 0;
    for (; adds && i + CHUNK <= count; i += CHUNK)
        blend_bytes(base_bytes + i, other_bytes + i, weight, true, CHUNK, dst + i);
    for (; i + CHUNK <= count; i += CHUNK)
        blend_bytes(base_bytes + i, other_bytes + i, weight, false, CHUNK, dst + i);
    blend_bytes(base_bytes + i, other_bytes + i, weight, adds, count - i, dst + i);
}

void irr_resampler_seek(irr_resampler *self, int64_t line) {
    self->line = line;
    if (self->rounded)
        return;
    const int64_t first = self->down.first[line], taps = self->down.taps;
    for (int64_t k = taps > 1; k < taps; k++)
        blend_row(&self->picture, row_at(&self->picture, first), row_at(&self->picture, first + k),
                  self->down.weights[line * taps + k], k > 1, self->blend);
}

/* The fixed-point arithmetic of cv2.resize, which gives the levels that Ultralytics feeds. */
static void read_rounded(const irr_resampler *self, int channel, float *restrict dst) {
    const irr_picture *picture = &self->picture;
    const int64_t y = self->down.first[self->line], last = picture->width - 1;
    const uint8_t *upper = (const uint8_t *)row_at(picture, y) + channel;
    const uint8_t *lower = (const uint8_t *)row_at(picture, y + 1) + channel;
    const int up = (int)self->down.weights[2 * self->line],
              down = (int)self->down.weights[2 * self->line + 1];
    for (int64_t i = 0; i < self->across.count; i++) {
        const int64_t x = self->across.first[i];
        const int64_t left = irr_max(x, 0) * picture->channels,
                      right = irr_min(x + 1, last) * picture->channels;
        const int a = (int)self->across.weights[2 * i], b = (int)self->across.weights[2 * i + 1];
        const int top = (a * upper[left] + b * upper[right]) >> 4;
        const int bottom = (a * lower[left] + b * lower[right]) >> 4;
        dst[i] = (float)(((up * top >> 16) + (down * bottom >> 16) + 2) >> 2);
    }
}

static inline void read_blend(const irr_resampler *self, int channel, int64_t taps, float *restrict dst) {
    const int64_t channels = self->picture.channels;
    for (int64_t i = 0; i < self->across.count; i++) {
        const float *src = self->blend + self->across.first[i] * channels + channel;
        float level = src[0];
        for (int64_t k = 1; k < taps; k++)
            level += self->across.weights[i * taps + k] * (src[k * channels] - src[0]);
        dst[i] = level;
    }
}

void irr_resampler_read(const irr_resampler *self, int channel, float *restrict dst) {
    if (self->rounded)
        read_rounded(self, channel, dst);
    else if (self->across.taps == 2)
        read_blend(self, channel, 2, dst);
    else
        read_blend(self, channel, self->across.taps, dst);
}
