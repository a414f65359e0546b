#include "layers/kernels/random.h"
#include "layers/kernels/vector/vector.h"

#include <string.h>

/* A lane for each block. Its word is the low half, and the high half may be junk. */
typedef uint64_t blocks __attribute__((vector_size(sizeof(vec))));

/* Each word times a factor, in 64 bits. Compilers do not find the one instruction that does it. */
#if defined(IRR_TARGET_AVX512)
#define TIMES(x, factor) (blocks) _mm512_mul_epu32((__m512i)(x), (__m512i)((blocks){0} + (factor)))
#elif defined(IRR_TARGET_AVX2)
#define TIMES(x, factor) (blocks) _mm256_mul_epu32((__m256i)(x), (__m256i)((blocks){0} + (factor)))
#elif defined(IRR_TARGET_NEON)
#define TIMES(x, factor) (blocks) vmull_n_u32(vmovn_u64((uint64x2_t)(x)), factor)
#elif defined(__SSE2__)
#include <emmintrin.h>
#define TIMES(x, factor) (blocks) _mm_mul_epu32((__m128i)(x), (__m128i)((blocks){0} + (factor)))
#else
#define TIMES(x, factor) (((x)&UINT32_MAX) * (factor))
#endif

IRR_INLINE vec side_by_side(blocks low, blocks high) {
    return (vec)((low & UINT32_MAX) | high << 32);
}

static void philox(uint64_t key, uint64_t stream, uint64_t first_block, uint32_t words[IRR_PHILOX_WORDS]) {
    const blocks zeros = {0}, lanes = (blocks)ivec_iota() >> 33;
    for (int64_t i = 0; i < IRR_PHILOX_BLOCKS; i += VEC_LANES / 2) {
        blocks a = lanes + first_block + (uint64_t)i, b = a >> 32, c = zeros + stream, d = c >> 32;
        IRR_UNROLL
        for (uint64_t round = 0; round < 10; round++) {
            const blocks of_a = TIMES(a, 0xd2511f53), of_c = TIMES(c, 0xcd9e8d57);
            a = of_c >> 32 ^ b ^ (key + round * 0x9e3779b9);
            c = of_a >> 32 ^ d ^ ((key >> 32) + round * 0xbb67ae85);
            b = of_c;
            d = of_a;
        }
        const vec even = side_by_side(a, c), odd = side_by_side(b, d);
        ivec_store((int32_t *)words + 4 * i, (ivec)vec_zip_low(even, odd));
        ivec_store((int32_t *)words + 4 * i + VEC_LANES, (ivec)vec_zip_high(even, odd));
    }
}

IRR_INLINE uvec load_words(const uint32_t *src) {
    return (uvec)ivec_load((const int32_t *)src);
}

static void twist(uint32_t state[IRR_TWISTER_WORDS], uint32_t words[IRR_TWISTER_WORDS]) {
    enum { MIDDLE = 397 };
    uint32_t x[2 * IRR_TWISTER_WORDS]; /* the old state, and the new one after it */
    memcpy(x, state, sizeof x / 2);
    for (int i = 0; i < IRR_TWISTER_WORDS; i += VEC_LANES) {
        const uvec joined = (load_words(x + i) & 0x80000000) | (load_words(x + i + 1) & 0x7fffffff);
        uvec y = load_words(x + i + MIDDLE) ^ joined >> 1 ^ (-(joined & 1) & 0x9908b0df);
        ivec_store((int32_t *)x + IRR_TWISTER_WORDS + i, (ivec)y);
        y ^= y >> 11;
        y ^= y << 7 & 0x9d2c5680;
        y ^= y << 15 & 0xefc60000;
        ivec_store((int32_t *)words + i, (ivec)(y ^ y >> 18));
    }
    memcpy(state, x + IRR_TWISTER_WORDS, sizeof x / 2);
}

static void spread(const uint32_t *words, int bits, float low, float range, float *dst, int64_t count) {
    const uint32_t mask = (1U << bits) - 1;
    const float unit = 1 / (float)(mask + 1);
    for (int64_t i = 0; i < count; i += VEC_LANES)
        vec_store_upto(dst + i, vec_from_int((ivec)(load_words(words + i) & mask)) * unit * range + low,
                       count - i);
}

const irr_random_kernels IRR_KERNELS(irr_random_kernels) = {philox, twist, spread};
