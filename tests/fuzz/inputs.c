/* libFuzzer target: the parsers of input files that are our own, .npy and a JPEG's Exif segment. */
#include "cli/formats/npy.h"
#include "cli/formats/orientation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const file_bytes file = {(uint8_t *)data, size};
    irr_tensor tensor = {0};
    if (is_npy(&file) && npy_decode("input", &file, &tensor) && !npy_write("/dev/null", &tensor))
        abort();
    free(tensor.data);

    picture image = {3, 2, 3, allocate(6, 3)};
    turn_upright(&image, data, size);
    free(image.pixels);
    return 0;
}
