#include "layers/kernels/pooling.h"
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

IRR_INLINE void pool_columns(irr_pooling_row row, bool mean) {
    for (int64_t x = 0; x < row.width; x++) {
        const irr_pooling_span *column = &row.columns[x];
        const pixel at = {row.src + column->first * row.src_pixel,
                          row.dst + x * row.dst_pixel,
                          row.planes,
                          row.rows,
                          column->taps,
                          row.scale * column->scale};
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

const irr_pooling_kernels IRR_KERNELS(irr_pooling_kernels) = {pool_maximum, pool_mean};
