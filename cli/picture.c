#include "cli/picture.h"

#include "cli/orientation.h"

#include <inttypes.h>
#include <jpeglib.h>
#include <png.h>
#include <setjmp.h>

#include <jerror.h> /* needs jpeglib.h */

typedef struct decoder {
    const char *path;
    const file_bytes *file;
    size_t position;
    int64_t max_pixels;
    picture *result;
    jmp_buf on_jpeg_error;
} decoder;

static bool is_png(const file_bytes *file) {
    return file->size >= 8 && png_sig_cmp(file->data, 0, 8) == 0;
}

bool is_picture(const file_bytes *file) {
    return is_png(file) || (file->size >= 3 && memcmp(file->data, "\xff\xd8\xff", 3) == 0);
}

static bool allocate_pixels(decoder *self, int64_t width, int64_t height) {
    if (width * height > self->max_pixels)
        return fail("%s: %" PRId64 "x%" PRId64 " pixels pass the limit of %" PRId64 " (--limit pixels=N)",
                    self->path, width, height, self->max_pixels);
    *self->result = (picture){width, height, 3, allocate(width * height, 3)};
    return true;
}

static void on_png_error(png_structp png, png_const_charp message) {
    note("%s: broken PNG: %s", ((decoder *)png_get_error_ptr(png))->path, message);
    png_longjmp(png, 1);
}

static void ignore_png_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static void read_png_bytes(png_structp png, png_bytep dst, size_t size) {
    decoder *self = png_get_io_ptr(png);
    if (size > self->file->size - self->position)
        png_error(png, "the file is cut short");
    memcpy(dst, self->file->data + self->position, size);
    self->position += size;
}

/* libpng's simplified API would apply gamma and blend alpha, which no training pipeline does. */
static bool read_png(decoder *self, png_structp png, png_infop info) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, self, read_png_bytes);
    png_read_info(png, info);
    if (!allocate_pixels(self, png_get_image_width(png, info), png_get_image_height(png, info)))
        return false;
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const picture *image = self->result;
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < image->height; y++)
            png_read_row(png, image->pixels + y * image->width * 3, NULL);
    return true;
}

static bool decode_png(decoder *self) {
    png_structp png =
        checked(png_create_read_struct(PNG_LIBPNG_VER_STRING, self, on_png_error, ignore_png_warning));
    png_infop info = checked(png_create_info_struct(png));
    bool decoded = read_png(self, png, info);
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

static bool read_jpeg(decoder *self, j_decompress_ptr jpeg) {
    if (setjmp(self->on_jpeg_error))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, self->file->data, self->file->size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(jpeg, TRUE);
    if (!allocate_pixels(self, jpeg->image_width, jpeg->image_height))
        return false;
    jpeg->out_color_space = JCS_RGB;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = self->result->pixels + jpeg->output_scanline * self->result->width * 3;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (jpeg->marker_list)
        turn_upright(self->result, jpeg->marker_list->data, jpeg->marker_list->data_length);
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

bool picture_decode(const char *path, const file_bytes *file, int64_t max_pixels, picture *result) {
    *result = (picture){0};
    decoder self = {.path = path, .file = file, .max_pixels = max_pixels, .result = result};
    return is_png(file) ? decode_png(&self) : decode_jpeg(&self);
}

void picture_make_grey(picture *image) {
    const uint8_t *rgb = image->pixels;
    for (int64_t i = 0; i < image->width * image->height; i++, rgb += 3)
        image->pixels[i] = (299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000;
    image->channels = 1;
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
