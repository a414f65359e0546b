#include "cli/formats/picture_file.h"

#include "cli/formats/orientation.h"

#include <errno.h>
#include <inttypes.h>
#include <jpeglib.h>
#include <png.h>
#include <setjmp.h>
#include <sys/stat.h>

#include <jerror.h> /* needs jpeglib.h */

enum { PNG_FIRST_BYTE = 0x89, JPEG_FIRST_BYTE = 0xff };
enum { MOST_SCANS = 100 };       /* encoders write about 10, and each is a pass over the whole picture */
enum { LONGEST_SIDE = 1000000 }; /* libpng clears whole rows before it finds that a file is cut short */
enum { MOST_BYTES_PER_PIXEL = 8, MOST_OTHER_BYTES = 64 << 20 };

typedef struct decoder {
    const char *path;
    FILE *stream;
    int64_t max_pixels;
    picture *result;
    jmp_buf on_jpeg_error;
    struct jpeg_progress_mgr progress;
} decoder;

bool starts_picture(int first_byte) {
    return first_byte == PNG_FIRST_BYTE || first_byte == JPEG_FIRST_BYTE;
}

bool is_picture(const file_bytes *start) {
    const char *text = (const char *)start->data;
    return strncmp(text, "\x89PNG", 4) == 0 || strncmp(text, "\xff\xd8\xff", 3) == 0;
}

/* libjpeg would search all of a huge file for the next marker. */
static bool has_a_possible_size(const decoder *self) {
    struct stat status;
    return fstat(fileno(self->stream), &status) != 0 ||
           (status.st_size - MOST_OTHER_BYTES) / MOST_BYTES_PER_PIXEL <= self->max_pixels ||
           fail("%s: %" PRId64 " bytes are too many for a picture within the limit of %" PRId64
                " pixels (--limit pixels=N)",
                self->path, (int64_t)status.st_size, self->max_pixels);
}

static bool allocate_pixels(decoder *self, int64_t width, int64_t height, int channels, bool deep) {
    if (width * height > self->max_pixels)
        return fail("%s: %" PRId64 "x%" PRId64 " pixels pass the limit of %" PRId64 " (--limit pixels=N)",
                    self->path, width, height, self->max_pixels);
    if (width > LONGEST_SIDE || height > LONGEST_SIDE)
        return fail("%s: %" PRId64 "x%" PRId64 " pixels pass the limit of %d a side", self->path, width,
                    height, LONGEST_SIDE);
    *self->result = (picture){width, height, channels, .deep = deep};
    self->result->pixels = allocate(width * height, picture_pixel_size(self->result));
    return true;
}

static void on_png_error(png_structp png, png_const_charp message) {
    note("%s: broken PNG: %s", ((decoder *)png_get_error_ptr(png))->path, message);
    png_longjmp(png, 1);
}

static void ignore_png_error(png_structp png, png_const_charp message) {
    (void)message;
    png_longjmp(png, 1);
}

static void ignore_png_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static void read_png_bytes(png_structp png, png_bytep dst, size_t size) {
    decoder *self = png_get_io_ptr(png);
    if (fread(dst, 1, size, self->stream) != size)
        png_error(png, ferror(self->stream) ? strerror(errno) : "the file is cut short");
}

/* libpng's simplified API would apply gamma and blend alpha, which no training pipeline does. */
static bool read_png(decoder *self, png_structp png, png_infop info) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, self, read_png_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);         /* allocate_pixels() says more */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* inflates no text or profile */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    png_read_info(png, info);
    if (!allocate_pixels(self, png_get_image_width(png, info), png_get_image_height(png, info), 3,
                         png_get_bit_depth(png, info) == 16))
        return false;
    png_set_expand(png);
    png_set_swap(png); /* to this machine's byte order */
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const picture *image = self->result;
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < image->height; y++)
            png_read_row(png, image->pixels + y * image->width * picture_pixel_size(image), NULL);
    return true;
}

/* Exif data may follow the pixels. Those are whole by now, so damage after them does not count. */
static void read_png_end(png_structp png, png_infop info) {
    png_set_error_fn(png, NULL, ignore_png_error, ignore_png_warning);
    if (!setjmp(png_jmpbuf(png)))
        png_read_end(png, info);
}

