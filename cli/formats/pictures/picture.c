#include "cli/formats/pictures/picture.h"

static unsigned sample(const picture *image, int64_t index) {
    return image->deep ? ((const uint16_t *)image->pixels)[index] : image->pixels[index];
}

bool picture_fits_8_bits(const picture *image) {
    for (int64_t i = 0; image->deep && i < image->width * image->height * image->channels; i++)
        if (sample(image, i) % LEVEL_RATIO != 0)
            return false;
    return true;
}

void picture_make_shallow(picture *image) {
    for (int64_t i = 0; image->deep && i < image->width * image->height * image->channels; i++)
        image->pixels[i] = (sample(image, i) + LEVEL_RATIO / 2) / LEVEL_RATIO;
    image->deep = false;
}
