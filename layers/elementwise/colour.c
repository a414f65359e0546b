/* NV12 and I420 video frames (BT.601) to RGB or BGR pictures, all [N,H,W,C]. */
#include "layers/kernels/elementwise/colour.h"
#include "layers/common/conversion.h"
#include "layers/common/operands.h"

#include <math.h>

enum { BGR = 1, PLANAR = 2 }; /* bits of op->code */
enum { RUN = 512 };           /* pixels */

/* One input has the chroma rows below the luma; otherwise each plane is an input. */
static irr_status infer_colour(irr_node *node) {
    const irr_value *x = node->in[0];
    const bool whole = node->input_count == 1;
    IRR_REQUIRE(whole || node->input_count == node->op->max_inputs,
                "it needs one input, or one for each plane");
    IRR_REQUIRE(x->type == IRR_U8 || x->type == IRR_F32, "the frame must be u8 or of a float type");
    IRR_TRY(irr_expect_rank(node, 0, 4, 4));
    const int64_t dims[] = {x->dims[0], whole ? x->dims[1] / 3 * 2 : x->dims[1], x->dims[2], 3};
    IRR_REQUIRE(x->dims[1] % (whole ? 3 : 2) == 0 && x->dims[2] % 2 == 0 && x->dims[3] == 1,
                "%s is not the shape of a frame of even size", IRR_SHAPE_TEXT(x));
    const int64_t chroma[] = {dims[0], dims[1] / 2, dims[2] / 2, node->op->code & PLANAR ? 1 : 2};
    for (int port = 1; port < node->input_count; port++) {
        IRR_TRY(irr_expect_same_type(node, port, 0));
        IRR_TRY(irr_expect_shape(node, port, 4, chroma));
    }
    return irr_value_set(node->out[0], x->type, 4, dims);
}

/* Plane 0 is Y, 1 is U and 2 is V. */
static const void *locate(const irr_call *call, int plane, int64_t image, int64_t row, int64_t column) {
    const irr_node *node = call->node;
    const int64_t width = node->out[0]->dims[2], pixels = node->out[0]->dims[1] * width;
    const bool whole = node->input_count == 1, planar = node->op->code & PLANAR;
    const int port = (int)irr_min(plane, node->input_count - 1);
    int64_t at = row * width + column;
    if (plane > 0) {
        at = row / 2 * (width / 2) + column / 2;
        at = planar ? at + (whole && plane == 2 ? pixels / 4 : 0) : 2 * at + plane - 1;
        at += whole ? pixels : 0;
    }
    at += image * irr_dims_product(node->in[port]->dims, 1, 4);
    return (const char *)call->in[port] + at * irr_type_size(node->in[0]->type);
}

static float sample(const irr_call *call, int plane, int64_t image, int64_t row, int64_t column) {
    return (float)irr_load_real(call->node->in[0]->type, locate(call, plane, image, row, column), 0);
}

static void convert_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_value *out = call->node->out[0];
    for (int64_t index = begin; index < end; index++)
        for (int64_t column = 0; column < out->dims[2]; column++) {
            const int64_t image = index / out->dims[1], row = index % out->dims[1];
            const float y = 1.164F * (sample(call, 0, image, row, column) - 16);
            const float u = sample(call, 1, image, row, column) - 128,
                        v = sample(call, 2, image, row, column) - 128;
            const float rgb[] = {y + 1.596F * v, y - 0.391F * u - 0.813F * v, y + 2.018F * u};
            for (int c = 0; c < 3; c++) {
                const float level = fminf(fmaxf(rgb[call->node->op->code & BGR ? 2 - c : c], 0), 255);
                irr_store_real(out->type, call->out[0], (index * out->dims[2] + column) * 3 + c,
                               out->type == IRR_U8 ? roundf(level) : level);
            }
        }
}

static irr_status run_colour(const irr_call *call) {
    const int64_t *dims = call->node->out[0]->dims;
    irr_parallel(call, dims[0] * dims[1], 100 * (double)dims[2], convert_rows, (void *)call);
    return IRR_OK;
}

static const float *as_floats(const irr_node *node, const void *samples, int64_t count, float *room) {
    if (node->in[0]->type == IRR_F32)
        return samples;
    irr_convert_run(node, IRR_U8, samples, IRR_F32, room, count);
    return room;
}

/* Of the two rows that share their chroma. */
static void convert_run(const irr_call *call, int64_t image, int64_t top, int64_t column) {
    const irr_node *node = call->node;
    const irr_value *out = node->out[0];
    const bool bytes = out->type == IRR_U8, planar = node->op->code & PLANAR;
    const int64_t count = irr_min(RUN, out->dims[2] - column);
    _Alignas(64) float samples[4][RUN], levels[2][3 * RUN];
    irr_video_run run = {
        .u = as_floats(node, locate(call, 1, image, top, column), count >> planar, samples[3]),
        .v = planar ? as_floats(node, locate(call, 2, image, top, column), count / 2, samples[2]) : NULL,
        .bgr = node->op->code & BGR,
        .pixels = count,
        .bias = bytes ? nextafterf(0.5F, 0) : 0}; /* truncation then rounds as roundf() does */
    const int64_t pitch = 3 * out->dims[2], first = (image * out->dims[1] + top) * pitch + 3 * column;
    for (int row = 0; row < 2; row++) {
        run.luma[row] = as_floats(node, locate(call, 0, image, top + row, column), count, samples[row]);
        run.rows[row] = bytes ? levels[row] : (float *)call->out[0] + first + row * pitch;
    }
    IRR_KERNELS_FOR(irr_colour_kernels, irr_node_features(node))->convert(&run);
    for (int row = 0; row < 2 && bytes; row++)
        irr_convert_run(node, IRR_F32, levels[row], IRR_U8, (uint8_t *)call->out[0] + first + row * pitch,
                        3 * count);
}

static void convert_row_pairs(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const int64_t *dims = call->node->out[0]->dims;
    for (int64_t row = 2 * begin; row < 2 * end; row += 2)
        for (int64_t column = 0; column < dims[2]; column += RUN)
            convert_run(call, row / dims[1], row % dims[1], column);
}

static irr_status run_vector(const irr_call *call) {
    const int64_t pairs = call->node->out[0]->dims[0] * call->node->out[0]->dims[1] / 2;
    irr_parallel(call, pairs, call->node->choice->cost / (double)pairs, convert_row_pairs, (void *)call);
    return IRR_OK;
}

static void offer_colour(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "colour", .run = run_vector};
    irr_offer_add(offers, (irr_offer){.impl = &impl, .cost = (double)irr_count(node->out[0])});
}

#define COLOUR(name, planes, kind)                                                                           \
    {                                                                                                        \
        .type = (name), .min_inputs = 1, .max_inputs = (planes), .code = (kind), .infer = infer_colour,      \
        .reference = run_colour, .offer = offer_colour                                                       \
    }

const irr_op irr_colour_ops[] = {
    COLOUR("NV12toRGB", 2, 0),
    COLOUR("NV12toBGR", 2, BGR),
    COLOUR("I420toRGB", 3, PLANAR),
    COLOUR("I420toBGR", 3, PLANAR | BGR),
    {0},
};
