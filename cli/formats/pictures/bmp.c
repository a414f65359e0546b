/* BMP, through stb_image. */
#include "cli/formats/pictures/codecs.h"

#ifndef __clang_analyzer__ /* which would report on the library's own code */
#define STB_IMAGE_IMPLEMENTATION
#endif
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#include <stb_image.h>

/* stb_image would make up zeros for what a file lacks. */
typedef struct reader {
    const file_bytes *file;
    size_t position;
    bool cut_short;
} reader;

static int read_bytes(void *user, char *dst, int size) {
    reader *self = user;
    size_t left = self->position < self->file->size ? self->file->size - self->position : 0;
    size_t count = left < (size_t)size ? left : (size_t)size;
    if (count)
        memcpy(dst, self->file->data + self->position, count);
    self->position += count;
    self->cut_short |= count == 0;
    return (int)count;
}

static void skip_bytes(void *user, int count) {
    ((reader *)user)->position += count;
}

static int is_at_end(void *user) {
    return ((reader *)user)->position >= ((reader *)user)->file->size;
}

bool decode_bmp(const decoder *self, const file_bytes *file) {
    static const stbi_io_callbacks callbacks = {read_bytes, skip_bytes, is_at_end};
    reader header = {.file = file}, whole = header;
    int width, height;
    /* Rows that run from the top have a negative height. A header that fails here fails below, with a reason.
     */
    if (stbi_info_from_callbacks(&callbacks, &header, &width, &height, NULL) &&
        !is_within_limits(self, width, llabs(height)))
        return false;
    uint8_t *pixels = stbi_load_from_callbacks(&callbacks, &whole, &width, &height, NULL, 3);
    *self->result = (picture){width, height, 3, .pixels = pixels};
    return (pixels && !whole.cut_short) ||
           fail("%s: cannot decode this BMP: %s", self->path,
                whole.cut_short ? "the file is cut short" : stbi_failure_reason());
}
