/* vector.h for any CPU. */
#include "layers/kernels/vector/vector_four.h"

#define IRR_KERNELS(table) table##_portable
#define VEC_HAS_F16 0
#define VEC_REGISTERS 16

IRR_INLINE vec vec_fma(vec a, vec b, vec c) {
    return a * b + c;
}

IRR_INLINE vec vec_sqrt(vec x) {
    return (vec){__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
}

/* Adding 1.5 * 2^23 leaves no bits for a fraction. */
IRR_INLINE vec vec_round(vec x) {
    return (x + 0x1.8p23F) - 0x1.8p23F;
}

/* Subnormal halves go through an integer conversion, which flushing of denormals does not affect. */
IRR_INLINE vec vec_load_f16(const uint16_t *src) {
    const ivec half = {src[0], src[1], src[2], src[3]}, magnitude = half & 0x7fff;
    const ivec normal = ((magnitude << 13) + (112 << 23)) | ((magnitude >= 0x7c00) & 0x7f800000);
    const ivec subnormal = (ivec)(__builtin_convertvector(magnitude, vec) * 0x1p-24F),
               small = magnitude < 0x400;
    return (vec)((small & subnormal) | (~small & normal) | ((half >= 0x8000) & INT32_MIN));
}
