/* PNG and JPEG files. */
#ifndef CLI_PICTURE_FILE_H
#define CLI_PICTURE_FILE_H

#include "cli/base/files.h"
#include "cli/formats/picture.h"

bool starts_picture(int first_byte);

/* By the whole signature. */
bool is_picture(const file_bytes *start);

/* Gives RGB, upright, without alpha. `path` is for messages. */
bool picture_decode(const char *path, FILE *stream, int64_t max_pixels, picture *result);

/* Of 8 bits. */
bool picture_write_png(const char *path, const picture *image);

#endif