static bool decode_png(decoder *self) {
    png_structp png =
        checked(png_create_read_struct(PNG_LIBPNG_VER_STRING, self, on_png_error, ignore_png_warning));
    png_infop info = checked(png_create_info_struct(png));
    bool decoded = read_png(self, png, info);
    png_uint_32 exif_size;
    png_bytep exif;
    if (decoded)
        read_png_end(png, info);
    if (decoded && png_get_eXIf_1(png, info, &exif_size, &exif))
        turn_upright(self->result, exif, exif_size);
    png_destroy_read_struct(&png, &info, NULL);
    return decoded;
}

static void on_jpeg_error(j_common_ptr jpeg) {
    decoder *self = jpeg->client_data;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    note("%s: cannot decode this JPEG: %s", self->path, message);
    longjmp(self->on_jpeg_error, 1);
}

/* After these warnings libjpeg would make up the missing pixels. */
static void on_jpeg_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                      code == JWRN_MUST_RESYNC))
        on_jpeg_error(jpeg);
}

static void count_scans(j_common_ptr jpeg) {
    decoder *self = jpeg->client_data;
    if (((j_decompress_ptr)jpeg)->input_scan_number > MOST_SCANS) {
        note("%s: the JPEG passes the limit of %d scans", self->path, MOST_SCANS);
        longjmp(self->on_jpeg_error, 1);
    }
}

/* In place. The inks are stored inverted, as Adobe's programs write them and OpenCV and Pillow read them. */
static void inks_to_rgb(picture *image) {
    const uint8_t *inks = image->pixels;
    for (int64_t i = 0; i < image->width * image->height; i++, inks += 4)
        for (int c = 0; c < 3; c++)
            image->pixels[3 * i + c] = (inks[c] * inks[3] + UINT8_MAX / 2) / UINT8_MAX;
    image->channels = 3;
}

/* XMP shares the marker of Exif. */
static jpeg_saved_marker_ptr find_exif(jpeg_saved_marker_ptr marker) {
    while (marker &&
           (marker->data_length < EXIF_MARK_SIZE || memcmp(marker->data, EXIF_MARK, EXIF_MARK_SIZE) != 0))
        marker = marker->next;
    return marker;
}

static bool read_jpeg(decoder *self, j_decompress_ptr jpeg) {
    if (setjmp(self->on_jpeg_error))
        return false;
    jpeg_create_decompress(jpeg);
    self->progress.progress_monitor = count_scans;
    jpeg->progress = &self->progress;
    jpeg_stdio_src(jpeg, self->stream);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(jpeg, TRUE);
    bool has_inks = jpeg->out_color_space == JCS_CMYK; /* libjpeg turns YCCK into that */
    if (!allocate_pixels(self, jpeg->image_width, jpeg->image_height, has_inks ? 4 : 3, false))
        return false;
    jpeg->out_color_space = has_inks ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row =
            self->result->pixels + jpeg->output_scanline * self->result->width * self->result->channels;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (has_inks)
        inks_to_rgb(self->result);
    jpeg_saved_marker_ptr exif = find_exif(jpeg->marker_list);
    if (exif)
        turn_upright(self->result, exif->data + EXIF_MARK_SIZE, exif->data_length - EXIF_MARK_SIZE);
    return true;
}

static bool decode_jpeg(decoder *self) {
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = self};
    errors.error_exit = on_jpeg_error;
    errors.emit_message = on_jpeg_message;
    bool decoded = read_jpeg(self, &jpeg);
    jpeg_destroy_decompress(&jpeg);
    return decoded;
}

bool picture_decode(const char *path, FILE *stream, int64_t max_pixels, picture *result) {
    *result = (picture){0};
    decoder self = {.path = path, .stream = stream, .max_pixels = max_pixels, .result = result};
    bool is_png = ungetc(getc(stream), stream) == PNG_FIRST_BYTE;
    return has_a_possible_size(&self) && (is_png ? decode_png(&self) : decode_jpeg(&self));
}

static bool write_png(FILE *stream, const void *content) {
    const picture *image = content;
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = image->width,
                     .height = image->height,
                     .format = image->channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
    return png_image_write_to_stdio(&png, stream, 0, image->pixels, 0, NULL);
}

bool picture_write_png(const char *path, const picture *image) {
    return file_write(path, write_png, image);
}
