/* An integer 3x3 filter by Winograd's method, which gives the same sums as the direct engine. */
#include "layers/kernels/integer/winograd.h"
#include "layers/quantized/engines/patch.h"
#include <math.h>
#include <string.h>

enum { CHUNK = IRR_WINOGRAD_CHUNK, POSITIONS = IRR_WINOGRAD_POSITIONS, SIDE = 4, TAPS = 9 };
enum { LEAST_TILES = 12, MOST_TILES = 56, LEAST_CHANNELS = 8 };

/* Vector steps: to transform a vector of weights, and a tile's inputs and outputs. */
enum { WEIGHT_STEPS = 60, INPUT_STEPS = 100, OUTPUT_STEPS = 110 };

/* What comes before a panel's weights. The channels are cut into stretches whose sums are within reach. */
typedef struct header {
    int32_t column_sums[IRR_SUMS_WIDTH];
    bool starts_stretch[]; /* for each chunk */
} header;

typedef struct winograd {
    irr_byte_phase phase;
    const irr_byte_winograd_kernels *kernels;
    irr_patch patch;
    int64_t columns, chunks, header_bytes, panel_bytes;
    const char *packed;
    int64_t copy, transformed, weights, products, sums; /* in the scratch */
} winograd;

static irr_byte_tiles tiles_of(const irr_call *call, const winograd *self, const irr_area *area) {
    char *scratch = call->scratch;
    return (irr_byte_tiles){irr_ceil_div(area->height, SIDE),     irr_ceil_div(area->width, SIDE),
                            self->phase.conv.in_channels,         (int16_t *)(scratch + self->transformed),
                            (int16_t *)(scratch + self->weights), (int32_t *)(scratch + self->products)};
}

static void load(const irr_call *call, const irr_byte_phase *phase, const irr_area *area) {
    const winograd *self = (const winograd *)phase;
    const irr_byte_tiles tiles = tiles_of(call, self, area);
    const irr_area whole = {area->image, area->z, area->y, SIDE * tiles.down, area->x, SIDE * tiles.across};
    uint8_t *copy = (uint8_t *)call->scratch + self->copy;
    irr_patch_fill(call, &phase->conv, &self->patch, &whole, copy);
    self->kernels->transform(&tiles, copy, self->patch.row);
}

/* With one stretch, each row of tiles is stored as it is finished, from the same place. */
static void compute_panel(const irr_call *call, const winograd *self, const irr_area *area, int64_t panel) {
    const irr_byte_tiles tiles = tiles_of(call, self, area);
    const header *head = (const header *)(self->packed + panel * self->panel_bytes);
    const int8_t *weights = (const int8_t *)head + self->header_bytes;
    const int64_t channel = panel * self->columns, line = SIDE * tiles.across * IRR_SUMS_WIDTH;
    const int32_t zero = irr_byte_zero(call);
    int32_t start[IRR_SUMS_WIDTH];
    for (int64_t c = 0; c < self->columns; c++)
        start[c] = -zero * head->column_sums[c];
    for (int64_t first = 0, past; first < self->chunks; first = past) {
        for (past = first + 1; past < self->chunks && !head->starts_stretch[past];)
            past++;
        self->kernels->multiply(&tiles, weights, first * CHUNK, irr_min(past * CHUNK, tiles.channels),
                                weights + self->panel_bytes);
        for (int64_t row = 0; row < tiles.down; row++) {
            int32_t *sums = (int32_t *)((char *)call->scratch + self->sums) +
                            (past - first < self->chunks) * row * SIDE * line;
            self->kernels->finish(&tiles, row, first ? NULL : start, sums);
            const int64_t height = past < self->chunks ? 0 : irr_min(SIDE, area->height - SIDE * row);
            const int64_t at_once = area->width % SIDE ? 1 : height;
            for (int64_t y = 0; y < height; y += at_once)
                irr_byte_phase_store(call, &self->phase, area, (SIDE * row + y) * area->width,
                                     at_once * area->width, channel,
                                     irr_min(self->columns, self->phase.conv.out_channels - channel),
                                     irr_sums_rows(sums + y * line, IRR_HELD_SUMS));
        }
    }
}

