/* Chooses the tiling of a Winograd convolution, and estimates its cost. */
#include "layers/convolution/engines/winograd_engine.h"
#include "runtime/base/cpu.h"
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
            result->first_tap[result->parts++] = tap;
        }
    result->tiles = conv->output[axis] / span * dilation + irr_min(conv->output[axis] % span, dilation);
    return true;
}

static void estimate(irr_winograd *self) {
    const irr_conv *conv = &self->conv;
    const double positions = (double)self->positions, lanes = self->gemm->lanes,
                 blocks = (double)irr_ceil_div(self->tiles, self->block);
    self->input_cycles =
        self->parts * (ceil((double)conv->in_channels / lanes) * positions * (self->n == 6 ? 4.5 : 3) + 40);
    self->output_cycles = (double)self->columns / lanes * positions * (self->n == 6 ? 4 : 3) + 60;
    const int64_t weights = self->depth * self->columns;
    const double per_block = self->heavy ? 3.8 * (double)weights / lanes + 200 : 80;
    const double arithmetic =
        positions *
        (irr_gemm_cycles(self->gemm, self->tiles, self->columns, self->depth) + per_block * blocks);
    const double fetching = irr_weight_cycles(weights) * (self->heavy ? self->r * self->r : positions);
    /* The last term stands for what weights cost in start-up time, memory, and the cache of other layers,
     * which counts for more the larger they are. */
    self->cycles = (double)self->tiles * (self->input_cycles + self->output_cycles) +
                   fmax(arithmetic, fetching) + irr_conv_traffic(conv) +
                   fetching * (0.25 + fetching / irr_weight_cycles(48 << 20));
}

/* Transforms along the axes in `mask`, with parts of r taps. Its cycles are infinite if that cannot be. */
static irr_winograd try_tiling(const irr_node *node, const irr_conv *conv, int variant, int r, int mask) {
    const int n = variant == IRR_WINOGRAD_SMALL ? 4 : 6;
    irr_winograd self = {.conv = *conv,
                         .gemm = IRR_KERNELS_FOR(irr_gemm_kernels, irr_node_isa(node)),
                         .kernels = IRR_KERNELS_FOR(irr_winograd_kernels, irr_node_isa(node)),
                         .n = n,
                         .m = n - r + 1,
                         .r = r,
                         .heavy = variant == IRR_WINOGRAD_LEAN,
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
    self.block = self.heavy ? irr_winograd_heavy_block(&self) : irr_winograd_light_block(&self);
    estimate(&self);
    return self;
}

/* The cheapest tiling. A kernel that is one row or one column is transformed along that axis only. */
static irr_winograd describe(const irr_node *node, const irr_conv *conv, int variant) {
    irr_winograd best = {.cycles = INFINITY};
    if (conv->groups != 1 || conv->kernel[0] != 1 || conv->input[0] != 1 || conv->output[0] != 1 ||
        conv->pad[0] || irr_conv_taps(conv) < 2 || !node->in[1]->constant ||
        !irr_node_option(node, IRR_OPTION_WINOGRAD))
        return best;
    const int mask = (conv->kernel[1] > 1) | (conv->kernel[2] > 1) << 1;
    for (int r = 2; r < IRR_WINOGRAD_MAX_POINTS && (mask == 3 || variant == IRR_WINOGRAD_LARGE); r++) {
        const irr_winograd self = try_tiling(node, conv, variant, r, mask);
        if (self.cycles < best.cycles)
            best = self;
    }
    return best;
}

double irr_winograd_cost(const irr_node *node, const irr_conv *conv, int variant) {
    return describe(node, conv, variant).cycles;
}

/* A band must bring enough tiles to be worth fetching the weights for. */
int irr_winograd_granule(const irr_node *node, const irr_conv *conv, int variant) {
    const irr_winograd self = describe(node, conv, variant);
    const bool banded = isfinite(self.cycles) && !self.heavy && self.block < self.tiles &&
                        conv->dilation[1] == 1 && conv->stride[1] == 1 &&
                        self.axes[0].parts * self.axes[0].r == conv->kernel[1] &&
                        conv->border == IRR_BORDER_ZERO && self.axes[1].tiles >= 6 * self.gemm->rows;
    return banded ? self.axes[0].m : 0;
}

static bool comes_from_afar(const irr_value *value) {
    return value && !value->streamed && irr_bytes(value) > 4 * irr_cpu_cache_bytes();
}

irr_status irr_winograd_prepare(irr_node *node, const irr_conv *conv, int variant, irr_winograd **prepared) {
    irr_winograd *self = *prepared = IRR_NEW(node->graph->region, irr_winograd, 1);
    IRR_ALLOCATED(self);
    *self = describe(node, conv, variant);
    self->epilogue = irr_fusion_without_gain(node);
    self->gain = irr_fusion_of(node)->steps.gain;
    self->in = irr_value_strides(node->in[0]);
    self->out = irr_value_strides(node->out[0]);
    self->residual = irr_residual_value(node) ? irr_value_strides(irr_residual_value(node)) : self->out;
    IRR_ALLOCATED(self->zeros = IRR_NEW(node->graph->region, float, conv->in_channels));
    self->prefetches_input = conv->stride[1] * conv->stride[2] == 1 && comes_from_afar(node->in[0]);
    self->prefetches_output = comes_from_afar(node->out[0]);
    self->prefetches_residual = comes_from_afar(irr_residual_value(node));
    (self->heavy ? irr_winograd_heavy_reserve : irr_winograd_light_reserve)(node, self);
    return irr_winograd_pack(node, self);
}

void irr_winograd_run(const irr_call *call, const irr_winograd *winograd) {
    (winograd->heavy ? irr_winograd_heavy_run : irr_winograd_light_run)(call, winograd);
}
