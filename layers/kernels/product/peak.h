/* A loop of nothing but multiply-adds, to measure what a core can do. */
#ifndef IRR_KERNELS_PEAK_H
#define IRR_KERNELS_PEAK_H

#include "layers/kernels/vector/isa.h"

typedef struct irr_peak_kernels {
    /* Returns the operations done. *sink seeds the arithmetic and receives its result. */
    double (*multiply_add)(int64_t rounds, float *sink);
} irr_peak_kernels;

IRR_DECLARE_KERNELS(irr_peak_kernels);

/* The same on 8-bit integers. */
typedef irr_peak_kernels irr_integer_peak_kernels;
IRR_DECLARE_DOT_KERNELS(irr_integer_peak_kernels);
IRR_DECLARE_AMX_KERNELS(irr_integer_peak_kernels);

#endif
