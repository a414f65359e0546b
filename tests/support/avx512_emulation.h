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

#ifndef _mm512_mask_storeu_epi16
static inline void emulate_mask_storeu_epi16(uint16_t *dst, uint32_t mask, simde__m512i x) {
    const simde__m512i_private from = simde__m512i_to_private(x);
    for (int i = 0; i < 32; i++)
        if (mask >> i & 1)
            dst[i] = from.u16[i];
}
#define _mm512_mask_storeu_epi16 emulate_mask_storeu_epi16
#endif

#ifndef _mm_maskz_loadu_epi8
static inline __m128i emulate_maskz_loadu_epi8(uint16_t mask, const uint8_t *src) {
    simde__m128i_private x;
    for (int i = 0; i < 16; i++)
        x.u8[i] = mask >> i & 1 ? src[i] : 0;
    return simde__m128i_from_private(x);
}
#define _mm_maskz_loadu_epi8 emulate_maskz_loadu_epi8
#endif

static inline void emulate_mask_store_bytes(uint8_t *dst, uint64_t mask, const void *bytes) {
    for (int i = 0; mask; i++, mask >>= 1)
        if (mask & 1)
            dst[i] = ((const uint8_t *)bytes)[i];
}
#undef _mm_mask_storeu_epi8
#undef _mm256_mask_storeu_epi8
#undef _mm512_mask_storeu_epi8
#define _mm_mask_storeu_epi8(dst, mask, x) emulate_mask_store_bytes(dst, (uint16_t)(mask), (__m128i[]){x})
#define _mm256_mask_storeu_epi8(dst, mask, x) emulate_mask_store_bytes(dst, (uint32_t)(mask), (__m256i[]){x})
#define _mm512_mask_storeu_epi8(dst, mask, x) emulate_mask_store_bytes(dst, mask, (__m512i[]){x})

/* To nearest even, with denormals as zeros. */
static inline __m512bh emulate_cvtne2ps_pbh(simde__m512 high, simde__m512 low) {
    const simde__m512_private from[2] = {simde__m512_to_private(low), simde__m512_to_private(high)};
    simde__m512i_private x;
    for (int i = 0; i < 32; i++) {
        const uint32_t bits = from[i / 16].u32[i % 16], size = bits & INT32_MAX;
        x.u16[i] = (size > 0x7f800000 ? bits | 0x400000
                    : size < 0x800000 ? bits - size
                                      : bits + 0x7fff + (bits >> 16 & 1)) >>
                   16;
    }
    return (__m512bh)simde__m512i_from_private(x);
}
#undef _mm512_cvtne2ps_pbh
#define _mm512_cvtne2ps_pbh emulate_cvtne2ps_pbh

static inline simde__m512 emulate_dpbf16_ps(simde__m512 sum, __m512bh a, __m512bh b) {
    typedef uint32_t pairs __attribute__((vector_size(64)));
    sum = emulate_fmadd_ps((simde__m512)((pairs)a & 0xffff0000), (simde__m512)((pairs)b & 0xffff0000), sum);
    return emulate_fmadd_ps((simde__m512)((pairs)a << 16), (simde__m512)((pairs)b << 16), sum);
}
#undef _mm512_dpbf16_ps
#define _mm512_dpbf16_ps emulate_dpbf16_ps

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

#ifndef _mm512_cvtepu8_epi16
static inline simde__m512i emulate_cvtepu8_epi16(__m256i bytes) {
    simde__m512i_private x;
    x.m256i[0] = _mm256_cvtepu8_epi16(_mm256_castsi256_si128(bytes));
    x.m256i[1] = _mm256_cvtepu8_epi16(_mm256_extracti128_si256(bytes, 1));
    return simde__m512i_from_private(x);
}
#define _mm512_cvtepu8_epi16 emulate_cvtepu8_epi16
#endif

#ifndef _mm512_cvtps_epi32
static inline simde__m512i emulate_cvtps_epi32(simde__m512 floats) {
    const simde__m512_private from = simde__m512_to_private(floats);
    simde__m512i_private x;
    x.m256i[0] = _mm256_cvtps_epi32(from.m256[0]);
    x.m256i[1] = _mm256_cvtps_epi32(from.m256[1]);
    return simde__m512i_from_private(x);
}
#define _mm512_cvtps_epi32 emulate_cvtps_epi32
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
