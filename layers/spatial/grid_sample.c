/* GridSample: each output pixel reads the position, from -1 to 1, that a grid gives for it. */
#include "layers/common/operands.h"
#include "layers/common/sampler.h"
#include <math.h>

enum { BILINEAR, BICUBIC, NEAREST };

typedef struct grid_params {
    int mode, padding;
    bool align_corners;
} grid_params;

typedef struct axis_taps {
    int count;
    int64_t indices[4];
    float weights[4];
} axis_taps;

static irr_status infer_grid_sample(irr_node *node) {
    grid_params *p = node->params;
    const irr_value *data = node->in[0], *grid = node->in[1];
    IRR_TRY(irr_attr_choice(node, "mode", "bilinear|bicubic|nearest", &p->mode));
    IRR_TRY(irr_attr_choice(node, "padding_mode", "zeros|border|reflection", &p->padding));
    IRR_TRY(irr_attr_bool(node, "align_corners", &p->align_corners));
    IRR_TRY(irr_expect_rank(node, 0, 4, 4));
    IRR_TRY(irr_require_floats(grid, 4, "the grid"));
    IRR_REQUIRE(grid->dims[0] == data->dims[0] && grid->dims[3] == 2, "the grid %s does not suit the data %s",
                IRR_SHAPE_TEXT(grid), IRR_SHAPE_TEXT(data));
    IRR_REQUIRE(data->dims[2] > 0 && data->dims[3] > 0, "the data %s has no pixels", IRR_SHAPE_TEXT(data));
    return irr_value_set(node->out[0], data->type, 4,
                         (int64_t[]){data->dims[0], data->dims[1], grid->dims[1], grid->dims[2]});
}

static int64_t padded_index(const grid_params *p, int64_t index, int64_t size) {
    if (p->padding == IRR_OUTSIDE_ZEROS || (index >= 0 && index < size))
        return index;
    if (p->padding == IRR_OUTSIDE_BORDER || size == 1)
        return irr_clamp(index, 0, size - 1);
    /* The mirrors stand on the centres of the end pixels, or on their outer edges. */
    const int64_t period = 2 * (size - p->align_corners), phase = (index % period + period) % period;
    return phase < size ? phase : period - phase - !p->align_corners;
}

static axis_taps taps_along(const grid_params *p, float coordinate, int64_t size) {
    const float position = p->align_corners ? (coordinate + 1) / 2 * (float)(size - 1)
                                            : ((coordinate + 1) * (float)size - 1) / 2;
    const int64_t below = irr_floor_index(p->mode == NEAREST ? rintf(position) : position);
    const float fraction = position - (float)below, t = fraction >= 0 && fraction <= 1 ? fraction : 0;
    axis_taps taps = {1, {below}, {1}};
    if (p->mode == BILINEAR) {
        taps = (axis_taps){2, {below, below + 1}, {1 - t, t}};
    } else if (p->mode == BICUBIC) {
        const float a = -0.75F, u = 1 - t;
        taps = (axis_taps){4,
                           {below - 1, below, below + 1, below + 2},
                           {a * t * u * u, ((a + 2) * t - (a + 3)) * t * t + 1,
                            ((a + 2) * u - (a + 3)) * u * u + 1, a * u * t * t}};
    }
    for (int i = 0; i < taps.count; i++)
        taps.indices[i] = padded_index(p, taps.indices[i], size);
    return taps;
}

/* Integers are always in the plain layout. */
static void write_integers(const irr_call *call, const irr_taps *taps, int64_t image, int64_t pixel) {
    const irr_value *data = call->node->in[0];
    const int64_t src_plane = irr_dims_product(data->dims, 2, 4),
                  dst_plane = irr_dims_product(call->node->out[0]->dims, 2, 4);
    for (int64_t plane = image * data->dims[1]; plane < (image + 1) * data->dims[1]; plane++) {
        const int64_t from = plane * src_plane, to = plane * dst_plane + pixel;
        if (taps->count == 1 && taps->weights[0] == 1) { /* a double cannot hold every integer */
            irr_store_integer(data->type, call->out[0], to,
                              irr_load_integer(data->type, call->in[0], from + taps->offsets[0]));
            continue;
        }
        double sum = 0;
        for (int t = 0; t < taps->count; t++)
            sum += taps->weights[t] * irr_load_real(data->type, call->in[0], from + taps->offsets[t]);
        irr_store_real(data->type, call->out[0], to, rint(sum));
    }
}

