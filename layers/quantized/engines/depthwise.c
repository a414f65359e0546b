/* An integer filter with one channel in each group. A panel is a strip of IRR_SUMS_WIDTH channels. */
#include "layers/kernels/integer/depthwise.h"
#include "layers/quantized/engines/engine.h"
#include <math.h>
#include <string.h>

enum { STRIP = IRR_SUMS_WIDTH, BLOCK_PIXELS = 56 };

typedef struct format {
    int64_t lanes, stack, stacks;
    int64_t strip_words; /* the sums of a strip's weights, and then those */
} format;

typedef struct depthwise {
    irr_byte_phase phase;
    const irr_byte_depthwise_kernels *kernels;
    format format;
    const int32_t *packed, *start;
    const uint8_t *zeros;
    int64_t sums, rows, stacked; /* in the scratch */
} depthwise;

static int64_t kernel_rows(const irr_conv *conv) {
    return conv->kernel[2] ? conv->kernel[0] * conv->kernel[1] : 0;
}

static void compute(const irr_call *call, const irr_byte_phase *phase, const irr_area *area, int64_t first,
                    int64_t past) {
    const depthwise *self = (const depthwise *)phase;
    const irr_conv *conv = &phase->conv;
    const int64_t left = area->x * conv->stride[2] - conv->pad[2],
                  columns = irr_conv_span(conv, 2, area->width);
    const int64_t before = irr_clamp(-left, 0, columns), start = irr_clamp(left, 0, conv->input[2]);
    const int64_t inside = irr_clamp(left + columns, start, conv->input[2]) - start;
    const uint8_t **rows = (const uint8_t **)((char *)call->scratch + self->rows);
    irr_byte_depthwise job = {.rows = rows,
                              .height = area->height,
                              .kernel_rows = kernel_rows(conv),
                              .kernel_columns = conv->kernel[2],
                              .pixel = irr_byte_input_pitch(call->node, conv),
                              .before = before,
                              .inside = inside,
                              .after = columns - before - inside,
                              .width = area->width,
                              .stride = conv->stride[2],
                              .dilation = conv->dilation[2],
                              .stack = (int)self->format.stack,
                              .stacked = (int32_t *)((char *)call->scratch + self->stacked),
                              .sums = (int32_t *)((char *)call->scratch + self->sums)};
    for (int64_t y = area->y; job.kernel_rows && y < area->y + area->height; y++)
        for (int64_t kz = 0; kz < conv->kernel[0]; kz++)
            for (int64_t ky = 0; ky < conv->kernel[1]; ky++) {
                const int64_t z = irr_conv_source(
                    conv, 0, area->z * conv->stride[0] + kz * conv->dilation[0] - conv->pad[0]);
                const int64_t row =
                    irr_conv_source(conv, 1, y * conv->stride[1] + ky * conv->dilation[1] - conv->pad[1]);
                const int64_t pixel =
                    ((area->image * conv->input[0] + z) * conv->input[1] + row) * conv->input[2] + start;
                *rows++ = z < 0 || row < 0 ? NULL : (const uint8_t *)call->in[0] + pixel * job.pixel;
            }
    for (int64_t strip = first; strip < past; strip++) {
        job.channel = strip * STRIP;
        job.channels = irr_min(STRIP, conv->groups - job.channel);
        job.zeros = self->zeros + job.channel;
        job.start = self->start + job.channel;
        job.weights = self->packed + strip * self->format.strip_words + STRIP;
        self->kernels->convolve(&job);
        irr_byte_phase_store(call, phase, area, 0, area->height * area->width, job.channel, job.channels,
                             irr_sums_rows(job.sums, IRR_HELD_SUMS));
    }
}

/* ---- Weights ---- */

typedef struct packer {
    const irr_conv *conv;
    const format *format;
    const irr_byte_filter *filter;
} packer;

static int32_t weight_zero(const irr_byte_filter *filter, int64_t channel) {
    return filter->weight_zeros ? (int32_t)filter->weight_zeros[channel] : 0;
}

static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    const packer *self = argument;
    const irr_conv *conv = self->conv;
    const format *f = self->format;
    const int64_t bits = 32 / f->stack, size = irr_type_size(type), columns = conv->kernel[2];
    memset((int32_t *)packed + begin * f->strip_words, 0,
           (size_t)((end - begin) * f->strip_words) * sizeof(int32_t));
    for (int64_t tap = 0; tap < irr_conv_taps(conv); tap++) {
        const int64_t origin = irr_conv_tap_offset(conv, tap), row = tap / columns;
        const int64_t place = (row / f->stack * columns + tap % columns) * f->lanes,
                      shift = row % f->stack * bits;
        for (int64_t c = begin * STRIP; c < irr_min(end * STRIP, conv->groups); c++) {
            const int8_t code = irr_byte_weight(source, size, origin + c * conv->weights.group,
                                                self->filter->weight_offsets[c]);
            int32_t *strip = (int32_t *)packed + c / STRIP * f->strip_words;
            const int64_t lane = c & (f->lanes - 1), vector = (c % STRIP - lane) * f->stacks * columns;
            strip[c % STRIP] += code;
            ((uint32_t *)strip)[STRIP + vector + place + lane] |=
                ((uint32_t)(code - weight_zero(self->filter, c)) & ((1U << bits) - 1)) << shift;
        }
    }
}

