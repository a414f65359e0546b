#include "layers/common/indices.h"

#include <inttypes.h>

irr_status irr_check_indices(const irr_call *call, int port, const int64_t *sizes, int count) {
    const int64_t total = irr_count(call->node->in[port]);
    for (int64_t at = 0; at < total; at += count)
        for (int k = 0; k < count; k++) {
            const int64_t index = irr_index_at(call, port, at + k, sizes[k]);
            IRR_REQUIRE(index >= 0 && index < sizes[k],
                        "index %" PRId64 " is outside an axis of size %" PRId64,
                        irr_index_at(call, port, at + k, 0), sizes[k]);
        }
    return IRR_OK;
}

int64_t irr_tuple_at(const irr_call *call, int port, int64_t tuple, const int64_t *sizes, int depth,
                     int64_t outer) {
    for (int k = 0; k < depth; k++)
        outer = outer * sizes[k] + irr_index_at(call, port, tuple * depth + k, sizes[k]);
    return outer;
}

irr_status irr_expect_within(const irr_node *node, int port, int axis) {
    const irr_value *data = node->in[0], *indices = node->in[port];
    bool fits = indices->rank == data->rank;
    for (int k = 0; k < data->rank && fits; k++)
        fits = k == axis || indices->dims[k] <= data->dims[k];
    IRR_REQUIRE(fits, "indices %s do not fit data %s", IRR_SHAPE_TEXT(indices), IRR_SHAPE_TEXT(data));
    return IRR_OK;
}

irr_view irr_view_beside_axis(const irr_call *call, int port, int axis, int64_t *stride) {
    irr_view view = irr_input_view(call, 0);
    *stride = view.strides[axis];
    view.strides[axis] = 0;
    memcpy(view.dims, call->node->in[port]->dims, view.rank * sizeof *view.dims);
    return view;
}
