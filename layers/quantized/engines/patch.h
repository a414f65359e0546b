/* A dense, padded copy of the input that a block of outputs reads. */
#ifndef IRR_LAYERS_PATCH_H
#define IRR_LAYERS_PATCH_H

#include "layers/quantized/engines/engine.h"

/* In bytes: between the windows of neighbouring outputs, and between the taps of a window. */
typedef struct irr_window_steps {
    int64_t down, across, tap[IRR_CONV_AXES];
} irr_window_steps;

typedef struct irr_patch {
    irr_window_steps steps;
    int64_t row;   /* its bytes */
    bool by_taps;  /* each kernel row has its own rows, which are fewer than those in between would be */
    int64_t bytes; /* of the whole, with IRR_ALIGNMENT that may be read after it */
} irr_patch;

/* For areas of up to this size. */
irr_patch irr_patch_of(const irr_conv *conv, int64_t height, int64_t width);

/* The area may reach past the output. */
void irr_patch_fill(const irr_call *call, const irr_conv *conv, const irr_patch *patch, const irr_area *area,
                    uint8_t *dst);

#endif
