#include "cli/formats/pictures/orientation.h"

#include <libexif/exif-data.h>

enum { UPRIGHT = 1 };

static size_t find_orientation(const uint8_t *exif, size_t size) {
    if (size >= EXIF_MARK_SIZE && memcmp(exif, EXIF_MARK, EXIF_MARK_SIZE) == 0)
        exif += EXIF_MARK_SIZE, size -= EXIF_MARK_SIZE;
    uint8_t *marked = allocate(EXIF_MARK_SIZE + size, 1); /* libexif looks for the mark */
    memcpy(marked, EXIF_MARK, EXIF_MARK_SIZE);
    memcpy(marked + EXIF_MARK_SIZE, exif, size);
    ExifData *data = checked(exif_data_new_from_data(marked, EXIF_MARK_SIZE + size));
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    bool found = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort);
    size_t orientation = found ? exif_get_short(entry->data, exif_data_get_byte_order(data)) : UPRIGHT;
    exif_data_unref(data);
    free(marked);
    return orientation;
}

void turn_by_orientation(picture *image, size_t orientation) {
    /* By orientation: what takes the stored picture to the upright one, in this order. */
    static const struct {
        bool mirror_x, mirror_y, transpose;
    } steps[] = {[2] = {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {0, 1, 1}, {1, 1, 1}, {1, 0, 1}};
    if (orientation <= UPRIGHT || orientation >= COUNT_OF(steps))
        return;
    int64_t width = image->width, height = image->height;
    bool transpose = steps[orientation].transpose;
    size_t pixel_size = picture_pixel_size(image);
    uint8_t *upright = allocate(width * height, pixel_size);
    for (int64_t y = 0; y < height; y++)
        for (int64_t x = 0; x < width; x++) {
            int64_t new_x = steps[orientation].mirror_x ? width - 1 - x : x;
            int64_t new_y = steps[orientation].mirror_y ? height - 1 - y : y;
            int64_t position = transpose ? new_x * height + new_y : new_y * width + new_x;
            memcpy(upright + pixel_size * position, image->pixels + pixel_size * (y * width + x), pixel_size);
        }
    free(image->pixels);
    *image = (picture){transpose ? height : width, transpose ? width : height, image->channels, upright,
                       image->deep};
}

void turn_upright(picture *image, const uint8_t *exif, size_t size) {
    turn_by_orientation(image, find_orientation(exif, size));
}
