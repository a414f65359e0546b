/* Vectors to and from 8-bit codes.
 *
 *   svec                           2 * VEC_LANES int16_t
 *   svec_load_u8, svec_load_i8     as many bytes
 *   ivec_load_u8(src, n)           n bytes, 1 <= n <= VEC_LANES; the other lanes are 0
 *   vec_to_codes(x)                four vectors below 2^31, one after the other as bytes. They saturate,
 * halves round to even, and NaN becomes 0 codes_store(dst, codes, i, n)  the first n bytes of the i-th of
 * those four codes_store_half, _all         the same for the i-th half and for the whole; n is all of it
 * unless masks are free */
#ifndef IRR_KERNELS_CODES_H
#define IRR_KERNELS_CODES_H

#include "layers/kernels/vector/vector.h"

typedef int16_t svec __attribute__((vector_size(sizeof(vec))));
typedef uint8_t bvec __attribute__((vector_size(sizeof(vec))));

#if defined(IRR_TARGET_AVX512)
IRR_INLINE svec svec_load_u8(const uint8_t *src) {
    return (svec)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)src));
}
IRR_INLINE svec svec_load_i8(const int8_t *src) {
    return (svec)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)src));
}
IRR_INLINE ivec ivec_load_u8(const uint8_t *src, int n) {
    return (ivec)_mm512_cvtepu8_epi32(__builtin_constant_p(n) && n == VEC_LANES
                                          ? _mm_loadu_si128((const __m128i *)src)
                                          : _mm_maskz_loadu_epi8((uint16_t)((1U << n) - 1), src));
}

IRR_INLINE bvec vec_to_codes(const vec x[4]) {
    const __m512i low = _mm512_packs_epi32(_mm512_cvtps_epi32(x[0]), _mm512_cvtps_epi32(x[1])),
                  high = _mm512_packs_epi32(_mm512_cvtps_epi32(x[2]), _mm512_cvtps_epi32(x[3]));
    return (bvec)vec_permute((vec)_mm512_packus_epi16(low, high),
                             (ivec){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15});
}

IRR_INLINE void codes_store(uint8_t *dst, bvec codes, int i, int n) {
    const __m128i part = i == 0   ? _mm512_castsi512_si128((__m512i)codes)
                         : i == 1 ? _mm512_extracti32x4_epi32((__m512i)codes, 1)
                         : i == 2 ? _mm512_extracti32x4_epi32((__m512i)codes, 2)
                                  : _mm512_extracti32x4_epi32((__m512i)codes, 3);
    if (__builtin_constant_p(n) && n == VEC_LANES)
        _mm_storeu_si128((__m128i *)dst, part);
    else
        _mm_mask_storeu_epi8(dst, (uint16_t)((1U << n) - 1), part);
}

IRR_INLINE void codes_store_half(uint8_t *dst, bvec codes, int i, int n) {
    const __m256i part =
        i ? _mm512_extracti64x4_epi64((__m512i)codes, 1) : _mm512_castsi512_si256((__m512i)codes);
    if (__builtin_constant_p(n) && n == 2 * VEC_LANES)
        _mm256_storeu_si256((__m256i *)dst, part);
    else
        _mm256_mask_storeu_epi8(dst, UINT32_MAX >> (32 - n), part);
}

IRR_INLINE void codes_store_all(uint8_t *dst, bvec codes, int n) {
    if (__builtin_constant_p(n) && n == 4 * VEC_LANES)
        memcpy(dst, &codes, sizeof codes);
    else
        _mm512_mask_storeu_epi8(dst, UINT64_MAX >> (64 - n), (__m512i)codes);
}

#else
IRR_INLINE void codes_store_half(uint8_t *dst, bvec codes, int i, int n) {
    (void)n;
    memcpy(dst, (const char *)&codes + i * sizeof codes / 2, sizeof codes / 2);
}

IRR_INLINE void codes_store_all(uint8_t *dst, bvec codes, int n) {
    memcpy(dst, &codes, n == 3 * VEC_LANES ? 3 * VEC_LANES : sizeof codes);
}

/* Up to eight bytes, as a little-endian number. */
IRR_INLINE uint64_t load_few(const uint8_t *src, int n) {
    uint64_t bytes = 0;
    if (n == VEC_LANES)
        memcpy(&bytes, src, VEC_LANES);
    for (int i = 0; n < VEC_LANES && i < n; i++)
        bytes |= (uint64_t)src[i] << 8 * i;
    return bytes;
}

