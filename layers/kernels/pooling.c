#include "layers/kernels/pooling.h"
#include "layers/kernels/long_sum.h"
#include "layers/kernels/vector/vector.h"

enum { WIDEST_TILE = 8 };

typedef struct pixel {
    const float *src;
    float *dst;
    int64_t planes, rows, taps;
    float scale;
} pixel;

/* `vectors` vectors of channels from `channel` on, each with `lanes` lanes in use. */
IRR_INLINE void pool_tile(const irr_pooling_row *row, pixel at, bool mean, int64_t channel, int vectors,
                          int64_t lanes) {
    vec result[WIDEST_TILE];
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        result[v] = vec_splat(mean ? 0 : -__builtin_inff());
    for (int64_t z = 0; z < at.planes; z++)
        for (int64_t y = 0; y < at.rows; y++) {
            const float *line = at.src + channel + z * row->plane_step + y * row->row_step;
            _Pragma("GCC unroll 3") for (int64_t x = 0; x < at.taps; x++) {
                IRR_UNROLL
                for (int64_t v = 0; v < vectors; v++) {
                    const vec value = vec_load_upto(line + x * row->tap_step + v * VEC_LANES, lanes);
                    result[v] = mean ? result[v] + value : vec_max(value, result[v]);
                }
            }
        }
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        vec_store_upto(at.dst + channel + v * VEC_LANES, mean ? result[v] * at.scale : result[v], lanes);
}

/* Covers what it can of the channels from `channel` on with tiles of this width, and returns where it ends.
 */
IRR_INLINE int64_t pool_tiles(const irr_pooling_row *row, pixel at, bool mean, int64_t channel, int vectors) {
    const int64_t width = (int64_t)vectors * VEC_LANES;
    for (; channel + width <= row->channels; channel += width)
        pool_tile(row, at, mean, channel, vectors, VEC_LANES);
    return channel;
}

IRR_INLINE void pool_pixel(const irr_pooling_row *row, pixel at, bool mean, int64_t channel) {
    channel = pool_tiles(row, at, mean, channel, 4);
    channel = pool_tiles(row, at, mean, channel, 1);
    if (channel < row->channels)
        pool_tile(row, at, mean, channel, 1, row->channels - channel);
}

IRR_INLINE bool is_square(pixel at, int size) {
    return at.planes == 1 && at.rows == size && at.taps == size;
}

IRR_INLINE pixel pixel_of(const irr_pooling_row *row, int64_t x, int64_t channel) {
    const irr_pooling_span *column = &row->columns[x];
    return (pixel){row->src + column->first * row->src_pixel + channel,
                   row->dst + x * row->dst_pixel + channel,
                   row->planes,
                   row->rows,
                   column->taps,
                   row->scale * column->scale};
}

IRR_INLINE void pool_columns(irr_pooling_row row, bool mean) {
    for (int64_t x = 0; x < row.width; x++) {
        const pixel at = pixel_of(&row, x, 0);
        /* The usual windows are spelt out so that their loops unroll. */
        if (is_square(at, 2))
            pool_pixel(&row, (pixel){at.src, at.dst, 1, 2, 2, at.scale}, mean, 0);
        else if (is_square(at, 3))
            pool_pixel(&row, (pixel){at.src, at.dst, 1, 3, 3, at.scale}, mean, 0);
        else
            pool_pixel(&row, at, mean, pool_tiles(&row, at, mean, 0, WIDEST_TILE));
    }
}

/* The row is copied, so that stores cannot alias it. A blocked tensor gets loops of its own. */
IRR_INLINE void pool_row(const irr_pooling_row *row, bool mean) {
    if (row->channels == VEC_LANES) {
        irr_pooling_row block = *row;
        block.channels = VEC_LANES;
        pool_columns(block, mean);
    } else {
        pool_columns(*row, mean);
    }
}

static void pool_maximum(const irr_pooling_row *row) {
    pool_row(row, false);
}

static void pool_mean(const irr_pooling_row *row) {
    pool_row(row, true);
}

/* The `count` channels at `at`, from pieces of the window that are whole rows or parts of one. */
static void mean_in_pieces(const irr_pooling_row *row, pixel at, int64_t count) {
    const int64_t taps = irr_next_part(at.taps, IRR_SUM_PIECE), rows = IRR_SUM_PIECE / taps;
    irr_long_sums sums;
    memset(sums.total, 0, (size_t)count * sizeof *sums.total);
    irr_pooling_span column = {.scale = 1};
    irr_pooling_row piece = *row;
    piece.dst = sums.piece;
    piece.channels = count;
    piece.planes = piece.width = 1;
    piece.columns = &column;
    piece.scale = 1;
    for (int64_t z = 0; z < at.planes; z++)
        for (int64_t y = 0; y < at.rows; y += rows)
            for (int64_t x = 0; x < at.taps; x += taps) {
                piece.src = at.src + z * row->plane_step + y * row->row_step + x * row->tap_step;
                piece.rows = irr_next_part(at.rows - y, rows);
                column.taps = irr_next_part(at.taps - x, taps);
                pool_mean(&piece);
                irr_long_sums_add_piece(&sums, count);
            }
    irr_long_sums_store(&sums, count, at.scale, at.dst, 1);
}

static void pool_long_mean(const irr_pooling_row *row) {
    for (int64_t x = 0; x < row->width; x++)
        for (int64_t c = 0; c < row->channels; c += IRR_SUM_WIDTH)
            mean_in_pieces(row, pixel_of(row, x, c), irr_next_part(row->channels - c, IRR_SUM_WIDTH));
}

/* ---- Maxima with their positions ---- */

/* One vector of channels. `steps` are those of planes, rows and taps in pixels. */
IRR_INLINE void find_in_window(pixel at, int64_t stride, int64_t first, const int64_t *steps,
                               float *positions, int64_t lanes) {
    vec best = vec_splat(-__builtin_inff()), where = (vec)ivec_splat((int32_t)first);
    for (int64_t z = 0; z < at.planes; z++)
        for (int64_t y = 0; y < at.rows; y++)
            for (int64_t x = 0; x < at.taps; x++) {
                const int64_t offset = z * steps[0] + y * steps[1] + x * steps[2];
                const vec value = vec_load_upto(at.src + offset * stride, lanes);
                where = vec_select(value > best, (vec)ivec_splat((int32_t)(first + offset)), where);
                best = vec_max(value, best);
            }
    vec_store_upto(at.dst, best, lanes);
    vec_store_upto(positions, where, lanes);
}

static void find_maximum(const irr_pooling_row *row, int32_t *positions) {
    const int64_t stride = row->src_pixel;
    const int64_t steps[] = {row->plane_step / stride, row->row_step / stride, row->tap_step / stride};
    for (int64_t x = 0; x < row->width; x++)
        for (int64_t c = 0; c < row->channels; c += VEC_LANES)
            find_in_window(pixel_of(row, x, c), stride, row->columns[x].first, steps,
                           (float *)positions + x * row->channels + c, row->channels - c);
}

const irr_pooling_kernels IRR_KERNELS(irr_pooling_kernels) = {pool_maximum, pool_mean, pool_long_mean,
                                                              find_maximum};
