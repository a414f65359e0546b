/* libFuzzer target: the readers of input files, and what the program does with their contents. */
#include "cli/formats/npy.h"
#include "cli/formats/pictures/file.h"
#include "cli/formats/pictures/orientation.h"

enum { MOST_PIXELS = 1 << 12 };

static void read_picture(const uint8_t *data, size_t size) {
    FILE *stream = checked(fmemopen((void *)data, size, "rb"));
    picture image;
    if (picture_decode("input", stream, MOST_PIXELS, &image))
        picture_make_shallow(&image);
    free(image.pixels);
    fclose(stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const file_bytes file = {(uint8_t *)data, size};
    irr_tensor tensor = {0};
    if (is_npy(&file) && npy_decode("input", &file, &tensor) && !npy_write("/dev/null", &tensor))
        abort();
    free(tensor.data);

    if (size > 0 && starts_picture(data[0]))
        read_picture(data, size);

    /* Exif data on their own too, since a PNG's checksums keep mutations from them. */
    picture image = {3, 2, 3, .deep = size % 2};
    image.pixels = allocate(6, picture_pixel_size(&image));
    turn_upright(&image, data, size);
    free(image.pixels);

    char *text = checked(strndup((const char *)data, size));
    replace_controls(text, ' ');
    free(text);
    return 0;
}
