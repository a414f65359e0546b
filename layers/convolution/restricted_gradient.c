/* Backward-filter of the region-restricted convolution. Threads take taps, so each weight's sum has one
 * order.
 *
 * For a dense tap the gradient is the product of dy [channel][pixel] and x [pixel][channel], where packing x
 * puts zeros for the pixels whose labels differ. A depthwise tap visits only the pixels whose labels agree.
 */
#include "layers/convolution/restricted.h"
#include "layers/kernels/convolution/masked.h"
#include "layers/kernels/product/gemm.h"
#include <string.h>

/* Taps go through a run of pixels together, while it is cached. */
enum { RUN_PIXELS = 128, DEPTHWISE_TAPS = 32, MOST_COLUMNS = 128 };

typedef struct pixel_run {
    int64_t image, first, count; /* of dy */
} pixel_run;

/* For each pixel of the run, the offset of the pixel of x that goes with it through this tap, or -1. */
static void find_sources(const irr_call *call, const pixel_run *run, int64_t tap, int64_t *offsets) {
    const irr_filter *f = call->node->params;
    const irr_filter_axis *down = &f->axes[1], *across = &f->axes[2];
    const irr_labels rin = irr_labels_of(call, IRR_RESTRICTED_RIN),
                     rout = irr_labels_of(call, IRR_RESTRICTED_ROUT);
    const irr_strides strides = irr_value_strides(call->node->in[0]);
    const int64_t left = tap % across->kernel * across->dilation - across->pad;
    int64_t y = run->first / across->dst * down->stride + tap / across->kernel * down->dilation - down->pad;
    for (int64_t i = 0, column = run->first % across->dst; i < run->count; column = 0, y += down->stride)
        for (; column < across->dst && i < run->count; column++, i++) {
            const int64_t x = left + column * across->stride;
            offsets[i] = -1;
            if (y < 0 || y >= down->src || x < 0 || x >= across->src)
                continue;
            const int64_t pixel = run->image * f->src_pixels + y * across->src + x;
            const bool differ =
                irr_label(rin, pixel) != irr_label(rout, run->image * f->dst_pixels + run->first + i);
            offsets[i] = pixel * strides.pixel | -(int64_t)differ;
        }
}

/* Start from a zeroed run. */
static bool next_run(const irr_filter *f, pixel_run *run) {
    run->first += run->count;
    if (run->first == f->dst_pixels) {
        run->image++;
        run->first = 0;
    }
    run->count = irr_min(RUN_PIXELS, f->dst_pixels - run->first);
    return run->image < f->batch;
}

/* ---- Dense and grouped ---- */

static int64_t column_parts(const irr_filter *f) {
    return irr_ceil_div(f->src_channels, MOST_COLUMNS);
}

/* An item is one tap of one group, for up to MOST_COLUMNS channels of x. */
static void dense_item(const irr_call *call, int64_t item, float *scratch) {
    const irr_filter *f = call->node->params;
    const irr_gemm_kernels *kernels = IRR_KERNELS_FOR(irr_gemm_kernels, irr_node_features(call->node));
    const int64_t tap = item % f->taps, part = item / f->taps % column_parts(f),
                  group = item / f->taps / column_parts(f);
    const int64_t column = part * MOST_COLUMNS, columns = irr_min(MOST_COLUMNS, f->src_channels - column);
    float *sums =
        memset(scratch + (int64_t)RUN_PIXELS * MOST_COLUMNS, 0, f->dst_channels * columns * sizeof(float));
    const irr_epilogue accumulate = {.residual = IRR_RESIDUAL_EARLY};
    int64_t offsets[RUN_PIXELS];
    for (pixel_run run = {0}; next_run(f, &run);) {
        find_sources(call, &run, tap, offsets);
        kernels->pack(
            &(irr_gemm_source){.source = (const float *)call->in[0] + group * f->src_channels + column,
                               .depth = run.count,
                               .columns = columns,
                               .column_stride = 1,
                               .offsets = offsets},
            scratch);
        const int64_t plane = (run.image * f->groups + group) * f->dst_channels;
        kernels->multiply(&(irr_gemm){.rows = f->dst_channels,
                                      .columns = columns,
                                      .taps = 1,
                                      .depth = run.count,
                                      .a = (const float *)call->in[1] + plane * f->dst_pixels + run.first,
                                      .a_stride = f->dst_pixels,
                                      .b = scratch,
                                      .c = sums,
                                      .c_stride = columns,
                                      .epilogue = &accumulate,
                                      .residual = sums,
                                      .residual_stride = columns});
    }
    for (int64_t d = 0; d < f->dst_channels; d++)
        for (int64_t s = 0; s < columns; s++)
            ((float *)call->out[0])[irr_filter_weight(f, group, column + s, d, tap)] = sums[d * columns + s];
}