static void compute(const irr_call *call, const irr_byte_phase *phase, const irr_area *area, int64_t first,
                    int64_t past) {
    for (int64_t panel = first; panel < past; panel++)
        compute_panel(call, (const winograd *)phase, area, panel);
}

/* ---- Weights ---- */

typedef struct packer {
    const winograd *engine;
    const uint8_t *offsets;
    int64_t taps[TAPS];
} packer;

/* What the positive and the negative weights of each column add up to. */
typedef struct extremes {
    int32_t above[IRR_SUMS_WIDTH], below[IRR_SUMS_WIDTH];
} extremes;

static void pack_chunk(const packer *self, const void *source, int64_t size, int64_t panel, int64_t chunk,
                       int8_t *weights, extremes *sums) {
    const irr_conv *conv = &self->engine->phase.conv;
    const int64_t columns = self->engine->columns, past = irr_min((chunk + 1) * CHUNK, conv->in_channels);
    for (int64_t c = 0; c < irr_min(columns, conv->out_channels - panel * columns); c++) {
        const int64_t out = panel * columns + c, step = conv->weights.in, origin = out * conv->weights.out;
        const uint8_t offset = self->offsets[out];
        int32_t above = 0, all = 0;
        for (int64_t tap = 0; tap < TAPS; tap++) {
            int8_t *dst = weights + (tap * columns + c) * 2;
            for (int64_t in = chunk * CHUNK, first = origin + self->taps[tap]; in < past; in++) {
                const int8_t weight = irr_byte_weight(source, size, first + in * step, offset);
                dst[(in & ~1) * TAPS * columns + (in & 1)] = weight;
                above += weight > 0 ? weight : 0;
                all += weight;
            }
        }
        sums->above[c] = above;
        sums->below[c] = above - all;
    }
}

static void pack_panel(const packer *self, const void *source, int64_t size, int64_t panel, char *packed) {
    const winograd *engine = self->engine;
    header *head = memset(packed, 0, (size_t)engine->panel_bytes);
    extremes stretch = {0};
    for (int64_t chunk = 0; chunk < engine->chunks; chunk++) {
        extremes own = {0};
        pack_chunk(self, source, size, panel, chunk, (int8_t *)packed + engine->header_bytes, &own);
        for (int64_t c = 0; c < engine->columns; c++) {
            head->column_sums[c] += own.above[c] - own.below[c];
            stretch.above[c] += own.above[c];
            stretch.below[c] += own.below[c];
            head->starts_stretch[chunk] |=
                irr_max(stretch.above[c], stretch.below[c]) > IRR_WINOGRAD_REACH / UINT8_MAX;
        }
        if (head->starts_stretch[chunk])
            stretch = own;
    }
}

static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    const packer *self = argument;
    for (int64_t panel = begin; panel < end; panel++)
        pack_panel(self, source, irr_type_size(type), panel,
                   (char *)packed + panel * self->engine->panel_bytes);
}

static int32_t weight_sum(const irr_byte_phase *phase, int64_t channel) {
    const winograd *self = (const winograd *)phase;
    return ((const header *)(self->packed + channel / self->columns * self->panel_bytes))
        ->column_sums[channel % self->columns];
}

/* ---- Planning ---- */

static int64_t even_share(int64_t count, int64_t most) {
    return irr_ceil_div(count, irr_ceil_div(count, most));
}

/* A block's transformed inputs and one panel's products take half of the cache. */
static winograd describe(const irr_node *node, const irr_conv *conv) {
    winograd self = {.phase = {.conv = *conv, .granule = SIDE, .load = load, .compute = compute},
                     .kernels = IRR_DOT_KERNELS_FOR(irr_byte_winograd_kernels, irr_node_features(node)),
                     .columns = (int64_t)IRR_WINOGRAD_VECTORS * irr_node_lanes(node),
                     .chunks = irr_ceil_div(conv->in_channels, CHUNK)};
    self.phase.panels = irr_ceil_div(conv->out_channels, self.columns);
    self.header_bytes = irr_round_up((int64_t)sizeof(header) + self.chunks, IRR_ALIGNMENT);
    self.panel_bytes = self.header_bytes +
                       irr_round_up(irr_round_up(conv->in_channels, 2) * TAPS * self.columns, IRR_ALIGNMENT);
    const int64_t tile_bytes = POSITIONS * (self.chunks * CHUNK * 2 + self.columns * 4);
    const int64_t most = irr_clamp(irr_node_cache(node) / 2 / tile_bytes, LEAST_TILES + SIDE, MOST_TILES);
    const int64_t across = even_share(irr_ceil_div(conv->output[2], SIDE), most);
    self.phase.width = SIDE * across;
    self.phase.height = SIDE * even_share(irr_ceil_div(conv->output[1], SIDE), most / across);
    self.patch = irr_patch_of(conv, self.phase.height, self.phase.width);
    return self;
}

