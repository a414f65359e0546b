/* How Detectron's layers move and resize a box by what a network predicts. */
#ifndef IRR_LAYERS_OFFSETS_H
#define IRR_LAYERS_OFFSETS_H

#include "layers/kernels/overlap.h"
#include <math.h>

/* The offsets are those of the centre, in sizes of the box, and the logarithms of the growth in width and
 * height. `margin` is 1 where corners are inclusive. */
static inline irr_box irr_box_offset(irr_box box, const float offsets[4], float most_growth, float margin) {
    const float width = box.x1 - box.x0 + margin, height = box.y1 - box.y0 + margin;
    const float x = offsets[0] * width + (box.x0 + width / 2),
                y = offsets[1] * height + (box.y0 + height / 2);
    const float half_width = expf(offsets[2] > most_growth ? most_growth : offsets[2]) * width / 2;
    const float half_height = expf(offsets[3] > most_growth ? most_growth : offsets[3]) * height / 2;
    return (irr_box){x - half_width, y - half_height, x + half_width - margin, y + half_height - margin};
}

#endif
