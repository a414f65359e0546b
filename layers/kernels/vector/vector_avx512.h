/* vector.h for AVX-512 F, DQ, BW and VL. */
#include <immintrin.h>

#define IRR_KERNELS(table) table##_avx512
#define VEC_LANES 16
#define VEC_HAS_F16 1
#define VEC_REGISTERS 32

typedef float vec __attribute__((vector_size(64)));
typedef int32_t ivec __attribute__((vector_size(64)));

IRR_INLINE vec vec_load(const float *src) {
    return _mm512_loadu_ps(src);
}
IRR_INLINE void vec_store(float *dst, vec x) {
    _mm512_storeu_ps(dst, x);
}
IRR_INLINE vec vec_load_n(const float *src, int n) {
    return _mm512_maskz_loadu_ps((uint16_t)((1U << n) - 1), src);
}
IRR_INLINE void vec_store_n(float *dst, vec x, int n) {
    _mm512_mask_storeu_ps(dst, (uint16_t)((1U << n) - 1), x);
}
IRR_INLINE vec vec_splat(float x) {
    return _mm512_set1_ps(x);
}
IRR_INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}
IRR_INLINE vec vec_min(vec a, vec b) {
    return _mm512_min_ps(a, b);
}
IRR_INLINE vec vec_max(vec a, vec b) {
    return _mm512_max_ps(a, b);
}
IRR_INLINE vec vec_sqrt(vec x) {
    return _mm512_sqrt_ps(x);
}
IRR_INLINE vec vec_round(vec x) {
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
IRR_INLINE vec vec_permute(vec x, ivec indices) {
    return _mm512_permutexvar_ps((__m512i)indices, x);
}

IRR_INLINE vec vec_load_f16(const uint16_t *src) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)src));
}

IRR_INLINE vec vec_load_u8(const uint8_t *src) {
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)src)));
}

IRR_INLINE vec vec_zip_low(vec a, vec b) {
    const ivec lanes = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return _mm512_permutex2var_ps(a, (__m512i)lanes, b);
}

IRR_INLINE vec vec_zip_high(vec a, vec b) {
    const ivec lanes = {8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
    return _mm512_permutex2var_ps(a, (__m512i)lanes, b);
}

IRR_INLINE bool ivec_any(ivec mask) {
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
}
IRR_INLINE ivec ivec_dot_pairs(ivec a, ivec b) {
    return (ivec)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}
