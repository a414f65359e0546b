/* Integer products, for the kernels in a folder named dot/. Those are compiled for the targets of vector.h,
 * and again with AVX-VNNI, AVX-512 VNNI and NEON's dot product. All sums wrap.
 *
 *   ivec_add_pairs(sum, a, b)  adds to each lane the two products of its int16_t
 *   ivec_add_quads(sum, a, b)  the same for four bytes, a - QUADS_CENTRE unsigned and b signed
 *   QUADS                      QUADS_EXACT; QUADS_SATURATE, where each half of a lane's sum is limited to
 *                              int16_t; or QUADS_ABSENT */
#ifndef IRR_KERNELS_DOT_H
#define IRR_KERNELS_DOT_H

#include "layers/kernels/vector/vector.h"

#define QUADS_ABSENT 0
#define QUADS_SATURATE 1
#define QUADS_EXACT 2

#if defined(IRR_WITH_DOT) && defined(IRR_TARGET_AVX512)
#define IRR_DOT_KERNELS(table) table##_avx512_vnni
#define QUADS QUADS_EXACT
#define QUADS_CENTRE 0

IRR_INLINE ivec ivec_add_pairs(ivec sum, ivec a, ivec b) {
    return (ivec)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}
IRR_INLINE ivec ivec_add_quads(ivec sum, ivec a, ivec b) {
    return (ivec)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}

#elif defined(IRR_WITH_DOT) && defined(IRR_TARGET_AVX2)
#define IRR_DOT_KERNELS(table) table##_avx_vnni
#define QUADS QUADS_EXACT
#define QUADS_CENTRE 0

IRR_INLINE ivec ivec_add_pairs(ivec sum, ivec a, ivec b) {
    return (ivec)_mm256_dpwssd_avx_epi32((__m256i)sum, (__m256i)a, (__m256i)b);
}
IRR_INLINE ivec ivec_add_quads(ivec sum, ivec a, ivec b) {
    return (ivec)_mm256_dpbusd_avx_epi32((__m256i)sum, (__m256i)a, (__m256i)b);
}

#elif defined(IRR_TARGET_AVX2)
#define IRR_DOT_KERNELS(table) IRR_KERNELS(table)
#define QUADS QUADS_SATURATE
#define QUADS_CENTRE 0

/* In assembly, since gcc does all of a tile's multiplications first, and runs out of registers. */
IRR_INLINE ivec ivec_add_pairs(ivec sum, ivec a, ivec b) {
    ivec products;
    __asm__ volatile("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+x"(sum), "=x"(products) : "x"(a), "xm"(b));
    return sum;
}
IRR_INLINE ivec ivec_add_quads(ivec sum, ivec a, ivec b) {
    static const ivec ones = {0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001, 0x10001};
    ivec products;
    __asm__ volatile("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
                     : "+x"(sum), "=&x"(products)
                     : "x"(a), "x"(b), "xm"(ones));
    return sum;
}

#elif defined(IRR_TARGET_AVX512)
#define IRR_DOT_KERNELS(table) IRR_KERNELS(table)
#define QUADS QUADS_SATURATE
#define QUADS_CENTRE 0

IRR_INLINE ivec ivec_add_pairs(ivec sum, ivec a, ivec b) {
    return (ivec)((uvec)sum + (uvec)ivec_dot_pairs(a, b));
}
IRR_INLINE ivec ivec_add_quads(ivec sum, ivec a, ivec b) {
    return ivec_add_pairs(sum, (ivec)_mm512_maddubs_epi16((__m512i)a, (__m512i)b), ivec_splat(0x10001));
}

#elif defined(IRR_TARGET_NEON)
IRR_INLINE ivec ivec_add_pairs(ivec sum, ivec a, ivec b) {
    const int32x4_t low = vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b));
    return (ivec)((uvec)sum + (uvec)vpaddq_s32(low, vmull_high_s16((int16x8_t)a, (int16x8_t)b)));
}

#ifdef IRR_WITH_DOT
#define IRR_DOT_KERNELS(table) table##_neon_dot
#define QUADS QUADS_EXACT
#define QUADS_CENTRE 128

IRR_INLINE ivec ivec_add_quads(ivec sum, ivec a, ivec b) {
    return (ivec)vdotq_s32((int32x4_t)sum, veorq_s8((int8x16_t)a, vdupq_n_s8(INT8_MIN)), (int8x16_t)b);
}
#endif

#elif defined(__SSE2__)
#include <emmintrin.h>

IRR_INLINE ivec ivec_add_pairs(ivec sum, ivec a, ivec b) {
    return (ivec)((uvec)sum + (uvec)_mm_madd_epi16((__m128i)a, (__m128i)b));
}

#else
IRR_INLINE ivec ivec_add_pairs(ivec sum, ivec a, ivec b) {
    return (ivec)((uvec)sum + (uvec)ivec_dot_pairs(a, b));
}
#endif

#ifndef QUADS
#define IRR_DOT_KERNELS(table) IRR_KERNELS(table)
#define QUADS QUADS_ABSENT
#define QUADS_CENTRE 0
#endif

/* The four bytes at `src`, in every lane. */
IRR_INLINE ivec ivec_broadcast(const void *src) {
    float bits;
    memcpy(&bits, src, sizeof bits);
    return (ivec)vec_splat(bits);
}

#endif
