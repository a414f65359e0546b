/* A run first copies the source and its labels into the work memory, in the form that the kernel reads. */
#include "layers/convolution/engines/masked_depthwise.h"
#include "layers/common/scratch.h"
#include "layers/convolution/engines/phase.h"
#include "layers/kernels/convolution/masked.h"
#include <string.h>

enum { SPREAD_PIXELS = 128, LEAST_BLOCKS = 2 };

typedef struct masked {
    const irr_filter *filter;
    const irr_conv *phases;
    const irr_masked_kernels *kernels;
    int64_t blocks, block_floats; /* of one image of the copy */
    int64_t pass_blocks;          /* those that share one list of taps */
    int64_t labels_at, copy_at;   /* bytes into the work memory */
    int64_t sources_at, list_at;  /* bytes into the scratch */
    int64_t *first_tap;           /* of each phase */
    irr_strides in, out, residual;
    irr_epilogue epilogue;
    const float *gain;
    irr_filter_weights weights;
} masked;

static int32_t *labels_of(const irr_call *call, int64_t image) {
    const masked *self = call->node->state;
    return (int32_t *)((char *)call->work + self->labels_at) + IRR_MASKED_MARGIN +
           image * self->filter->src_pixels;
}

static float *copy_of(const irr_call *call, int64_t image, int64_t block) {
    const masked *self = call->node->state;
    return (float *)((char *)call->work + self->copy_at) +
           (image * self->blocks + block) * self->block_floats;
}

static void spread_source(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const masked *self = call->node->state;
    const irr_filter *f = self->filter;
    const int64_t pieces = irr_ceil_div(f->src_pixels, SPREAD_PIXELS), block = self->kernels->block;
    const irr_labels given = irr_labels_of(call, f->src_labels_port);
    for (int64_t item = begin; item < end; item++) {
        const int64_t image = item / pieces, first = item % pieces * SPREAD_PIXELS;
        const int64_t count = irr_min(SPREAD_PIXELS, f->src_pixels - first);
        int32_t *labels = labels_of(call, image);
        for (int64_t p = first; p < first + count; p++)
            labels[p] = irr_label(given, image * f->src_pixels + p);
        const float *src = (const float *)call->in[0] + image * self->in.image + first * self->in.pixel;
        for (int64_t b = 0; b < self->blocks; b++) {
            float *copy = copy_of(call, image, b);
            if (first == 0)
                memset(copy, 0, block * sizeof *copy);
            self->kernels->spread(src + b * block, self->in.pixel, count, f->groups - b * block,
                                  copy + (first + 1) * block);
        }
    }
}

static int64_t list_sources(const irr_conv *phase, int64_t y, irr_masked_source *sources) {
    int64_t count = 0;
    for (int64_t k = 0; k < phase->kernel[1]; k++) {
        const int64_t row =
            irr_conv_source(phase, 1, y * phase->stride[1] + k * phase->dilation[1] - phase->pad[1]);
        if (row >= 0)
            sources[count++] =
                (irr_masked_source){(int32_t)(row * phase->input[2]), (int32_t)(k * phase->kernel[2])};
    }
    return count;
}

/* A whole tile goes straight to the output, unless that may be the residual. */
static void compute_tile(const irr_call *call, irr_masked_tile *tile, irr_epilogue_rows *rows, float *spare) {
    const masked *self = call->node->state;
    const int64_t length = tile->blocks * self->kernels->block;
    const bool straight =
        tile->count == self->kernels->pixels && rows->length == length && !self->epilogue.residual;
    rows->src = tile->dst = straight ? rows->dst : spare;
    rows->src_stride = tile->dst_stride = straight ? rows->dst_stride : length;
    self->kernels->tile(tile);
    if (!straight || call->node->fused)
        IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(call->node))->pixels(&self->epilogue, rows);
}

