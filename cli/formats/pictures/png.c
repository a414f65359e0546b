/* PNG, through libpng. */
#include "cli/formats/pictures/codecs.h"
#include "cli/formats/pictures/orientation.h"

#include <errno.h>
#include <png.h>

static void on_png_error(png_structp png, png_const_charp message) {
    note("%s: broken PNG: %s", ((const decoder *)png_get_error_ptr(png))->path, message);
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
    FILE *stream = png_get_io_ptr(png);
    if (fread(dst, 1, size, stream) != size)
        png_error(png, ferror(stream) ? strerror(errno) : "the file is cut short");
}

/* libpng's simplified API would apply gamma and blend alpha, which no training pipeline does. */
static bool read_png(const decoder *self, FILE *stream, png_structp png, png_infop info) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, stream, read_png_bytes);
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

bool decode_png(const decoder *self, FILE *stream) {
    png_structp png = checked(
        png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)self, on_png_error, ignore_png_warning));
    png_infop info = checked(png_create_info_struct(png));
    bool decoded = read_png(self, stream, png, info);
    png_uint_32 exif_size;
    png_bytep exif;
    if (decoded)
        read_png_end(png, info);
    if (decoded && png_get_eXIf_1(png, info, &exif_size, &exif))
        turn_upright(self->result, exif, exif_size);
    png_destroy_read_struct(&png, &info, NULL);
    return decoded;
}

bool encode_png(FILE *stream, const void *content) {
    const picture *image = content;
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = image->width,
                     .height = image->height,
                     .format = image->channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
    return png_image_write_to_stdio(&png, stream, 0, image->pixels, 0, NULL);
}
