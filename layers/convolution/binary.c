/* The input is encoded as bits. Then the windows of a batch of pixels are copied out as rows, and multiplied.
 */
#include "layers/convolution/binary.h"
#include "layers/common/fusion.h"
#include "layers/common/operands.h"
#include "layers/convolution/engines/filter.h"
#include "layers/kernels/convolution/signs.h"
#include "layers/kernels/copy.h"

#include <string.h>

enum { DATA, WEIGHTS, THRESHOLDS };
enum { ENCODED = IRR_SIGN_PIXELS, BATCH = 64, BLOCK = 8, PANEL = IRR_SIGN_PANEL };

/* A panel of weights has `depth` rows of words, and then for each tap a row of floats: the sums of its signs.
 */
typedef struct binary {
    const irr_filter *filter;
    int64_t words, depth; /* of a pixel, and of a window */
    int64_t panels, panel_words;
    const uint32_t *weights;
    int64_t *reaches;  /* of each tap along each axis */
    uint64_t *offsets; /* of the words of a window, from its corner */
    float pad_excess;  /* over the -1 that cleared bits stand for */
} binary;

/* Files pack these weights from the low bit on, unlike any other u1, and that is how OpenVINO reads them. */
bool irr_binary_weight(irr_type type, const void *weights, int64_t index) {
    return irr_load_real(type, weights, type == IRR_U1 ? index ^ 7 : index) > 0;
}

static void fill_panels(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                        int64_t end) {
    const binary *self = argument;
    const irr_filter *f = self->filter;
    memset((uint32_t *)packed + begin * self->panel_words, 0,
           (size_t)((end - begin) * self->panel_words) * sizeof(uint32_t));
    for (int64_t column = begin * PANEL; column < irr_min(end * PANEL, f->dst_channels); column++) {
        uint32_t *words = (uint32_t *)packed + column / PANEL * self->panel_words + column % PANEL;
        float *sums = (float *)(words + self->depth * PANEL);
        for (int64_t c = 0; c < f->src_channels; c++)
            for (int64_t tap = 0; tap < f->taps; tap++) {
                const uint32_t bit = irr_binary_weight(type, source, irr_filter_weight(f, 0, c, column, tap));
                words[(tap * self->words + c / 32) * PANEL] |= bit << c % 32;
                sums[tap * PANEL] += (float)(2 * (int)bit - 1);
            }
    }
}

/* Whether a tap of the window with this corner lies inside the input. */
static bool is_inside(const binary *self, const int64_t *corner, int64_t tap) {
    const int64_t *reach = self->reaches + tap * IRR_FILTER_AXES;
    const irr_filter_axis *axes = self->filter->axes;
    return (uint64_t)(corner[0] + reach[0]) < (uint64_t)axes[0].src &&
           (uint64_t)(corner[1] + reach[1]) < (uint64_t)axes[1].src &&
           (uint64_t)(corner[2] + reach[2]) < (uint64_t)axes[2].src;
}

/* It wraps for a position far outside. */
static uint64_t first_word(const binary *self, const int64_t *at) {
    const irr_filter_axis *axes = self->filter->axes;
    return (((uint64_t)at[0] * (uint64_t)axes[1].src + (uint64_t)at[1]) * (uint64_t)axes[2].src +
            (uint64_t)at[2]) *
           (uint64_t)self->words;
}

static irr_status list_taps(binary *self, irr_region *region) {
    const irr_filter *f = self->filter;
    IRR_ALLOCATED(self->reaches = IRR_NEW(region, int64_t, f->taps * IRR_FILTER_AXES));
    IRR_ALLOCATED(self->offsets = IRR_NEW(region, uint64_t, self->depth));
    for (int64_t tap = 0; tap < f->taps; tap++) {
        int64_t *reach = self->reaches + tap * IRR_FILTER_AXES, rest = tap;
        for (int axis = IRR_FILTER_AXES - 1; axis >= 0; rest /= f->axes[axis--].kernel)
            reach[axis] = rest % f->axes[axis].kernel * f->axes[axis].dilation;
        for (int64_t k = 0; k < self->words; k++)
            self->offsets[tap * self->words + k] = first_word(self, reach) + (uint64_t)k;
    }
    return IRR_OK;
}

