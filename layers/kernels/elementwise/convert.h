/* Conversions between element types of 8 bits or more, with the results of irr_convert(). */
#ifndef IRR_KERNELS_CONVERT_H
#define IRR_KERNELS_CONVERT_H

#include "layers/kernels/vector/isa.h"
#include <irrun/irrun.h>
#include <stdbool.h>

typedef struct irr_convert_kernels {
    /* Any count; nothing overlaps. False, with nothing done, for rare pairs: between f64 and an integer type,
     * between u64 and a float type, and from a float type to u32. */
    bool (*convert)(irr_type from, const void *src, irr_type to, void *dst, int64_t count);
    /* From x * scale + shift to u8. Any count. */
    void (*scale_to_bytes)(const float *src, float scale, float shift, uint8_t *dst, int64_t count);
} irr_convert_kernels;

IRR_DECLARE_KERNELS(irr_convert_kernels);

#endif