/* Row `y` of a phase, for the blocks of channels from `block` on. */
static void run_row(const irr_call *call, int64_t index, int64_t image, int64_t y, int64_t block,
                    char *scratch) {
    const masked *self = call->node->state;
    const irr_filter *f = self->filter;
    const irr_conv *phase = &self->phases[index];
    const int64_t size = self->kernels->block, channel = block * size, step = phase->place.step[2];
    const irr_labels wanted = irr_labels_of(call, f->dst_labels_port);
    const float *weights = irr_filter_weights_of(call, &self->weights);
    irr_masked_source *sources = (irr_masked_source *)(scratch + self->sources_at);
    irr_masked_tile tile = {.sources = sources,
                            .source_count = list_sources(phase, y, sources),
                            .width = (int32_t)phase->input[2],
                            .stride = (int32_t)phase->stride[2],
                            .dilation = (int32_t)phase->dilation[2],
                            .kernel = (int32_t)phase->kernel[2],
                            .src_labels = labels_of(call, image),
                            .src = copy_of(call, image, block),
                            .weights = weights + (block * f->taps + self->first_tap[index]) * size,
                            .blocks = irr_min(self->pass_blocks, self->blocks - block),
                            .src_block = self->block_floats,
                            .weights_block = f->taps * size,

                            .list = scratch + self->list_at};
    irr_epilogue_rows rows = {.dst_stride = step * self->out.pixel,
                              .residual_stride = step * self->residual.pixel,
                              .length = irr_min(tile.blocks * size, f->groups - channel),
                              .channel = channel};
    for (int64_t x = 0; x < phase->output[2]; x += tile.count) {
        const int64_t place = phase->place.origin + y * phase->place.step[1] + x * step;
        rows.rows = tile.count = (int)irr_min(self->kernels->pixels, phase->output[2] - x);
        tile.first = (int32_t)(x * phase->stride[2] - phase->pad[2]);
        for (int i = 0; i < tile.count; i++)
            tile.dst_labels[i] = irr_label(wanted, image * f->dst_pixels + place + i * step);
        rows.dst = (float *)call->out[0] + image * self->out.image + place * self->out.pixel + channel;
        if (self->epilogue.residual)
            rows.residual = irr_residual_data(call) + image * self->residual.image +
                            place * self->residual.pixel + channel;
        compute_tile(call, &tile, &rows, (float *)scratch);
    }
}

/* An item is one row of the output, for the channels of one pass. */
static void run_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const masked *self = call->node->state;
    const irr_filter *f = self->filter;
    const int64_t height = f->axes[1].dst, down = irr_axis_phases(f, 1), across = irr_axis_phases(f, 2);
    for (int64_t item = begin; item < end; item++) {
        const int64_t y = item % height, image = item / height % f->batch, pass = item / height / f->batch;
        for (int64_t p = 0; p < across; p++)
            run_row(call, y % down * across + p, image, y / down, pass * self->pass_blocks, scratch);
    }
}

static irr_status run(const irr_call *call) {
    const masked *self = call->node->state;
    const irr_filter *f = self->filter;
    irr_filter_weights_refresh(call, &self->weights);
    irr_parallel(call, f->batch * irr_ceil_div(f->src_pixels, SPREAD_PIXELS),
                 (double)(SPREAD_PIXELS * f->groups) / 2, spread_source, (void *)call);
    const int64_t items = irr_ceil_div(self->blocks, self->pass_blocks) * f->batch * f->axes[1].dst;
    irr_parallel(call, items, call->node->choice->cost / (double)items, run_rows, (void *)call);
    return IRR_OK;
}

/* Into [block][phase][tap][channel]. A part is one block. */
static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    (void)type;
    const masked *self = argument;
    const irr_filter *f = self->filter;
    const int64_t size = self->kernels->block;
    memset((float *)packed + begin * f->taps * size, 0, (end - begin) * f->taps * size * sizeof(float));
    for (int64_t i = 0; i < irr_filter_phase_count(f); i++)
        for (int64_t tap = 0; tap < irr_conv_taps(&self->phases[i]); tap++) {
            const float *weights = (const float *)source + irr_conv_tap_offset(&self->phases[i], tap);
            for (int64_t block = begin; block < end; block++) {
                float *lane = (float *)packed + (block * f->taps + self->first_tap[i] + tap) * size;
                for (int64_t c = block * size; c < irr_min((block + 1) * size, f->groups); c++)
                    *lane++ = weights[c * f->taps] * (self->gain ? self->gain[c] : 1);
            }
        }
}

