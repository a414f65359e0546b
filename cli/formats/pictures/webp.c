/* WebP, through libwebpdemux, whose decoder of animations takes still pictures too. */
#include "cli/base/on_demand.h"
#include "cli/formats/pictures/codecs.h"
#include "cli/formats/pictures/orientation.h"

#include <webp/demux.h>

#define FUNCTIONS(each)                                                                                      \
    each(WebPDemuxInternal) each(WebPDemuxGetI) each(WebPDemuxGetChunk) each(WebPDemuxDelete)                \
        each(WebPAnimDecoderNewInternal) each(WebPAnimDecoderGetNext) each(WebPAnimDecoderDelete)

static struct { FUNCTIONS(FUNCTION_POINTER) } webp;

static bool refuse(const decoder *self) {
    return fail("%s: the WebP is broken or cut short", self->path);
}

static bool read_pixels(const decoder *self, const WebPData *data) {
    WebPAnimDecoder *frames = webp.WebPAnimDecoderNewInternal(data, NULL, WEBP_DEMUX_ABI_VERSION);
    const picture *image = self->result;
    uint8_t *rgba;
    int time;
    bool read = frames && webp.WebPAnimDecoderGetNext(frames, &rgba, &time);
    for (int64_t i = 0; read && i < image->width * image->height; i++)
        memcpy(image->pixels + 3 * i, rgba + 4 * i, 3);
    webp.WebPAnimDecoderDelete(frames);
    return read || refuse(self);
}

bool decode_webp(const decoder *self, const file_bytes *file) {
    static const char *const names[] = {FUNCTIONS(FUNCTION_NAME) NULL};
    if (!load_on_demand(self->path, WEBPDEMUX_SONAME, names, &webp))
        return false;
    WebPData data = {file->data, file->size};
    WebPDemuxer *chunks = webp.WebPDemuxInternal(&data, 0, NULL, WEBP_DEMUX_ABI_VERSION);
    if (!chunks)
        return refuse(self);
    bool decoded = allocate_pixels(self, webp.WebPDemuxGetI(chunks, WEBP_FF_CANVAS_WIDTH),
                                   webp.WebPDemuxGetI(chunks, WEBP_FF_CANVAS_HEIGHT), 3, false) &&
                   read_pixels(self, &data);
    WebPChunkIterator exif;
    if (decoded && webp.WebPDemuxGetChunk(chunks, "EXIF", 1, &exif))
        turn_upright(self->result, exif.chunk.bytes, exif.chunk.size);
    if (decoded)
        note_further_pictures(self, webp.WebPDemuxGetI(chunks, WEBP_FF_FRAME_COUNT));
    webp.WebPDemuxDelete(chunks);
    return decoded;
}
