#include "layers/kernels/convolution/signs.h"
#include "layers/kernels/vector/vector.h"

enum { ROWS = VEC_REGISTERS == 32 ? IRR_SIGN_ROWS : VEC_LANES / 4 }; /* as many as the registers hold */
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

static void encode_pixels(const irr_sign_pixels *pixels) {
    irr_sign_pixels p = *pixels;
    for (int64_t pixel = 0; pixel < p.pixels; pixel++, p.src += p.pixel_stride) {
        uint32_t word = 0;
        for (int64_t c = 0, left = p.channels; left > 0; c += VEC_LANES, left -= VEC_LANES) {
            word |= lanes_above(vec_load_upto(p.src + c, left), vec_load_upto(p.thresholds + c, left))
                    << (c & 31);
            if (left <= VEC_LANES || (c + VEC_LANES) % 32 == 0) {
                *p.dst++ = word;
                word = 0;
            }
        }
    }
}

static void encode_planes(const irr_sign_pixels *pixels) {
    const irr_sign_pixels p = *pixels;
    const int64_t words = irr_sign_words(p.channels);
    int32_t bits[IRR_SIGN_PIXELS];
    for (int64_t word = 0; word < words; word++) {
        memset(bits, 0, sizeof bits);
        for (int64_t c = 32 * word; c < 32 * (word + 1) && c < p.channels; c++) {
            const float *plane = p.src + c * p.channel_stride, bar = p.thresholds[c];
            for (int64_t i = 0; i < p.pixels; i += VEC_LANES)
                ivec_store(bits + i, ivec_load(bits + i) | ((vec_load_upto(plane + i, p.pixels - i) > bar) &
                                                            (int32_t)(1U << (c & 31))));
        }
        for (int64_t i = 0; i < p.pixels; i++)
            p.dst[i * words + word] = (uint32_t)bits[i];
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
    uvec bytes[ROWS] = {{0}}, ones[ROWS] = {{0}}, twos[ROWS] = {{0}};
    int64_t k = 0;
    for (; k + 4 <= depth; k += 4) {
        IRR_UNROLL
        for (int64_t m = 0; m < ROWS; m++) {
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
        for (int64_t m = 0; m < ROWS; m++)
            bytes[m] = 4 * bytes[m] + 2 * count_bytes(twos[m]) + count_bytes(ones[m]);
    }
    for (; k < depth; k++) {
        IRR_UNROLL
        for (int64_t m = 0; m < ROWS; m++)
            bytes[m] += count_bytes(differences(a + m * stride, weights, k));
    }
    IRR_UNROLL
    for (int64_t m = 0; m < ROWS; m++)
        totals[m] += (uvec)ivec_dot_pairs((ivec)((bytes[m] & 0xff00ff) + (bytes[m] >> 8 & 0xff00ff)),
                                          ivec_splat(0x10001));
}

static void multiply(const irr_sign_product *product) {
    const irr_sign_product p = *product;
    for (int64_t column = 0; column < IRR_SIGN_PANEL; column += VEC_LANES)
        for (int64_t row = 0; row < p.rows; row += ROWS) {
            uvec totals[ROWS] = {{0}};
            for (int64_t k = 0; k < p.depth; k += PIECE)
                count_piece(p.a + row * p.depth + k, p.depth, p.weights + k * IRR_SIGN_PANEL + column,
                            p.depth - k < PIECE ? p.depth - k : PIECE, totals);
            IRR_UNROLL
            for (int64_t m = 0; m < ROWS; m++)
                vec_store(p.sums + (row + m) * p.sums_stride + column,
                          vec_fma(vec_from_int((ivec)totals[m]), vec_splat(-2), vec_splat(p.terms)));
        }
}

const irr_sign_kernels IRR_KERNELS(irr_sign_kernels) = {encode, multiply};
