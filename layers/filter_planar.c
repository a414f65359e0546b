/* Backward-data, and forward convolution of stride 1, with pixels in the vector lanes: for few output
 * channels, and for i16.
 *
 * A cell is one pixel of each phase. The source of a block of cells is copied into zero-padded planes. Each
 * row of the output is then computed phase by phase, and a transposition weaves the phases together. */
#include "layers/filter_phases.h"
#include "layers/kernels/copy.h"
#include "layers/kernels/planar.h"
#include <math.h>
#include <string.h>

enum {
    MOST_CHANNELS = 16,
    LEAST_WIDTH = 4,
    BLOCK_BYTES = 24 << 10,
    BLOCK_UNIT = 32,
    MOST_ROWS = 16,
    CHAINED_ROWS = 4,
    MOST_PADDING = 256
};

/* Cell i reads source positions from i - before to i + after. */
typedef struct reach {
    int64_t before, after;
} reach;

typedef struct planar {
    const irr_filter *filter;
    const irr_conv *phases;
    bool pairs;
    int64_t planes; /* per group and slice: channels, or pairs of them */
    reach down, across;
    int64_t rows, cells; /* of a block */
    int64_t pitch, plane, slices;
    int64_t *first_term; /* of each phase, and the total */
    int64_t *offsets;
    irr_strides in, out, residual;
    irr_epilogue epilogue; /* what the kernel leaves to do, after its bias and clamp */
    const float *gain, *bias;
    const irr_activation *clamp;
    irr_filter_weights weights;
    const irr_copy_kernels *copy;
    irr_isa isa;
} planar;

/* The cells [x, x + cells) of one group, from the row of cells `y` on. */
typedef struct block {
    const irr_call *call;
    const planar *self;
    int64_t image, group, z, y, x, cells;
    float *source, *results;
} block;

static void interleave_pairs(const int16_t *low, const int16_t *high, int64_t count, float *dst) {
    for (int64_t i = 0; i < count; i++)
        memcpy(dst + i, (int16_t[]){low[i], (int16_t)(high ? high[i] : 0)}, sizeof *dst);
}

/* `count` pixels from `pixel` on, into a row of each plane. */
static void copy_pixels(const block *b, int64_t pixel, int64_t count, float *dst) {
    const planar *self = b->self;
    const int64_t channels = self->filter->src_channels;
    const int64_t first = b->image * self->in.image + irr_channel_offset(&self->in, b->group * channels) +
                          pixel * self->in.pixel;
    if (self->pairs) {
        for (int64_t c = 0; c < channels; c += 2, dst += self->plane) {
            const int16_t *low = (const int16_t *)b->call->in[0] + first + c * self->in.group;
            interleave_pairs(low, c + 1 < channels ? low + self->in.group : NULL, count, dst);
        }
        return;
    }
    const bool plain = b->call->node->in[0]->layout == IRR_PLAIN;
    (plain ? self->copy->copy : self->copy->transpose)(
        &(irr_copy_rows){(const float *)b->call->in[0] + first, dst, plain ? self->in.group : self->in.pixel,
                         self->plane, channels, count});
}

static void clear_columns(const planar *self, float *row, int64_t begin, int64_t end) {
    for (int64_t x = begin; x < end; x++)
        for (int64_t p = 0; p < self->planes; p++)
            row[p * self->plane + x] = 0;
}

/* The source rows [top, bottom) are all that the block's output rows read. */
static void copy_source(const block *b, const irr_conv *phase, int64_t top, int64_t bottom) {
    const planar *self = b->self;
    const int64_t left = b->x - self->across.before,
                  width = b->cells + self->across.before + self->across.after;
    const int64_t begin = irr_clamp(-left, 0, width), end = irr_clamp(phase->input[2] - left, begin, width);
    for (int64_t slice = 0; slice < phase->kernel[0]; slice++) {
        const int64_t z = irr_conv_source(phase, 0, b->z + slice * phase->dilation[0] - phase->pad[0]);
        for (int64_t y = top; y < bottom; y++) {
            float *row =
                b->source + slice * self->planes * self->plane + (y - b->y + self->down.before) * self->pitch;
            const bool exists = z >= 0 && irr_conv_source(phase, 1, y) >= 0 && begin < end;
            clear_columns(self, row, 0, exists ? begin : width);
            if (!exists)
                continue;
            copy_pixels(b, (z * phase->input[1] + y) * phase->input[2] + left + begin, end - begin,
                        row + begin);
            clear_columns(self, row, end, width);
        }
    }
}

