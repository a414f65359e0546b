#include "cli/formats/pictures/file.h"

#include "cli/formats/pictures/codecs.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { PNG_FIRST_BYTE = 0x89, JPEG_FIRST_BYTE = 0xff };
enum { MOST_BYTES_PER_PIXEL = 8, MOST_OTHER_BYTES = 64 << 20 };

typedef bool memory_decoder(const decoder *self, const file_bytes *file);

static bool has_at(const file_bytes *start, size_t offset, const char *signature, size_t size) {
    return start->size >= offset + size && memcmp(start->data + offset, signature, size) == 0;
}

/* For the formats that are decoded from a whole file in memory; else NULL. */
static memory_decoder *find_decoder(const file_bytes *start) {
    if (has_at(start, 0, "RIFF", 4) && has_at(start, 8, "WEBP", 4))
        return decode_webp;
    if (has_at(start, 0, "BM", 2) && has_at(start, 15, "\0\0\0", 3))
        return decode_bmp;
    bool is_tiff = has_at(start, 0, "II*\0", 4) || has_at(start, 0, "MM\0*", 4);
    return is_tiff || has_at(start, 0, "II+\0", 4) || has_at(start, 0, "MM\0+", 4) ? decode_tiff : NULL;
}

bool starts_picture(int first_byte) {
    return first_byte == PNG_FIRST_BYTE || first_byte == JPEG_FIRST_BYTE ||
           (first_byte > 0 && strchr("BRIM", first_byte));
}

bool is_picture(const file_bytes *start, bool tiff_counts) {
    return has_at(start, 0, "\x89PNG", 4) || has_at(start, 0, "\xff\xd8\xff", 3) ||
           (find_decoder(start) && (tiff_counts || find_decoder(start) != decode_tiff));
}

/* libjpeg would search all of a huge file for the next marker. */
static bool is_possible_size(const decoder *self, int64_t size) {
    return (size - MOST_OTHER_BYTES) / MOST_BYTES_PER_PIXEL <= self->max_pixels ||
           fail("%s: %" PRId64 " bytes are too many for a picture within the limit of %" PRId64
                " pixels (--limit pixels=N)",
                self->path, size, self->max_pixels);
}

static bool decode_in_memory(const decoder *self, FILE *stream, file_bytes *file) {
    if (!file_read_up_to(self->path, stream, PICTURE_SIGNATURE_SIZE, file))
        return false;
    memory_decoder *decode = find_decoder(file);
    if (!decode)
        return fail("%s: " NOT_AN_INPUT, self->path);
    while (!feof(stream)) /* a pipe has no size to look at first */
        if (!file_read_up_to(self->path, stream, 2 * file->size, file) ||
            !is_possible_size(self, (int64_t)file->size))
            return false;
    return decode(self, file);
}

bool picture_decode(const char *path, FILE *stream, int64_t max_pixels, picture *result) {
    *result = (picture){0};
    decoder self = {path, max_pixels, result};
    struct stat status;
    if (fstat(fileno(stream), &status) == 0 && !is_possible_size(&self, status.st_size))
        return false;
    int first_byte = ungetc(getc(stream), stream);
    if (first_byte == PNG_FIRST_BYTE || first_byte == JPEG_FIRST_BYTE)
        return (first_byte == PNG_FIRST_BYTE ? decode_png : decode_jpeg)(&self, stream);
    file_bytes file = {0};
    bool decoded = decode_in_memory(&self, stream, &file);
    free(file.data);
    return decoded;
}

bool picture_write(const char *path, const picture *image) {
    return file_write(path, ends_with(path, ".png") ? encode_png : encode_jpeg, image);
}
