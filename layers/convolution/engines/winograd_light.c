/* Winograd with weights that were transformed in advance. Each thread takes a block of tiles through the
 * input transform, the products and the output transform inside its own cache. With few tiles for their
 * weights, the threads share each of the three steps instead, so that every weight is fetched once. */
#include "layers/convolution/engines/winograd_engine.h"

enum { SHARED_TILES = 40 };

static bool is_shared(const irr_winograd *self) {
    return self->tiles <= SHARED_TILES && irr_winograd_weight_bytes(self) > self->cache;
}

/* Floats per tile and position, with room for the last part's last vector. Inputs and products share the
 * rows. */
static int64_t row_floats(const irr_winograd *self) {
    const int64_t lanes = self->gemm->lanes, channels = self->conv.in_channels;
    return irr_max(irr_round_up(self->depth - channels + irr_round_up(channels, lanes), lanes),
                   self->columns);
}

/* Half the cache, unless the weights come from further away and need more tiles to be worth their fetching.
 */
int64_t irr_winograd_light_block(const irr_winograd *self) {
    if (is_shared(self))
        return self->tiles;
    const int64_t cache = self->cache / (int64_t)sizeof(float), rows = self->gemm->rows;
    const int64_t fitting = cache / 2 / ((self->positions + 1) * row_floats(self)) / rows * rows;
    const int64_t weights = irr_winograd_weight_bytes(self) / (int64_t)sizeof(float);
    const int64_t ideal = irr_clamp(fitting,
                                    (weights > 8 * cache   ? 8
                                     : weights > 2 * cache ? 4
                                                           : 2) *
                                        rows,
                                    8 * rows);
    return irr_min(irr_ceil_div(self->tiles, irr_max((self->tiles + ideal / 2) / ideal, 1)),
                   ideal + ideal / 2);
}

/* A thread's scratch starts with the room for computing a tile directly, or for encoding pairs. */
static int64_t direct_floats(const irr_winograd *self) {
    return irr_max(irr_round_up(irr_winograd_direct_bytes(self), IRR_ALIGNMENT) / (int64_t)sizeof(float),
                   self->paired.kernels ? irr_paired_room_floats(&self->paired, self->block) : 0);
}

void irr_winograd_light_reserve(irr_node *node, const irr_winograd *self) {
    const int64_t floats = irr_position_stride(self->block * row_floats(self)), size = sizeof(float);
    if (is_shared(self))
        node->work_bytes = irr_max(node->work_bytes, 2 * self->positions * floats * size);
    node->scratch_bytes =
        irr_max(node->scratch_bytes,
                (direct_floats(self) + (is_shared(self) ? 0 : (self->positions + 1) * floats)) * size);
}

static void prefetch_square(const irr_winograd *self, const float *corner, int64_t down, int64_t across,
                            int64_t channels) {
    const bool adjacent = across == channels;
    for (int i = 0; i < self->axes[0].m; i++)
        for (int j = 0; j < (adjacent ? 1 : self->axes[1].m); j++)
            irr_prefetch_floats(corner + i * down + j * across, (adjacent ? self->axes[1].m : 1) * channels);
}

static void prefetch_outputs(const irr_winograd *self, irr_winograd_tile tile, const float *tensor,
                             const irr_strides *strides) {
    const irr_conv *conv = &self->conv;
    const int64_t down = conv->place.step[1] * strides->pixel, across = conv->place.step[2] * strides->pixel;
    const float *image = tensor + tile.image * strides->image + conv->place.origin * strides->pixel;
    prefetch_square(self, image + tile.at[0] * down + tile.at[1] * across, down * conv->dilation[1],
                    across * conv->dilation[2], conv->out_channels);
}

/* Asks for the output of one tile, and for the input that is new to a later one. */
static void prefetch_tiles(const irr_call *call, const irr_winograd *self, int64_t index, int64_t later) {
    const irr_conv *conv = &self->conv;
    if (self->prefetches_residual)
        prefetch_outputs(self, irr_winograd_locate(self, index), irr_residual_data(call), &self->residual);
    if (self->prefetches_output)
        prefetch_outputs(self, irr_winograd_locate(self, index), call->out[0], &self->out);
    if (self->prefetches_input && later < self->tiles) {
        const irr_winograd_tile tile = irr_winograd_locate(self, later);
        const int64_t y = tile.at[0] + (self->axes[0].r - 1) * conv->dilation[1] - conv->pad[1],
                      down = conv->input[2] * self->in.pixel;
        const float *image = (const float *)call->in[0] + tile.image * self->in.image;
        prefetch_square(self, image + y * down + tile.at[1] * self->in.pixel, down * conv->dilation[1],
                        self->in.pixel * conv->dilation[2], conv->in_channels);
    }
}

/* A block's rows are [position][tile]. */
typedef struct block {
    const irr_call *call;
    const irr_winograd *winograd;
    int64_t first, count; /* its tiles */
    int64_t row, stride;  /* floats per tile, and per position */
    float *inputs, *products;
    bool *uneven; /* by tile: to be computed directly */
} block;

