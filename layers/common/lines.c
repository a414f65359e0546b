#include "layers/common/lines.h"

enum { BLOCK_ELEMENTS = 8192, FEWEST_NEIGHBOURS = 64 };

int64_t irr_line_step(const irr_view *view, unsigned axes) {
    irr_view line = irr_view_select(view, axes);
    irr_views_simplify(&line, 1);
    return line.rank == 2 && line.dims[0] == 1 ? line.strides[1] : 0;
}

bool irr_axes_form_lines(const irr_value *value, irr_layout layout, unsigned axes) {
    if (layout != IRR_PLAIN && value->rank < 3)
        return false;
    const irr_view widened = irr_view_as(value, NULL, layout, layout == IRR_PLAIN ? 0 : value->dims[1] + 1);
    return irr_line_step(&widened, axes) != 0;
}

void irr_walk_lines(const irr_call *call, irr_view *views, int count, int64_t length, int64_t step,
                    double cycles, irr_block_fn *fn, const void *argument) {
    irr_views_simplify(views, count);
    /* Lines that are not contiguous share cache lines and vectors with their neighbours. */
    const int64_t grain = irr_max(BLOCK_ELEMENTS / irr_max(length, 1), step == 1 ? 1 : FEWEST_NEIGHBOURS);
    irr_walk_run(call, &(irr_walk){.views = views,
                                   .count = count,
                                   .cycles = cycles * (double)length + 4,
                                   .grain = grain,
                                   .fn = fn,
                                   .argument = argument});
}
