/* A conversion is a few steps, which meet in f32, i32 and i64. */
#include "layers/kernels/elementwise/convert.h"
#include "layers/kernels/copy.h"
#include "layers/kernels/elementwise/packets.h"
#include "layers/kernels/vector/vector_math.h"

#include <math.h>

enum { CHUNK = 512 };

static const uint8_t sizes[] = {
    [IRR_F32] = 4, [IRR_F16] = 2, [IRR_BF16] = 2, [IRR_F64] = 8, [IRR_I64] = 8, [IRR_I32] = 4, [IRR_I16] = 2,
    [IRR_I8] = 1,  [IRR_U64] = 8, [IRR_U32] = 4,  [IRR_U16] = 2, [IRR_U8] = 1,  [IRR_BOOL] = 1};

static bool is_float(irr_type type) {
    return type <= IRR_F64;
}

/* One case of a switch over types. */
#define EACH(source, target, expression)                                                                     \
    IRR_EACH_ELEMENT (i, count) {                                                                            \
        const source x = ((const source *)src)[i];                                                           \
        ((target *)dst)[i] = (target)(expression);                                                           \
    }                                                                                                        \
    break

IRR_INLINE ivec ivec_select(ivec mask, ivec a, ivec b) {
    return (mask & a) | (~mask & b);
}

/* Drops the low bits, rounding halves to even. */
IRR_INLINE ivec shift_rounding(uvec bits, int shift) {
    return (ivec)((bits + ((1U << (shift - 1)) - 1) + (bits >> shift & 1)) >> shift);
}

IRR_INLINE ivec is_nan(vec x) {
    return (ivec)vec_abs(x) > 0x7f800000;
}

#if defined(IRR_TARGET_AVX2) || defined(IRR_TARGET_AVX512)
IRR_INLINE void store_halves(uint16_t *dst, vec x) {
    const union {
        vec whole;
        __m256 eights[VEC_LANES / 8];
    } plain = {vec_select(is_nan(x), vec_copy_sign(vec_splat(NAN), x), x)};
    IRR_UNROLL
    for (int64_t i = 0; i < VEC_LANES / 8; i++)
        _mm_storeu_si128((__m128i *)(dst + 8 * i),
                         _mm256_cvtps_ph(plain.eights[i], _MM_FROUND_TO_NEAREST_INT));
}
#else
/* Adding 0.5 leaves a subnormal half in the low bits. */
IRR_INLINE void store_halves(uint16_t *dst, vec x) {
    typedef uint16_t halves __attribute__((vector_size(sizeof(vec) / 2)));
    const vec size = vec_min(vec_abs(x), vec_splat(65536));
    const ivec bits = ivec_select(size < 0x1p-14F, (ivec)(size + 0.5F) - (ivec)vec_splat(0.5F),
                                  shift_rounding((uvec)size - (112U << 23), 13));
    const halves y = __builtin_convertvector(bits | (is_nan(x) & 0x200) | ((ivec)x >> 16 & 0x8000), halves);
    memcpy(dst, &y, sizeof y);
}
#endif

IRR_INLINE ivec saturated(vec x, float least, float most) {
    return vec_truncate(vec_min(vec_max(x, vec_splat(least)), vec_splat(most))) & ~is_nan(x);
}

/* Into i32 lanes whose low bits are the result. */
static void encode_floats(const float *src, irr_type to, int32_t *dst, int64_t count) {
    const float least = to == IRR_I8 ? INT8_MIN : to == IRR_I16 ? INT16_MIN : 0;
    const float most = least + (sizes[to] == 1 ? UINT8_MAX : UINT16_MAX);
#define EACH_VECTOR(expression)                                                                              \
    for (int64_t i = 0; i < count; i += VEC_LANES) {                                                         \
        const vec x = vec_load(src + i);                                                                     \
        ivec_store(dst + i, (expression));                                                                   \
    }                                                                                                        \
    break
    /* clang-format off */
    switch (to) {
    case IRR_BF16: EACH_VECTOR(ivec_select(is_nan(x), (ivec)x >> 16 | 0x40, shift_rounding((uvec)x, 16)));
    case IRR_BOOL: EACH_VECTOR(x != 0);
    case IRR_I32:  EACH_VECTOR(saturated(x, -0x1p31F, 0x1.fffffep30F) | ((x >= 0x1p31F) & INT32_MAX));
    default:       EACH_VECTOR(saturated(x, least, most));
    }
    /* clang-format on */
}