/* Turns results [phase][channel][cell] into `count` pixels of the output. */
static void weave(const block *b, float *dst, int64_t count) {
    const planar *self = b->self;
    const int64_t phases = irr_axis_phases(self->filter, 2), channels = self->filter->dst_channels;
    const int64_t whole = count / phases, stride = self->cells, pixel = self->out.pixel;
    const bool plain = b->call->node->out[0]->layout == IRR_PLAIN;
    if (!plain && pixel == channels) {
        self->copy->transpose(
            &(irr_copy_rows){b->results, dst, stride, phases * pixel, whole, phases * channels});
    } else if (!plain) {
        for (int64_t p = 0; p < phases; p++)
            self->copy->transpose(&(irr_copy_rows){b->results + p * channels * stride, dst + p * pixel,
                                                   stride, phases * pixel, whole, channels});
    } else {
        for (int64_t c = 0; c < channels; c++)
            self->copy->transpose(&(irr_copy_rows){b->results + c * stride, dst + c * self->out.group,
                                                   channels * stride, phases * pixel, whole, phases});
    }
    for (int64_t x = whole * phases; x < count; x++)
        for (int64_t c = 0; c < channels; c++)
            memcpy(dst + x * pixel + irr_channel_offset(&self->out, c),
                   b->results + (x % phases * channels + c) * stride + whole, sizeof *dst);
}

static int64_t place_of(const block *b, const irr_strides *strides, int64_t pixel) {
    return b->image * strides->image + irr_channel_offset(strides, b->group * b->self->filter->dst_channels) +
           pixel * strides->pixel;
}

/* Without a residual, the epilogue is applied to the results, where the lanes are full. */
static void finish_results(const block *b, float *results) {
    const planar *self = b->self;
    const int64_t channels = self->filter->dst_channels;
    const irr_epilogue_rows rows = {.src = results,
                                    .dst = results,
                                    .src_stride = self->cells,
                                    .dst_stride = self->cells,
                                    .rows = channels,
                                    .length = b->cells,
                                    .channel = b->group * channels};
    IRR_KERNELS_FOR(irr_epilogue_kernels, self->isa)->planes(&self->epilogue, &rows);
}

static void finish_output(const block *b, float *dst, int64_t pixel, int64_t count) {
    const planar *self = b->self;
    const irr_epilogue_kernels *kernels = IRR_KERNELS_FOR(irr_epilogue_kernels, self->isa);
    const int64_t channels = self->filter->dst_channels;
    const bool plain = b->call->node->out[0]->layout == IRR_PLAIN;
    const int64_t stride = plain ? self->out.group : self->out.pixel;
    const irr_epilogue_rows rows = {.src = dst,
                                    .dst = dst,
                                    .src_stride = stride,
                                    .dst_stride = stride,
                                    .residual =
                                        irr_residual_data(b->call) + place_of(b, &self->residual, pixel),
                                    .residual_stride = plain ? self->residual.group : self->residual.pixel,
                                    .rows = plain ? channels : count,
                                    .length = plain ? count : channels,
                                    .channel = b->group * channels};
    (plain ? kernels->planes : kernels->pixels)(&self->epilogue, &rows);
}

