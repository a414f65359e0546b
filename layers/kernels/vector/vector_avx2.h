/* vector.h for AVX2 with FMA and F16C. */
#include <immintrin.h>

#define IRR_KERNELS(table) table##_avx2
#define VEC_LANES 8
#define VEC_HAS_F16 1
#define VEC_REGISTERS 16

typedef float vec __attribute__((vector_size(32)));
typedef int32_t ivec __attribute__((vector_size(32)));

IRR_INLINE vec vec_load(const float *src) {
    return _mm256_loadu_ps(src);
}
IRR_INLINE void vec_store(float *dst, vec x) {
    _mm256_storeu_ps(dst, x);
}
IRR_INLINE vec vec_splat(float x) {
    return _mm256_set1_ps(x);
}
IRR_INLINE vec vec_fma(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

/* Left to itself, gcc moves the sums of an unrolled tile between registers until it runs out of them. */
#define VEC_HAS_ACCUMULATE
IRR_INLINE vec vec_accumulate(vec sum, vec a, vec b) {
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

IRR_INLINE vec vec_min(vec a, vec b) {
    return _mm256_min_ps(a, b);
}
IRR_INLINE vec vec_max(vec a, vec b) {
    return _mm256_max_ps(a, b);
}
IRR_INLINE vec vec_sqrt(vec x) {
    return _mm256_sqrt_ps(x);
}
IRR_INLINE vec vec_round(vec x) {
    return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
IRR_INLINE vec vec_permute(vec x, ivec indices) {
    return _mm256_permutevar8x32_ps(x, (__m256i)indices);
}
IRR_INLINE vec vec_load_f16(const uint16_t *src) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)src));
}

IRR_INLINE vec vec_load_u8(const uint8_t *src) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)src)));
}

IRR_INLINE vec vec_load_n(const float *src, int n) {
    return _mm256_maskload_ps(src, (__m256i)((ivec){0, 1, 2, 3, 4, 5, 6, 7} < n));
}

/* In pieces, because the masked store takes dozens of cycles on AMD cores. */
IRR_INLINE void vec_store_n(float *dst, vec x, int n) {
    if (n == VEC_LANES) {
        vec_store(dst, x);
        return;
    }
    __m128 part = _mm256_castps256_ps128(x);
    if (n & 4) {
        _mm_storeu_ps(dst, part);
        part = _mm256_extractf128_ps(x, 1);
        dst += 4;
    }
    if (n & 2) {
        memcpy(dst, &part, 2 * sizeof(float));
        part = _mm_movehl_ps(part, part);
        dst += 2;
    }
    if (n & 1)
        _mm_store_ss(dst, part);
}

IRR_INLINE vec vec_zip_low(vec a, vec b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
}

IRR_INLINE vec vec_zip_high(vec a, vec b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}

#define VEC_HAS_PRELU
IRR_INLINE vec vec_prelu(vec x, vec slope) {
    return _mm256_blendv_ps(x, x * slope, x);
}

#define VEC_HAS_TRANSPOSE
IRR_INLINE void vec_transpose(vec rows[VEC_LANES]) {
    vec pairs[8], quads[8];
    IRR_UNROLL
    for (int i = 0; i < 8; i += 2) {
        pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    }
    IRR_UNROLL
    for (int i = 0; i < 8; i += 2) {
        const int pair = i / 4 * 4 + i % 4 / 2;
        quads[i] = _mm256_shuffle_ps(pairs[pair], pairs[pair + 2], 0x44);
        quads[i + 1] = _mm256_shuffle_ps(pairs[pair], pairs[pair + 2], 0xee);
    }
    IRR_UNROLL
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}

IRR_INLINE bool ivec_any(ivec mask) {
    return _mm256_movemask_ps((__m256)mask) != 0;
}
IRR_INLINE ivec ivec_dot_pairs(ivec a, ivec b) {
    return (ivec)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}
