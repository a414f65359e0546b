/* BT.601 video samples to RGB or BGR pixels. */
#ifndef IRR_KERNELS_COLOUR_H
#define IRR_KERNELS_COLOUR_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

/* Four pixels, two by two, share their U and V. */
typedef struct irr_video_run {
    const float *luma[2];
    const float *u, *v; /* one for two pixels; without `v` they alternate in `u` */
    float *rows[2];     /* three levels for each pixel, from 0 to 255 */
    int64_t pixels;     /* even */
    float bias;         /* added to each level */
    bool bgr;
} irr_video_run;

typedef struct irr_colour_kernels {
    void (*convert)(const irr_video_run *run);
} irr_colour_kernels;

IRR_DECLARE_KERNELS(irr_colour_kernels);

#endif