static void compute_row(const block *b, int64_t z, int64_t y) {
    const planar *self = b->self;
    const irr_filter *f = self->filter;
    const irr_planar_kernels *kernels = IRR_KERNELS_FOR(irr_planar_kernels, self->isa);
    const int64_t down = irr_axis_phases(f, 1), across = irr_axis_phases(f, 2);
    const int64_t first = (z % irr_axis_phases(f, 0) * down + y % down) * across;
    const float *weights = irr_filter_weights_of(b->call, &self->weights);
    for (int64_t p = 0; p < across; p++) {
        const int64_t *term = &self->first_term[first + p];
        const irr_planar_row row = {
            .src = b->source + (y / down - b->y) * self->pitch,
            .weights =
                weights + (b->group * self->first_term[irr_filter_phase_count(f)] + *term) * f->dst_channels,
            .offsets = self->offsets + *term,
            .terms = term[1] - term[0],
            .channels = f->dst_channels,
            .length = b->cells,
            .dst = b->results + p * f->dst_channels * self->cells,
            .dst_stride = self->cells,
            .bias = self->bias ? self->bias + b->group * f->dst_channels : NULL,
            .clamp = self->clamp};
        (self->pairs ? kernels->pairs : kernels->floats)(&row);
        if ((self->epilogue.activation.kind || self->epilogue.scale) && !self->epilogue.residual)
            finish_results(b, row.dst);
    }
    const int64_t pixel = (z * f->axes[1].dst + y) * f->axes[2].dst + b->x * across;
    const int64_t count = irr_min(b->cells * across, f->axes[2].dst - b->x * across);
    float *dst = (float *)b->call->out[0] + place_of(b, &self->out, pixel);
    weave(b, dst, count);
    if (self->epilogue.residual)
        finish_output(b, dst, pixel, count);
}

/* The source rows that output rows [begin, end) of a slice read, those in the padding included. */
static void find_rows(const planar *self, const irr_conv *slice, int64_t begin, int64_t end, int64_t *top,
                      int64_t *bottom) {
    const int64_t down = irr_axis_phases(self->filter, 1), across = irr_axis_phases(self->filter, 2);
    *top = INT64_MAX;
    *bottom = INT64_MIN;
    for (int64_t y = begin; y < end; y++) {
        const irr_conv *phase = slice + y % down * across;
        if (!phase->kernel[1])
            continue;
        *top = irr_min(*top, y / down - phase->pad[1]);
        *bottom =
            irr_max(*bottom, y / down - phase->pad[1] + (phase->kernel[1] - 1) * phase->dilation[1] + 1);
    }
}

static void slice_rows(const irr_call *call, int64_t image, int64_t z, int64_t begin, int64_t end) {
    const planar *self = call->node->state;
    const irr_filter *f = self->filter;
    const int64_t deep = irr_axis_phases(f, 0), down = irr_axis_phases(f, 1), width = self->phases->output[2];
    const irr_conv *slice = self->phases + z % deep * down * irr_axis_phases(f, 2);
    block b = {.call = call, .self = self, .image = image, .z = z / deep, .results = call->scratch};
    b.source = b.results + irr_axis_phases(f, 2) * f->dst_channels * self->cells;
    for (int64_t first = begin, past, top, bottom; first < end; first = past) {
        b.y = first / down;
        past = irr_min((b.y + self->rows) * down, end);
        find_rows(self, slice, first, past, &top, &bottom);
        for (b.x = 0; b.x < width; b.x += self->cells)
            for (b.group = 0; b.group < f->groups; b.group++) {
                b.cells = irr_min(self->cells, width - b.x);
                copy_source(&b, slice, top, bottom);
                for (int64_t y = first; y < past; y++)
                    compute_row(&b, z, y);
            }
    }
}

static void rows(const irr_call *call, int64_t image, int64_t begin, int64_t end) {
    slice_rows(call, image, 0, begin, end);
}

static irr_status run(const irr_call *call) {
    const planar *self = call->node->state;
    irr_filter_weights_refresh(call, &self->weights);
    irr_filter_run_rows(call, self->rows * irr_axis_phases(self->filter, 1), slice_rows);
    return IRR_OK;
}

/* ---- Planning ---- */

static void pack_term(const planar *self, const void *source, int64_t group, int64_t first, int64_t plane,
                      float *packed) {
    const irr_conv *conv = self->phases;
    for (int64_t c = 0; c < conv->out_channels; c++) {
        const int64_t index = first + c * conv->weights.out + (plane << self->pairs) * conv->weights.in;
        if (self->pairs) {
            const int16_t *low = (const int16_t *)source + index;
            interleave_pairs(low, 2 * plane + 1 < conv->in_channels ? low + conv->weights.in : NULL, 1,
                             packed + c);
        } else {
            packed[c] = ((const float *)source)[index] *
                        (self->gain ? self->gain[group * conv->out_channels + c] : 1);
        }
    }
}