/* The commonest of those, narrowed in the same loop. vec_max() turns NaN into 0. */
__attribute__((noinline)) static void floats_to_bytes(const float *src, float scale, float shift,
                                                      uint8_t *dst, int64_t count) {
    for (int64_t first = 0; first < count; first += IRR_PACKET) {
        int32_t levels[IRR_PACKET];
        IRR_UNROLL
        for (int i = 0; i < IRR_PACKET; i += VEC_LANES)
            ivec_store(levels + i, vec_truncate(vec_min(vec_max(vec_fma(vec_load(src + first + i),
                                                                        vec_splat(scale), vec_splat(shift)),
                                                                vec_zero()),
                                                        vec_splat(255))));
        IRR_EACH_ELEMENT (i, IRR_PACKET)
            dst[first + i] = (uint8_t)levels[i];
    }
}

static void floats_to_64(const float *src, int64_t *dst) {
    int32_t narrow[IRR_PACKET];
    ivec large = {0};
    for (int i = 0; i < IRR_PACKET; i += VEC_LANES) {
        large |= vec_abs(vec_load(src + i)) >= 0x1p31F;
        ivec_store(narrow + i, saturated(vec_load(src + i), -0x1p31F, 0x1.fffffep30F));
    }
    IRR_EACH_ELEMENT (i, IRR_PACKET)
        dst[i] = narrow[i];
    for (int i = 0; ivec_any(large) && i < IRR_PACKET; i++)
        if (__builtin_fabsf(src[i]) >= 0x1p31F)
            dst[i] = src[i] >= 0x1p63F ? INT64_MAX : src[i] <= -0x1p63F ? INT64_MIN : (int64_t)src[i];
}

static void floats_from_64(const int64_t *src, float *dst) {
    uint64_t large = 0;
    IRR_EACH_ELEMENT (i, IRR_PACKET) {
        large |= (uint64_t)src[i] + (1U << 31);
        dst[i] = (float)(int32_t)src[i];
    }
    for (int i = 0; large >> 32 && i < IRR_PACKET; i++)
        dst[i] = (float)(double)src[i];
}

static void step_from_floats(const void *src, irr_type to, void *dst, int64_t count) {
    switch (to) {
    case IRR_F64:
        EACH(float, double, x);
    case IRR_F16:
        for (int64_t i = 0; i < count; i += VEC_LANES)
            store_halves((uint16_t *)dst + i, vec_load((const float *)src + i));
        break;
    case IRR_U8:
        floats_to_bytes(src, 1, 0, dst, count);
        break;
    case IRR_I64:
        for (int64_t i = 0; i < count; i += IRR_PACKET)
            floats_to_64((const float *)src + i, (int64_t *)dst + i);
        break;
    default:
        encode_floats(src, to, dst, count);
    }
}

/* clang-format off */
static void step_to_floats(irr_type from, const void *src, void *dst, int64_t count) {
    switch (from) {
    case IRR_F64:  EACH(double, float, x);
    case IRR_BF16: EACH(uint16_t, uint32_t, (uint32_t)x << 16);
    case IRR_I32:  EACH(int32_t, float, x);
    case IRR_I8:   EACH(int8_t, float, x);
    case IRR_U8:   EACH(uint8_t, float, x);
    case IRR_F16:
        IRR_KERNELS(irr_copy_kernels).widen_f16(src, dst, count);
        break;
    default:
        for (int64_t i = 0; i < count; i += IRR_PACKET)
            floats_from_64((const int64_t *)src + i, (float *)dst + i);
    }
}

/* If it `tests`, the result need only be 0 where the element is. */
static void step_to_32(irr_type from, const void *src, bool tests, void *dst, int64_t count) {
    switch (from) {
    case IRR_BOOL: EACH(uint8_t, int32_t, x != 0);
    case IRR_I8:   EACH(int8_t, int32_t, x);
    case IRR_U8:   EACH(uint8_t, int32_t, x);
    case IRR_I16:  EACH(int16_t, int32_t, x);
    case IRR_U16:  EACH(uint16_t, int32_t, x);
    default:       EACH(uint64_t, uint32_t, x | (x >> 32 & -(uint64_t)tests));
    }
}

