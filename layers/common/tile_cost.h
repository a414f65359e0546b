/* What a product costs on the register tile. */
#ifndef IRR_LAYERS_TILE_COST_H
#define IRR_LAYERS_TILE_COST_H

#include "layers/kernels/product/gemm.h"
#include "runtime/graph/op.h"
#include <math.h>

/* The multiply-adds, or their latency if a tile has too few; starting and storing a tile is worth five steps
 * of depth. A tile of one vector loads as often as it multiplies. */
static inline double irr_tile_cycles(const irr_node *node, const irr_gemm_kernels *kernels, int64_t rows,
                                     int64_t columns, int64_t depth) {
    const double vectors = (double)irr_gemm_padded(kernels, columns) / kernels->lanes,
                 steps = (double)depth + 5;
    return fmax(
        irr_cycles(node, (irr_work){.multiply_adds = (double)rows * (vectors == 1 ? 1.15 : vectors) * steps}),
        irr_cycles(node, (irr_work){.waits = (double)irr_gemm_panels(kernels, columns) * steps}));
}

#endif
