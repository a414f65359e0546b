/* Walks over the lines along one axis of a tensor, for the kernels that work line by line. */
#ifndef IRR_LAYERS_LINES_H
#define IRR_LAYERS_LINES_H

#include "layers/common/view.h"
#include "layers/kernels/lines.h"

/* The distance between the elements that a set of axes spans, or 0 if there is no single one. */
int64_t irr_line_step(const irr_view *view, unsigned axes);

/* Whether there is one in this layout, whatever the pitch. */
bool irr_axes_form_lines(const irr_value *value, irr_layout layout, unsigned axes);

/* Walks views of the lines' first elements, which it simplifies: view 0 is of the source. A line has `length`
 * elements, `step` apart in the source, and each costs `cycles`. Any step but 1 gets whole vectors of lines.
 */
void irr_walk_lines(const irr_call *call, irr_view *views, int count, int64_t length, int64_t step,
                    double cycles, irr_block_fn *fn, const void *argument);

/* The lines that start in one row of a block, from view 0 to view 1; `shape` gives their length and steps. */
static inline irr_lines irr_block_lines(const irr_block *block, int64_t row, irr_lines shape) {
    shape.src = (const float *)block->data[0] + row * block->row_stride[0];
    shape.dst = (float *)block->data[1] + row * block->row_stride[1];
    shape.count = block->length;
    shape.src_line = block->step[0];
    shape.dst_line = block->step[1];
    return shape;
}

#endif