__attribute__((cold)) static irr_status prepare(irr_node *node) {
    const irr_filter *f = node->params;
    binary *self = node->state = IRR_NEW(node->graph->region, binary, 1);
    IRR_ALLOCATED(self);
    *self = (binary){.filter = f,
                     .words = irr_sign_words(f->src_channels),
                     .panels = irr_ceil_div(f->dst_channels, PANEL)};
    self->depth = self->words * f->taps;
    self->panel_words = (self->depth + f->taps) * PANEL;
    IRR_TRY(irr_attr_float(node, "pad_value", &self->pad_excess));
    self->pad_excess += 1;
    IRR_TRY(list_taps(self, node->graph->region));
    node->work_bytes =
        irr_size_mul(f->batch * f->src_pixels + BLOCK, self->words * (int64_t)sizeof(uint32_t));
    node->scratch_bytes = irr_size_mul(self->depth + 1 + self->panels * PANEL, BATCH * sizeof(float));
    const int64_t shape[] = {f->src_channels, f->dst_channels, f->taps};
    const irr_packing how = {.format = {{shape, sizeof shape}},
                             .bytes =
                                 irr_size_mul(self->panels, self->panel_words * (int64_t)sizeof(uint32_t)),
                             .parts = self->panels,
                             .fill = fill_panels,
                             .argument = self};
    return irr_constant_pack(node, node->in[WEIGHTS], &how, (const void **)&self->weights);
}

static void encode_batches(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const binary *self = call->node->state;
    const irr_filter *f = self->filter;
    const irr_value *x = call->node->in[DATA];
    const irr_strides src = irr_value_strides(x);
    const int64_t batches = irr_ceil_div(f->src_pixels, ENCODED);
    for (int64_t item = begin; item < end; item++) {
        const int64_t image = item / batches, first = item % batches * ENCODED;
        IRR_KERNELS_FOR(irr_sign_kernels, irr_node_features(call->node))
            ->encode(&(irr_sign_pixels){
                .src = (const float *)call->in[DATA] + image * src.image + first * src.pixel,
                .thresholds = call->in[THRESHOLDS],
                .dst = (uint32_t *)call->work + (image * f->src_pixels + first) * self->words,
                .pixels = irr_min(ENCODED, f->src_pixels - first),
                .channels = f->src_channels,
                .pixel_stride = src.pixel,
                .channel_stride = x->layout == IRR_PLAIN ? src.group : 1});
    }
}

/* The windows of a batch of output pixels. */
typedef struct windows {
    int64_t count;
    int64_t corners[BATCH][IRR_FILTER_AXES];
    bool inside[BATCH];
} windows;

static void find_windows(const irr_filter *f, int64_t first, windows *w) {
    const irr_filter_axis *axes = f->axes;
    int64_t at[] = {first / axes[2].dst / axes[1].dst, first / axes[2].dst % axes[1].dst,
                    first % axes[2].dst};
    w->count = irr_min(BATCH, f->dst_pixels - first);
    for (int64_t i = 0; i < w->count;) {
        const int64_t run = irr_min(w->count - i, axes[2].dst - at[2]);
        const int64_t z = at[0] * axes[0].stride - axes[0].pad, y = at[1] * axes[1].stride - axes[1].pad;
        const bool rows_inside = z >= 0 && z + irr_filter_extent(&axes[0]) <= axes[0].src && y >= 0 &&
                                 y + irr_filter_extent(&axes[1]) <= axes[1].src;
        const int64_t last = axes[2].src - irr_filter_extent(&axes[2]), stride = axes[2].stride;
        for (int64_t end = i + run, x = at[2] * stride - axes[2].pad; i < end; i++, x += stride) {
            w->corners[i][0] = z;
            w->corners[i][1] = y;
            w->corners[i][2] = x;
            w->inside[i] = rows_inside && x >= 0 && x <= last;
        }
        at[2] = 0;
        at[1] = at[1] + 1 < axes[1].dst ? at[1] + 1 : 0;
        at[0] += at[1] == 0;
    }
}

/* Neighbouring words move in whole blocks, for which both the image and the rows have room. */
static void copy_windows(const binary *self, const windows *w, const uint32_t *image, uint32_t *rows) {
    const int64_t depth = self->depth, words = self->words;
    const irr_filter_axis *across = &self->filter->axes[2];
    const int64_t run = words * (across->dilation == 1 ? across->kernel : 1);
    const uint64_t *offsets = self->offsets;
    for (int64_t i = 0; i < w->count; i++, rows += depth) {
        const uint64_t first = first_word(self, w->corners[i]);
        if (w->inside[i]) {
            const uint32_t *src = image + first;
            for (int64_t k = 0; k < depth; k += run)
                for (int64_t done = 0; done < run; done += BLOCK)
                    memcpy(rows + k + done, src + offsets[k] + done, BLOCK * sizeof *rows);
            continue;
        }
        for (int64_t tap = 0; tap < self->filter->taps; tap++) {
            const bool inside = is_inside(self, w->corners[i], tap);
            for (int64_t k = tap * words; k < (tap + 1) * words; k++)
                rows[k] = inside ? image[first + offsets[k]] : 0;
        }
    }
    memset(rows, 0, (size_t)((-w->count & (IRR_SIGN_ROWS - 1)) * depth) * sizeof *rows);
}

