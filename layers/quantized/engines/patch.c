#include "layers/quantized/engines/patch.h"
#include "layers/kernels/integer/pixels.h"
#include <string.h>

irr_patch irr_patch_of(const irr_conv *conv, int64_t height, int64_t width) {
    const int64_t pixel = conv->groups * conv->in_channels,
                  row = irr_size_mul(irr_conv_span(conv, 2, width), pixel);
    const int64_t rows = irr_min(irr_conv_span(conv, 1, height), height * conv->kernel[1]),
                  plane = irr_size_mul(rows, row);
    const bool by_taps = rows < irr_conv_span(conv, 1, height);
    return (irr_patch){{irr_size_mul(row, by_taps ? 1 : conv->stride[1]),
                        irr_size_mul(pixel, conv->stride[2]),
                        {plane, irr_size_mul(row, by_taps ? height : conv->dilation[1]),
                         irr_size_mul(pixel, conv->dilation[2])}},
                       row,
                       by_taps,
                       irr_size_add(irr_size_mul(plane, conv->kernel[0]), IRR_ALIGNMENT)};
}

typedef struct filler {
    const irr_call *call;
    const irr_conv *conv;
    const irr_area *area;
    int64_t channels;
    int zero;
} filler;

/* `first` counts the pixels of one image. Interleaving spills a little, so a patch is filled in order. */
static void copy_pixels(const filler *self, int64_t first, int64_t count, uint8_t *dst) {
    const irr_node *node = self->call->node;
    const int64_t channels = self->channels, pitch = irr_byte_input_pitch(node, self->conv);
    const int64_t plane = irr_dims_product(self->conv->input, 0, IRR_CONV_AXES);
    const uint8_t *image = (const uint8_t *)self->call->in[0] + self->area->image * plane * pitch;
    if (irr_byte_input_is_planar(node))
        IRR_KERNELS_FOR(irr_byte_pixel_kernels, irr_node_features(node))
            ->interleave(image + first, plane, channels, count, dst);
    else if (pitch == channels)
        memcpy(dst, image + first * pitch, (size_t)(count * channels));
    else
        for (int64_t x = 0; x < count; x++)
            memcpy(dst + x * channels, image + (first + x) * pitch, (size_t)channels);
}

static void fill_row(const filler *self, int64_t z, int64_t y, uint8_t *dst) {
    const irr_conv *conv = self->conv;
    const int64_t first = self->area->x * conv->stride[2] - conv->pad[2], width = conv->input[2];
    const int64_t past = first + irr_conv_span(conv, 2, self->area->width);
    z = irr_conv_source(conv, 0, z);
    y = irr_conv_source(conv, 1, y);
    for (int64_t x = first, count; x < past; x += count, dst += count * self->channels) {
        const int64_t source = z < 0 || y < 0 ? -1 : irr_conv_source(conv, 2, x);
        if (source < 0) {
            count = (z < 0 || y < 0 || x >= width ? past : irr_min(past, 0)) - x;
            memset(dst, self->zero, (size_t)(count * self->channels));
        } else {
            count = source == x ? irr_min(past, width) - x : 1;
            copy_pixels(self, (z * conv->input[1] + y) * width + source, count, dst);
        }
    }
}

void irr_patch_fill(const irr_call *call, const irr_conv *conv, const irr_patch *patch, const irr_area *area,
                    uint8_t *dst) {
    const filler self = {call, conv, area, conv->groups * conv->in_channels, irr_byte_zero(call)};
    const int64_t top = area->y * conv->stride[1] - conv->pad[1];
    for (int64_t kz = 0; irr_conv_taps(conv) && kz < conv->kernel[0]; kz++, dst += patch->steps.tap[0]) {
        const int64_t z = area->z * conv->stride[0] + kz * conv->dilation[0] - conv->pad[0];
        for (int64_t y = 0; !patch->by_taps && y < irr_conv_span(conv, 1, area->height); y++)
            fill_row(&self, z, top + y, dst + y * patch->row);
        for (int64_t ky = 0; patch->by_taps && ky < conv->kernel[1]; ky++)
            for (int64_t y = 0; y < area->height; y++)
                fill_row(&self, z, top + y * conv->stride[1] + ky * conv->dilation[1],
                         dst + ky * patch->steps.tap[1] + y * patch->row);
    }
}