IRR_INLINE void store_few(uint8_t *dst, uint64_t bytes, int n) {
    if (n == VEC_LANES)
        memcpy(dst, &bytes, VEC_LANES);
    for (int i = 0; n < VEC_LANES && i < n; i++)
        dst[i] = (uint8_t)(bytes >> 8 * i);
}

#if defined(IRR_TARGET_AVX2)
IRR_INLINE svec svec_load_u8(const uint8_t *src) {
    return (svec)_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)src));
}
IRR_INLINE svec svec_load_i8(const int8_t *src) {
    return (svec)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)src));
}
IRR_INLINE ivec ivec_load_u8(const uint8_t *src, int n) {
    return (ivec)_mm256_cvtepu8_epi32(n == VEC_LANES ? _mm_loadl_epi64((const __m128i *)src)
                                                     : _mm_cvtsi64_si128((int64_t)load_few(src, n)));
}

IRR_INLINE bvec vec_to_codes(const vec x[4]) {
    const __m256i low = _mm256_packs_epi32(_mm256_cvtps_epi32(x[0]), _mm256_cvtps_epi32(x[1])),
                  high = _mm256_packs_epi32(_mm256_cvtps_epi32(x[2]), _mm256_cvtps_epi32(x[3]));
    return (bvec)vec_permute((vec)_mm256_packus_epi16(low, high), (ivec){0, 4, 1, 5, 2, 6, 3, 7});
}

IRR_INLINE void codes_store(uint8_t *dst, bvec codes, int i, int n) {
    const __m128i half =
        i < 2 ? _mm256_castsi256_si128((__m256i)codes) : _mm256_extracti128_si256((__m256i)codes, 1);
    if (n == VEC_LANES && i % 2)
        _mm_storeh_pi((__m64 *)dst, (__m128)half);
    else
        store_few(dst, (uint64_t)half[i % 2], n);
}

#else
IRR_INLINE svec svec_load_u8(const uint8_t *src) {
    uint8_t __attribute__((vector_size(8))) bytes;
    memcpy(&bytes, src, sizeof bytes);
    return __builtin_convertvector(bytes, svec);
}
IRR_INLINE svec svec_load_i8(const int8_t *src) {
    int8_t __attribute__((vector_size(8))) bytes;
    memcpy(&bytes, src, sizeof bytes);
    return __builtin_convertvector(bytes, svec);
}
IRR_INLINE ivec ivec_load_u8(const uint8_t *src, int n) {
    const uint64_t bytes = load_few(src, n);
    const svec wide = svec_load_u8((const uint8_t *)&bytes);
    return (ivec)__builtin_shufflevector(wide, (svec){0}, 0, 8, 1, 9, 2, 10, 3, 11);
}

IRR_INLINE bvec vec_to_codes(const vec x[4]) {
    bvec words[4];
    IRR_UNROLL
    for (int i = 0; i < 4; i++)
        words[i] = (bvec)(vec_min(vec_max(x[i], vec_zero()), vec_splat(UINT8_MAX)) + 0x1p23F);
#define EVEN_BYTES(a, b)                                                                                     \
    __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30)
    return EVEN_BYTES(EVEN_BYTES(words[0], words[1]), EVEN_BYTES(words[2], words[3]));
#undef EVEN_BYTES
}

IRR_INLINE void codes_store(uint8_t *dst, bvec codes, int i, int n) {
    store_few(dst, ((uvec)codes)[i], n);
}
#endif
#endif

/* Rows of one to four vectors, of which `n` bytes count, as codes. Four vectors' worth of rows fit. */
IRR_INLINE void codes_store_rows(char *dst, int64_t stride, const vec x[4], int rows, int vectors, int n) {
    const bvec codes = vec_to_codes(x);
    IRR_UNROLL
    for (int row = 0; row < rows; row++) {
        if (vectors > 2)
            codes_store_all((uint8_t *)dst, codes, n);
        else if (vectors == 2)
            codes_store_half((uint8_t *)dst + row * stride, codes, row, n);
        else
            codes_store((uint8_t *)dst + row * stride, codes, row, n);
    }
}

#endif