/* Into [group][phase][tap][plane][channel]. A part is one phase of one group. */
static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    (void)type;
    const planar *self = argument;
    const int64_t count = irr_filter_phase_count(self->filter);
    for (int64_t part = begin; part < end; part++) {
        const int64_t group = part / count;
        const irr_conv *phase = &self->phases[part % count];
        float *next = (float *)packed + (group * self->first_term[count] + self->first_term[part % count]) *
                                            phase->out_channels;
        for (int64_t tap = 0; tap < irr_conv_taps(phase); tap++) {
            const int64_t first = group * phase->weights.group + irr_conv_tap_offset(phase, tap);
            for (int64_t plane = 0; plane < self->planes; plane++, next += phase->out_channels)
                pack_term(self, source, group, first, plane, next);
        }
    }
}

static reach reach_of(const irr_filter *filter, int axis) {
    const irr_filter_axis *a = &filter->axes[axis];
    const int64_t pad = irr_max(a->pad, 0), rest = irr_max(irr_filter_extent(a) - 1 - a->pad, 0);
    return filter->transposed ? (reach){rest / a->stride, irr_ceil_div(pad, a->stride)} : (reach){pad, rest};
}

static planar describe(const irr_node *node, const irr_filter *f) {
    planar self = {.filter = f,
                   .pairs = node->in[0]->type == IRR_I16,
                   .down = reach_of(f, 1),
                   .across = reach_of(f, 2),
                   .slices = f->axes[0].kernel,
                   .isa = irr_node_isa(node)};
    self.planes = self.pairs ? irr_ceil_div(f->src_channels, 2) : f->src_channels;
    const int64_t halo = self.down.before + self.down.after,
                  width = irr_ceil_div(f->axes[2].dst, f->axes[2].stride);
    const int64_t room = BLOCK_BYTES / (int64_t)sizeof(float) / self.planes / self.slices;
    const int64_t widest = irr_max(room / (3 * halo + 1) / BLOCK_UNIT, 2) * BLOCK_UNIT;
    self.cells = irr_round_up(irr_ceil_div(width, irr_ceil_div(width, widest)), BLOCK_UNIT);
    self.rows = irr_clamp(irr_max(room / self.cells - halo, 2 * halo), 1, MOST_ROWS);
    self.pitch = self.cells + self.across.before + self.across.after;
    /* An odd number of cache lines, so that the planes fall into different sets. */
    self.plane = (irr_ceil_div((self.rows + halo) * self.pitch, 16) | 1) * 16;
    return self;
}

static irr_status list_terms(irr_region *region, planar *self) {
    const int64_t count = irr_filter_phase_count(self->filter);
    IRR_ALLOCATED(self->first_term = IRR_NEW(region, int64_t, count + 1));
    IRR_ALLOCATED(self->offsets = IRR_NEW(region, int64_t, self->filter->taps * self->planes));
    int64_t term = 0;
    for (int64_t i = 0; i < count; self->first_term[++i] = term) {
        const irr_conv *phase = &self->phases[i];
        for (int64_t tap = 0; tap < irr_conv_taps(phase); tap++) {
            const int64_t line = tap / phase->kernel[2], slice = line / phase->kernel[1];
            const int64_t y =
                line % phase->kernel[1] * phase->dilation[1] - phase->pad[1] + self->down.before;
            const int64_t x =
                tap % phase->kernel[2] * phase->dilation[2] - phase->pad[2] + self->across.before;
            for (int64_t plane = 0; plane < self->planes; plane++)
                self->offsets[term++] = (slice * self->planes + plane) * self->plane + y * self->pitch + x;
        }
    }
    return IRR_OK;
}

static void split_epilogue(planar *self, const irr_epilogue *steps) {
    self->gain = steps->gain;
    self->bias = steps->bias;
    self->epilogue = *steps;
    self->epilogue.gain = self->epilogue.bias = NULL;
    if (steps->activation.kind == IRR_ACT_CLAMP && steps->residual != IRR_RESIDUAL_EARLY) {
        self->clamp = &steps->activation;
        self->epilogue.activation.kind = IRR_ACT_NONE;
    }
}

