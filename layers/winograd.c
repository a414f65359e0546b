/* With many tiles, each thread takes a block of them through the input transform, the products and the output
 * transform inside its own cache. With few, the weights dominate: the threads then share each of the three
 * steps, so that every weight is fetched once. Both ways give the same bits. */
#include "layers/winograd.h"
#include "layers/kernels/gemm.h"
#include "layers/kernels/winograd.h"
#include "runtime/cpu.h"
#include <math.h>

enum {
    MAX_PARTS = 4,
    POINTS = IRR_WINOGRAD_MAX_POINTS,
    PACKED_CHANNELS = 8,
    MAX_PANEL = 64,
    SHARED_TILES = 72
};

/* How one spatial axis is tiled. Part p covers taps first_tap[p] + j * stride, for j < r. */
typedef struct tiling {
    int parts;
    int64_t first_tap[MAX_PARTS];
    int64_t tiles; /* tile t starts at output t / dilation * m * dilation + t % dilation */
} tiling;

struct irr_winograd {
    irr_conv conv;
    const irr_gemm_kernels *gemm;
    const irr_winograd_kernels *kernels;
    int n, m, r;
    tiling axes[2];
    int64_t tiles, depth, columns; /* of each product; depth counts the parts, and columns are padded */
    int64_t block;                 /* most tiles at a time */
    bool shared, prefetches_input, prefetches_output;
    int64_t in_row, out_row; /* floats per tile and position */
    int64_t in_position, out_position;
    double input_cycles, output_cycles, cycles;
    irr_epilogue epilogue;
    const float *gain, *zeros, *weights;
    irr_strides in, out, residual;
};

/* ---- Running ---- */

typedef struct task {
    const irr_call *call;
    const irr_winograd *winograd;
    int64_t first, count; /* the block's tiles */
    float *inputs, *products;
} task;

typedef struct tile {
    int64_t image, at[2];
} tile;

static tile locate(const irr_winograd *self, int64_t index) {
    const int64_t row = index / self->axes[1].tiles, image = row / self->axes[0].tiles;
    tile found = {image, {row - image * self->axes[0].tiles, index - row * self->axes[1].tiles}};
    for (int i = 0; i < 2; i++) {
        const int64_t dilation = self->conv.dilation[i + 1], t = found.at[i];
        found.at[i] = dilation == 1 ? t * self->m : t / dilation * self->m * dilation + t % dilation;
    }
    return found;
}

static void transform_part(const irr_winograd *self, const float *image, const int64_t corner[2],
                           float *transformed) {
    const irr_conv *conv = &self->conv;
    const int64_t steps[2] = {conv->stride[1] * conv->dilation[1], conv->stride[2] * conv->dilation[2]};
    irr_winograd_input input = {
        .channels = conv->in_channels, .transformed = transformed, .position_stride = self->in_position};
    const float *table[POINTS * POINTS];
    if ((corner[0] | corner[1]) >= 0 && corner[0] + (self->n - 1) * steps[0] < conv->input[1] &&
        corner[1] + (self->n - 1) * steps[1] < conv->input[2]) {
        input.corner = image + (corner[0] * conv->input[2] + corner[1]) * self->in.pixel;
        input.row_stride = steps[0] * conv->input[2] * self->in.pixel;
        input.column_stride = steps[1] * self->in.pixel;
    } else {
        int64_t columns[POINTS];
        for (int j = 0; j < self->n; j++)
            columns[j] = irr_conv_source(conv, 2, corner[1] + j * steps[1]);
        for (int i = 0; i < self->n; i++) {
            const int64_t y = irr_conv_source(conv, 1, corner[0] + i * steps[0]);
            for (int j = 0; j < self->n; j++)
                table[i * self->n + j] = (y | columns[j]) < 0
                                             ? self->zeros
                                             : image + (y * conv->input[2] + columns[j]) * self->in.pixel;
        }
        input.table = table;
    }
    self->kernels->input(self->n, &input);
}

