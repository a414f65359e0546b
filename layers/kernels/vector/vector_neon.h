/* vector.h for AArch64. */
#include "layers/kernels/vector/vector_four.h"
#include <arm_neon.h>

#define IRR_KERNELS(table) table##_neon
#define VEC_HAS_F16 1
#define VEC_REGISTERS 32

IRR_INLINE vec vec_fma(vec a, vec b, vec c) {
    return (vec)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}
IRR_INLINE vec vec_sqrt(vec x) {
    return (vec)vsqrtq_f32((float32x4_t)x);
}
IRR_INLINE vec vec_round(vec x) {
    return (vec)vrndnq_f32((float32x4_t)x);
}
IRR_INLINE vec vec_load_f16(const uint16_t *src) {
    return (vec)vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(src)));
}
