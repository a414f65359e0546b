#include "layers/kernels/copy.h"
#include "layers/kernels/vector/vector.h"

/* Up to this many channels are shuffled rather than transposed, and so are those that fill half a vector. */
enum { FEW = 4, MOST_SHUFFLED = VEC_LANES == 16 ? 8 : FEW };

static void copy(const irr_copy_rows *rows) {
    const irr_copy_rows r = *rows;
    for (int64_t row = 0; row < r.rows; row++) {
        const float *src = r.src + row * r.src_stride;
        float *dst = r.dst + row * r.dst_stride;
        if (r.length < VEC_LANES) {
            vec_store_n(dst, vec_load_n(src, (int)r.length), (int)r.length);
            continue;
        }
        const int64_t last = r.length - VEC_LANES;
        for (int64_t i = 0; i < last; i += VEC_LANES)
            vec_store(dst + i, vec_load(src + i));
        vec_store(dst + last, vec_load(src + last));
    }
}

static void fill(const irr_copy_rows *rows) {
    const irr_copy_rows r = *rows;
    for (int64_t row = 0; row < r.rows; row++) {
        int32_t bits;
        memcpy(&bits, r.src + row * r.src_stride, sizeof bits);
        for (int64_t i = 0; i < r.length; i += VEC_LANES)
            vec_store_upto(r.dst + row * r.dst_stride + i, (vec)ivec_splat(bits), r.length - i);
    }
}

IRR_INLINE void transpose_tile(const irr_copy_rows *r, int64_t row, int64_t column, int64_t height,
                               int64_t width) {
    const float *src = r->src + column * r->src_stride + row;
    float *dst = r->dst + row * r->dst_stride + column;
    vec tile[VEC_LANES];
    IRR_UNROLL
    for (int i = 0; i < VEC_LANES; i++)
        tile[i] = i < width ? vec_load_upto(src + i * r->src_stride, height) : vec_zero();
    vec_transpose(tile);
    IRR_UNROLL
    for (int i = 0; i < VEC_LANES; i++)
        if (i < height)
            vec_store_upto(dst + i * r->dst_stride, tile[i], width);
}

/* The last tile along an axis moves back to overlap its neighbour, so only thin matrices have partial ones.
 */
IRR_INLINE int64_t tile_start(int64_t position, int64_t size) {
    return position + VEC_LANES <= size ? position : size > VEC_LANES ? size - VEC_LANES : 0;
}

static void transpose_tiles(const irr_copy_rows *rows) {
    const irr_copy_rows r = *rows;
    const bool whole = r.rows >= VEC_LANES && r.length >= VEC_LANES;
    for (int64_t y = 0; y < r.rows; y += VEC_LANES)
        for (int64_t x = 0; x < r.length; x += VEC_LANES) {
            const int64_t row = tile_start(y, r.rows), column = tile_start(x, r.length);
            if (whole)
                transpose_tile(&r, row, column, VEC_LANES, VEC_LANES);
            else
                transpose_tile(&r, row, column, r.rows - row, r.length - column);
        }
}

IRR_INLINE void permute_channels(vec *vectors, int channels, bool to_pixels) {
    vec in[FEW];
    IRR_UNROLL
    for (int c = 0; c < channels; c++)
        in[c] = vectors[c];
    IRR_UNROLL
    for (int c = 0; c < channels; c++) {
        const ivec element = to_pixels ? ivec_iota() + c * VEC_LANES : ivec_iota() * channels + c;
        const ivec source = to_pixels ? element % channels : element / VEC_LANES;
        const ivec lane = to_pixels ? element / channels : element % VEC_LANES;
        vectors[c] = vec_permute(in[0], lane);
        IRR_UNROLL
        for (int k = 1; k < channels; k++)
            vectors[c] = vec_select(source == k, vec_permute(in[k], lane), vectors[c]);
    }
}

/* Each perfect shuffle rotates the bits of an element's position by one. */
IRR_INLINE void zip_channels(vec *vectors, int channels, int passes) {
    IRR_UNROLL
    for (int pass = 0; pass < passes; pass++) {
        vec in[MOST_SHUFFLED];
        IRR_UNROLL
        for (int c = 0; c < channels; c++)
            in[c] = vectors[c];
        IRR_UNROLL
        for (int c = 0; c < channels; c += 2) {
            vectors[c] = vec_zip_low(in[c / 2], in[(c + channels) / 2]);
            vectors[c + 1] = vec_zip_high(in[c / 2], in[(c + channels) / 2]);
        }
    }
}

/* Between `channels` planes and dense pixels, for at least VEC_LANES pixels. */
IRR_INLINE void shuffle(irr_copy_rows r, int channels, bool to_pixels) {
    const int64_t pixels = to_pixels ? r.rows : r.length;
    for (int64_t position = 0; position < pixels; position += VEC_LANES) {
        const int64_t p = tile_start(position, pixels);
        vec vectors[MOST_SHUFFLED];
        IRR_UNROLL
        for (int64_t c = 0; c < channels; c++)
            vectors[c] = vec_load(r.src + (to_pixels ? c * r.src_stride + p : p * channels + c * VEC_LANES));
        if (channels >= 4 || (channels == 2 && to_pixels))
            zip_channels(vectors, channels, __builtin_ctz(to_pixels ? channels : VEC_LANES));
        else
            permute_channels(vectors, channels, to_pixels);
        IRR_UNROLL
        for (int64_t c = 0; c < channels; c++)
            vec_store(r.dst + (to_pixels ? p * channels + c * VEC_LANES : c * r.dst_stride + p), vectors[c]);
    }
}

IRR_INLINE void shuffle_few(const irr_copy_rows *r, int64_t channels, bool to_pixels) {
    if (channels == 2)
        shuffle(*r, 2, to_pixels);
    else if (channels == 3)
        shuffle(*r, 3, to_pixels);
    else if (channels == FEW)
        shuffle(*r, FEW, to_pixels);
    else
        shuffle(*r, MOST_SHUFFLED, to_pixels);
}

static bool is_few(int64_t channels) {
    return (channels > 1 && channels <= FEW) || channels == MOST_SHUFFLED;
}

static void transpose(const irr_copy_rows *r) {
    if ((r->length == 1 && r->dst_stride == 1) || (r->rows == 1 && r->src_stride == 1))
        copy(&(irr_copy_rows){.src = r->src, .dst = r->dst, .rows = 1, .length = r->rows * r->length});
    else if (is_few(r->length) && r->dst_stride == r->length && r->rows >= VEC_LANES)
        shuffle_few(r, r->length, true);
    else if (is_few(r->rows) && r->src_stride == r->rows && r->length >= VEC_LANES)
        shuffle_few(r, r->rows, false);
    else
        transpose_tiles(r);
}

static void widen_f16(const uint16_t *src, float *dst, int64_t count) {
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        vec_store(dst + i, vec_load_f16(src + i));
    if (i < count) {
        uint16_t rest[VEC_LANES] = {0};
        memcpy(rest, src + i, (count - i) * sizeof *src);
        vec_store_n(dst + i, vec_load_f16(rest), (int)(count - i));
    }
}

const irr_copy_kernels IRR_KERNELS(irr_copy_kernels) = {copy, fill, transpose, widen_f16};
