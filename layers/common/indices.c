#include "layers/common/indices.h"

irr_status irr_expect_within(const irr_node *node, int port, int axis) {
    const irr_value *data = node->in[0], *indices = node->in[port];
    bool fits = indices->rank == data->rank;
    for (int k = 0; k < data->rank && fits; k++)
        fits = k == axis || indices->dims[k] <= data->dims[k];
    IRR_REQUIRE(fits, "indices %s do not fit data %s", IRR_SHAPE_TEXT(indices), IRR_SHAPE_TEXT(data));
    return IRR_OK;
}
