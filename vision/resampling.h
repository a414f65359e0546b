/* Resizes a picture, a line of one channel at a time. */
#ifndef IRR_VISION_RESAMPLING_H
#define IRR_VISION_RESAMPLING_H

#include "vision/settings.h"

/* Output i is made of `taps` neighbouring inputs from first[i] on. */
typedef struct irr_taps {
    int64_t count, taps;
    int64_t *first;
    float *weights;
} irr_taps;

typedef struct irr_resampler {
    irr_picture picture;
    irr_taps across, down; /* for the pixels of the input that the picture covers */
    bool rounded;
    float *blend; /* the picture's rows for the current line, blended */
    int64_t line;
} irr_resampler;

/* The picture has its row_bytes. The memory is the region's. */
irr_status irr_resampler_init(irr_resampler *self, const irr_picture *picture, const irr_framing *framing,
                              int interpolation, irr_region *region);

/* Moves to a line, counted from the first that the picture covers. */
void irr_resampler_seek(irr_resampler *self, int64_t line);

/* Writes across.count levels of one of the picture's channels. */
void irr_resampler_read(const irr_resampler *self, int channel, float *restrict dst);

#endif
