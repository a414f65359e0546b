/* A decoder for each format of picture, and encoders for two. */
#ifndef CLI_CODECS_H
#define CLI_CODECS_H

#include "cli/base/files.h"
#include "cli/formats/pictures/picture.h"

typedef struct decoder {
    const char *path; /* for messages */
    int64_t max_pixels;
    picture *result;
} decoder;

/* Gives the result zeroed pixels, if the size is within the limits. */
bool allocate_pixels(const decoder *self, int64_t width, int64_t height, int channels, bool deep);
bool is_within_limits(const decoder *self, int64_t width, int64_t height);

/* Of a file that has several pages or frames. */
void note_further_pictures(const decoder *self, int64_t count);

/* In place, from 4 channels of 8 bits to the first 3. */
void drop_alpha(picture *image);

bool decode_png(const decoder *self, FILE *stream);
bool decode_jpeg(const decoder *self, FILE *stream);
bool decode_bmp(const decoder *self, const file_bytes *file);
bool decode_webp(const decoder *self, const file_bytes *file);
bool decode_tiff(const decoder *self, const file_bytes *file);

/* They take a picture of 8 bits. */
file_writer encode_png, encode_jpeg;

#endif
