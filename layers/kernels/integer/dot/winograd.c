#include "layers/kernels/integer/winograd.h"
#include "layers/kernels/vector/codes.h"
#include "layers/kernels/vector/dot.h"

enum { CHUNK = IRR_WINOGRAD_CHUNK, VECTORS = IRR_WINOGRAD_VECTORS, COLUMNS = VECTORS * VEC_LANES };
enum { ROWS = VEC_REGISTERS * 3 / 8, PAIR_BYTES = 9 * COLUMNS * 2, LINE = 64 };

#define INVERSE_OF_9 0x38e38e39U

IRR_INLINE void transform_inputs(svec d[6]) {
    const svec a = d[4] - 4 * d[2], b = d[3] - 4 * d[1], c = d[4] - d[2], e = d[3] - d[1];
    d[0] = 4 * (d[0] - d[2]) + c;
    d[5] = d[5] - d[3] - 4 * e;
    d[1] = a + b;
    d[2] = a - b;
    d[3] = c + 2 * e;
    d[4] = c - 2 * e;
}

IRR_INLINE void transform_tile(const uint8_t *src, int64_t pixel_bytes, int64_t row_bytes, int16_t *dst,
                               int64_t position_stride) {
    svec half[6][6];
    for (int x = 0; x < 6; x++) {
        IRR_UNROLL
        for (int y = 0; y < 6; y++)
            half[x][y] = svec_load_u8(src + y * row_bytes + x * pixel_bytes);
        transform_inputs(half[x]);
    }
    for (int y = 0; y < 6; y++) {
        svec row[6];
        IRR_UNROLL
        for (int x = 0; x < 6; x++)
            row[x] = half[x][y];
        transform_inputs(row);
        IRR_UNROLL
        for (int x = 0; x < 6; x++, dst += position_stride)
            memcpy(dst, &row[x], sizeof(svec));
    }
}

static void transform(const irr_byte_tiles *t, const uint8_t *src, int64_t row_bytes) {
    const int64_t stride = irr_byte_tiles_stride(t->down * t->across, CHUNK), channels = t->channels;
    for (int64_t y = 0; y < t->down; y++)
        for (int64_t x = 0; x < t->across; x++)
            for (int64_t c = 0; c < channels; c += 2 * (int64_t)VEC_LANES)
                transform_tile(src + 4 * (y * row_bytes + x * channels) + c, channels, row_bytes,
                               t->transformed + c / CHUNK * IRR_WINOGRAD_POSITIONS * stride +
                                   (y * t->across + x) * CHUNK + c % CHUNK,
                               stride);
}

/* A polynomial of three weights at one of the six points. */
IRR_INLINE svec at_point(int point, svec a, svec b, svec c) {
    switch (point) {
    case 0:
        return a;
    case 1:
        return a + c + b;
    case 2:
        return a + c - b;
    case 3:
        return a + 4 * c + 2 * b;
    case 4:
        return a + 4 * c - 2 * b;
    default:
        return c;
    }
}

/* One row of positions, as [6][CHUNK / 2][VECTORS]. */
IRR_INLINE void transform_weights_at(int point, const int8_t *src, int64_t pairs, svec *dst) {
    for (int64_t i = 0; i < pairs * VECTORS; i++) {
        const int8_t *taps = src + i / VECTORS * PAIR_BYTES + i % VECTORS * 2 * VEC_LANES;
        svec row[3];
        IRR_UNROLL
        for (int64_t x = 0; x < 3; x++)
            row[x] = at_point(point, svec_load_i8(taps + x * 2 * COLUMNS),
                              svec_load_i8(taps + (3 + x) * 2 * COLUMNS),
                              svec_load_i8(taps + (6 + x) * 2 * COLUMNS));
        IRR_UNROLL
        for (int x = 0; x < 6; x++)
            dst[x * CHUNK / 2 * VECTORS + i] = at_point(x, row[0], row[1], row[2]);
    }
}

static void transform_weights(int point, const int8_t *src, int64_t pairs, svec *dst) {
    IRR_UNROLL
    for (int each = 0; each < 6; each++)
        if (each == point)
            transform_weights_at(each, src, pairs, dst);
}

IRR_INLINE void multiply_tile(const int16_t *inputs, const ivec *weights, int64_t pairs, bool adds,
                              ivec *products, int rows) {
    ivec sums[ROWS][VECTORS];
    IRR_UNROLL
    for (int i = 0; i < rows * VECTORS; i++)
        sums[i / VECTORS][i % VECTORS] = adds ? products[i] : (ivec){0};
    for (int64_t pair = 0; pair < pairs; pair++) {
        const ivec left = weights[pair * VECTORS], right = weights[pair * VECTORS + 1];
        IRR_UNROLL
        for (int64_t r = 0; r < rows; r++) {
            const ivec both = ivec_broadcast(inputs + r * CHUNK + 2 * pair);
            sums[r][0] = ivec_add_pairs(sums[r][0], both, left);
            sums[r][1] = ivec_add_pairs(sums[r][1], both, right);
        }
    }
    IRR_UNROLL
    for (int i = 0; i < rows * VECTORS; i++)
        products[i] = sums[i / VECTORS][i % VECTORS];
}

