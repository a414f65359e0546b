/* RGB or BGR pictures to NV12 video frames (BT.601), all [N,H,W,C]. */
#include "layers/common/operands.h"

/* One output has the chroma rows below the luma; otherwise each plane is an output. */
static irr_status infer_frame(irr_node *node) {
    const irr_value *x = node->in[0];
    const int64_t *dims = x->dims;
    bool whole = true;
    IRR_TRY(irr_attr_bool(node, "single_plane", &whole));
    IRR_REQUIRE(node->output_count == 2 - whole, "it needs one output for each plane");
    IRR_REQUIRE(x->type == IRR_U8 || x->type == IRR_F32, "the picture must be u8 or of a float type");
    IRR_REQUIRE(x->rank == 4 && dims[1] % 2 == 0 && dims[2] % 2 == 0 && dims[3] == 3,
                "%s is not the shape of a picture of even size", IRR_SHAPE_TEXT(x));
    if (!whole)
        IRR_TRY(irr_value_set(node->out[1], x->type, 4, (int64_t[]){dims[0], dims[1] / 2, dims[2] / 2, 2}));
    return irr_value_set(node->out[0], x->type, 4,
                         (int64_t[]){dims[0], whole ? dims[1] / 2 * 3 : dims[1], dims[2], 1});
}

static inline float load(bool bytes, const void *data, int64_t at) {
    return bytes ? (float)((const uint8_t *)data)[at] : ((const float *)data)[at];
}

static inline void store(bool bytes, void *data, int64_t at, float level) {
    if (bytes)
        ((uint8_t *)data)[at] = (uint8_t)(level + 0.5F);
    else
        ((float *)data)[at] = level;
}

/* From thousandths, which are exact for bytes. */
static inline float level_of(bool bytes, float thousandths) {
    const uint32_t rounded = bytes ? ((uint32_t)thousandths + 500) / 1000 : 0;
    const float level = bytes ? (float)rounded : thousandths / 1000;
    return level < 0 ? 0 : level > 255 ? 255 : level;
}

/* Two rows of pixels give two rows of luma and one of chroma. */
static inline __attribute__((always_inline)) void convert_band(const irr_call *call, bool bytes,
                                                               int64_t band) {
    const irr_node *node = call->node;
    const int64_t width = node->in[0]->dims[2], bands = node->in[0]->dims[1] / 2, image = band / bands;
    const bool whole = node->output_count == 1;
    const int64_t luma = (2 * band + (whole ? image * bands : 0)) * width,
                  chroma = (band + (whole ? (image + 1) * 2 * bands : 0)) * width;
    const int red = node->op->code;
    const void *src = call->in[0];
    void *luma_plane = call->out[0], *chroma_plane = call->out[!whole];
    for (int64_t column = 0; column < width; column += 2) {
        float u = 0, v = 0;
        for (int corner = 0; corner < 4; corner++) {
            const int64_t pixel = corner / 2 * width + column + corner % 2,
                          at = 3 * (2 * band * width + pixel);
            const float r = load(bytes, src, at + red), g = load(bytes, src, at + 1),
                        b = load(bytes, src, at + 2 - red);
            store(bytes, luma_plane, luma + pixel, level_of(bytes, 257 * r + 504 * g + 98 * b + 16000));
            u += level_of(bytes, -148 * r - 291 * g + 439 * b + 128000);
            v += level_of(bytes, 439 * r - 368 * g - 71 * b + 128000);
        }
        store(bytes, chroma_plane, chroma + column, u / 4);
        store(bytes, chroma_plane, chroma + column + 1, v / 4);
    }
}

static void convert_bands(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    for (int64_t band = begin; band < end; band++)
        if (call->node->in[0]->type == IRR_U8)
            convert_band(call, true, band);
        else
            convert_band(call, false, band);
}

static irr_status run_frame(const irr_call *call) {
    const int64_t *dims = call->node->in[0]->dims;
    irr_parallel(call, dims[0] * dims[1] / 2, 30 * (double)dims[2], convert_bands, (void *)call);
    return IRR_OK;
}

#define FRAME(name, red_channel)                                                                             \
    {                                                                                                        \
        .type = (name), .min_inputs = 1, .max_inputs = 1, .max_outputs = 2, .code = (red_channel),           \
        .infer = infer_frame, .reference = run_frame                                                         \
    }

const irr_op irr_video_frame_ops[] = {
    FRAME("RGBtoNV12", 0),
    FRAME("BGRtoNV12", 2),
    {0},
};
