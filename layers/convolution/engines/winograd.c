/* Chooses the tiling of a Winograd convolution, and estimates its cost. */
#include "layers/common/tile_cost.h"
#include "layers/convolution/engines/winograd_engine.h"
#include <math.h>

static bool tile_axis(const irr_conv *conv, int axis, irr_tiling *result) {
    const int64_t stride = conv->stride[axis], dilation = conv->dilation[axis], span = result->m * dilation;
    if (stride > 1 && dilation > 1)
        return false;
    result->parts = 0;
    for (int64_t phase = 0; phase < irr_min(stride, conv->kernel[axis]); phase++)
        for (int64_t tap = phase; tap < conv->kernel[axis]; tap += result->r * stride) {
            if (result->parts == IRR_WINOGRAD_MAX_PARTS)
                return false;
            result->taps[result->parts] =
                (int)irr_min(irr_ceil_div(conv->kernel[axis] - tap, stride), result->r);
            result->first_tap[result->parts++] = tap;
        }
    result->tiles = conv->output[axis] / span * dilation + irr_min(conv->output[axis] % span, dilation);
    return true;
}

/* With so few channels the input is a picture, whose black parts make some tiles uneven. Those are so slow
 * that they add about half of what the direct method takes. */
static double uneven_cycles(const irr_node *node, const irr_winograd *self) {
    const irr_conv *conv = &self->conv;
    return conv->in_channels > 4 ? 0
                                 : irr_tile_cycles(node, self->gemm, conv->batch * irr_conv_pixels(conv),
                                                   self->columns, irr_conv_taps(conv) * conv->in_channels) /
                                       2;
}

static void count_cycles(const irr_node *node, irr_winograd *self) {
    const irr_conv *conv = &self->conv;
    const double positions = (double)self->positions, lanes = self->gemm->lanes,
                 blocks = (double)irr_ceil_div(self->tiles, self->block);
    const irr_work input = {.vector_steps = ceil((double)conv->in_channels / lanes) * positions *
                                            (self->n == 6 ? 4.5 : 3),
                            .calls = conv->in_channels < lanes ? 1.5 : 0.6},
                   output = {.vector_steps =
                                 (double)self->columns / lanes * positions * (self->n == 6 ? 4 : 3),
                             .calls = 0.6};
    self->input_cycles = self->parts * irr_cycles(node, input);
    self->output_cycles = irr_cycles(node, output);
    const double weights = (double)self->depth * (double)self->columns;
    const irr_work per_block = {.vector_steps = self->lean ? (lanes > 8 ? 5 : 3.8) * weights / lanes : 0,
                                .calls = self->lean ? 2 : 0.8};
    const double product = self->paired.kernels
                               ? irr_paired_cycles(node, &self->paired, self->tiles, 1)
                               : irr_tile_cycles(node, self->gemm, self->tiles, self->columns, self->depth);
    const double arithmetic = positions * (product + irr_cycles(node, per_block) * blocks);
    const double bytes = (double)irr_winograd_weight_bytes(self),
                 fetching = irr_cycles(node, (irr_work){.weight_bytes = bytes});
    /* The last term stands for what weights cost in start-up time, memory, and the cache of other layers,
     * which counts for more the larger they are. */
    self->cycles = (double)self->tiles * (self->input_cycles + self->output_cycles) +
                   fmax(arithmetic, fetching) + irr_conv_traffic(node, conv) + uneven_cycles(node, self) +
                   fetching * (0.25 + bytes / (192 << 20));
}

