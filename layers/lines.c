#include "layers/lines.h"

enum { BLOCK_ELEMENTS = 8192, FEWEST_NEIGHBOURS = 64 };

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
