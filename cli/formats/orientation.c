#include "cli/formats/orientation.h"

enum { ORIENTATION_TAG = 0x112, ENTRY_SIZE = 12, UPRIGHT = 1 };

/* An integer of a TIFF structure; 0 past its end. */
static size_t tiff_integer(const uint8_t *tiff, size_t size, size_t offset, size_t bytes) {
    size_t value = 0;
    for (size_t i = 0; i < bytes && offset + bytes <= size; i++)
        value = value << 8 | tiff[offset + (tiff[0] == 'M' ? i : bytes - 1 - i)];
    return value;
}

static size_t find_orientation(const uint8_t *segment, size_t size) {
    static const char signature[] = "Exif\0";
    if (size < sizeof signature || memcmp(segment, signature, sizeof signature) != 0)
        return UPRIGHT;
    const uint8_t *tiff = segment + sizeof signature;
    size -= sizeof signature;
    size_t directory = tiff_integer(tiff, size, 4, 4), count = tiff_integer(tiff, size, directory, 2);
    for (size_t i = 0, entry = directory + 2; i < count; i++, entry += ENTRY_SIZE)
        if (tiff_integer(tiff, size, entry, 2) == ORIENTATION_TAG)
            return tiff_integer(tiff, size, entry + 8, 2);
    return UPRIGHT;
}

void turn_upright(picture *image, const uint8_t *segment, size_t size) {
    /* By orientation: what takes the stored picture to the upright one, in this order. */
    static const struct {
        bool mirror_x, mirror_y, transpose;
    } steps[] = {[2] = {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {0, 1, 1}, {1, 1, 1}, {1, 0, 1}};
    size_t orientation = find_orientation(segment, size);
    if (orientation <= UPRIGHT || orientation >= COUNT_OF(steps))
        return;
    int64_t width = image->width, height = image->height;
    bool transpose = steps[orientation].transpose;
    uint8_t *upright = allocate(width * height, 3);
    for (int64_t y = 0; y < height; y++)
        for (int64_t x = 0; x < width; x++) {
            int64_t new_x = steps[orientation].mirror_x ? width - 1 - x : x;
            int64_t new_y = steps[orientation].mirror_y ? height - 1 - y : y;
            int64_t position = transpose ? new_x * height + new_y : new_y * width + new_x;
            memcpy(upright + 3 * position, image->pixels + 3 * (y * width + x), 3);
        }
    free(image->pixels);
    *image = (picture){transpose ? height : width, transpose ? width : height, 3, upright};
}
