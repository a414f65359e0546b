#include "cli/formats/pictures/codecs.h"

#include <inttypes.h>

enum { LONGEST_SIDE = 1000000 }; /* libpng clears whole rows before it finds that a file is cut short */

bool is_within_limits(const decoder *self, int64_t width, int64_t height) {
    if ((double)width * (double)height > (double)self->max_pixels)
        return fail("%s: %" PRId64 "x%" PRId64 " pixels pass the limit of %" PRId64 " (--limit pixels=N)",
                    self->path, width, height, self->max_pixels);
    if (width > LONGEST_SIDE || height > LONGEST_SIDE)
        return fail("%s: %" PRId64 "x%" PRId64 " pixels pass the limit of %d a side", self->path, width,
                    height, LONGEST_SIDE);
    return (width > 0 && height > 0) || fail("%s: the picture has no pixels", self->path);
}

bool allocate_pixels(const decoder *self, int64_t width, int64_t height, int channels, bool deep) {
    if (!is_within_limits(self, width, height))
        return false;
    *self->result = (picture){width, height, channels, .deep = deep};
    self->result->pixels = allocate(width * height, picture_pixel_size(self->result));
    return true;
}

void note_further_pictures(const decoder *self, int64_t count) {
    if (count > 1)
        note("%s: using the first of its %" PRId64 " pictures", self->path, count);
}

void drop_alpha(picture *image) {
    for (int64_t i = 0; i < image->width * image->height; i++)
        memmove(image->pixels + 3 * i, image->pixels + 4 * i, 3);
    image->channels = 3;
}
