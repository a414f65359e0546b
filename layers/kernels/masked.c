#include "layers/kernels/masked.h"
#include "layers/kernels/vector.h"

/* An entry of the list is one vector: the byte offsets of the pixels, and in the last lane that of the
 * weights.
 */
enum {
    PIXELS = VEC_LANES == 16 ? 14 : VEC_LANES - 1,
    VECTORS = VEC_LANES == 4 ? 4 : 2,
    BLOCK = VECTORS * VEC_LANES,
    BLOCK_BYTES = BLOCK * sizeof(float)
};

IRR_INLINE ivec load_labels(bool strided, const int32_t *row, int32_t first, ivec columns, ivec exists) {
    if (!strided)
        return ivec_load(row + first);
    ivec labels = {0};
    for (int i = 0; i < PIXELS; i++)
        labels[i] = row[columns[i] & exists[i]];
    return labels;
}

/* Returns the end of the list. */
IRR_INLINE int32_t *list_taps(bool strided, const irr_masked_tile *tile) {
    const ivec wanted = ivec_load(tile->dst_labels), is_last = ivec_iota() == VEC_LANES - 1;
    const ivec steps = ivec_iota() * tile->stride, present = ivec_iota() < tile->count;
    const irr_masked_source *const sources = tile->sources, *const sources_end = sources + tile->source_count;
    const int32_t *const labels = tile->src_labels;
    int32_t *entry = tile->list;
    for (const irr_masked_source *source = sources; source < sources_end; source++) {
        const int32_t *row = labels + source->pixel;
        const int32_t pixel = source->pixel, tap = source->tap, kernel = tile->kernel;
        const int32_t dilation = tile->dilation, width = tile->width, span = (tile->count - 1) * tile->stride;
        int32_t k = 0, first = tile->first;
        for (; k < kernel && first + span < 0; k++)
            first += dilation;
        ivec columns = steps + first;
        ivec offsets =
            (is_last & (tap + k) * BLOCK_BYTES) | (((columns + (pixel + 1)) & present) * BLOCK_BYTES);
        const ivec advance = (is_last & BLOCK_BYTES) | (present & (kernel > 1 ? dilation * BLOCK_BYTES : 0));
        for (; k < kernel && first < width; k++, first += dilation, columns += dilation, offsets += advance) {
            const ivec exists = present & (columns > -1) & (columns < width);
            const ivec matches = exists & (load_labels(strided, row, first, columns, exists) == wanted);
            ivec_store(entry, offsets & (matches | is_last));
            entry += ivec_any(matches) ? VEC_LANES : 0;
        }
    }
    return entry;
}

static void run_block(const int32_t *entry, const int32_t *end, const char *src, const char *weights,
                      float *dst, int64_t dst_stride) {
    vec sums[PIXELS][VECTORS] = {0};
    for (; entry < end; entry += VEC_LANES) {
        vec factors[VECTORS];
        IRR_UNROLL
        for (int64_t v = 0; v < VECTORS; v++)
            factors[v] = vec_load((const float *)(weights + (uint32_t)entry[VEC_LANES - 1]) + v * VEC_LANES);
        IRR_UNROLL
        for (int i = 0; i < PIXELS; i++) {
            const float *pixel = (const float *)(src + (uint32_t)entry[i]);
            IRR_UNROLL
            for (int64_t v = 0; v < VECTORS; v++)
                sums[i][v] = vec_fma(vec_load(pixel + v * VEC_LANES), factors[v], sums[i][v]);
        }
    }
    IRR_UNROLL
    for (int i = 0; i < PIXELS; i++) {
        IRR_UNROLL
        for (int64_t v = 0; v < VECTORS; v++)
            vec_store(dst + i * dst_stride + v * VEC_LANES, sums[i][v]);
    }
}

static void run_tile(const irr_masked_tile *tile) {
    const int32_t *end = tile->stride == 1 ? list_taps(false, tile) : list_taps(true, tile);
    for (int64_t b = 0; b < tile->blocks; b++)
        run_block(tile->list, end, (const char *)(tile->src + b * tile->src_block),
                  (const char *)(tile->weights + b * tile->weights_block), tile->dst + b * BLOCK,
                  tile->blocks * BLOCK);
}

static void spread(const float *src, int64_t src_stride, int64_t count, int64_t channels, float *dst) {
    for (int64_t i = 0; i < count; i++, src += src_stride, dst += BLOCK) {
        IRR_UNROLL
        for (int64_t c = 0; c < BLOCK; c += VEC_LANES)
            vec_store(dst + c, c < channels ? vec_load_upto(src + c, channels - c) : vec_zero());
    }
}

IRR_INLINE void add_products(int vectors, const irr_masked_products *p, int64_t channel, int64_t lanes) {
    vec sums[8];
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        sums[v] = vec_load_upto(p->sums + channel + v * VEC_LANES, lanes);
    for (int64_t i = 0; i < p->count; i++) {
        const float *a = p->a + p->a_offsets[i] + channel, *b = p->b + p->b_offsets[i] + channel;
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            sums[v] = vec_fma(vec_load_upto(a + v * VEC_LANES, lanes),
                              vec_load_upto(b + v * VEC_LANES, lanes), sums[v]);
    }
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        vec_store_upto(p->sums + channel + v * VEC_LANES, sums[v], lanes);
}

static void products(const irr_masked_products *p) {
    int64_t channel = 0;
    for (; channel + 8L * VEC_LANES <= p->channels; channel += 8L * VEC_LANES)
        add_products(8, p, channel, VEC_LANES);
    for (; channel + 4L * VEC_LANES <= p->channels; channel += 4L * VEC_LANES)
        add_products(4, p, channel, VEC_LANES);
    for (; channel < p->channels; channel += VEC_LANES)
        add_products(1, p, channel, p->channels - channel);
}

const irr_masked_kernels IRR_KERNELS(irr_masked_kernels) = {PIXELS, BLOCK, run_tile, spread, products};
