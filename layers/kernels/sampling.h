/* A weighted sum of a few pixels, with the channels in the lanes. */
#ifndef IRR_KERNELS_SAMPLING_H
#define IRR_KERNELS_SAMPLING_H

#include "layers/kernels/isa.h"

typedef struct irr_taps {
    int count;
    int64_t offsets[16];
    float weights[16];
} irr_taps;

/* How a sample meets what `dst` holds. */
typedef enum irr_combine { IRR_COMBINE_SET, IRR_COMBINE_ADD, IRR_COMBINE_MAX } irr_combine;

typedef struct irr_sampling_kernels {
    void (*sample)(const irr_taps *taps, const float *src, irr_combine combine, float *dst, int64_t channels);
} irr_sampling_kernels;

IRR_DECLARE_KERNELS(irr_sampling_kernels);

#endif