static irr_status prepare(irr_node *node) {
    irr_filter *f = IRR_NEW(node->graph->region, irr_filter, 1);
    planar *self = node->state = IRR_NEW(node->graph->region, planar, 1);
    IRR_ALLOCATED(f && self);
    *f = irr_filter_of(node);
    *self = describe(node, f);
    IRR_ALLOCATED(self->phases = irr_filter_phases(node));
    IRR_TRY(list_terms(node->graph->region, self));
    self->in = irr_value_strides(node->in[0]);
    self->out = irr_value_strides(node->out[0]);
    self->residual = irr_residual_value(node) ? irr_value_strides(irr_residual_value(node)) : self->out;
    split_epilogue(self, &irr_fusion_of(node)->steps);
    self->copy = IRR_KERNELS_FOR(irr_copy_kernels, self->isa);
    const int64_t count = irr_filter_phase_count(f), size = sizeof(float);
    node->scratch_bytes = irr_size_mul(irr_size_add(irr_size_mul(self->slices * self->planes, self->plane),
                                                    irr_axis_phases(f, 2) * f->dst_channels * self->cells),
                                       size);
    self->weights.packing =
        (irr_packing){.format = 'p',
                      .bytes = f->groups * self->first_term[count] * f->dst_channels * size,
                      .parts = f->groups * count,
                      .fill = fill,
                      .argument = self};
    return irr_filter_weights_prepare(node, &self->weights);
}

/* A large tensor can stay in the cache only inside a chain, which is channels-last. */
static double spill_cycles(const irr_value *value, irr_layout layout) {
    return layout == IRR_PLAIN && !irr_stays_cached(value) ? irr_cost_of_bytes(irr_bytes(value)) * 2 : 0;
}

static double cost_of(const irr_node *node, const planar *self, const irr_layout layouts[2]) {
    const irr_filter *f = self->filter;
    const irr_conv first = irr_filter_phase(f, 0);
    const int64_t lanes = irr_isa_lanes(self->isa), halo = self->down.before + self->down.after;
    const double rows = (double)(f->batch * f->groups) * (double)(first.output[0] * first.output[1]);
    const double vectors = (double)irr_ceil_div(first.output[2], lanes);
    const double products =
        fmax(vectors * (0.55 * (double)f->dst_channels + 0.4), 4) * (double)(f->taps * self->planes);
    const double copying = (vectors * (layouts[0] == IRR_PLAIN ? 2 : 4) + 4) *
                           (double)(self->planes * self->slices) * (double)(self->rows + halo) /
                           (double)self->rows;
    const double calls =
        100.0 * (double)(irr_filter_phase_count(f) * irr_ceil_div(first.output[2], self->cells));
    const double spilling = spill_cycles(node->in[0], layouts[0]) + spill_cycles(node->out[0], layouts[1]);
    return rows * (products + copying + calls) + 0.7 * (double)irr_count(node->out[0]) + spilling +
           irr_weight_cycles(irr_count(node->in[1]));
}

void irr_offer_planar(const irr_node *node, irr_offers *offers) {
    static const irr_impl packed = {.name = "planar",
                                    .prepare = prepare,
                                    .run = run,
                                    .packed_inputs = 1 << 1,
                                    .pitched = true,
                                    .rows = rows,
                                    .rows_needed = irr_filter_rows_needed};
    static const irr_impl unpacked = {.name = "planar", .prepare = prepare, .run = run, .pitched = true};
    const irr_filter filter = irr_filter_of(node);
    const planar self = describe(node, &filter);
    const bool suits =
        self.pairs || (filter.dst_channels <= MOST_CHANNELS && filter.axes[2].src >= LEAST_WIDTH);
    if (!suits || self.down.before + self.down.after > MOST_PADDING ||
        self.across.before + self.across.after > MOST_PADDING)
        return;
    static const irr_layout layouts[][2] = {{IRR_PLAIN, IRR_PLAIN},
                                            {IRR_CHANNELS_LAST, IRR_CHANNELS_LAST},
                                            {IRR_CHANNELS_LAST, IRR_PLAIN},
                                            {IRR_PLAIN, IRR_CHANNELS_LAST}};
    for (int i = 0; i < (self.pairs || self.filter->groups > 1 ? 1 : IRR_LENGTH(layouts)); i++)
        irr_filter_add_offer(
            node, offers,
            (irr_offer){.impl = node->in[1]->constant ? &packed : &unpacked,
                        .input_layout = layouts[i][0],
                        .output_layout = layouts[i][1],
                        .cost = cost_of(node, &self, layouts[i]),
                        .granule = (int)(irr_min(self.rows, CHAINED_ROWS) * irr_axis_phases(&filter, 1))},
            false);
}