/* A tile of few rows waits for its own sums, so the last two share what is left. */
static void multiply_position(const int16_t *inputs, const ivec *weights, int64_t pairs, bool adds,
                              ivec *products, int64_t tiles) {
    while (tiles) {
        const int64_t rows = tiles <= ROWS ? tiles : tiles < 2 * ROWS ? tiles / 2 : ROWS;
        IRR_UNROLL
        for (int each = 1; each <= ROWS; each++)
            if (each == rows)
                multiply_tile(inputs, weights, pairs, adds, products, each);
        inputs += rows * CHUNK;
        products += rows * VECTORS;
        tiles -= rows;
    }
}

static void multiply(const irr_byte_tiles *t, const int8_t *weights, int64_t first, int64_t past,
                     const int8_t *ahead) {
    const int64_t tiles = t->down * t->across, stride = irr_byte_tiles_stride(tiles, CHUNK);
    for (int point = 0; point < 6; point++)
        for (int64_t c = first; c < past; c += CHUNK) {
            const int64_t pairs = ((past - c < CHUNK ? past - c : CHUNK) + 1) / 2;
            const int64_t share = pairs * PAIR_BYTES / IRR_WINOGRAD_POSITIONS;
            transform_weights(point, weights + c / 2 * PAIR_BYTES, pairs, (svec *)t->weights);
            for (int64_t x = 0, position = 6 * (int64_t)point; x < 6; x++, position++) {
                for (int64_t at = 0; at < share; at += LINE)
                    __builtin_prefetch(ahead + c / 2 * PAIR_BYTES + position * share + at, 0, 2);
                multiply_position(t->transformed + (c / CHUNK * IRR_WINOGRAD_POSITIONS + position) * stride,
                                  (const ivec *)t->weights + x * CHUNK / 2 * VECTORS, pairs, c > first,
                                  (ivec *)(t->products + position * irr_byte_tiles_stride(tiles, COLUMNS)),
                                  tiles);
            }
        }
}

/* The points weigh 6, -4, -4, 1, 1 and 24, which makes up for the scaling of the weights. */
IRR_INLINE void transform_products(const uvec m[6], uvec y[4]) {
    const uvec a = (m[1] + m[2]) << 2, b = (m[1] - m[2]) << 2, c = m[3] + m[4], d = m[3] - m[4];
    y[0] = 6 * m[0] - a + c;
    y[1] = d + d - b;
    y[2] = (c << 2) - a;
    y[3] = ((d + 3 * m[5]) << 3) - b;
}

IRR_INLINE void finish_tile(const int32_t *products, int64_t stride, const int32_t *start, int32_t *sums,
                            int64_t row_stride) {
    uvec half[6][4];
    for (int y = 0; y < 6; y++) {
        uvec row[6];
        IRR_UNROLL
        for (int x = 0; x < 6; x++, products += stride)
            row[x] = (uvec)ivec_load(products);
        transform_products(row, half[y]);
    }
    for (int64_t x = 0; x < 4; x++) {
        uvec column[6], results[4];
        IRR_UNROLL
        for (int y = 0; y < 6; y++)
            column[y] = half[y][x];
        transform_products(column, results);
        IRR_UNROLL
        for (int y = 0; y < 4; y++) {
            int32_t *dst = sums + y * row_stride + x * IRR_SUMS_WIDTH;
            ivec_store(dst, ((ivec)(results[y] * INVERSE_OF_9) >> 6) + ivec_load(start ? start : dst));
        }
    }
}

static void finish(const irr_byte_tiles *t, int64_t row, const int32_t *start, int32_t *sums) {
    const int64_t stride = irr_byte_tiles_stride(t->down * t->across, COLUMNS);
    for (int64_t x = 0; x < t->across; x++)
        for (int64_t column = 0; column < COLUMNS; column += VEC_LANES)
            finish_tile(t->products + (row * t->across + x) * COLUMNS + column, stride,
                        start ? start + column : NULL, sums + 4 * x * IRR_SUMS_WIDTH + column,
                        4 * t->across * IRR_SUMS_WIDTH);
}

const irr_byte_winograd_kernels IRR_DOT_KERNELS(irr_byte_winograd_kernels) = {transform, multiply, finish};
