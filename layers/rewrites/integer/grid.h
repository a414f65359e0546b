/* A FakeQuantize with constant ranges, as a rounding to codes and the grid that those stand on. */
#ifndef IRR_LAYERS_GRID_H
#define IRR_LAYERS_GRID_H

#include "layers/rewrites/integer/codes.h"

/* The code is x * gain + bias, clamped to [0, steps] and rounded. */
typedef struct irr_encoding {
    int axis;
    irr_per_channel gain, bias;
    float steps;
    const irr_quantization *grid;
} irr_encoding;

/* These give a NULL grid if there is none: for over 256 levels, ranges that are not finite or vary along
 * several axes, or an input range that does not rise. */
irr_status irr_output_grid_of(irr_node *quantize, irr_encoding *encoding);
irr_status irr_encoding_of(irr_node *quantize, irr_encoding *encoding);

#endif
