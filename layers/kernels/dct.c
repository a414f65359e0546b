#include "layers/kernels/dct.h"
#include "layers/kernels/vector/vector.h"

enum { MAX = IRR_DCT_MAX_BLOCK, VECTORS = IRR_DCT_STRIP / VEC_LANES };

/* The scratch, by horizontal frequency and vector of tiles: the sums of rows p and block-1-p, then their
 * differences. */
typedef vec folded_rows[VECTORS][MAX];

/* One row of pixels of each tile, as words of four. */
IRR_INLINE void load_words(int block, const uint8_t *src, int64_t tiles, ivec words[MAX / 4]) {
    uint8_t padded[VEC_LANES * MAX];
    if (tiles < VEC_LANES) {
        memset(padded, 0, sizeof padded);
        src = memcpy(padded, src, tiles * block);
    }
    vec low, high;
    memcpy(&low, src, sizeof low);
    words[0] = (ivec)low;
    if (block == 4)
        return;
    memcpy(&high, src + sizeof low, sizeof high);
    IRR_UNROLL
    for (int w = 0; w < 2; w++) {
        const ivec lanes = (2 * ivec_iota() + w) & (VEC_LANES - 1);
        words[w] =
            (ivec)vec_select(ivec_iota() < VEC_LANES / 2, vec_permute(low, lanes), vec_permute(high, lanes));
    }
}

IRR_INLINE vec pixel_of(const ivec *words, int q) {
    return vec_from_int(words[q / 4] >> q % 4 * 8 & 0xff);
}

/* `half` has the sums of mirrored samples for an even frequency, and their differences for an odd one. */
IRR_INLINE vec project(int block, const float *cosines, const vec *half) {
    vec sum = half[0] * vec_splat(cosines[0]);
    IRR_UNROLL
    for (int i = 1; i < block / 2; i++)
        sum = vec_fma(half[i], vec_splat(cosines[i]), sum);
    return sum;
}

IRR_INLINE void transform_rows(int block, const irr_dct_strip *strip, unsigned frequencies, int64_t vector) {
    folded_rows *rows = strip->scratch;
    const int half = block / 2;
    vec lines[MAX][MAX];
    for (int p = 0; p < block; p++) {
        ivec words[MAX / 4];
        vec folded[MAX];
        load_words(block, strip->src + p * strip->src_stride + vector * VEC_LANES * block,
                   strip->tiles - vector * VEC_LANES, words);
        IRR_UNROLL
        for (int q = 0; q < half; q++) {
            folded[q] = pixel_of(words, q) + pixel_of(words, block - 1 - q);
            folded[half + q] = pixel_of(words, q) - pixel_of(words, block - 1 - q);
        }
        IRR_UNROLL
        for (int v = 0; v < block; v++)
            if (frequencies >> v & 1)
                lines[v][p] = project(block, strip->basis->cosines[v], v % 2 ? folded + half : folded);
    }
    for (; frequencies; frequencies &= frequencies - 1) {
        const int v = __builtin_ctz(frequencies);
        IRR_UNROLL
        for (int p = 0; p < half; p++) {
            rows[v][vector][p] = lines[v][p] + lines[v][block - 1 - p];
            rows[v][vector][half + p] = lines[v][p] - lines[v][block - 1 - p];
        }
    }
}

/* What one coefficient needs of the basis and of the scratch. */
typedef struct column {
    float cosines[MAX / 2], gain;
    const vec *half;
} column;

IRR_INLINE column column_of(int block, const irr_dct_strip *strip, unsigned number) {
    folded_rows *rows = strip->scratch;
    const unsigned u = number / block, v = number % block;
    column result = {.gain = strip->basis->gains[u][v], .half = &rows[v][0][u % 2 * block / 2]};
    memcpy(result.cosines, strip->basis->cosines[u], sizeof result.cosines);
    return result;
}

IRR_INLINE vec coefficient(int block, const column *c, int64_t tile) {
    return project(block, c->cosines, c->half + tile / VEC_LANES * MAX) * c->gain;
}

/* A true division, and a comparison in place of adding a half, keep exact ties exact. */
IRR_INLINE uvec quantise(vec x, float scale) {
    x = vec_max(vec_min(x / scale, vec_splat(INT8_MAX)), vec_splat(INT8_MIN));
    const ivec whole = vec_truncate(x);
    const vec rest = x - vec_from_int(whole);
    return (uvec)(whole - (rest >= 0.5F) + (rest <= -0.5F)) & 0xff;
}

IRR_INLINE void store_floats(int block, const irr_dct_strip *strip) {
    const int64_t tiles = strip->tiles;
    for (int64_t j = 0; j < strip->count; j++) {
        const column c = column_of(block, strip, strip->selected[j]);
        float *dst = (float *)strip->dst + j * strip->dst_stride;
        for (int64_t tile = 0; tile < tiles; tile += VEC_LANES)
            vec_store_upto(dst + tile, coefficient(block, &c, tile), tiles - tile);
    }
}

IRR_INLINE void store_quantised(int block, const irr_dct_strip *strip) {
    const int64_t tiles = strip->tiles;
    for (int64_t j = 0; j < strip->count; j += 4) {
        column columns[4];
        for (int i = 0; i < 4; i++)
            columns[i] = column_of(block, strip, strip->selected[j + i]);
        int8_t *dst = (int8_t *)strip->dst + j * strip->dst_stride;
        for (int64_t tile = 0; tile < tiles; tile += VEC_LANES) {
            uvec bytes = {0};
            IRR_UNROLL
            for (int i = 0; i < 4; i++)
                bytes |= quantise(coefficient(block, &columns[i], tile), strip->scale) << 8 * i;
            if (tiles - tile >= VEC_LANES)
                memcpy(dst + 4 * tile, &bytes, sizeof bytes);
            else
                memcpy(dst + 4 * tile, &bytes, 4 * (tiles - tile));
        }
    }
}

IRR_INLINE void transform(int block, const irr_dct_strip *strip) {
    unsigned frequencies = 0;
    for (int64_t j = 0; j < strip->count; j++)
        frequencies |= 1U << (strip->selected[j] & (block - 1));
    for (int64_t vector = 0; vector * VEC_LANES < strip->tiles; vector++)
        transform_rows(block, strip, frequencies, vector);
    if (strip->scale == 0)
        store_floats(block, strip);
    else
        store_quantised(block, strip);
}

static void block_4(const irr_dct_strip *strip) {
    transform(4, strip);
}

static void block_8(const irr_dct_strip *strip) {
    transform(8, strip);
}

const irr_dct_kernels IRR_KERNELS(irr_dct_kernels) = {block_4, block_8};