/* A part's last vector spills into the next part, which is written after it. */
static void transform_inputs(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const task *work = argument;
    const irr_winograd *self = work->winograd;
    const irr_conv *conv = &self->conv;
    for (int64_t t = begin; t < end; t++) {
        const tile where = locate(self, work->first + t);
        const float *image = (const float *)work->call->in[0] + where.image * self->in.image;
        float *transformed = work->inputs + t * self->in_row;
        for (int py = 0; py < self->axes[0].parts; py++)
            for (int px = 0; px < self->axes[1].parts; px++, transformed += conv->in_channels) {
                const int64_t corner[2] = {where.at[0] * conv->stride[1] +
                                               self->axes[0].first_tap[py] * conv->dilation[1] - conv->pad[1],
                                           where.at[1] * conv->stride[2] +
                                               self->axes[1].first_tap[px] * conv->dilation[2] -
                                               conv->pad[2]};
                transform_part(self, image, corner, transformed);
            }
    }
}

static void multiply_positions(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const task *work = argument;
    const irr_winograd *self = work->winograd;
    irr_gemm product = {.rows = work->count,
                        .columns = self->columns,
                        .taps = 1,
                        .depth = self->depth,
                        .a_stride = self->in_row,
                        .c_stride = self->out_row,
                        .c_is_cached = true};
    for (int64_t position = begin; position < end; position++) {
        product.a = work->inputs + position * self->in_position;
        product.b = self->weights + position * self->depth * self->columns;
        product.c = work->products + position * self->out_position;
        self->gemm->multiply(&product);
    }
}

static int outputs_left(const irr_winograd *self, const tile *where, int i) {
    const int64_t left = self->conv.output[i + 1] - where->at[i], dilation = self->conv.dilation[i + 1];
    return left > (self->m - 1) * dilation ? self->m : (int)irr_ceil_div(left, dilation);
}

static void transform_outputs(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const task *work = argument;
    const irr_winograd *self = work->winograd;
    const irr_conv *conv = &self->conv;
    const int64_t down = conv->place.step[1] * conv->dilation[1],
                  across = conv->place.step[2] * conv->dilation[2];
    const float *residual = irr_residual_data(work->call);
    irr_winograd_output output = {.position_stride = self->out_position,
                                  .channels = conv->out_channels,
                                  .row_stride = down * self->out.pixel,
                                  .column_stride = across * self->out.pixel,
                                  .epilogue = &self->epilogue,
                                  .residual_row_stride = down * self->residual.pixel,
                                  .residual_column_stride = across * self->residual.pixel};
    for (int64_t t = begin; t < end; t++) {
        const tile where = locate(self, work->first + t);
        const int64_t place =
            conv->place.origin + where.at[0] * conv->place.step[1] + where.at[1] * conv->place.step[2];
        output.transformed = work->products + t * self->out_row;
        output.rows = outputs_left(self, &where, 0);
        output.columns = outputs_left(self, &where, 1);
        output.corner = (float *)work->call->out[0] + where.image * self->out.image + place * self->out.pixel;
        if (residual)
            output.residual = residual + where.image * self->residual.image + place * self->residual.pixel;
        self->kernels->output(self->n, self->m, &output);
    }
}

static void prefetch_square(const irr_winograd *self, const float *corner, int64_t down, int64_t across,
                            int64_t channels) {
    const int64_t line = IRR_ALIGNMENT / sizeof(float);
    const bool adjacent = across == channels;
    for (int i = 0; i < self->m; i++)
        for (int j = 0; j < (adjacent ? 1 : self->m); j++)
            for (int64_t c = 0; c < (adjacent ? self->m : 1) * channels; c += line)
                __builtin_prefetch(corner + i * down + j * across + c, 0, 2);
}

/* Asks for the output of tile t, and for the input that is new to the same tile of the next block. */
static void prefetch_tile(const task *work, int64_t t) {
    const irr_winograd *self = work->winograd;
    const irr_conv *conv = &self->conv;
    if (self->prefetches_output) {
        const tile where = locate(self, work->first + t);
        const int64_t place =
            conv->place.origin + where.at[0] * conv->place.step[1] + where.at[1] * conv->place.step[2];
        const int64_t down = conv->place.step[1] * conv->dilation[1],
                      across = conv->place.step[2] * conv->dilation[2];
        prefetch_square(
            self, (const float *)work->call->out[0] + where.image * self->out.image + place * self->out.pixel,
            down * self->out.pixel, across * self->out.pixel, conv->out_channels);
    }
    if (self->prefetches_input && work->first + work->count + t < self->tiles) {
        const tile where = locate(self, work->first + work->count + t);
        const int64_t y = where.at[0] + (self->r - 1) * conv->dilation[1] - conv->pad[1];
        const int64_t down = conv->input[2] * self->in.pixel;
        prefetch_square(self,
                        (const float *)work->call->in[0] + where.image * self->in.image + y * down +
                            where.at[1] * self->in.pixel,
                        down * conv->dilation[1], self->in.pixel * conv->dilation[2], conv->in_channels);
    }
}

