/* The window of one output pixel of a forward convolution with one group, as a row of a matrix product. */
#ifndef IRR_LAYERS_PATCH_H
#define IRR_LAYERS_PATCH_H

#include "layers/convolution/engines/filter.h"

/* Copies [tap][channel] from channels-last `src` into `row`. `pixel` counts through the batch. `filter` is an
 * irr_filter. */
void irr_copy_patch(const void *filter, const float *src, int64_t pixel, float *row);

#endif
