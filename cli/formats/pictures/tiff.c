/* TIFF, through libtiff. */
#include "cli/base/on_demand.h"
#include "cli/formats/pictures/codecs.h"
#include "cli/formats/pictures/orientation.h"

#include <pthread.h>
#include <tiffio.h>

#define FUNCTIONS(each)                                                                                      \
    each(TIFFSetErrorHandler) each(TIFFSetWarningHandler) each(TIFFClientOpen) each(TIFFClose)               \
        each(TIFFGetFieldDefaulted) each(TIFFNumberOfDirectories) each(TIFFIsTiled) each(TIFFReadTile)       \
            each(TIFFTileSize) each(TIFFReadScanline) each(TIFFScanlineSize) each(TIFFReadRGBAImageOriented)

enum { MOST_SAMPLES = 4 };

static struct { FUNCTIONS(FUNCTION_POINTER) } tiff;

static _Thread_local short_text first_error;

static void keep_error(const char *module, const char *format, va_list arguments) {
    (void)module;
    if (!*first_error.text)
        vsnprintf(first_error.text, sizeof first_error.text, format, arguments);
}

static void set_handlers(void) {
    tiff.TIFFSetErrorHandler(keep_error);
    tiff.TIFFSetWarningHandler(NULL);
}

static bool refuse(const decoder *self) {
    return fail("%s: cannot decode this TIFF: %s", self->path,
                *first_error.text ? first_error.text : "it is broken");
}

static tmsize_t read_bytes(thandle_t stream, void *dst, tmsize_t size) {
    return (tmsize_t)fread(dst, 1, size, stream);
}

static toff_t seek_to(thandle_t stream, toff_t offset, int whence) {
    return fseeko(stream, (off_t)offset, whence) == 0 ? (toff_t)ftello(stream) : (toff_t)-1;
}

static toff_t size_of(thandle_t stream) {
    toff_t position = seek_to(stream, 0, SEEK_CUR), size = seek_to(stream, 0, SEEK_END);
    seek_to(stream, position, SEEK_SET);
    return size;
}

static uint16_t short_field(TIFF *file, uint32_t tag) {
    uint16_t value = 0;
    tiff.TIFFGetFieldDefaulted(file, tag, &value);
    return value;
}

static uint32_t long_field(TIFF *file, uint32_t tag) {
    uint32_t value = 0;
    tiff.TIFFGetFieldDefaulted(file, tag, &value);
    return value;
}

/* A tile or a row, of all samples or of one. */
typedef struct piece {
    int64_t left, top, width, height;
    int first_sample, samples;
    uint8_t *data;
} piece;

static void paste(const piece *src, const picture *image) {
    size_t pixel_size = picture_pixel_size(image), size = pixel_size / image->channels;
    size_t count = src->samples < image->channels ? src->samples : image->channels;
    for (int64_t y = 0; y < src->height && src->top + y < image->height; y++)
        for (int64_t x = 0; x < src->width && src->left + x < image->width; x++)
            memcpy(image->pixels + ((src->top + y) * image->width + src->left + x) * pixel_size +
                       src->first_sample * size,
                   src->data + (y * src->width + x) * src->samples * size, count * size);
}

/* Grey and RGB as they are stored. libtiff's RGBA would lose 16 bits, and darken what is transparent. */
static bool read_samples(const decoder *self, TIFF *file) {
    const picture *image = self->result;
    bool tiled = tiff.TIFFIsTiled(file),
         planar = short_field(file, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    piece at = {.width = tiled ? long_field(file, TIFFTAG_TILEWIDTH) : image->width,
                .height = tiled ? long_field(file, TIFFTAG_TILELENGTH) : 1,
                .samples = planar ? 1 : short_field(file, TIFFTAG_SAMPLESPERPIXEL)};
    if (!is_within_limits(self, at.width, at.height))
        return false;
    int64_t size = at.width * at.height * at.samples * (image->deep ? 2 : 1);
    bool read = size == (tiled ? tiff.TIFFTileSize(file) : tiff.TIFFScanlineSize(file));
    at.data = allocate(size, 1);
    for (; at.first_sample < (planar ? image->channels : 1); at.first_sample++)
        for (at.top = 0; read && at.top < image->height; at.top += at.height)
            for (at.left = 0; read && at.left < image->width; at.left += at.width) {
                read = (tiled ? tiff.TIFFReadTile(file, at.data, at.left, at.top, 0, at.first_sample)
                              : tiff.TIFFReadScanline(file, at.data, at.top, at.first_sample)) >= 0;
                paste(&at, image);
            }
    free(at.data);
    return read || refuse(self);
}

static bool read_pixels(const decoder *self, TIFF *file, int orientation) {
    int64_t width = long_field(file, TIFFTAG_IMAGEWIDTH), height = long_field(file, TIFFTAG_IMAGELENGTH);
    int bits = short_field(file, TIFFTAG_BITSPERSAMPLE), samples = short_field(file, TIFFTAG_SAMPLESPERPIXEL);
    int colours = short_field(file, TIFFTAG_PHOTOMETRIC), format = short_field(file, TIFFTAG_SAMPLEFORMAT);
    int channels = colours == PHOTOMETRIC_RGB ? 3 : 1;
    bool is_plain = colours == PHOTOMETRIC_RGB || colours == PHOTOMETRIC_MINISBLACK;
    if (bits > 16 || (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) ||
        (is_plain && (samples < channels || samples > channels + 1)))
        return fail("%s: the TIFF holds measurements, not grey or colour levels; save them as .npy",
                    self->path);
    if (is_plain && (bits == 8 || bits == 16))
        return allocate_pixels(self, width, height, channels, bits == 16) && read_samples(self, file);
    if (!allocate_pixels(self, width, height, MOST_SAMPLES, false) ||
        (tiff.TIFFIsTiled(file) &&
         !is_within_limits(self, long_field(file, TIFFTAG_TILEWIDTH), long_field(file, TIFFTAG_TILELENGTH))))
        return false;
    /* Asked for the file's own orientation, libtiff turns nothing. */
    bool read =
        tiff.TIFFReadRGBAImageOriented(file, width, height, (uint32_t *)self->result->pixels, orientation, 1);
    drop_alpha(self->result);
    return read || refuse(self);
}

bool decode_tiff(const decoder *self, const file_bytes *bytes) {
    static const char *const names[] = {FUNCTIONS(FUNCTION_NAME) NULL};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!load_on_demand(self->path, TIFF_SONAME, names, &tiff))
        return false;
    pthread_once(&once, set_handlers);
    *first_error.text = 0;
    FILE *stream = checked(fmemopen(bytes->data, bytes->size, "rb"));
    TIFF *file = tiff.TIFFClientOpen("", "r", stream, read_bytes, read_bytes, seek_to, (TIFFCloseProc)fclose,
                                     size_of, NULL, NULL);
    if (!file) {
        fclose(stream);
        return refuse(self);
    }
    int orientation = short_field(file, TIFFTAG_ORIENTATION);
    bool decoded = read_pixels(self, file, orientation);
    if (decoded) {
        turn_by_orientation(self->result, orientation);
        note_further_pictures(self, tiff.TIFFNumberOfDirectories(file));
    }
    tiff.TIFFClose(file);
    return decoded;
}