/* The products start `lead` positions before the inputs. */
static block make_block(const irr_call *call, const irr_winograd *self, int64_t first, int64_t past,
                        float *memory, int64_t lead, bool *uneven) {
    IRR_ASSERT(past - first <= IRR_WINOGRAD_MAX_BLOCK);
    const int64_t row = row_floats(self), stride = irr_position_stride(self->block * row);
    return (block){call, self, first, past - first, row, stride, memory + lead * stride, memory, uneven};
}

/* A part's last vector spills into the next part, which is written after it. */
static void read_tiles(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const block *work = argument;
    const int64_t channels = work->winograd->conv.in_channels;
    for (int64_t t = begin; t < end; t++) {
        work->uneven[t] = false;
        for (int part = 0; part < work->winograd->parts; part++)
            work->uneven[t] |= !irr_winograd_read(
                work->call, work->winograd, work->first + t, part,
                &(irr_winograd_span){0, channels, work->inputs + t * work->row + part * channels,
                                     work->stride});
    }
}

static void multiply_positions(void *argument, int64_t begin, int64_t end, void *scratch) {
    const block *work = argument;
    const irr_winograd *self = work->winograd;
    const irr_paired_weights *paired = &self->paired;
    irr_gemm product = {.rows = work->count,
                        .columns = self->columns,
                        .taps = 1,
                        .depth = self->depth,
                        .a_stride = work->row,
                        .c_stride = work->row,
                        .c_is_cached = true};
    for (int64_t position = begin, t = 0; position < end; position++) {
        for (; !is_shared(self) && t * self->positions < (position + 1) * work->count; t++)
            prefetch_tiles(work->call, self, work->first + t, work->first + work->count + t);
        product.a = work->inputs + position * work->stride;
        product.c = work->products + position * work->stride;
        if (paired->kernels) {
            irr_paired_multiply(paired, position, 0, &product, 0, scratch);
        } else {
            product.b = self->weights + position * self->depth * self->columns;
            self->gemm->multiply(&product);
        }
    }
}

static void write_tiles(void *argument, int64_t begin, int64_t end, void *scratch) {
    const block *work = argument;
    const irr_winograd *self = work->winograd;
    for (int64_t t = begin; t < end; t++) {
        if (work->uneven[t])
            irr_winograd_compute_directly(work->call, self, work->first + t, scratch);
        else
            irr_winograd_write(work->call, self, work->first + t,
                               &(irr_winograd_span){0, self->conv.out_channels,
                                                    work->products + t * work->row, work->stride});
    }
}

/* The products of each position overwrite the inputs of the one before. */
static void run_block(const irr_call *call, const irr_winograd *self, int64_t first, int64_t past,
                      float *scratch) {
    bool uneven[IRR_WINOGRAD_MAX_BLOCK];
    block work = make_block(call, self, first, past, scratch + direct_floats(self), 1, uneven);
    read_tiles(&work, 0, work.count, NULL);
    multiply_positions(&work, 0, self->positions, scratch);
    write_tiles(&work, 0, work.count, scratch);
}

static void run_shared(const irr_call *call, const irr_winograd *self) {
    bool uneven[IRR_WINOGRAD_MAX_BLOCK];
    block work = make_block(call, self, 0, self->tiles, call->work, self->positions, uneven);
    irr_parallel(call, self->tiles, self->input_cycles, read_tiles, &work);
    irr_parallel(call, self->positions, self->cycles / (double)self->positions, multiply_positions, &work);
    irr_parallel(call, self->tiles, self->output_cycles, write_tiles, &work);
}

typedef struct task {
    const irr_call *call;
    const irr_winograd *winograd;
    int64_t first, tiles, blocks;
} task;

static void run_blocks(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *work = argument;
    for (int64_t i = begin; i < end; i++)
        run_block(work->call, work->winograd, work->first + i * work->tiles / work->blocks,
                  work->first + (i + 1) * work->tiles / work->blocks, scratch);
}

void irr_winograd_light_run(const irr_call *call, const irr_winograd *self) {
    if (is_shared(self)) {
        run_shared(call, self);
        return;
    }
    const int64_t blocks = irr_round_up(irr_ceil_div(self->tiles, self->block), irr_node_threads(call->node));
    task work = {call, self, 0, self->tiles, irr_min(blocks, self->tiles)};
    irr_parallel(call, work.blocks, self->cycles / (double)work.blocks, run_blocks, &work);
}

void irr_winograd_light_rows(const irr_call *call, const void *state, int64_t image, int64_t begin,
                             int64_t end) {
    const irr_winograd *self = state;
    const int64_t across = self->axes[1].tiles, tiles = irr_ceil_div(end - begin, self->axes[0].m) * across;
    task work = {call, self, (image * self->axes[0].tiles + begin / self->axes[0].m) * across, tiles,
                 irr_ceil_div(tiles, self->block)};
    run_blocks(&work, 0, work.blocks, call->scratch);
}
