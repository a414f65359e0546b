/* Means and variances, and the affine maps that follow from them. `dst` may be `src`; no count is 0. */
#ifndef IRR_KERNELS_STANDARDIZE_H
#define IRR_KERNELS_STANDARDIZE_H

#include "layers/kernels/vector/isa.h"

/* Of a set of floats: its mean, and the sum of squared distances from that. */
typedef struct irr_moments {
    double mean, spread;
} irr_moments;

/* The moments of the union of two sets. */
static inline irr_moments irr_moments_merge(irr_moments a, int64_t a_count, irr_moments b, int64_t b_count) {
    const double gap = b.mean - a.mean, share = (double)b_count / (double)(a_count + b_count);
    return (irr_moments){a.mean + gap * share, a.spread + b.spread + gap * gap * (double)a_count * share};
}

/* (x - mean) * scale + shift */
typedef struct irr_affine {
    float mean, scale, shift;
} irr_affine;

/* Pixels of contiguous channels. */
typedef struct irr_pixel_run {
    const float *src;
    float *dst;
    int64_t src_pitch, dst_pitch;
    int64_t pixels, channels;
} irr_pixel_run;

typedef struct irr_standardize_kernels {
    irr_moments (*measure_row)(const float *src, int64_t length);
    /* After the affine map, multiplies element i by gain[i] and adds bias[i], unless both are NULL. */
    void (*map_row)(const float *src, float *dst, int64_t length, irr_affine map, const float *gain,
                    const float *bias);
    /* These have a mean, spread, scale and shift for each channel. Keep runs to some hundred pixels. */
    void (*measure_pixels)(const irr_pixel_run *run, float *means, float *spreads);
    void (*map_pixels)(const irr_pixel_run *run, const float *means, const float *scales,
                       const float *shifts);
} irr_standardize_kernels;

IRR_DECLARE_KERNELS(irr_standardize_kernels);

#endif
