/* The AVX-512 intrinsics of the kernels on an AVX2 CPU: SIMDe, and what its version 0.7.4 lacks. */
#ifndef IRR_TESTS_AVX512_EMULATION_H
#define IRR_TESTS_AVX512_EMULATION_H

#include <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

/* SIMDe multiplies and adds apart, which rounds twice. */
static inline simde__m512 emulate_fmadd_ps(simde__m512 a, simde__m512 b, simde__m512 c) {
    simde__m512_private x = simde__m512_to_private(a), y = simde__m512_to_private(b);
    simde__m512_private sum = simde__m512_to_private(c);
    sum.m256[0] = _mm256_fmadd_ps(x.m256[0], y.m256[0], sum.m256[0]);
    sum.m256[1] = _mm256_fmadd_ps(x.m256[1], y.m256[1], sum.m256[1]);
    return simde__m512_from_private(sum);
}
#undef _mm512_fmadd_ps
#define _mm512_fmadd_ps emulate_fmadd_ps

#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32

/* SIMDe's alias takes the wrong number of arguments. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

#ifndef _mm512_maskz_loadu_ps
static inline simde__m512 emulate_maskz_loadu_ps(uint16_t mask, const float *src) {
    simde__m512_private x;
    for (int i = 0; i < 16; i++)
        x.f32[i] = mask >> i & 1 ? src[i] : 0;
    return simde__m512_from_private(x);
}
#define _mm512_maskz_loadu_ps emulate_maskz_loadu_ps
#endif

#ifndef _mm512_mask_storeu_ps
static inline void emulate_mask_storeu_ps(float *dst, uint16_t mask, simde__m512 x) {
    for (int i = 0; i < 16; i++)
        if (mask >> i & 1)
            dst[i] = x[i];
}
#define _mm512_mask_storeu_ps emulate_mask_storeu_ps
#endif

#ifndef _mm512_cvtph_ps
static inline simde__m512 emulate_cvtph_ps(__m256i halves) {
    simde__m512_private x;
    x.m256[0] = _mm256_cvtph_ps(_mm256_castsi256_si128(halves));
    x.m256[1] = _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1));
    return simde__m512_from_private(x);
}
#define _mm512_cvtph_ps emulate_cvtph_ps
#endif

#ifndef _mm512_cvtepu8_epi32
static inline simde__m512i emulate_cvtepu8_epi32(__m128i bytes) {
    simde__m512i_private x;
    x.m256i[0] = _mm256_cvtepu8_epi32(bytes);
    x.m256i[1] = _mm256_cvtepu8_epi32(_mm_srli_si128(bytes, 8));
    return simde__m512i_from_private(x);
}
#define _mm512_cvtepu8_epi32 emulate_cvtepu8_epi32
#endif

#ifndef _mm512_cvtepi32_ps
static inline simde__m512 emulate_cvtepi32_ps(simde__m512i integers) {
    const simde__m512i_private from = simde__m512i_to_private(integers);
    simde__m512_private x;
    x.m256[0] = _mm256_cvtepi32_ps(from.m256i[0]);
    x.m256[1] = _mm256_cvtepi32_ps(from.m256i[1]);
    return simde__m512_from_private(x);
}
#define _mm512_cvtepi32_ps emulate_cvtepi32_ps
#endif

#endif
