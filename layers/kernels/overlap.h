/* Intersection over union of one box with many. */
#ifndef IRR_KERNELS_OVERLAP_H
#define IRR_KERNELS_OVERLAP_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

typedef struct irr_box {
    float x0, y0, x1, y1;
} irr_box;

/* Boxes as an array for each coordinate. */
typedef struct irr_box_list {
    float *x0, *y0, *x1, *y1, *area;
    int64_t count;
    float margin; /* added to every length: 1 where corners are inclusive pixel indices */
} irr_box_list;

typedef struct irr_overlap_kernels {
    /* Whether the box's overlap with any in the list is above the threshold. Disjoint boxes overlap by 0. */
    bool (*exceeds)(const irr_box_list *list, irr_box box, float area, float threshold);
} irr_overlap_kernels;

IRR_DECLARE_KERNELS(irr_overlap_kernels);

#endif
