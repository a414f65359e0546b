#include "cli/formats/picture.h"

static unsigned sample(const picture *image, int64_t index) {
    return image->deep ? ((const uint16_t *)image->pixels)[index] : image->pixels[index];
}

void picture_make_grey(picture *image) {
    for (int64_t i = 0; i < image->width * image->height; i++) {
        unsigned red = sample(image, 3 * i), green = sample(image, 3 * i + 1),
                 blue = sample(image, 3 * i + 2);
        unsigned grey = (299 * red + 587 * green + 114 * blue + 500) / 1000;
        if (image->deep)
            ((uint16_t *)image->pixels)[i] = grey;
        else
            image->pixels[i] = grey;
    }
    image->channels = 1;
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
