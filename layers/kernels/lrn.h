/* Local response normalisation across the channels of one pixel. */
#ifndef IRR_KERNELS_LRN_H
#define IRR_KERNELS_LRN_H

#include "layers/kernels/vector/isa.h"

/* x / (bias + gain * the sum of squares within `reach` places) ^ beta */
typedef struct irr_lrn {
    int64_t reach;
    float bias, gain, beta;
} irr_lrn;

#define IRR_LRN_SLACK 16

typedef struct irr_lrn_kernels {
    /* `squares` is channels + 2 * reach + IRR_LRN_SLACK floats, zeroed before the first call. `dst` may be
     * `src`. */
    void (*pixel)(const irr_lrn *lrn, const float *src, float *dst, int64_t channels, float *squares);
} irr_lrn_kernels;

IRR_DECLARE_KERNELS(irr_lrn_kernels);

#endif
