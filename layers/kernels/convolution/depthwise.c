/* A tile is TILE pixels of one vector of channels. The taps of a kernel row are taken in chunks of 5, 3 or 1,
 * and each input column of a chunk is loaded once for all the taps that use it. A dilated row is done as
 * `dilation` interleaved dense ones. */
#include "layers/kernels/convolution/depthwise.h"
#include "layers/kernels/epilogue_tile.h"

/* depthwise_3x3.c. Returns how many vectors of channels it has done: none unless the row is one for it. */
int64_t IRR_KERNELS(irr_depthwise_3x3)(const irr_depthwise_row *row, const irr_split_epilogue *epilogue);

/* depthwise_few.c. Returns whether the row was one for it. */
bool IRR_KERNELS(irr_depthwise_few)(const irr_depthwise_row *row, const irr_split_epilogue *epilogue);

enum { TILE = 7, WIDEST = 5, MIXED = 0 };

/* Column j of a chunk is at offset + j * step in a source row, and exists for j in [first, past). */
typedef struct chunk {
    int64_t offset, tap;
    int width, first, past;
} chunk;

typedef struct tile {
    const irr_depthwise_row *row;
    const irr_split_epilogue *epilogue;
    int64_t x, x_step; /* of the outputs */
    int64_t step;      /* floats between the columns of a chunk */
    int count, chunk_count;
    chunk chunks[IRR_DEPTHWISE_MAX_WIDTH];
} tile;

IRR_INLINE int columns_of(int width, int stride) {
    return (TILE - 1) * stride + width;
}

/* Unless `careful`, only the outer width / 2 columns at each end can be missing, and all the lanes exist. */
IRR_INLINE void add_chunk(int width, int stride, bool careful, vec *sums, const float *row, chunk taps,
                          int64_t step, const float *weights, int64_t lanes) {
    vec w[WIDEST];
    IRR_UNROLL
    for (int k = 0; k < width; k++)
        w[k] = vec_load(weights + (taps.tap + k) * VEC_LANES);
    uintptr_t column = (uintptr_t)row + (uintptr_t)taps.offset * sizeof(float);
    const int columns = columns_of(width, stride);
    IRR_UNROLL
    for (int j = 0; j < columns; j++, column += (uintptr_t)step * sizeof(float)) {
        __asm__("" : "+r"(column)); /* one running address: there are no registers for a table of them */
        if (((careful || j < width / 2) && j < taps.first) ||
            ((careful || j >= columns - width / 2) && j >= taps.past))
            continue;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const vec x = vec_load_upto((const float *)column, careful ? lanes : VEC_LANES);
        IRR_UNROLL
        for (int k = 0; k < width; k++)
            if (j >= k && (j - k) % stride == 0 && (j - k) / stride < TILE)
                sums[(j - k) / stride] = vec_accumulate(sums[(j - k) / stride], x, w[k]);
    }
}

IRR_INLINE void add_row(int only, int stride, bool careful, vec *sums, const tile *self, const float *row,
                        const float *weights, int64_t lanes) {
    if (only != MIXED) {
        add_chunk(only, stride, careful, sums, row, self->chunks[0], self->step, weights, lanes);
        return;
    }
    for (const chunk *taps = self->chunks; taps < self->chunks + self->chunk_count; taps++) {
        if (taps->width == 5)
            add_chunk(5, stride, careful, sums, row, *taps, self->step, weights, lanes);
        else if (taps->width == 3)
            add_chunk(3, stride, careful, sums, row, *taps, self->step, weights, lanes);
        else
            add_chunk(1, stride, careful, sums, row, *taps, self->step, weights, lanes);
    }
}

/* The processor does not foresee a tile's order of access. So each vector of channels asks for its share of
 * the next tile: of the output, and of the input rows that the row above did not read. */
IRR_INLINE void prefetch(int stride, const tile *self, int64_t v) {
    const irr_depthwise_row *row = self->row;
    const int64_t share = TILE * VEC_LANES, next = self->x + TILE * self->x_step;
    IRR_UNROLL
    for (int r = 1; r <= stride; r++) {
        const float *in = row->sources[row->source_count >= r ? row->source_count - r : 0].row +
                          (next * stride + 1) * row->in_pixel + v * share * stride;
        IRR_UNROLL
        for (int i = 0; i < share * stride; i += 16)
            __builtin_prefetch(in + i, 0, 3);
    }
    IRR_UNROLL
    for (int i = 0; i < share; i += 16)
        __builtin_prefetch(row->out + next * row->out_pixel + v * share + i, 1, 3);
}

/* Vectors [begin, end) of channels. */
IRR_INLINE void run_tile(int only, int stride, bool careful, const tile *self, int64_t begin, int64_t end) {
    const irr_depthwise_row *row = self->row;
    const irr_split_epilogue *epilogue = self->epilogue;
    const int64_t out_step = self->x_step * row->out_pixel;
    for (int64_t v = begin; v < end; v++) {
        const int64_t lanes = careful ? row->channels - v * VEC_LANES : VEC_LANES,
                      channel = row->channel + v * VEC_LANES;
        const float *weights = row->weights + v * row->taps * VEC_LANES;
        vec sums[TILE];
        IRR_UNROLL
        for (int i = 0; i < TILE; i++)
            sums[i] = irr_tile_bias(epilogue, channel);
        for (const irr_depthwise_source *source = row->sources; source < row->sources + row->source_count;
             source++)
            add_row(only, stride, careful, sums, self, source->row + v * row->in_vector,
                    weights + source->tap * VEC_LANES, lanes);
        if (!careful && row->source_count && !row->in_is_cached)
            prefetch(stride, self, v);
        if (epilogue->adds_residual) {
            IRR_UNROLL
            for (int i = 0; i < TILE; i++)
                if (!careful || i < self->count)
                    sums[i] +=
                        vec_load_upto(row->residual + (self->x + i * self->x_step) * row->residual_pixel +
                                          v * row->residual_vector,
                                      lanes);
        }
        irr_tile_activate(epilogue, sums, TILE, 1, channel);
        float *out = row->out + self->x * row->out_pixel + v * row->out_vector;
        IRR_UNROLL
        for (int i = 0; i < TILE; i++)
            if (!careful || i < self->count)
                vec_store_upto(out + i * out_step, sums[i], lanes);
    }
}

