/* Cameras store pixels as the sensor lay, and say in Exif data which way is up. */
#ifndef CLI_ORIENTATION_H
#define CLI_ORIENTATION_H

#include "cli/formats/pictures/picture.h"

/* What precedes Exif data in a JPEG. */
#define EXIF_MARK "Exif\0"
enum { EXIF_MARK_SIZE = sizeof EXIF_MARK };

/* Turns a picture as the Exif data, with or without that mark, say; leaves it as it is if they do not. */
void turn_upright(picture *image, const uint8_t *exif, size_t size);

/* By the value of the tag, which TIFF has too. */
void turn_by_orientation(picture *image, size_t orientation);

#endif
