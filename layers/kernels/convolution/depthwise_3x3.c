/* The commonest depthwise row: nine weights stay in registers while a window slides along a segment of the
 * row. With stride 1 each column is loaded once, and added to the three outputs that it belongs to. */
#include "layers/kernels/convolution/depthwise.h"
#include "layers/kernels/epilogue_tile.h"

/* A segment is short enough to still be in the level-1 cache for the next vector of channels. */
enum { SEGMENT = 24, LINE_FLOATS = 16 };

typedef enum ending { PLAIN, FLOOR, CLAMP, SLOPE } ending;

/* One vector of channels, along pixels [begin, end) of one phase of a dilated row. */
typedef struct slide {
    const float *rows[3], *weights;
    int64_t at, step; /* the next column in the rows, and the floats between columns */
    bool has_first, has_last;
    int64_t count, out_step;
    float *out;
    int64_t channel;
    int lanes;
} slide;

typedef struct window {
    vec weights[3][3], first; /* the ending's floor or slope */
    const float *rows[3];
    int64_t at, step;
    int lanes;
} window;

/* Adds the next column to the outputs that have it as their left, middle and right tap; NULL for none. */
IRR_INLINE void add_column(int height, window *self, vec *left, vec *middle, vec *right) {
    IRR_UNROLL
    for (int r = 0; r < height; r++) {
        const vec x = vec_load_if_free(self->rows[r] + self->at, self->lanes);
        if (right)
            *right = vec_fma(x, self->weights[r][2], *right);
        if (middle)
            *middle = vec_fma(x, self->weights[r][1], *middle);
        if (left)
            *left = vec_fma(x, self->weights[r][0], *left);
    }
    self->at += self->step;
}

IRR_INLINE vec finish(ending kind, const irr_split_epilogue *epilogue, const window *self, vec y) {
    if (kind == SLOPE)
        return vec_prelu(y, self->first);
    if (kind != PLAIN)
        y = vec_max(self->first, y);
    return kind == CLAMP ? vec_min(vec_splat(epilogue->high), y) : y;
}

/* Only the first and the last column can be padding. */
IRR_INLINE void run_slide(int height, int stride, ending kind, const irr_split_epilogue *epilogue,
                          const slide *given) {
    window self = {.at = given->at, .step = given->step, .lanes = given->lanes};
    IRR_UNROLL
    for (int i = 0; i < height * 3; i++) {
        self.rows[i / 3] = given->rows[i / 3];
        self.weights[i / 3][i % 3] = vec_load(given->weights + (int64_t)i * VEC_LANES);
    }
    self.first = kind == SLOPE ? vec_load(epilogue->slope + given->channel) : vec_splat(epilogue->low);
    const vec bias = irr_tile_bias(epilogue, given->channel);
    const int64_t out_step = given->out_step;
    float *out = given->out;
    vec now = bias, next = bias;
    if (given->has_first)
        add_column(height, &self, &now, NULL, NULL);
    else
        self.at += self.step;
    if (stride == 1)
        add_column(height, &self, &next, &now, NULL);
    for (int64_t left = given->count - 1; left > 0; left--, out += out_step) {
        vec fresh = bias;
        if (stride == 2)
            add_column(height, &self, NULL, &now, NULL);
        add_column(height, &self, &fresh, stride == 1 ? &next : NULL, &now);
        vec_store_if_free(out, finish(kind, epilogue, &self, now), self.lanes);
        now = stride == 1 ? next : fresh;
        next = fresh;
    }
    if (stride == 2)
        add_column(height, &self, NULL, &now, NULL);
    if (given->has_last)
        add_column(height, &self, NULL, NULL, &now);
    vec_store_if_free(out, finish(kind, epilogue, &self, now), self.lanes);
}

/* The processor does not foresee this order of access. So each vector of channels asks for its share of the
 * next segment: of the output, and of the input rows that the row above did not read. */
IRR_INLINE void prefetch(int height, int stride, const irr_depthwise_row *row, const slide *self, int64_t v) {
    const int64_t share = self->count * VEC_LANES, skipped = v * (share - row->in_vector);
    IRR_UNROLL
    for (int r = height - stride; r < height; r++)
        for (int64_t i = 0; !row->in_is_cached && i < share * stride; i += LINE_FLOATS)
            __builtin_prefetch(self->rows[r] + self->at + (self->count * stride + 2) * self->step + skipped +
                                   v * share * (stride - 1) + i,
                               0, 2);
    for (int64_t i = 0; !row->out_is_cached && i < share; i += LINE_FLOATS)
        __builtin_prefetch(self->out + self->count * self->out_step + skipped + i, 1, 2);
}

/* A dilated segment has gaps, and its rows were last read too long ago. Each of its pixels is fetched a few
 * lines ahead instead. */
