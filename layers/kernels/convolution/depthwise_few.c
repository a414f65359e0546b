/* A dense row of so few channels that a vector holds several pixels. With a stride of 1, each tap is then the
 * whole row of the input, shifted, times a vector that repeats its weights. */
#include "layers/kernels/convolution/depthwise.h"
#include "layers/kernels/epilogue_tile.h"

enum { MOST_TAPS = 49, TILE = 8 };

typedef struct tap {
    vec weights;
    const float *row;
    int64_t shift; /* in floats */
} tap;

/* Zeros where the row, of `length` floats, has ended or not begun. */
static vec load_clipped(const float *row, int64_t at, int64_t length) {
    if (at >= length || at <= -VEC_LANES)
        return vec_zero();
    if (at >= 0)
        return vec_load_upto(row + at, length - at);
    const ivec lanes = ivec_iota() + (int32_t)at;
    return (vec)((ivec)vec_permute(vec_load_upto(row, length), lanes & (VEC_LANES - 1)) & (lanes >= 0));
}

/* Unless `careful`, nothing is padding and all the lanes exist. */
IRR_INLINE void run_tile(int vectors, bool careful, const irr_depthwise_row *row, const tap *taps,
                         const tap *end, const irr_split_epilogue *epilogue, int64_t at) {
    vec sums[TILE];
    IRR_UNROLL
    for (int v = 0; v < vectors; v++)
        sums[v] = vec_load(epilogue->bias);
    for (const tap *t = taps; t < end; t++) {
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++) {
            const int64_t from = at + t->shift + v * VEC_LANES;
            const vec x =
                careful ? load_clipped(t->row, from, row->in_width * row->channels) : vec_load(t->row + from);
            sums[v] = vec_fma(x, t->weights, sums[v]);
        }
    }
    irr_tile_activate(epilogue, sums, vectors, 1, 0);
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        vec_store_upto(row->out + at + v * VEC_LANES, sums[v],
                       careful ? row->out_width * row->channels - at : VEC_LANES);
}

static bool suits(const irr_depthwise_row *row, const irr_split_epilogue *epilogue) {
    return row->channels < VEC_LANES && VEC_LANES % row->channels == 0 && row->in_pixel == row->channels &&
           row->out_pixel == row->channels && row->stride == 1 &&
           row->source_count * row->kernel <= MOST_TAPS && !epilogue->adds_residual;
}

bool IRR_KERNELS(irr_depthwise_few)(const irr_depthwise_row *row, const irr_split_epilogue *given);
bool IRR_KERNELS(irr_depthwise_few)(const irr_depthwise_row *row, const irr_split_epilogue *given) {
    if (!suits(row, given))
        return false;
    const int64_t channels = row->channels, length = row->out_width * channels;
    const ivec repeat = ivec_iota() & (int32_t)(channels - 1);
    tap taps[MOST_TAPS], *next = taps;
    for (const irr_depthwise_source *source = row->sources; source < row->sources + row->source_count;
         source++)
        for (int64_t k = 0; k < row->kernel; k++, next++) {
            next->weights = vec_permute(vec_load(row->weights + (source->tap + k) * VEC_LANES), repeat);
            next->row = source->row;
            next->shift = (k * row->dilation - row->pad) * channels;
        }
    float bias[VEC_LANES], slope[VEC_LANES];
    irr_split_epilogue epilogue = *given;
    vec_store(bias, vec_permute(irr_tile_bias(given, row->channel), repeat));
    epilogue.bias = bias;
    if (given->slope) {
        vec_store(slope, vec_permute(vec_load(given->slope + row->channel), repeat));
        epilogue.slope = slope;
    }
    const int64_t inside = row->in_width + row->pad - (row->kernel - 1) * row->dilation,
                  past = inside < row->out_width ? inside * channels : length;
    int64_t at = 0;
    for (; at < length && at < row->pad * channels; at += VEC_LANES)
        run_tile(1, true, row, taps, next, &epilogue, at);
    for (; at + (int64_t)TILE * VEC_LANES <= past; at += (int64_t)TILE * VEC_LANES)
        run_tile(TILE, false, row, taps, next, &epilogue, at);
    for (; at + VEC_LANES <= past; at += VEC_LANES)
        run_tile(1, false, row, taps, next, &epilogue, at);
    for (; at < length; at += VEC_LANES)
        run_tile(1, true, row, taps, next, &epilogue, at);
    return true;
}
