/* The masks of a YOLO head. They stay coarse until they are asked for, since a picture can be huge. */
#ifndef IRR_VISION_MASKS_H
#define IRR_VISION_MASKS_H

#include "vision/findings.h"

typedef struct irr_prototypes {
    const float *values; /* of one item */
    int64_t count, height, width;
} irr_prototypes;

/* Weighs the prototypes by coefficients that lie `stride` apart, around a box in the input's pixels. The mask
 * gets no values if it is empty. */
irr_status irr_mix_mask(irr_decoder *self, const irr_prototypes *prototypes, const float *coefficients,
                        int64_t stride, irr_box box, irr_coarse_mask *mask);

/* For a finding that has its box. */
void irr_set_mask(const irr_coarse_mask *mask, irr_finding *finding);

#endif