static bool fits(const irr_node *node, const irr_conv *conv) {
    const irr_byte_filter *filter = node->params;
    bool result = conv->groups == 1 && conv->kernel[0] == 1 && conv->in_channels >= LEAST_CHANNELS &&
                  !filter->weight_zeros && filter->zeros.count <= 1;
    for (int k = 1; k < IRR_CONV_AXES; k++)
        result &= conv->kernel[k] == 3 && conv->stride[k] == 1 && conv->dilation[k] == 1;
    return result;
}

static irr_byte_estimate estimate(const irr_node *node, const irr_conv *conv) {
    if (!fits(node, conv))
        return (irr_byte_estimate){INFINITY, 0};
    const winograd self = describe(node, conv);
    const int64_t slices = conv->batch * conv->output[0], across = irr_ceil_div(conv->output[2], SIDE);
    const double tiles = (double)(slices * irr_ceil_div(conv->output[1], SIDE) * across);
    const double blocks = (double)(slices * irr_ceil_div(conv->output[1], self.phase.height) *
                                   irr_ceil_div(conv->output[2], self.phase.width));
    const double vectors = (double)(self.phase.panels * IRR_WINOGRAD_VECTORS),
                 pairs = (double)irr_ceil_div(conv->in_channels, 2);
    irr_work work = irr_byte_work(node, conv);
    work.pair_products = 1.15 * tiles * POSITIONS * pairs * vectors;
    work.vector_steps += WEIGHT_STEPS * blocks * pairs * vectors +
                         tiles * (INPUT_STEPS * ceil(pairs / irr_node_lanes(node)) + OUTPUT_STEPS * vectors);
    return (irr_byte_estimate){irr_cycles(node, work), across >= 2 * LEAST_TILES ? SIDE : 0};
}

static irr_status prepare(irr_node *node, const irr_conv *conv, const irr_byte_phase **phase) {
    const winograd described = describe(node, conv);
    winograd *self = irr_region_copy(node->graph->region, &described, sizeof described);
    IRR_ALLOCATED(self);
    *phase = &self->phase;
    const int64_t pixels = self->phase.height * self->phase.width, tiles = pixels / SIDE / SIDE;
    const int64_t half = sizeof(int16_t), word = sizeof(int32_t);
    int64_t used = 0;
    self->weights = irr_byte_scratch(node, &used, self->columns * 6 * CHUNK * half);
    self->products =
        irr_byte_scratch(node, &used, POSITIONS * irr_byte_tiles_stride(tiles, self->columns) * word);
    self->transformed =
        irr_byte_scratch(node, &used, self->chunks * POSITIONS * irr_byte_tiles_stride(tiles, CHUNK) * half);
    self->copy = irr_byte_scratch(node, &used, self->patch.bytes);
    self->sums = irr_byte_scratch(node, &used, pixels * IRR_SUMS_WIDTH * word);
    packer argument = {self, ((const irr_byte_filter *)node->params)->weight_offsets, {0}};
    for (int64_t tap = 0; tap < TAPS; tap++)
        argument.taps[tap] = irr_conv_tap_offset(conv, tap);
    const irr_packing packing = {.bytes = self->phase.panels * self->panel_bytes,
                                 .parts = self->phase.panels,
                                 .fill = fill,
                                 .argument = &argument};
    IRR_TRY(irr_byte_pack(node, conv, packing, (const void **)&self->packed));
    return irr_byte_phase_finish(node, &self->phase, weight_sum);
}

const irr_byte_engine irr_byte_winograd_engine = {estimate, prepare};
