#include "runtime/graph/quantization.h"

void irr_quantization_decode(const irr_quantization *grid, const irr_tensor *codes, float *floats) {
    const int64_t run = grid->count > 1 ? irr_dims_product(codes->dims, grid->axis + 1, codes->rank) : 1;
    for (int64_t i = 0, count = irr_dims_product(codes->dims, 0, codes->rank); i < count; i++) {
        const int64_t at = grid->count > 1 ? i / run % grid->count : 0;
        floats[i] = ((float)((const uint8_t *)codes->data)[i] - grid->zeros[at]) * grid->scales[at];
    }
}
