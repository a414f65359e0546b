#include "layers/kernels/integer/pixels.h"
#include "layers/kernels/vector/codes.h"

#define EACH_TAP(tap, row, span, channel)                                                                    \
    for (int64_t z = 0; z < (row)->planes; z++)                                                              \
        for (int64_t y = 0; y < (row)->rows; y++)                                                            \
            for (int64_t k = 0, (tap) = z * (row)->plane_step + y * (row)->row_step +                        \
                                        (span)->first * (row)->src_pixel + (channel);                        \
                 k < (span)->taps; k++, (tap) += (row)->tap_step)

/* The last vector of channels overlaps the one before. */
#define MAXIMUM(name, size)                                                                                  \
    static void name(const irr_byte_pooling *given, uint8_t *dst, int64_t dst_pixel) {                       \
        typedef uint8_t bytes __attribute__((vector_size(size)));                                            \
        const irr_byte_pooling row = *given;                                                                 \
        for (int64_t x = 0; x < row.width; x++)                                                              \
            for (int64_t next = 0; next < row.channels; next += (size)) {                                    \
                const int64_t c = next + (size) <= row.channels ? next : row.channels - (size);              \
                bytes best = {0}, codes;                                                                     \
                EACH_TAP(tap, &row, &row.columns[x], c) {                                                    \
                    memcpy(&codes, row.src + tap, size);                                                     \
                    best ^= (best ^ codes) & (bytes)(codes > best);                                          \
                }                                                                                            \
                memcpy(dst + x * dst_pixel + c, &best, size);                                                \
            }                                                                                                \
    }

enum { VECTOR_BYTES = sizeof(vec) };
MAXIMUM(maximum_of_many, VECTOR_BYTES)
MAXIMUM(maximum_of_16, 16)
MAXIMUM(maximum_of_few, 1)

static void maximum(const irr_byte_pooling *row, uint8_t *dst, int64_t dst_pixel) {
    (row->channels >= VECTOR_BYTES ? maximum_of_many
     : row->channels >= 16         ? maximum_of_16
                                   : maximum_of_few)(row, dst, dst_pixel);
}

IRR_INLINE void mean_of(const irr_byte_pooling *row, const irr_pooling_span *span, int64_t c,
                        const float *zeros, float scale, float *dst, int vectors, int n) {
    ivec sums[4] = {{0}};
    EACH_TAP(tap, row, span, c) {
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            sums[v] += ivec_load_u8(row->src + tap + v * VEC_LANES, n);
    }
    const int32_t taps = (int32_t)(row->planes * row->rows * span->taps);
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        const vec offset = vec_load(zeros + c + v * VEC_LANES) * (float)taps;
        vec_store(dst + c + v * VEC_LANES, (vec_from_int(sums[v]) - offset) * (scale * span->scale));
    }
}

static void mean(const irr_byte_pooling *row, const float *zeros, float scale, float *dst) {
    for (int64_t x = 0; x < row->width; x++, dst += IRR_SUMS_WIDTH) {
        int64_t c = 0;
        for (; c + VECTOR_BYTES <= row->channels; c += VECTOR_BYTES)
            mean_of(row, &row->columns[x], c, zeros, scale, dst, 4, VEC_LANES);
        for (; c + VEC_LANES <= row->channels; c += VEC_LANES)
            mean_of(row, &row->columns[x], c, zeros, scale, dst, 1, VEC_LANES);
        if (c < row->channels)
            mean_of(row, &row->columns[x], c, zeros, scale, dst, 1, (int)(row->channels - c));
    }
}

IRR_INLINE void interleave_some(const uint8_t *src, int64_t plane, int64_t channels, uint8_t *dst, int n) {
    uvec pixels = {0};
    for (int64_t c = channels - 1; c >= 0; c--)
        pixels = pixels << 8 | (uvec)ivec_load_u8(src + c * plane, n);
    uint32_t words[VEC_LANES];
    memcpy(words, &pixels, sizeof words);
    IRR_UNROLL
    for (int i = 0; i < VEC_LANES; i++)
        if (i < n)
            memcpy(dst + i * channels, &words[i], sizeof *words);
}

static void interleave(const uint8_t *src, int64_t plane, int64_t channels, int64_t pixels, uint8_t *dst) {
    int64_t x = 0;
    for (; x + VEC_LANES <= pixels; x += VEC_LANES)
        interleave_some(src + x, plane, channels, dst + x * channels, VEC_LANES);
    if (x < pixels)
        interleave_some(src + x, plane, channels, dst + x * channels, (int)(pixels - x));
}

const irr_byte_pixel_kernels IRR_KERNELS(irr_byte_pixel_kernels) = {maximum, mean, interleave};
