/* Planning for planar.h: blocks, weights and offers. */
#include "layers/convolution/engines/planar.h"
#include "layers/convolution/engines/planar_run.h"
#include <math.h>

enum {
    MOST_CHANNELS = 16,
    LEAST_WIDTH = 4,
    BLOCK_BYTES = 24 << 10,
    BLOCK_UNIT = 32,
    MOST_ROWS = 16,
    CHAINED_ROWS = 4,
    MOST_PADDING = 256
};

static void pack_term(const irr_planar *self, const void *source, int64_t group, int64_t first, int64_t plane,
                      float *packed) {
    const irr_conv *conv = self->phases;
    for (int64_t c = 0; c < conv->out_channels; c++) {
        const int64_t index = first + c * conv->weights.out + (plane << self->pairs) * conv->weights.in;
        if (self->pairs) {
            const int16_t *low = (const int16_t *)source + index;
            irr_interleave_pairs(low, 2 * plane + 1 < conv->in_channels ? low + conv->weights.in : NULL, 1,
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
    const irr_planar *self = argument;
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

static irr_reach reach_of(const irr_filter *filter, int axis) {
    const irr_filter_axis *a = &filter->axes[axis];
    const int64_t pad = irr_max(a->pad, 0), rest = irr_max(irr_filter_extent(a) - 1 - a->pad, 0);
    return filter->transposed ? (irr_reach){rest / a->stride, irr_ceil_div(pad, a->stride)}
                              : (irr_reach){pad, rest};
}

static irr_planar describe(const irr_node *node, const irr_filter *f) {
    irr_planar self = {.filter = f,
                       .pairs = node->in[0]->type == IRR_I16,
                       .down = reach_of(f, 1),
                       .across = reach_of(f, 2),
                       .slices = f->axes[0].kernel,
                       .features = irr_node_features(node)};
    self.planes = self.pairs ? irr_ceil_div(f->src_channels, 2) : f->src_channels;
    const int64_t halo = self.down.before + self.down.after,
                  width = irr_ceil_div(f->axes[2].dst, f->axes[2].stride);
    const int64_t room = BLOCK_BYTES / (int64_t)sizeof(float) / self.planes / self.slices;
    const int64_t widest = irr_max(room / (3 * halo + 1) / BLOCK_UNIT, 2) * BLOCK_UNIT;
    self.cells = irr_round_up(irr_ceil_div(width, irr_ceil_div(width, widest)), BLOCK_UNIT);
    self.rows = irr_clamp(irr_max(room / self.cells - halo, 2 * halo), 1, MOST_ROWS);
    const int lanes = irr_node_lanes(node);
    self.pitch = irr_round_up(self.cells + self.across.before + self.across.after, lanes);
    self.lead = irr_round_up(self.across.before, lanes) - self.across.before;
    /* An odd number of cache lines, so that the planes fall into different sets. */
    self.plane = (irr_ceil_div((self.rows + halo) * self.pitch, 16) | 1) * 16;
    return self;
}

static irr_status list_terms(irr_region *region, irr_planar *self) {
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

static void split_epilogue(irr_planar *self, const irr_epilogue *steps) {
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
    const irr_filter *f = node->params;
    irr_planar *self = node->state = IRR_NEW(node->graph->region, irr_planar, 1);
    IRR_ALLOCATED(self);
    *self = describe(node, f);
    IRR_ALLOCATED(self->phases = irr_filter_phases(node));
    IRR_TRY(list_terms(node->graph->region, self));
    self->in = irr_value_strides(node->in[0]);
    self->out = irr_value_strides(node->out[0]);
    self->residual = irr_residual_strides(node);
    const bool simple = !f->transposed && f->groups == 1 && f->axes[0].src == 1;
    self->prefetches_input = simple && !irr_stays_cached(node->in[0]);
    self->prefetches_output = simple && !irr_stays_cached(node->out[0]);
    split_epilogue(self, &irr_fusion_of(node)->steps);
    self->copy = IRR_KERNELS_FOR(irr_copy_kernels, self->features);
    const int64_t count = irr_filter_phase_count(f), size = sizeof(float);
    node->scratch_bytes =
        irr_size_mul(irr_size_add(irr_size_mul(self->slices * self->planes, self->plane),
                                  irr_axis_phases(f, 2) * f->dst_channels * self->cells + self->lead),
                     size);
    self->weights.packing =
        (irr_packing){.bytes = f->groups * self->first_term[count] * f->dst_channels * size,
                      .parts = f->groups * count,
                      .fill = fill,
                      .argument = self};
    return irr_filter_weights_prepare(node, self->phases, &self->weights);
}

/* A large tensor can stay in the cache only inside a chain, which is channels-last. */
static double spilled_bytes(const irr_value *value, irr_layout layout) {
    return layout == IRR_PLAIN && !irr_stays_cached(value) ? 2 * (double)irr_bytes(value) : 0;
}

static double cost_of(const irr_node *node, const irr_planar *self, const irr_layout layouts[2]) {
    const irr_filter *f = self->filter;
    const irr_conv first = irr_filter_phase(f, 0);
    const int64_t lanes = irr_node_lanes(node), halo = self->down.before + self->down.after;
    const double rows = (double)(f->batch * f->groups) * (double)(first.output[0] * first.output[1]);
    const double vectors = (double)irr_ceil_div(first.output[2], lanes);
    const double terms = rows * (double)(f->taps * self->planes);
    const double products =
        fmax(irr_cycles(node, (irr_work){.multiply_adds =
                                             terms * vectors * (1.06 * (double)f->dst_channels + 0.77)}),
             irr_cycles(node, (irr_work){.waits = terms}));
    const double copying = (vectors * (layouts[0] == IRR_PLAIN ? 2 : 4) + 4) *
                           (double)(self->planes * self->slices) * (double)(self->rows + halo) /
                           (double)self->rows;
    const irr_work rest = {
        .vector_steps = rows * copying,
        .scalar_steps = 0.7 * (double)irr_count(node->out[0]),
        .bytes = spilled_bytes(node->in[0], layouts[0]) + spilled_bytes(node->out[0], layouts[1]),
        .weight_bytes = (double)irr_count(node->in[1]) * sizeof(float),
        .calls = rows * (double)(irr_filter_phase_count(f) * irr_ceil_div(first.output[2], self->cells))};
    return products + irr_cycles(node, rest);
}

static bool suits(const irr_node *node, const irr_filter *filter) {
    const bool pairs = node->in[0]->type == IRR_I16 && filter->transposed;
    if ((node->in[0]->type != IRR_F32 && !pairs) || filter->src_labels_port ||
        filter->border != IRR_BORDER_ZERO)
        return false;
    for (int axis = 0; axis < IRR_FILTER_AXES; axis++)
        if (!filter->transposed && filter->axes[axis].stride > 1)
            return false;
    for (int axis = 1; axis < IRR_FILTER_AXES; axis++)
        if (reach_of(filter, axis).before + reach_of(filter, axis).after > MOST_PADDING)
            return false;
    return pairs || (filter->dst_channels <= MOST_CHANNELS && filter->axes[2].src >= LEAST_WIDTH);
}

void irr_offer_planar(const irr_node *node, irr_offers *offers) {
    static const irr_impl packed = {.name = "planar",
                                    .prepare = prepare,
                                    .run = irr_planar_run,
                                    .packed_inputs = 1 << 1,
                                    .pitched = true,
                                    .rows = irr_planar_rows,
                                    .rows_needed = irr_filter_rows_needed};
    static const irr_impl unpacked = {
        .name = "planar", .prepare = prepare, .run = irr_planar_run, .pitched = true};
    const irr_filter *filter = node->params;
    if (!suits(node, filter))
        return;
    const irr_planar self = describe(node, filter);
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
                        .granule = (int)(irr_min(self.rows, CHAINED_ROWS) * irr_axis_phases(filter, 1))},
            false);
}
