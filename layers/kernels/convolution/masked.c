#include "layers/kernels/convolution/masked.h"
#include "layers/kernels/vector/vector.h"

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
        uvec offsets = (uvec)((is_last & (tap + k)) | (present & (columns + (pixel + 1)))) * BLOCK_BYTES;
        const uvec advance = (uvec)((is_last & 1) | (present & dilation)) * BLOCK_BYTES;
        for (; k < kernel && first < width; k++, first += dilation, columns += dilation, offsets += advance) {
            const ivec exists = present & (columns > -1) & (columns < width);
            const ivec matches = exists & (load_labels(strided, row, first, columns, exists) == wanted);
            ivec_store(entry, (ivec)offsets & (matches | is_last));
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

/* ---- Tiles whose outputs have one label ---- */

/* An entry is two vectors, for a chunk of a kernel row: the byte offsets of its columns, and in the last
 * lanes the number of its taps and the offset of their weights. Four lanes have no room for that. */
enum {
    SLIDES = VEC_LANES > 4,
    WIDEST = 7,
    NARROWEST = 3,
    CHUNK = 2 * VEC_LANES,
    CHUNK_TAPS = CHUNK - 2,
    CHUNK_WEIGHTS
};

static bool is_uniform(const irr_masked_tile *tile) {
    return !ivec_any((ivec_load(tile->dst_labels) != tile->dst_labels[0]) & (ivec_iota() < tile->count));
}

static int32_t *list_chunks(const irr_masked_tile *tile) {
    const int32_t label = tile->dst_labels[0], width = tile->width, kernel = tile->kernel;
    int32_t *entry = tile->list;
    for (int32_t k = 0, left = (kernel + WIDEST - 1) / WIDEST, taps; left; k += taps, left--) {
        taps = (kernel - k) / left;
        const int32_t first = tile->first + k, past = first + tile->count + taps - 1;
        if (past <= 0 || first >= width)
            continue;
        const ivec low = ivec_iota() + first, high = low + VEC_LANES;
        const ivec has_low = (low > -1) & (low < width) & (low < past),
                   has_high = (high > -1) & (high < width) & (high < past);
        for (int64_t i = 0; i < tile->source_count; i++) {
            const irr_masked_source source = tile->sources[i];
            const int32_t *labels = tile->src_labels + source.pixel + first;
            const ivec low_matches = has_low & (ivec_load(labels) == label);
            const ivec high_matches = has_high & (ivec_load(labels + VEC_LANES) == label);
            ivec_store(entry, (low_matches & (low + (source.pixel + 1))) * BLOCK_BYTES);
            ivec_store(entry + VEC_LANES, (high_matches & (high + (source.pixel + 1))) * BLOCK_BYTES);
            entry[CHUNK_TAPS] = taps;
            entry[CHUNK_WEIGHTS] = (source.tap + k) * BLOCK_BYTES;
            entry += ivec_any(low_matches | high_matches) ? CHUNK : 0;
        }
    }
    return entry;
}

/* The chunks from `entry` on that have this many taps. Each column is loaded once for all that use it. */
IRR_INLINE const int32_t *add_chunks(int taps, vec *sums, const int32_t *entry, const int32_t *end,
                                     const char *src, const char *weights) {
    do {
        const float *row = (const float *)(weights + (uint32_t)entry[CHUNK_WEIGHTS]);
        vec factors[WIDEST];
        IRR_UNROLL
        for (int64_t k = 0; k < taps; k++)
            factors[k] = vec_load(row + k * BLOCK);
        IRR_UNROLL
        for (int j = 0; j < PIXELS + taps - 1; j++) {
            const vec x = vec_load((const float *)(src + (uint32_t)entry[j]));
            IRR_UNROLL
            for (int k = 0; k < taps; k++)
                if (j >= k && j - k < PIXELS)
                    sums[j - k] = vec_accumulate(sums[j - k], x, factors[k]);
        }
        entry += CHUNK;
    } while (entry < end && entry[CHUNK_TAPS] == taps);
    return entry;
}

static void slide_vector(const int32_t *entry, const int32_t *end, const char *src, const char *weights,
                         float *dst, int64_t dst_stride) {
    vec sums[PIXELS] = {0};
    while (entry < end) {
        const int taps = entry[CHUNK_TAPS];
        entry = taps == 7   ? add_chunks(7, sums, entry, end, src, weights)
                : taps == 6 ? add_chunks(6, sums, entry, end, src, weights)
                : taps == 5 ? add_chunks(5, sums, entry, end, src, weights)
                : taps == 4 ? add_chunks(4, sums, entry, end, src, weights)
                            : add_chunks(3, sums, entry, end, src, weights);
    }
    IRR_UNROLL
    for (int i = 0; i < PIXELS; i++)
        vec_store(dst + i * dst_stride, sums[i]);
}

static void run_tile(const irr_masked_tile *tile) {
    const bool slides =
        SLIDES && tile->stride == 1 && tile->dilation == 1 && tile->kernel >= NARROWEST && is_uniform(tile);
    const int32_t *end = slides              ? list_chunks(tile)
                         : tile->stride == 1 ? list_taps(false, tile)
                                             : list_taps(true, tile);
    for (int64_t b = 0; b < tile->blocks; b++) {
        const char *src = (const char *)(tile->src + b * tile->src_block);
        const char *weights = (const char *)(tile->weights + b * tile->weights_block);
        float *dst = tile->dst + b * BLOCK;
        if (!slides)
            run_block(tile->list, end, src, weights, dst, tile->dst_stride);
        for (int64_t v = 0; slides && v < VECTORS; v++)
            slide_vector(tile->list, end, src + v * sizeof(vec), weights + v * sizeof(vec),
                         dst + v * VEC_LANES, tile->dst_stride);
    }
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