static void sample_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_value *data = call->node->in[0];
    const bool floats = data->type == IRR_F32;
    const int64_t height = call->node->out[0]->dims[2], width = call->node->out[0]->dims[3];
    for (int64_t row = begin; row < end; row++) {
        const irr_sampler sampler =
            floats ? irr_sampler_of(call, row / height, row / height)
                   : (irr_sampler){.height = data->dims[2], .width = data->dims[3], .src_pixel = 1};
        const float *grid = (const float *)call->in[1] + row * width * 2;
        for (int64_t pixel = row % height * width, last = pixel + width; pixel < last; pixel++, grid += 2) {
            const axis_taps across = taps_along(call->node->params, grid[0], sampler.width);
            const axis_taps down = taps_along(call->node->params, grid[1], sampler.height);
            irr_taps taps;
            taps.count = 0;
            for (int y = 0; y < down.count; y++)
                for (int x = 0; x < across.count; x++) {
                    const float weight = down.weights[y] * across.weights[x];
                    if (weight != 0)
                        irr_sampler_add_tap(&sampler, &taps, down.indices[y], across.indices[x], weight);
                }
            if (floats)
                irr_sampler_write(&sampler, &taps, IRR_COMBINE_SET, pixel);
            else
                write_integers(call, &taps, row / height, pixel);
        }
    }
}

static irr_status grid_sample(const irr_call *call) {
    const int64_t *dims = call->node->out[0]->dims;
    irr_parallel(call, dims[0] * dims[2], (double)(dims[3] * (40 + dims[1])), sample_rows, (void *)call);
    return IRR_OK;
}

static void warp_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const grid_params *p = call->node->params;
    const int64_t height = call->node->out[0]->dims[2], width = call->node->out[0]->dims[3];
    for (int64_t row = begin; row < end; row++) {
        const irr_sampler map = irr_sampler_of(call, row / height, row / height);
        const irr_warp warp = {.src = map.src,
                               .grid = (const float *)call->in[1] + row * width * 2,
                               .dst = map.dst + row % height * width * map.dst_pixel,
                               .height = map.height,
                               .width = map.width,
                               .channels = map.channels,
                               .count = width,
                               .src_pixel = map.src_pixel,
                               .src_channel = map.src_channel,
                               .dst_pixel = map.dst_pixel,
                               .dst_channel = map.dst_channel,
                               .align_corners = p->align_corners,
                               .nearest = p->mode == NEAREST,
                               .outside = (irr_outside)p->padding};
        IRR_KERNELS_FOR(irr_sampling_kernels, irr_node_features(call->node))->warp(&warp);
    }
}

static irr_status run_warp(const irr_call *call) {
    const int64_t rows = call->node->out[0]->dims[0] * call->node->out[0]->dims[2];
    irr_parallel(call, rows, call->node->choice->cost / (double)rows, warp_rows, (void *)call);
    return IRR_OK;
}

/* The usual modes have a kernel that finds the positions in vectors too. */
static void offer_grid_sample(const irr_node *node, irr_offers *offers) {
    static const irr_impl warp = {.name = "warp", .run = run_warp, .pitched = true};
    const grid_params *p = node->params;
    if (node->in[0]->type != IRR_F32)
        return;
    if (p->mode == BICUBIC || irr_dims_product(node->in[0]->dims, 2, 4) > IRR_WARP_MAX_PIXELS) {
        irr_offer_sampler(node, offers);
        return;
    }
    const double elements = (double)irr_count(node->out[0]), pixels = (double)irr_count(node->in[1]) / 2;
    irr_offer_in(offers,
                 (irr_offer){.impl = &warp,
                             .laid_out_inputs = 1,
                             .cost = 4 * pixels + (p->mode == NEAREST ? 1.5 : 5) * elements},
                 IRR_PLAIN);
    irr_offer_in(offers, (irr_offer){.impl = &warp, .laid_out_inputs = 1, .cost = 24 * pixels + elements / 2},
                 IRR_CHANNELS_LAST);
}

const irr_op irr_grid_sample_ops[] = {
    {.type = "GridSample",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(grid_params),
     .infer = infer_grid_sample,
     .reference = grid_sample,
     .offer = offer_grid_sample},
    {0},
};
