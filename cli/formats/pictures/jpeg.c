/* JPEG, through libjpeg. */
#include "cli/formats/pictures/codecs.h"
#include "cli/formats/pictures/orientation.h"

#include <errno.h>
#include <jpeglib.h>
#include <setjmp.h>

#include <jerror.h> /* needs jpeglib.h */

enum { MOST_SCANS = 100 }; /* encoders write about 10, and each is a pass over the whole picture */
enum { QUALITY = 95 };

typedef struct job {
    const decoder *file; /* NULL for writing */
    jmp_buf on_error;
    struct jpeg_progress_mgr progress;
} job;

static void on_jpeg_error(j_common_ptr jpeg) {
    job *self = jpeg->client_data;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    note("%s: cannot decode this JPEG: %s", self->file->path, message);
    longjmp(self->on_error, 1);
}

/* After these warnings libjpeg would make up the missing pixels. */
static void on_jpeg_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                      code == JWRN_MUST_RESYNC))
        on_jpeg_error(jpeg);
}

static void count_scans(j_common_ptr jpeg) {
    job *self = jpeg->client_data;
    if (((j_decompress_ptr)jpeg)->input_scan_number > MOST_SCANS) {
        note("%s: the JPEG passes the limit of %d scans", self->file->path, MOST_SCANS);
        longjmp(self->on_error, 1);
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

static bool read_jpeg(job *self, FILE *stream, j_decompress_ptr jpeg) {
    if (setjmp(self->on_error))
        return false;
    jpeg_create_decompress(jpeg);
    self->progress.progress_monitor = count_scans;
    jpeg->progress = &self->progress;
    jpeg_stdio_src(jpeg, stream);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(jpeg, TRUE);
    bool has_inks = jpeg->out_color_space == JCS_CMYK; /* libjpeg turns YCCK into that */
    if (!allocate_pixels(self->file, jpeg->image_width, jpeg->image_height, has_inks ? 4 : 3, false))
        return false;
    jpeg->out_color_space = has_inks ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = self->file->result->pixels +
                       jpeg->output_scanline * self->file->result->width * self->file->result->channels;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (has_inks)
        inks_to_rgb(self->file->result);
    jpeg_saved_marker_ptr exif = find_exif(jpeg->marker_list);
    if (exif)
        turn_upright(self->file->result, exif->data, exif->data_length);
    return true;
}

bool decode_jpeg(const decoder *file, FILE *stream) {
    job self = {.file = file};
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = &self};
    errors.error_exit = on_jpeg_error;
    errors.emit_message = on_jpeg_message;
    bool decoded = read_jpeg(&self, stream, &jpeg);
    jpeg_destroy_decompress(&jpeg);
    return decoded;
}

static void on_writing_error(j_common_ptr jpeg) {
    errno = jpeg->err->msg_code == JERR_IMAGE_TOO_BIG ? EFBIG : errno;
    longjmp(((job *)jpeg->client_data)->on_error, 1);
}

static bool write_jpeg(job *self, FILE *stream, const picture *image, j_compress_ptr jpeg) {
    if (setjmp(self->on_error))
        return false;
    jpeg_create_compress(jpeg);
    jpeg_stdio_dest(jpeg, stream);
    jpeg->image_width = image->width;
    jpeg->image_height = image->height;
    jpeg->input_components = image->channels;
    jpeg->in_color_space = image->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    while (jpeg->next_scanline < jpeg->image_height) {
        JSAMPROW row = image->pixels + jpeg->next_scanline * image->width * image->channels;
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
    return true;
}

bool encode_jpeg(FILE *stream, const void *content) {
    job self = {0};
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = &self};
    errors.error_exit = on_writing_error;
    bool written = write_jpeg(&self, stream, content, &jpeg);
    jpeg_destroy_compress(&jpeg);
    return written;
}
