#include "layers/convolution/patch.h"
#include <string.h>

static int64_t source_of(const irr_filter *filter, int axis, int64_t place, int64_t tap) {
    const irr_filter_axis *a = &filter->axes[axis];
    return irr_border_source(filter->border, a->src, place * a->stride + tap * a->dilation - a->pad);
}

void irr_copy_patch(const void *filter, const float *src, int64_t pixel, float *row) {
    const irr_filter *f = filter;
    const irr_filter_axis *depth = &f->axes[0], *height = &f->axes[1], *width = &f->axes[2];
    const int64_t channels = f->src_channels, line = pixel / width->dst, plane = line / height->dst;
    src += plane / depth->dst * f->src_pixels * channels;
    for (int64_t k = 0; k < depth->kernel * height->kernel; k++) {
        const int64_t z = source_of(f, 0, plane % depth->dst, k / height->kernel),
                      y = source_of(f, 1, line % height->dst, k % height->kernel);
        for (int64_t tap = 0; tap < width->kernel; tap++, row += channels) {
            const int64_t x = source_of(f, 2, pixel % width->dst, tap);
            if (z < 0 || y < 0 || x < 0)
                memset(row, 0, (size_t)channels * sizeof *row);
            else
                memcpy(row, src + ((z * height->src + y) * width->src + x) * channels,
                       (size_t)channels * sizeof *row);
        }
    }
}
