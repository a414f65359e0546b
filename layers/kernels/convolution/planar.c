#include "layers/kernels/convolution/planar.h"
#include "layers/kernels/vector/vector_math.h"

enum { MAX_CHANNELS = VEC_REGISTERS == 32 ? 4 : 3, MAX_VECTORS = 4 };

IRR_INLINE vec multiply_add(bool pairs, vec x, vec weight, vec sum) {
    return pairs ? (vec)((uvec)sum + (uvec)ivec_dot_pairs((ivec)x, (ivec)weight))
                 : vec_accumulate(sum, x, weight);
}

IRR_INLINE void run_tile(bool pairs, int channels, int vectors, const irr_planar_row *row, int64_t channel,
                         int64_t x) {
    vec sums[MAX_CHANNELS][MAX_VECTORS];
    IRR_UNROLL
    for (int c = 0; c < channels; c++) {
        const vec bias = row->bias ? vec_splat(row->bias[channel + c]) : vec_zero();
        IRR_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[c][v] = bias;
    }
    const float *weights = row->weights + channel, *first = row->src + x;
    for (int64_t t = 0; t < row->terms; t++, weights += row->channels) {
        const float *src = first + row->offsets[t];
        vec factors[MAX_CHANNELS];
        IRR_UNROLL
        for (int c = 0; c < channels; c++)
            factors[c] = vec_splat(weights[c]);
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            vec pixels = vec_load(src + v * VEC_LANES);

            IRR_UNROLL
            for (int c = 0; c < channels; c++)
                sums[c][v] = multiply_add(pairs, pixels, factors[c], sums[c][v]);
        }
    }
    if (row->clamp) {
        IRR_UNROLL
        for (int i = 0; i < channels * vectors; i++)
            sums[i / vectors][i % vectors] =
                vec_clamp(sums[i / vectors][i % vectors], row->clamp->alpha, row->clamp->beta);
    }
    float *dst = row->dst + channel * row->dst_stride + x;
    const int64_t stride = row->dst_stride;
    IRR_UNROLL
    for (int c = 0; c < channels; c++) {
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            vec_store(dst + c * stride + v * VEC_LANES, sums[c][v]);
    }
}

IRR_INLINE void run_channels(bool pairs, int channels, const irr_planar_row *row, int64_t channel) {
    int64_t x = 0;
    for (; row->length - x > (MAX_VECTORS - 1L) * VEC_LANES; x += (int64_t)MAX_VECTORS * VEC_LANES)
        run_tile(pairs, channels, MAX_VECTORS, row, channel, x);
    if (row->length - x > 2L * VEC_LANES)
        run_tile(pairs, channels, 3, row, channel, x);
    else if (row->length - x > VEC_LANES)
        run_tile(pairs, channels, 2, row, channel, x);
    else if (row->length > x)
        run_tile(pairs, channels, 1, row, channel, x);
}

/* A channel on its own would wait for its sums, so none is left alone. */
IRR_INLINE void run_row(bool pairs, const irr_planar_row *row) {
    int64_t channel = 0;
    for (; !pairs && MAX_CHANNELS == 4 && (row->channels - channel > 6 || row->channels - channel == 4);
         channel += 4)
        run_channels(pairs, MAX_CHANNELS, row, channel);
    for (; !pairs && (row->channels - channel > 4 || row->channels - channel == 3); channel += 3)
        run_channels(pairs, 3, row, channel);
    for (; row->channels - channel >= 2; channel += 2)
        run_channels(pairs, 2, row, channel);
    if (channel < row->channels)
        run_channels(pairs, 1, row, channel);
}

static void floats(const irr_planar_row *row) {
    run_row(false, row);
}

static void pairs(const irr_planar_row *row) {
    run_row(true, row);
}

const irr_planar_kernels IRR_KERNELS(irr_planar_kernels) = {floats, pairs};