IRR_INLINE void prefetch_pixels(int height, const irr_depthwise_row *row, const slide *self, int64_t v) {
    const int64_t ahead = 2 * LINE_FLOATS;
    if (row->in_is_cached || v * VEC_LANES % LINE_FLOATS)
        return;
    for (int64_t j = 0; j < self->count; j++) {
        IRR_UNROLL
        for (int r = 0; r < height; r++)
            __builtin_prefetch(self->rows[r] + self->at + (j + 1) * self->step + ahead, 0, 2);
        __builtin_prefetch(self->out + j * self->out_step + ahead, 1, 2);
    }
}

IRR_INLINE int64_t vectors_of(const irr_depthwise_row *row) {
    return (row->channels + (VEC_FREE_MASKS ? VEC_LANES - 1 : 0)) / VEC_LANES;
}

IRR_INLINE void run_segment(int height, int stride, ending kind, const irr_depthwise_row *row,
                            const irr_split_epilogue *given, slide self) {
    const irr_split_epilogue epilogue = *given;
    for (int64_t v = 0; v < vectors_of(row); v++) {
        const int64_t left = row->channels - v * VEC_LANES;
        self.lanes = left < VEC_LANES ? (int)left : VEC_LANES;
        if (stride == 1 && row->dilation > 1)
            prefetch_pixels(height, row, &self, v);
        else
            prefetch(height, stride, row, &self, v);
        run_slide(height, stride, kind, &epilogue, &self);
        self.at += row->in_vector;
        self.out += row->out_vector;
        self.weights += row->taps * VEC_LANES;
        self.channel += VEC_LANES;
    }
}

IRR_INLINE void choose_ending(int height, int stride, const irr_depthwise_row *row,
                              const irr_split_epilogue *epilogue, const slide *self) {
    if (epilogue->slope)
        run_segment(height, stride, SLOPE, row, epilogue, *self);
    else if (!epilogue->clamps)
        run_segment(height, stride, PLAIN, row, epilogue, *self);
    else if (epilogue->has_ceiling)
        run_segment(height, stride, CLAMP, row, epilogue, *self);
    else
        run_segment(height, stride, FLOOR, row, epilogue, *self);
}

static void choose_shape(const irr_depthwise_row *row, const irr_split_epilogue *epilogue,
                         const slide *self) {
    if (row->source_count == 3 && row->stride == 1)
        choose_ending(3, 1, row, epilogue, self);
    else if (row->source_count == 3)
        choose_ending(3, 2, row, epilogue, self);
    else if (row->stride == 1)
        choose_ending(2, 1, row, epilogue, self);
    else
        choose_ending(2, 2, row, epilogue, self);
}

static bool suits(const irr_depthwise_row *row, const irr_split_epilogue *epilogue) {
    const int64_t count = row->source_count,
                  last_middle = (row->out_width - 1) * row->stride + row->dilation - row->pad;
    return row->kernel == 3 && (count == 2 || count == 3) &&
           row->sources[count - 1].tap - row->sources[0].tap == 3 * (count - 1) &&
           (row->stride == 1 || (row->stride == 2 && row->dilation == 1)) && row->pad <= row->dilation &&
           last_middle < row->in_width && !epilogue->adds_residual;
}

int64_t IRR_KERNELS(irr_depthwise_3x3)(const irr_depthwise_row *row, const irr_split_epilogue *epilogue);
int64_t IRR_KERNELS(irr_depthwise_3x3)(const irr_depthwise_row *row, const irr_split_epilogue *epilogue) {
    if (!suits(row, epilogue))
        return 0;
    const int64_t dilation = row->dilation;
    slide self = {.rows = {row->sources[0].row, row->sources[1].row, row->sources[row->source_count - 1].row},
                  .weights = row->weights + row->sources[0].tap * VEC_LANES,
                  .step = dilation * row->in_pixel,
                  .out_step = dilation * row->out_pixel,
                  .channel = row->channel};
    const int64_t longest = row->channels * row->stride <= 32 ? 4 * SEGMENT : SEGMENT;
    for (int64_t phase = 0; phase < dilation; phase++)
        for (int64_t x = phase; x < row->out_width; x += self.count * dilation) {
            const int64_t left =
                dilation == 1 ? row->out_width - x : (row->out_width - x + dilation - 1) / dilation;
            const int64_t column = x * row->stride - row->pad;
            self.count = left <= longest + longest / 4 ? left : longest;
            self.at = column * row->in_pixel;
            self.has_first = column >= 0;
            self.has_last = column + ((self.count - 1) * row->stride + 2) * dilation < row->in_width;
            self.out = row->out + x * row->out_pixel;
            choose_shape(row, epilogue, &self);
        }
    return vectors_of(row);
}