static void add_padding(const binary *self, const int64_t *corner, float *restrict sums) {
    const float excess = self->pad_excess;
    for (int64_t tap = 0; tap < self->filter->taps; tap++) {
        if (is_inside(self, corner, tap))
            continue;
        for (int64_t panel = 0; panel < self->panels; panel++) {
            const float *signs =
                (const float *)self->weights + panel * self->panel_words + (self->depth + tap) * PANEL;
            for (int64_t j = 0; j < PANEL; j++)
                sums[panel * PANEL + j] += excess * signs[j];
        }
    }
}

static void store_sums(const irr_call *call, int64_t image, int64_t first, int64_t count, const float *sums) {
    const irr_node *node = call->node;
    const binary *self = node->state;
    const irr_strides dst = irr_value_strides(node->out[0]), added = irr_residual_strides(node);
    const irr_epilogue_kernels *kernels = IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(node));
    const int64_t channels = self->filter->dst_channels, width = self->panels * PANEL;
    const float *residual =
        irr_residual_value(node) ? irr_residual_data(call) + image * added.image + first * added.pixel : NULL;
    float *y = (float *)call->out[0] + image * dst.image + first * dst.pixel;
    if (node->out[0]->layout != IRR_PLAIN) {
        kernels->pixels(
            &irr_fusion_of(node)->steps,
            &(irr_epilogue_rows){sums, residual, y, width, added.pixel, dst.pixel, count, channels, 0});
        return;
    }
    IRR_KERNELS_FOR(irr_copy_kernels, irr_node_features(node))
        ->transpose(&(irr_copy_rows){sums, y, width, dst.group, channels, count});
    if (irr_has_epilogue(node))
        kernels->planes(
            &irr_fusion_of(node)->steps,
            &(irr_epilogue_rows){y, residual, y, dst.group, added.group, dst.group, channels, count, 0});
}

static void convolve_batches(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const binary *self = call->node->state;
    const irr_filter *f = self->filter;
    const int64_t batches = irr_ceil_div(f->dst_pixels, BATCH), width = self->panels * PANEL;
    float *sums = scratch;
    uint32_t *rows = (uint32_t *)(sums + BATCH * width);
    for (int64_t item = begin; item < end; item++) {
        const int64_t image = item / batches, first = item % batches * BATCH;
        windows w;
        find_windows(f, first, &w);
        copy_windows(self, &w, (const uint32_t *)call->work + image * f->src_pixels * self->words, rows);
        for (int64_t panel = 0; panel < self->panels; panel++)
            IRR_KERNELS_FOR(irr_sign_kernels, irr_node_features(call->node))
                ->multiply(&(irr_sign_product){.a = rows,
                                               .weights = self->weights + panel * self->panel_words,
                                               .sums = sums + panel * PANEL,
                                               .rows = irr_round_up(w.count, IRR_SIGN_ROWS),
                                               .depth = self->depth,
                                               .sums_stride = width,
                                               .terms = (float)(f->src_channels * f->taps)});
        for (int64_t i = 0; self->pad_excess != 0 && i < w.count; i++)
            if (!w.inside[i])
                add_padding(self, w.corners[i], sums + i * width);
        store_sums(call, image, first, w.count, sums);
    }
}

static irr_status run(const irr_call *call) {
    const irr_filter *f = call->node->params;
    const int64_t batches = f->batch * irr_ceil_div(f->dst_pixels, BATCH);
    irr_parallel(call, f->batch * irr_ceil_div(f->src_pixels, ENCODED),
                 0.25 * ENCODED * (double)f->src_channels, encode_batches, (void *)call);
    irr_parallel(call, batches, call->node->choice->cost / (double)batches, convolve_batches, (void *)call);
    return IRR_OK;
}

__attribute__((cold)) void irr_binary_convolution_offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {
        .name = "bits", .prepare = prepare, .run = run, .packed_inputs = 1U << WEIGHTS, .pitched = true};
    const irr_filter *f = node->params;
    const double vectors = (double)irr_count(node->out[0]) / irr_node_lanes(node);
    for (int k = 0; k < 4; k++) {
        const bool plain_input = k & 1, plain_output = k & 2;
        const irr_work work = {
            .vector_steps =
                vectors * (2 * (double)(irr_sign_words(f->src_channels) * f->taps) + 4 + 2 * plain_output),
            .bytes = (double)irr_bytes(node->in[DATA]) + (double)irr_bytes(node->out[0])};
        irr_offer offer =
            irr_fusion_offer(node, (irr_offer){.impl = &impl,
                                               .input_layout = plain_input ? IRR_PLAIN : IRR_CHANNELS_LAST,
                                               .output_layout = plain_output ? IRR_PLAIN : IRR_CHANNELS_LAST,
                                               .laid_out_inputs = 1U << DATA,
                                               .cost = irr_cycles(node, work)});
        if (plain_output) /* which is written before the residual is read */
            offer.in_place_inputs = 0;
        irr_offer_add(offers, offer);
    }
}
