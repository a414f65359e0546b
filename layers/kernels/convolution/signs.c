#include "layers/kernels/convolution/signs.h"
#include "layers/kernels/vector/vector.h"

enum { WAYS = 8 };
enum { PIECE = 28 }; /* words whose counts add up within a byte */

/* Bit i is whether lane i of `x` is above that of `bar`. */
#if defined(IRR_TARGET_AVX512)
IRR_INLINE uint32_t lanes_above(vec x, vec bar) {
    return _mm512_cmp_ps_mask(x, bar, _CMP_GT_OQ);
}
#elif defined(IRR_TARGET_AVX2)
IRR_INLINE uint32_t lanes_above(vec x, vec bar) {
    return (uint32_t)_mm256_movemask_ps((vec)(x > bar));
}
#else
IRR_INLINE uint32_t lanes_above(vec x, vec bar) {
    const ivec bits = (x > bar) & (ivec){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
}
#endif

/* The number of set bits of each byte, whose high half is 0 in the first of these. */
#if defined(IRR_TARGET_AVX512)
IRR_INLINE uvec count_nibbles(uvec x) {
    return (uvec)_mm512_shuffle_epi8(_mm512_set4_epi32(0x04030302, 0x03020201, 0x03020201, 0x02010100),
                                     (__m512i)x);
}
#elif defined(IRR_TARGET_AVX2)
IRR_INLINE uvec count_nibbles(uvec x) {
    const uvec counts = {0x02010100, 0x03020201, 0x03020201, 0x04030302,
                         0x02010100, 0x03020201, 0x03020201, 0x04030302};
    return (uvec)_mm256_shuffle_epi8((__m256i)counts, (__m256i)x);
}
#endif

#if defined(IRR_TARGET_AVX512) || defined(IRR_TARGET_AVX2)
IRR_INLINE uvec count_bytes(uvec x) {
    return count_nibbles(x & 0x0f0f0f0f) + count_nibbles(x >> 4 & 0x0f0f0f0f);
}
#else
IRR_INLINE uvec count_bytes(uvec x) {
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    return (x + (x >> 4)) & 0x0f0f0f0f;
}
#endif

/* Of at most 32 channels. */
IRR_INLINE uint32_t word_of(const float *src, const float *thresholds, int64_t channels) {
    uint32_t word = 0;
    IRR_UNROLL
    for (int64_t c = 0; c < 32; c += VEC_LANES)
        if (c < channels)
            word |=
                lanes_above(vec_load_upto(src + c, channels - c), vec_load_upto(thresholds + c, channels - c))
                << c;
    return word;
}

static void encode_pixels(const irr_sign_pixels *pixels) {
    irr_sign_pixels p = *pixels;
    for (int64_t pixel = 0; pixel < p.pixels; pixel++, p.src += p.pixel_stride) {
        int64_t c = 0;
        for (; c + 32 <= p.channels; c += 32)
            *p.dst++ = word_of(p.src + c, p.thresholds + c, 32);
        if (c < p.channels)
            *p.dst++ = word_of(p.src + c, p.thresholds + c, p.channels - c);
    }
}

/* One word of `vectors` vectors of `lanes` pixels. */
IRR_INLINE void encode_tile(const irr_sign_pixels *p, int64_t word, int64_t pixel, int vectors,
                            int64_t lanes) {
    const int64_t words = irr_sign_words(p->channels);
    uvec bits[WAYS] = {{0}};
    for (int64_t c = 32 * word; c < 32 * (word + 1) && c < p->channels; c++) {
        IRR_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            bits[v] |= (uvec)(vec_load_upto(p->src + c * p->channel_stride + pixel + v * VEC_LANES, lanes) >
                              p->thresholds[c]) &
                       1U << (c & 31);
    }
    uint32_t found[WAYS * VEC_LANES];
    memcpy(found, bits, sizeof found);
    for (int64_t i = 0; i < vectors * lanes; i++)
        p->dst[(pixel + i) * words + word] = found[i];
}

static void encode_planes(const irr_sign_pixels *pixels) {
    const irr_sign_pixels p = *pixels;
    const int64_t tile = (int64_t)WAYS * VEC_LANES;
    for (int64_t word = 0; word < irr_sign_words(p.channels); word++) {
        int64_t pixel = 0;
        for (; pixel + tile <= p.pixels; pixel += tile)
            encode_tile(&p, word, pixel, WAYS, VEC_LANES);
        for (; pixel < p.pixels; pixel += VEC_LANES)
            encode_tile(&p, word, pixel, 1, p.pixels - pixel < VEC_LANES ? p.pixels - pixel : VEC_LANES);
    }
}

static void encode(const irr_sign_pixels *pixels) {
    (pixels->channel_stride == 1 ? encode_pixels : encode_planes)(pixels);
}

/* Adds two bits to one, in each place, and returns the carries. */
#ifdef IRR_TARGET_AVX512
IRR_INLINE uvec carry_save(uvec *sum, uvec a, uvec b) {
    *sum = (uvec)_mm512_ternarylogic_epi32((__m512i)*sum, (__m512i)a, (__m512i)b, 0x96);
    return (uvec)_mm512_ternarylogic_epi32((__m512i)a, (__m512i)b, (__m512i)*sum, 0xd4);
}
#else
IRR_INLINE uvec carry_save(uvec *sum, uvec a, uvec b) {
    const uvec odd = a ^ b, carries = (a & b) | (odd & *sum);
    *sum ^= odd;
    return carries;
}
#endif

IRR_INLINE uvec differences(const uint32_t *a, const uint32_t *weights, int64_t k) {
    return (uvec)ivec_load((const int32_t *)weights + k * IRR_SIGN_PANEL) ^ a[k];
}

/* Adds the differences of at most PIECE words to the totals. Of four words, only the carries are counted. */
IRR_INLINE void count_piece(const uint32_t *a, int64_t stride, const uint32_t *weights, int64_t depth,
                            uvec *totals) {
    uvec bytes[IRR_SIGN_ROWS] = {{0}}, ones[IRR_SIGN_ROWS] = {{0}}, twos[IRR_SIGN_ROWS] = {{0}};
    int64_t k = 0;
    for (; k + 4 <= depth; k += 4) {
        IRR_UNROLL
        for (int64_t m = 0; m < IRR_SIGN_ROWS; m++) {
            const uint32_t *row = a + m * stride;
            const uvec first =
                carry_save(&ones[m], differences(row, weights, k), differences(row, weights, k + 1));
            const uvec second =
                carry_save(&ones[m], differences(row, weights, k + 2), differences(row, weights, k + 3));
            bytes[m] += count_bytes(carry_save(&twos[m], first, second));
        }
    }
    if (k) {
        IRR_UNROLL
        for (int64_t m = 0; m < IRR_SIGN_ROWS; m++)
            bytes[m] = 4 * bytes[m] + 2 * count_bytes(twos[m]) + count_bytes(ones[m]);
    }
    for (; k < depth; k++) {
        IRR_UNROLL
        for (int64_t m = 0; m < IRR_SIGN_ROWS; m++)
            bytes[m] += count_bytes(differences(a + m * stride, weights, k));
    }
    IRR_UNROLL
    for (int64_t m = 0; m < IRR_SIGN_ROWS; m++)
        totals[m] += (uvec)ivec_dot_pairs((ivec)((bytes[m] & 0xff00ff) + (bytes[m] >> 8 & 0xff00ff)),
                                          ivec_splat(0x10001));
}

static void multiply(const irr_sign_product *product) {
    const irr_sign_product p = *product;
    for (int64_t column = 0; column < IRR_SIGN_PANEL; column += VEC_LANES)
        for (int64_t row = 0; row < p.rows; row += IRR_SIGN_ROWS) {
            uvec totals[IRR_SIGN_ROWS] = {{0}};
            for (int64_t k = 0; k < p.depth; k += PIECE)
                count_piece(p.a + row * p.depth + k, p.depth, p.weights + k * IRR_SIGN_PANEL + column,
                            p.depth - k < PIECE ? p.depth - k : PIECE, totals);
            IRR_UNROLL
            for (int64_t m = 0; m < IRR_SIGN_ROWS; m++)
                vec_store(p.sums + (row + m) * p.sums_stride + column,
                          vec_fma(vec_from_int((ivec)totals[m]), vec_splat(-2), vec_splat(p.terms)));
        }
}

const irr_sign_kernels IRR_KERNELS(irr_sign_kernels) = {encode, multiply};
