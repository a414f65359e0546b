/* Picture files, of any format. */
#ifndef CLI_PICTURE_FILE_H
#define CLI_PICTURE_FILE_H

#include "cli/base/files.h"
#include "cli/formats/pictures/picture.h"

#define NOT_AN_INPUT "not an .npy, PNG, JPEG, BMP, WebP or TIFF file"

enum { PICTURE_SIGNATURE_SIZE = 18 };

bool starts_picture(int first_byte);

/* By the whole signature. A camera's raw files have that of TIFF. */
bool is_picture(const file_bytes *start, bool tiff_counts);

/* Gives RGB or grey, upright, without alpha. `path` is for messages. */
bool picture_decode(const char *path, FILE *stream, int64_t max_pixels, picture *result);

/* Of 8 bits; as PNG if the path ends so, else as JPEG. */
bool picture_write(const char *path, const picture *image);

#endif
