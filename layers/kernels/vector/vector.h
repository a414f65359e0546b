/* The vector vocabulary of the kernels, for the instruction set that this file is compiled for.
 *
 *   vec, VEC_LANES             floats; +, -, *, / and comparisons work as GNU C defines them for vectors
 *   ivec                       as many int32_t; a comparison yields all ones or zero per lane
 *   VEC_REGISTERS              16 or 32
 *   VEC_HAS_F16                whether one instruction widens f16
 *   vec_load, vec_store        unaligned
 *   vec_load_n, vec_store_n    the first n lanes, 0 <= n <= VEC_LANES; others load as 0, and are not touched
 *   vec_load_f16, vec_load_u8  VEC_LANES narrower elements
 *   vec_splat, vec_zero
 *   vec_fma(a, b, c)           a * b + c; fused except on the portable path
 *   vec_min, vec_max           the second operand if either is NaN
 *   vec_sqrt, vec_round        rounds halves to even; for |x| < 2^22
 *   vec_permute(v, indices)    lane i is v[indices[i]]
 *   vec_zip_low, vec_zip_high  a0 b0 a1 b1 ... from the low or the high halves
 *   vec_transpose(rows)        VEC_LANES x VEC_LANES, in place
 *   ivec_any(mask)             whether a comparison holds in any lane
 *   ivec_dot_pairs(a, b)       each lane is two int16_t; the sum of their two products, which wraps
 *
 * No kernel reads or writes outside the memory that it is given. */
#ifndef IRR_KERNELS_VECTOR_H
#define IRR_KERNELS_VECTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Arrays of vectors stay in registers only when functions are inlined and loops of constant length unrolled.
 * Builds that instrument, emulate or debug the kernels do neither, and compile many times sooner. */
#if defined(IRR_KEEP_LOOPS) || !defined(__OPTIMIZE__)
#define IRR_INLINE static inline
#define IRR_UNROLL
#else
#define IRR_INLINE static inline __attribute__((always_inline))
#define IRR_UNROLL _Pragma("GCC unroll 32")
#endif

#if defined(IRR_TARGET_AVX512)
#include "layers/kernels/vector/vector_avx512.h"
#elif defined(IRR_TARGET_AVX2)
#include "layers/kernels/vector/vector_avx2.h"
#elif defined(IRR_TARGET_NEON)
#include "layers/kernels/vector/vector_neon.h"
#else
#include "layers/kernels/vector/vector_portable.h"
#endif

typedef uint32_t uvec __attribute__((vector_size(sizeof(vec)))); /* for arithmetic that wraps */

IRR_INLINE vec vec_zero(void) {
    return (vec){0};
}

/* Lanes of `a` where the mask is set, else of `b`. */
IRR_INLINE vec vec_select(ivec mask, vec a, vec b) {
    return (vec)((mask & (ivec)a) | (~mask & (ivec)b));
}

IRR_INLINE vec vec_abs(vec x) {
    return (vec)((ivec)x & INT32_MAX);
}
IRR_INLINE vec vec_from_int(ivec x) {
    return __builtin_convertvector(x, vec);
}
IRR_INLINE ivec vec_truncate(vec x) {
    return __builtin_convertvector(x, ivec);
}
IRR_INLINE ivec ivec_splat(int32_t x) {
    return (ivec){0} + x;
}

IRR_INLINE ivec ivec_load(const int32_t *src) {
    ivec x;
    memcpy(&x, src, sizeof x);
    return x;
}

IRR_INLINE void ivec_store(int32_t *dst, ivec x) {
    memcpy(dst, &x, sizeof x);
}

/* 0, 1, 2, ... */
IRR_INLINE ivec ivec_iota(void) {
    static const int32_t lanes[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return ivec_load(lanes);
}

/* The first min(n, VEC_LANES) lanes, n >= 0. Whole vectors avoid the masked instructions, which can be slow.
 */
IRR_INLINE vec vec_load_upto(const float *src, int64_t n) {
    return n >= VEC_LANES ? vec_load(src) : vec_load_n(src, (int)n);
}

IRR_INLINE void vec_store_upto(float *dst, vec x, int64_t n) {
    if (n >= VEC_LANES)
        vec_store(dst, x);
    else
        vec_store_n(dst, x, (int)n);
}

/* Where masks are free, a kernel needs no other code for a partial vector: `n` is from 1 to VEC_LANES there.
 * Elsewhere these take whole vectors. */
enum { VEC_FREE_MASKS = VEC_LANES == 16 };

IRR_INLINE vec vec_load_if_free(const float *src, int n) {
    return VEC_FREE_MASKS ? vec_load_n(src, n) : vec_load(src);
}

IRR_INLINE void vec_store_if_free(float *dst, vec x, int n) {
    if (VEC_FREE_MASKS)
        vec_store_n(dst, x, n);
    else
        vec_store(dst, x);
}

IRR_INLINE float vec_sum(vec x) {
    IRR_UNROLL
    for (int step = VEC_LANES / 2; step; step /= 2)
        x += vec_permute(x, ivec_iota() ^ step);
    return x[0];
}

IRR_INLINE float vec_largest(vec x) {
    IRR_UNROLL
    for (int step = VEC_LANES / 2; step; step /= 2)
        x = vec_max(x, vec_permute(x, ivec_iota() ^ step));
    return x[0];
}

#ifndef VEC_HAS_ACCUMULATE
/* vec_fma() for the sums of a tile that takes nearly all the registers. */
IRR_INLINE vec vec_accumulate(vec sum, vec a, vec b) {
    return vec_fma(a, b, sum);
}
#endif

#ifndef VEC_HAS_TRANSPOSE
/* log2(VEC_LANES) perfect shuffles. */
IRR_INLINE void vec_transpose(vec rows[VEC_LANES]) {
    IRR_UNROLL
    for (int pass = 0; pass < __builtin_ctz(VEC_LANES); pass++) {
        vec mixed[VEC_LANES];
        IRR_UNROLL
        for (int i = 0; i < VEC_LANES; i += 2) {
            mixed[i] = vec_zip_low(rows[i / 2], rows[(i + VEC_LANES) / 2]);
            mixed[i + 1] = vec_zip_high(rows[i / 2], rows[(i + VEC_LANES) / 2]);
        }
        IRR_UNROLL
        for (int i = 0; i < VEC_LANES; i++)
            rows[i] = mixed[i];
    }
}
#endif

/* Lane i of the result is the sum of the lanes of sums[i], which are overwritten. */
IRR_INLINE vec vec_fold(vec sums[VEC_LANES]) {
    IRR_UNROLL
    for (int count = VEC_LANES / 2; count; count /= 2) {
        IRR_UNROLL
        for (int i = 0; i < count; i++)
            sums[i] = vec_zip_low(sums[i], sums[i + count]) + vec_zip_high(sums[i], sums[i + count]);
    }
    return sums[0];
}

#endif