typedef void tile_fn(const tile *self, int64_t begin, int64_t end);

#define TILE_FUNCTION(name, only, stride, careful)                                                           \
    static void name(const tile *self, int64_t begin, int64_t end) {                                         \
        run_tile(only, stride, careful, self, begin, end);                                                   \
    }

TILE_FUNCTION(tile_3, 3, 1, false)
TILE_FUNCTION(tile_5, 5, 1, false)
TILE_FUNCTION(tile_mixed, MIXED, 1, false)
TILE_FUNCTION(tile_careful, MIXED, 1, true)
TILE_FUNCTION(strided_tile_3, 3, 2, false)
TILE_FUNCTION(strided_tile_5, 5, 2, false)
TILE_FUNCTION(strided_tile_mixed, MIXED, 2, false)
TILE_FUNCTION(strided_tile_careful, MIXED, 2, true)

static tile_fn *const tile_functions[2][4] = {
    {tile_3, tile_5, tile_mixed, tile_careful},
    {strided_tile_3, strided_tile_5, strided_tile_mixed, strided_tile_careful}};

/* How many columns, `step` apart, it takes to cover a distance; at most `most`. */
static int columns_within(int64_t distance, int64_t step, int most) {
    if (distance <= 0)
        return 0;
    return distance >= most * step ? most : (int)(step == 1 ? distance : (distance + step - 1) / step);
}

/* `stride` is that of the tile function, and `step` the pixels between columns. Returns whether the tile
 * needs the careful function. */
static bool cut_chunks(tile *self, int stride, int64_t step, int widest) {
    const irr_depthwise_row *row = self->row;
    bool careful = self->count < TILE;
    self->chunk_count = 0;
    for (int64_t tap = 0; tap < row->kernel;) {
        const int64_t left = row->kernel - tap,
                      column = self->x * row->stride + tap * row->dilation - row->pad;
        const int width = widest == 1 || left < 3 ? 1
                          : left < 5 || left == 6 ? 3
                                                  : 5,
                  columns = columns_of(width, stride);
        const chunk taps = {column * row->in_pixel, tap, width, columns_within(-column, step, columns),
                            columns_within(row->in_width - column, step, columns)};
        careful |= taps.first > width / 2 || taps.past < columns - width / 2;
        self->chunks[self->chunk_count++] = taps;
        tap += width;
    }
    return careful;
}

/* Vectors [first, ...) of channels. */
static void run_tiles(const irr_depthwise_row *row, const irr_split_epilogue *epilogue, int64_t first) {
    const bool shares_columns = row->stride == 1 || (row->stride == 2 && row->dilation == 1);
    const int stride = shares_columns ? (int)row->stride : 1;
    const int64_t step = shares_columns ? row->dilation : row->stride;
    const int64_t whole = row->channels / VEC_LANES, vectors = (row->channels + VEC_LANES - 1) / VEC_LANES;
    tile_fn *const *functions = tile_functions[stride - 1];
    tile_fn *const quick = functions[!shares_columns ? 2 : row->kernel == 3 ? 0 : row->kernel == 5 ? 1 : 2];
    tile self;
    self.row = row;
    self.epilogue = epilogue;
    self.x_step = row->stride == 1 ? row->dilation : 1;
    self.step = step * row->in_pixel;
    for (int64_t phase = 0; phase < self.x_step && phase < row->out_width; phase++) {
        const int64_t count =
            self.x_step == 1 ? row->out_width : (row->out_width - phase + self.x_step - 1) / self.x_step;
        self.count = count < TILE ? (int)count : TILE;
        for (int64_t done = 0; done < count; done += TILE) {
            self.x = phase + (done + self.count > count ? count - self.count : done) * self.x_step;
            const int64_t easy = cut_chunks(&self, stride, step, shares_columns ? WIDEST : 1) ? first : whole;
            if (easy > first)
                quick(&self, first, easy);
            if (easy < vectors)
                functions[3](&self, easy, vectors);
        }
    }
}

static void run_row(const irr_depthwise_row *row) {
    const irr_split_epilogue epilogue = irr_split(row->epilogue);
    const int64_t done =
        IRR_KERNELS(irr_depthwise_few)(row, &epilogue) ? 1 : IRR_KERNELS(irr_depthwise_3x3)(row, &epilogue);
    if (done * VEC_LANES < row->channels)
        run_tiles(row, &epilogue, done);
    if (epilogue.has_rest)
        irr_tile_finish(&epilogue,
                        (irr_epilogue_rows){.dst = row->out,
                                            .residual = row->residual,
                                            .dst_stride = row->out_pixel,
                                            .residual_stride = row->residual_pixel,
                                            .rows = row->out_width,
                                            .length = row->channels,
                                            .channel = row->channel},
                        row->out_vector, row->residual_vector);
}

const irr_depthwise_kernels IRR_KERNELS(irr_depthwise_kernels) = {run_row};