/* Transforms along the axes in `mask`, with parts of r taps. Its cycles are infinite if that cannot be. */
static irr_winograd try_tiling(const irr_node *node, const irr_conv *conv, int variant, int r, int mask) {
    const int n = variant & IRR_WINOGRAD_SMALL ? 4 : 6;
    irr_winograd self = {.conv = *conv,
                         .gemm = IRR_KERNELS_FOR(irr_gemm_kernels, irr_node_features(node)),
                         .kernels = IRR_KERNELS_FOR(irr_winograd_kernels, irr_node_features(node)),
                         .guard = IRR_KERNELS_FOR(irr_winograd_guard_kernels, irr_node_features(node)),
                         .cache = irr_node_cache(node),
                         .n = n,
                         .m = n - r + 1,
                         .r = r,
                         .lean = variant & IRR_WINOGRAD_LEAN,
                         .cycles = INFINITY};
    for (int i = 0; i < 2; i++) {
        self.axes[i] =
            mask >> i & 1 ? (irr_tiling){.n = n, .m = self.m, .r = r} : (irr_tiling){.n = 1, .m = 1, .r = 1};
        if (r >= n || !tile_axis(conv, i + 1, &self.axes[i]))
            return self;
    }
    self.tiles = conv->batch * self.axes[0].tiles * self.axes[1].tiles;
    self.positions = (int64_t)self.axes[0].n * self.axes[1].n;
    self.parts = self.axes[0].parts * self.axes[1].parts;
    self.depth = conv->in_channels * self.parts;
    self.columns = irr_gemm_padded(self.gemm, conv->out_channels);
    if (variant & IRR_WINOGRAD_I16) {
        self.paired =
            irr_paired_describe(node, IRR_I16_PAIRS, false, self.positions, self.depth, conv->out_channels);
        if (!self.paired.kernels)
            return self;
    }
    self.block = self.lean ? irr_winograd_lean_block(&self) : irr_winograd_light_block(&self);
    count_cycles(node, &self);
    return self;
}

/* The cheapest tiling. A kernel that is one row or one column is transformed along that axis only. */
static irr_winograd describe(const irr_node *node, const irr_conv *conv, int variant) {
    irr_winograd best = {.cycles = INFINITY};
    if (conv->groups != 1 || conv->kernel[0] != 1 || conv->input[0] != 1 || conv->output[0] != 1 ||
        conv->pad[0] || irr_conv_taps(conv) < 2 || !node->in[1]->constant || conv->labels.src_port ||
        !irr_node_option(node, IRR_OPTION_WINOGRAD))
        return best;
    const int mask = (conv->kernel[1] > 1) | (conv->kernel[2] > 1) << 1;
    for (int r = 2;
         r < IRR_WINOGRAD_MAX_POINTS && (mask == 3 || (variant & ~IRR_WINOGRAD_I16) == IRR_WINOGRAD_LARGE);
         r++) {
        const irr_winograd self = try_tiling(node, conv, variant, r, mask);
        if (self.cycles < best.cycles)
            best = self;
    }
    return best;
}

/* A band must bring enough tiles to be worth fetching the weights for. */
static irr_estimate estimate(const irr_node *node, const irr_conv *conv, irr_layout input_layout,
                             int variant) {
    (void)input_layout;
    const irr_winograd self = describe(node, conv, variant);
    const bool banded = isfinite(self.cycles) && !self.lean && self.block < self.tiles &&
                        conv->dilation[1] == 1 && conv->stride[1] == 1 &&
                        self.axes[0].parts * self.axes[0].r == conv->kernel[1] &&
                        conv->border == IRR_BORDER_ZERO && self.axes[1].tiles >= 6 * self.gemm->rows;
    return (irr_estimate){self.cycles, banded ? self.axes[0].m : 0};
}

static bool comes_from_afar(const irr_value *value) {
    return value && !irr_stays_cached(value);
}

static irr_status prepare(irr_node *node, const irr_conv *conv, int variant, const void **state) {
    irr_winograd *self = IRR_NEW(node->graph->region, irr_winograd, 1);
    IRR_ALLOCATED(*state = self);
    *self = describe(node, conv, variant);
    self->epilogue = irr_fusion_without_gain(node);
    self->gain = irr_fusion_of(node)->steps.gain;
    self->in = irr_value_strides(node->in[0]);
    self->out = irr_value_strides(node->out[0]);
    self->residual = irr_residual_strides(node);
    IRR_ALLOCATED(self->zeros = IRR_NEW(node->graph->region, float, conv->in_channels));
    self->prefetches_input = conv->stride[1] * conv->stride[2] == 1 && comes_from_afar(node->in[0]);
    self->prefetches_output = comes_from_afar(node->out[0]);
    self->prefetches_residual = comes_from_afar(irr_residual_value(node));
    (self->lean ? irr_winograd_lean_reserve : irr_winograd_light_reserve)(node, self);
    return irr_winograd_pack(node, self);
}

static void run(const irr_call *call, const void *state) {
    const irr_winograd *winograd = state;
    (winograd->lean ? irr_winograd_lean_run : irr_winograd_light_run)(call, winograd);
}

const irr_engine irr_winograd_engine = {estimate, prepare, run, irr_winograd_light_rows,
                                        .overwrites_residual = true};
