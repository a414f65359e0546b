/* Cameras store pixels as the sensor lay, and say in Exif data which way is up. */
#ifndef CLI_ORIENTATION_H
#define CLI_ORIENTATION_H

#include "cli/formats/picture.h"

/* Turns an RGB picture as the contents of its APP1 segment say; leaves it as it is if they do not. */
void turn_upright(picture *image, const uint8_t *segment, size_t size);

#endif