static int32_t weight_sum(const irr_byte_phase *phase, int64_t channel) {
    const depthwise *self = (const depthwise *)phase;
    return self->packed[channel / STRIP * self->format.strip_words + channel % STRIP];
}

/* ---- Planning ---- */

/* Weights less their zero points need 16 bits. */
static depthwise describe(const irr_node *node, const irr_conv *conv) {
    depthwise self = {
        .phase = {.conv = *conv, .panels = irr_ceil_div(conv->groups, STRIP), .compute = compute},
        .kernels = IRR_DOT_KERNELS_FOR(irr_byte_depthwise_kernels, irr_node_features(node))};
    format *f = &self.format;
    f->lanes = irr_node_lanes(node);
    f->stack = ((const irr_byte_filter *)node->params)->weight_zeros ? 2 : self.kernels->most_stack;
    f->stacks = irr_ceil_div(kernel_rows(conv), f->stack);
    f->strip_words = STRIP * (1 + f->stacks * conv->kernel[2]);
    irr_byte_phase_cut(&self.phase, BLOCK_PIXELS, 1);
    return self;
}

static irr_byte_estimate estimate(const irr_node *node, const irr_conv *conv) {
    const irr_byte_filter *filter = node->params;
    bool fits = irr_conv_is_depthwise(conv) && !filter->zero_port && conv->border == IRR_BORDER_ZERO;
    for (int64_t c = 0; fits && filter->weight_zeros && c < conv->groups; c++)
        fits = filter->weight_zeros[c] == (float)weight_zero(filter, c);
    if (!fits)
        return (irr_byte_estimate){INFINITY, 0};
    const depthwise self = describe(node, conv);
    irr_work work = irr_byte_work(node, conv);
    work.vector_steps +=
        (double)(conv->batch * irr_conv_pixels(conv)) *
        (double)irr_ceil_div(conv->groups, self.format.lanes) *
        ((double)(kernel_rows(conv) * conv->stride[2]) + (double)(self.format.stacks * conv->kernel[2]) / 2);
    return (irr_byte_estimate){irr_cycles(node, work), 1};
}

static irr_status find_starts(irr_node *node, depthwise *self) {
    const irr_byte_filter *filter = node->params;
    const irr_conv *conv = &self->phase.conv;
    uint8_t *zeros = IRR_NEW(node->graph->region, uint8_t, self->phase.panels * STRIP);
    int32_t *start = IRR_NEW(node->graph->region, int32_t, self->phase.panels * STRIP);
    IRR_ALLOCATED(zeros && start);
    for (int64_t c = 0; c < conv->groups; c++) {
        zeros[c] = (uint8_t)irr_zero_code(filter->zeros, c);
        start[c] = (weight_sum(&self->phase, c) - (int32_t)irr_conv_taps(conv) * weight_zero(filter, c)) *
                   ((self->format.stack == 4 ? self->kernels->centre : 0) - zeros[c]);
    }
    self->zeros = zeros;
    self->start = start;
    return IRR_OK;
}

static irr_status prepare(irr_node *node, const irr_conv *conv, const irr_byte_phase **phase) {
    const irr_byte_filter *filter = node->params;
    const depthwise described = describe(node, conv);
    depthwise *self = irr_region_copy(node->graph->region, &described, sizeof described);
    IRR_ALLOCATED(self);
    *phase = &self->phase;
    const format *f = &self->format;
    const int64_t word = sizeof(int32_t), height = self->phase.height, width = self->phase.width;
    int64_t used = 0;
    self->sums = irr_byte_scratch(node, &used, height * width * STRIP * word);
    self->rows = irr_byte_scratch(node, &used, height * kernel_rows(conv) * (int64_t)sizeof(void *));
    self->stacked = irr_byte_scratch(
        node, &used, irr_size_mul(irr_conv_span(conv, 2, width), f->stacks * f->lanes * word));
    const irr_packing packing = {
        {{filter->weight_zeros, filter->weight_zeros ? conv->groups * (int64_t)sizeof(float) : 0}},
        self->phase.panels * f->strip_words * word,
        self->phase.panels,
        .fill = fill,
        .argument = &(packer){conv, f, filter}};
    IRR_TRY(irr_byte_pack(node, conv, packing, (const void **)&self->packed));
    IRR_TRY(find_starts(node, self));
    return irr_byte_phase_finish(node, &self->phase, weight_sum);
}

const irr_byte_engine irr_byte_depthwise_engine = {estimate, prepare};
