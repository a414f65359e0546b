/* BT.601 video samples to RGB or BGR pixels. */
#ifndef IRR_KERNELS_COLOUR_H
#define IRR_KERNELS_COLOUR_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

/* An even number of pixels of one row. A pair of pixels shares its U and V. */
typedef struct irr_video_run {
    const float *luma, *u;
    const float *v;   /* NULL if `u` has both, in turns */
    float *planes[3]; /* red, green and blue, each with room for whole vectors */
    int64_t pixels;
    float bias; /* is added to the levels, which are from 0 to 255 */
} irr_video_run;

typedef struct irr_colour_kernels {
    void (*to_planes)(const irr_video_run *run);
} irr_colour_kernels;

IRR_DECLARE_KERNELS(irr_colour_kernels);

#endif