/* The products of each position overwrite the inputs of the one before. Memory is fetched meanwhile. */
static void run_block(const irr_call *call, const irr_winograd *self, int64_t first, int64_t past,
                      float *scratch) {
    task work = {call, self, first, past - first, scratch + self->out_position, scratch};
    const int64_t positions = (int64_t)self->n * self->n;
    transform_inputs(&work, 0, work.count, NULL);
    for (int64_t position = 0, t = 0; position < positions; position++) {
        for (; t * positions < (position + 1) * work.count; t++)
            prefetch_tile(&work, t);
        multiply_positions(&work, position, position + 1, NULL);
    }
    transform_outputs(&work, 0, work.count, NULL);
}

static void run_blocks(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *work = argument;
    const int64_t blocks = work->count, tiles = work->winograd->tiles;
    for (int64_t block = begin; block < end; block++)
        run_block(work->call, work->winograd, block * tiles / blocks, (block + 1) * tiles / blocks, scratch);
}

void irr_winograd_rows(const irr_call *call, const irr_winograd *self, int64_t image, int64_t begin,
                       int64_t end) {
    const int64_t across = self->axes[1].tiles,
                  first = (image * self->axes[0].tiles + begin / self->m) * across;
    const int64_t tiles = irr_ceil_div(end - begin, self->m) * across,
                  blocks = irr_ceil_div(tiles, self->block);
    for (int64_t block = 0; block < blocks; block++)
        run_block(call, self, first + block * tiles / blocks, first + (block + 1) * tiles / blocks,
                  call->scratch);
}

void irr_winograd_run(const irr_call *call, const irr_winograd *self) {
    const int64_t positions = (int64_t)self->n * self->n;
    if (!self->shared) {
        const int64_t threads = irr_node_threads(call->node);
        task work = {call, self,
                     .count =
                         irr_min(irr_round_up(irr_ceil_div(self->tiles, self->block), threads), self->tiles)};
        irr_parallel(call, work.count, self->cycles / (double)work.count, run_blocks, &work);
        return;
    }
    task work = {call, self, 0, self->tiles, call->work, (float *)call->work + positions * self->in_position};
    irr_parallel(call, self->tiles, self->input_cycles, transform_inputs, &work);
    irr_parallel(call, positions, self->cycles / (double)positions, multiply_positions, &work);
    irr_parallel(call, self->tiles, self->output_cycles, transform_outputs, &work);
}

/* ---- Packing ---- */

/* Where the r x r taps of `count` input channels of one part are; -1 past the kernel's edge. Returns whether
 * they are one contiguous run. */
static bool list_taps(const irr_winograd *self, int64_t part, int64_t channel, int64_t count,
                      int64_t *offsets) {
    const irr_conv *conv = &self->conv;
    const int64_t top = self->axes[0].first_tap[part / self->axes[1].parts],
                  left = self->axes[1].first_tap[part % self->axes[1].parts];
    bool contiguous = true;
    int64_t *next = offsets;
    for (int64_t c = channel; c < channel + count; c++)
        for (int64_t y = top; y < top + self->r * conv->stride[1]; y += conv->stride[1])
            for (int64_t x = left; x < left + self->r * conv->stride[2]; x += conv->stride[2], next++) {
                const bool exists = y < conv->kernel[1] && x < conv->kernel[2];
                *next = exists ? conv->weights.origin + c * conv->weights.in + y * conv->weights.tap[1] +
                                     x * conv->weights.tap[2]
                               : -1;
                contiguous &= exists && *next == offsets[0] + (next - offsets);
            }
    return contiguous;
}