/* The rows that a row of the output reads, and the weights, stay in the level-2 cache for the next row. */
static int64_t blocks_per_pass(const irr_node *node, const masked *self) {
    const irr_filter *f = self->filter;
    const int64_t pixels = f->taps + irr_min(f->axes[1].kernel, f->axes[1].src) * f->axes[2].src;
    const int64_t fitting =
        irr_node_cache(node) * 3 / 4 / (pixels * self->kernels->block * (int64_t)sizeof(float));
    return irr_ceil_div(self->blocks, irr_ceil_div(self->blocks, irr_max(fitting, LEAST_BLOCKS)));
}

/* Returns where `bytes` start, aligned, in memory of which `*used` are taken. */
static void claim_memory(irr_node *node, masked *self) {
    const irr_filter *f = self->filter;
    const int64_t size = sizeof(float);
    self->labels_at =
        irr_claim_bytes(&node->work_bytes, (f->batch * f->src_pixels + 2L * IRR_MASKED_MARGIN) * size);
    self->copy_at =
        irr_claim_bytes(&node->work_bytes, irr_size_mul(f->batch * self->blocks, self->block_floats * size));
    irr_claim_bytes(&node->scratch_bytes,
                    self->pass_blocks * self->kernels->block * self->kernels->pixels * size);
    self->sources_at =
        irr_claim_bytes(&node->scratch_bytes, f->axes[1].kernel * (int64_t)sizeof(irr_masked_source));
    self->list_at = irr_claim_bytes(&node->scratch_bytes, (f->taps + 1) * IRR_MASKED_MARGIN * size);
}

static irr_status prepare(irr_node *node) {
    const irr_filter *f = node->params;
    masked *self = node->state = IRR_NEW(node->graph->region, masked, 1);
    IRR_ALLOCATED(self);
    self->filter = f;
    self->kernels = IRR_KERNELS_FOR(irr_masked_kernels, irr_node_features(node));
    self->blocks = irr_ceil_div(f->groups, self->kernels->block);
    self->block_floats = (f->src_pixels + 1) * self->kernels->block;
    self->pass_blocks = blocks_per_pass(node, self);
    self->in = irr_value_strides(node->in[0]);
    self->out = irr_value_strides(node->out[0]);
    self->residual = irr_residual_strides(node);
    self->epilogue = irr_fusion_without_gain(node);
    self->gain = irr_fusion_of(node)->steps.gain;
    IRR_ALLOCATED(self->phases = irr_filter_phases(node));
    IRR_ALLOCATED(self->first_tap = IRR_NEW(node->graph->region, int64_t, irr_filter_phase_count(f)));
    for (int64_t i = 1; i < irr_filter_phase_count(f); i++)
        self->first_tap[i] = self->first_tap[i - 1] + irr_conv_taps(&self->phases[i - 1]);
    self->weights.packing =
        (irr_packing){.bytes = self->blocks * f->taps * self->kernels->block * (int64_t)sizeof(float),
                      .parts = self->blocks,
                      .fill = fill,
                      .argument = self};
    IRR_TRY(irr_filter_weights_prepare(node, self->phases, &self->weights));
    claim_memory(node, self);
    return IRR_OK;
}

void irr_offer_masked_depthwise(const irr_node *node, irr_offers *offers) {
    static const irr_impl packed = {
        .name = "masked-depthwise", .prepare = prepare, .run = run, .packed_inputs = 1 << 1, .pitched = true};
    static const irr_impl unpacked = {
        .name = "masked-depthwise", .prepare = prepare, .run = run, .pitched = true};
    const double cost = irr_cycles(node, (irr_work){.vector_steps = node->flops / 3 / irr_node_lanes(node),
                                                    .bytes = 2 * (double)irr_bytes(node->out[0])});
    irr_filter_add_offer(node, offers,
                         (irr_offer){.impl = node->in[1]->constant ? &packed : &unpacked,
                                     .input_layout = IRR_CHANNELS_LAST,
                                     .output_layout = IRR_CHANNELS_LAST,
                                     .cost = cost},
                         true);
}