static void step_from_32(bool is_signed, const void *src, irr_type to, void *dst, int64_t count) {
    const int64_t kept = is_signed ? -1 : (int64_t)UINT32_MAX;
    switch (to) {
    case IRR_BOOL: EACH(uint32_t, uint8_t, x != 0);
    case IRR_I8:
    case IRR_U8:   EACH(uint32_t, uint8_t, x);
    case IRR_I64:
    case IRR_U64:  EACH(int32_t, int64_t, x & kept);
    default:       EACH(uint32_t, uint16_t, x);
    }
}
/* clang-format on */

static bool same_bits(irr_type from, irr_type to) {
    return from == to || (sizes[from] == sizes[to] && !is_float(from) && !is_float(to) && from != IRR_BOOL &&
                          to != IRR_BOOL);
}

/* `encoded`: floats have become i32 lanes, which only remain to be narrowed. */
static irr_type next_type(irr_type from, irr_type to, bool encoded) {
    if (from == IRR_F32)
        return sizes[to] == 8 || to == IRR_U8 || to == IRR_F16 ? to : IRR_I32;
    if (is_float(from))
        return IRR_F32;
    if (is_float(to) && !encoded)
        return from == IRR_U32 ? IRR_I64 : from == IRR_BOOL || sizes[from] == 2 ? IRR_I32 : IRR_F32;
    return sizes[from] == 4 ? to : IRR_I32;
}

static void convert_packets(irr_type from, const void *src, irr_type to, void *dst, int64_t count) {
    _Alignas(64) char between[2][CHUNK * sizeof(int64_t)];
    bool encoded = false;
    for (int step = 0; src != dst; step++) {
        const irr_type next = next_type(from, to, encoded);
        void *target = same_bits(next, to) ? dst : between[step % 2];
        if (from == IRR_F32)
            step_from_floats(src, to, target, count);
        else if (next == IRR_F32)
            step_to_floats(from, src, target, count);
        else if (sizes[from] == 4)
            step_from_32(from == IRR_I32, src, next, target, count);
        else
            step_to_32(from, src, to == IRR_BOOL, target, count);
        encoded = from == IRR_F32;
        from = next;
        src = target;
    }
}

static bool is_rare(irr_type from, irr_type to) {
    return is_float(from) ? !is_float(to) && (from == IRR_F64 || to == IRR_U64 || to == IRR_U32)
                          : is_float(to) && (to == IRR_F64 || from == IRR_U64);
}

static bool convert(irr_type from, const void *src, irr_type to, void *dst, int64_t count) {
    if (is_rare(from, to))
        return false;
    if (same_bits(from, to)) {
        memcpy(dst, src, (size_t)count * sizes[to]);
        return true;
    }
    const int64_t whole = count & -IRR_PACKET;
    for (int64_t i = 0; i < whole; i += CHUNK)
        convert_packets(from, (const char *)src + i * sizes[from], to, (char *)dst + i * sizes[to],
                        whole - i < CHUNK ? whole - i : CHUNK);
    if (whole < count) {
        _Alignas(64) char rest[2][IRR_PACKET * sizeof(int64_t)];
        memset(rest[0], 0, (size_t)IRR_PACKET * sizes[from]);
        memcpy(rest[0], (const char *)src + whole * sizes[from], (size_t)(count - whole) * sizes[from]);
        convert_packets(from, rest[0], to, rest[1], IRR_PACKET);
        memcpy((char *)dst + whole * sizes[to], rest[1], (size_t)(count - whole) * sizes[to]);
    }
    return true;
}

static void scale_to_bytes(const float *src, float scale, float shift, uint8_t *dst, int64_t count) {
    const int64_t whole = count & -IRR_PACKET;
    floats_to_bytes(src, scale, shift, dst, whole);
    if (whole < count) {
        float rest[IRR_PACKET] = {0};
        uint8_t bytes[IRR_PACKET];
        memcpy(rest, src + whole, (size_t)(count - whole) * sizeof *rest);
        floats_to_bytes(rest, scale, shift, bytes, IRR_PACKET);
        memcpy(dst + whole, bytes, (size_t)(count - whole));
    }
}

const irr_convert_kernels IRR_KERNELS(irr_convert_kernels) = {convert, scale_to_bytes};