/* A part of the packing is one panel, for all the positions. */
static void fill(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                 int64_t end) {
    const irr_winograd *self = argument;
    const irr_conv *conv = &self->conv;
    int64_t offsets[PACKED_CHANNELS * (POINTS - 1) * (POINTS - 1)] = {0};
    _Alignas(IRR_ALIGNMENT) float kernels[IRR_LENGTH(offsets) * MAX_PANEL];
    for (int64_t panel = begin; panel < end; panel++) {
        const int64_t column = panel * self->gemm->panel,
                      columns = irr_gemm_panel_start(self->gemm, conv->out_channels, panel + 1) - column;
        const int64_t width = irr_gemm_padded(self->gemm, columns);
        for (int64_t k = 0, count; k < self->depth; k += count) {
            count = irr_min(PACKED_CHANNELS, conv->in_channels - k % conv->in_channels);
            const bool contiguous =
                list_taps(self, k / conv->in_channels, k % conv->in_channels, count, offsets);
            const int64_t first = column * conv->weights.out + (contiguous ? offsets[0] : 0);
            const irr_gemm_source from = {.source = (const char *)source + first * irr_type_size(type),
                                          .source_is_f16 = type == IRR_F16,
                                          .depth = count * self->r * self->r,
                                          .columns = columns,
                                          .depth_stride = 1,
                                          .column_stride = conv->weights.out,
                                          .offsets = contiguous ? NULL : offsets,
                                          .gain = self->gain ? self->gain + column : NULL};
            self->gemm->pack(&from, kernels);
            const irr_winograd_weights weights = {kernels, count, width,
                                                  (float *)packed + column * self->depth + k * width,
                                                  self->depth * self->columns};
            self->kernels->weights(self->n, self->r, &weights);
        }
    }
}

/* ---- Planning ---- */

static bool tile_axis(const irr_conv *conv, int axis, int m, int r, tiling *result) {
    const int64_t stride = conv->stride[axis], dilation = conv->dilation[axis], span = m * dilation;
    if (stride > 1 && dilation > 1)
        return false;
    result->parts = 0;
    for (int64_t phase = 0; phase < irr_min(stride, conv->kernel[axis]); phase++)
        for (int64_t tap = phase; tap < conv->kernel[axis]; tap += r * stride) {
            if (result->parts == MAX_PARTS)
                return false;
            result->first_tap[result->parts++] = tap;
        }
    result->tiles = conv->output[axis] / span * dilation + irr_min(conv->output[axis] % span, dilation);
    return true;
}

/* An odd number of cache lines, so that the positions of a tile fall into different sets. */
static int64_t position_floats(int64_t floats) {
    const int64_t line = IRR_ALIGNMENT / sizeof(float);
    return (irr_ceil_div(floats, line) | 1) * line;
}

static void choose_blocks(irr_winograd *self) {
    const int64_t positions = (int64_t)self->n * self->n, cache = irr_cpu_cache_bytes(),
                  rows = self->gemm->rows;
    const int64_t weight_bytes = positions * self->depth * self->columns * (int64_t)sizeof(float);
    self->in_row = irr_round_up(self->depth - self->conv.in_channels +
                                    irr_round_up(self->conv.in_channels, self->gemm->lanes),
                                self->gemm->lanes);
    self->out_row = self->columns;
    const int64_t widest = irr_max(self->in_row, self->out_row);
    const int64_t fitting = cache / 2 / ((positions + 1) * widest * (int64_t)sizeof(float)) / rows * rows;
    self->block = irr_clamp(fitting,
                            weight_bytes > 8 * cache   ? 8 * rows
                            : weight_bytes > 2 * cache ? 4 * rows
                                                       : 2 * rows,
                            8 * rows);
    self->shared = self->tiles <= SHARED_TILES && weight_bytes > 2 * cache;
    if (self->shared)
        self->block = self->tiles;
    self->in_position = position_floats(self->block * (self->shared ? self->in_row : widest));
    self->out_position = self->shared ? position_floats(self->block * self->out_row) : self->in_position;
}

static void estimate(irr_winograd *self) {
    const irr_conv *conv = &self->conv;
    const double positions = self->n * self->n, lanes = self->gemm->lanes,
                 parts = self->axes[0].parts * self->axes[1].parts;
    self->input_cycles =
        parts * (ceil((double)conv->in_channels / lanes) * positions * (self->n == 6 ? 4.5 : 3) + 40);
    self->output_cycles = (double)self->columns / lanes * positions * (self->n == 6 ? 4 : 3) + 60;
    const double blocks = (double)irr_ceil_div(self->tiles, self->block);
    const double arithmetic =
        positions * (irr_gemm_cycles(self->gemm, self->tiles, self->columns, self->depth) + 80 * blocks);
    const double fetching = positions * irr_weight_cycles(self->depth * self->columns);
    /* The last term stands for what larger weights cost in start-up time, memory, and the cache of other
     * layers. */
    self->cycles = (double)self->tiles * (self->input_cycles + self->output_cycles) +
                   fmax(arithmetic, fetching) + irr_conv_traffic(conv) + fetching / 4;
}

