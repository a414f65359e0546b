#include "layers/indexing/mesh_axes.h"

irr_status irr_mesh_load_indices(const irr_call *call) {
    const irr_mesh *mesh = call->node->params;
    for (int k = 0; k < mesh->rank; k++) {
        const irr_mesh_axis *axis = &mesh->axes[k];
        if (!axis->port)
            continue;
        const int32_t *given = call->in[axis->port];
        int64_t *loaded = (int64_t *)call->work + axis->index_start;
        const int64_t size = axis->size, count = irr_count(call->node->in[axis->port]);
        for (int64_t i = 0; i < count; i++) {
            loaded[i] = given[i] + (size & -(int64_t)(given[i] < 0));
            IRR_REQUIRE((uint64_t)loaded[i] < (uint64_t)size,
                        "index %d is out of range for axis %d of size %lld", given[i], k, (long long)size);
        }
    }
    return IRR_OK;
}
