/* Moving 32-bit elements of any type, and widening f16 to floats. Nothing may overlap. */
#ifndef IRR_KERNELS_COPY_H
#define IRR_KERNELS_COPY_H

#include "layers/kernels/vector/isa.h"

/* `dst` has `rows` rows of `length` contiguous elements. */
typedef struct irr_copy_rows {
    const float *src;
    float *dst;
    int64_t src_stride, dst_stride;
    int64_t rows, length;
} irr_copy_rows;

typedef struct irr_copy_kernels {
    void (*copy)(const irr_copy_rows *rows);      /* dst[r][i] = src[r][i] */
    void (*fill)(const irr_copy_rows *rows);      /* dst[r][i] = src[r][0] */
    void (*transpose)(const irr_copy_rows *rows); /* dst[r][i] = src[i][r] */
    void (*widen_f16)(const uint16_t *src, float *dst, int64_t count);
} irr_copy_kernels;

IRR_DECLARE_KERNELS(irr_copy_kernels);

#endif
