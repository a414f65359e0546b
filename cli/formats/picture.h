/* PNG and JPEG files. */
#ifndef CLI_PICTURE_H
#define CLI_PICTURE_H

#include "cli/base/files.h"

typedef struct picture {
    int64_t width, height;
    int channels;    /* 1 for grey, 3 for RGB */
    uint8_t *pixels; /* interleaved; the caller frees them, after a failure too */
} picture;

bool starts_picture(int first_byte);

/* Gives 8-bit RGB, upright, without alpha. `path` is for messages. */
bool picture_decode(const char *path, FILE *stream, int64_t max_pixels, picture *result);

/* In place, with the weights of ITU-R BT.601, as OpenCV and Pillow do. */
void picture_make_grey(picture *image);

bool picture_write_png(const char *path, const picture *image);

#endif