/* The cheapest size of part; cycles is infinite if there is none. */
static irr_winograd describe(const irr_node *node, const irr_conv *conv, int points) {
    irr_winograd best = {.cycles = INFINITY};
    if (conv->groups != 1 || conv->kernel[0] != 1 || conv->input[0] != 1 || conv->output[0] != 1 ||
        conv->pad[0] || irr_conv_taps(conv) < 2 || !node->in[1]->constant ||
        !irr_node_option(node, IRR_OPTION_WINOGRAD))
        return best;
    for (int r = 2; r < points; r++) {
        irr_winograd self = {.conv = *conv,
                             .gemm = IRR_KERNELS_FOR(irr_gemm_kernels, irr_node_isa(node)),
                             .kernels = IRR_KERNELS_FOR(irr_winograd_kernels, irr_node_isa(node)),
                             .n = points,
                             .m = points - r + 1,
                             .r = r};
        if (!tile_axis(conv, 1, self.m, r, &self.axes[0]) || !tile_axis(conv, 2, self.m, r, &self.axes[1]))
            continue;
        self.tiles = conv->batch * self.axes[0].tiles * self.axes[1].tiles;
        self.depth = conv->in_channels * self.axes[0].parts * self.axes[1].parts;
        self.columns = irr_gemm_padded(self.gemm, conv->out_channels);
        choose_blocks(&self);
        estimate(&self);
        if (self.cycles < best.cycles)
            best = self;
    }
    return best;
}

double irr_winograd_cost(const irr_node *node, const irr_conv *conv, int points) {
    return describe(node, conv, points).cycles;
}

/* A band must bring enough tiles to be worth fetching the weights for. */
int irr_winograd_granule(const irr_node *node, const irr_conv *conv, int points) {
    const irr_winograd self = describe(node, conv, points);
    const bool banded = isfinite(self.cycles) && !self.shared && conv->dilation[1] == 1 &&
                        conv->stride[1] == 1 && self.axes[0].parts * self.r == conv->kernel[1] &&
                        conv->border == IRR_BORDER_ZERO && self.axes[1].tiles >= 6 * self.gemm->rows;
    return banded ? self.m : 0;
}

irr_status irr_winograd_prepare(irr_node *node, const irr_conv *conv, int points, irr_winograd **prepared) {
    irr_winograd *self = *prepared = IRR_NEW(node->graph->region, irr_winograd, 1);
    IRR_ALLOCATED(self);
    *self = describe(node, conv, points);
    self->epilogue = irr_fusion_without_gain(node);
    self->gain = irr_fusion_of(node)->steps.gain;
    self->in = irr_value_strides(node->in[0]);
    self->out = irr_value_strides(node->out[0]);
    self->residual = irr_residual_value(node) ? irr_value_strides(irr_residual_value(node)) : self->out;
    IRR_ALLOCATED(self->zeros = IRR_NEW(node->graph->region, float, conv->in_channels));
    const int64_t positions = (int64_t)points * points, size = sizeof(float),
                  large = 4 * irr_cpu_cache_bytes();
    self->prefetches_input =
        conv->stride[1] * conv->stride[2] == 1 && !node->in[0]->streamed && irr_bytes(node->in[0]) > large;
    self->prefetches_output = !node->out[0]->streamed && irr_bytes(node->out[0]) > large;
    if (self->shared)
        node->work_bytes =
            irr_max(node->work_bytes, positions * (self->in_position + self->out_position) * size);
    else
        node->scratch_bytes = irr_max(node->scratch_bytes, (positions + 1) * self->in_position * size);
    const int64_t variant[] = {'w', points, self->r, conv->stride[1], conv->stride[2]};
    const irr_packing packing = {.format = irr_conv_format(node, conv, irr_hash(0, variant, sizeof variant)),
                                 .bytes = positions * self->depth * self->columns * size,
                                 .parts = irr_gemm_panels(self->gemm, conv->out_channels),
                                 .fill = fill,
                                 .argument = self,
                                 .accepts_f16 = true};
    return irr_constant_pack(node, node->in[1], &packing, (const void **)&self->weights);
}
