/* A picture in memory. */
#ifndef CLI_PICTURE_H
#define CLI_PICTURE_H

#include "cli/base/support.h"

enum { LEVEL_RATIO = UINT16_MAX / UINT8_MAX }; /* of a 16-bit level to the 8-bit one that is as bright */

typedef struct picture {
    int64_t width, height;
    int channels;    /* 1 for grey, 3 for RGB */
    uint8_t *pixels; /* interleaved; the caller frees them, after a failure too */
    bool deep;       /* the samples are uint16_t */
} picture;

static inline size_t picture_pixel_size(const picture *image) {
    return image->channels * (image->deep ? sizeof(uint16_t) : sizeof(uint8_t));
}

/* Whether picture_make_shallow() would lose nothing. */
bool picture_fits_8_bits(const picture *image);

/* In place, to the nearest 8-bit levels. */
void picture_make_shallow(picture *image);

#endif