static void dense_items(void *argument, int64_t begin, int64_t end, void *scratch) {
    for (int64_t item = begin; item < end; item++)
        dense_item(argument, item, scratch);
}

static irr_status prepare_dense(irr_node *node) {
    const irr_filter *f = node->params;
    node->scratch_bytes = (RUN_PIXELS + f->dst_channels) * MOST_COLUMNS * (int64_t)sizeof(float);
    return IRR_OK;
}

static irr_status run_dense(const irr_call *call) {
    const irr_filter *f = call->node->params;
    const int64_t items = f->groups * column_parts(f) * f->taps;
    irr_parallel(call, items, call->node->choice->cost / (double)items, dense_items, (void *)call);
    return IRR_OK;
}

/* ---- Depthwise ---- */

static void add_run(const irr_call *call, const pixel_run *run, int64_t tap, float *sums) {
    const irr_filter *f = call->node->params;
    int64_t x_offsets[RUN_PIXELS], dy_offsets[RUN_PIXELS], count = 0;
    find_sources(call, run, tap, x_offsets);
    for (int64_t i = 0; i < run->count; i++) {
        const int64_t offset = x_offsets[i];
        x_offsets[count] = offset;
        dy_offsets[count] = (run->image * f->dst_pixels + run->first + i) * f->groups;
        count += offset >= 0;
    }
    IRR_KERNELS_FOR(irr_masked_kernels, irr_node_features(call->node))
        ->products(
            &(irr_masked_products){call->in[0], call->in[1], x_offsets, dy_offsets, count, f->groups, sums});
}

static void depthwise_taps(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const irr_filter *f = call->node->params;
    for (int64_t first = begin; first < end; first += DEPTHWISE_TAPS) {
        const int64_t count = irr_min(DEPTHWISE_TAPS, end - first);
        float *sums = memset(scratch, 0, count * f->groups * sizeof(float));
        for (pixel_run run = {0}; next_run(f, &run);)
            for (int64_t t = 0; t < count; t++)
                add_run(call, &run, first + t, sums + t * f->groups);
        for (int64_t t = 0; t < count; t++)
            for (int64_t c = 0; c < f->groups; c++)
                ((float *)call->out[0])[irr_filter_weight(f, c, 0, 0, first + t)] = sums[t * f->groups + c];
    }
}

static irr_status prepare_depthwise(irr_node *node) {
    const irr_filter *f = node->params;
    node->scratch_bytes = DEPTHWISE_TAPS * f->groups * (int64_t)sizeof(float);
    return IRR_OK;
}

static irr_status run_depthwise(const irr_call *call) {
    const irr_filter *f = call->node->params;
    irr_parallel(call, f->taps, call->node->choice->cost / (double)f->taps, depthwise_taps, (void *)call);
    return IRR_OK;
}

void irr_restricted_offer_gradient(const irr_node *node, irr_offers *offers) {
    static const irr_impl dense = {.name = "masked-gemm", .prepare = prepare_dense, .run = run_dense};
    static const irr_impl depthwise = {
        .name = "masked-depthwise", .prepare = prepare_depthwise, .run = run_depthwise};
    const irr_filter *f = node->params;
    const bool is_depthwise = f->src_channels == 1 && f->dst_channels == 1;
    const irr_work work = {.vector_steps = node->flops / 2 / irr_node_lanes(node),
                           .scalar_steps = 4 * (double)f->taps * (double)(f->batch * f->dst_pixels)};
    irr_offer_add(offers, (irr_offer){.impl = is_depthwise ? &depthwise : &dense,
                                      .input_layout = IRR_CHANNELS_LAST,
                                      .laid_out_inputs = is_depthwise ? 3 : 1,
                                      .cost = irr_cycles(node, work)});
}
