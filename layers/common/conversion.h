/* irr_convert() on the vector kernels, and the types that element-wise kernels compute in. */
#ifndef IRR_LAYERS_CONVERSION_H
#define IRR_LAYERS_CONVERSION_H

#include "layers/kernels/elementwise/convert.h"
#include "layers/kernels/elementwise/map.h"
#include "runtime/graph/op.h"

/* For types of 8 bits or more, in memory that does not overlap. */
static inline void irr_convert_run(const irr_node *node, irr_type from, const void *src, irr_type to,
                                   void *dst, int64_t count) {
    if (!IRR_KERNELS_FOR(irr_convert_kernels, irr_node_features(node))->convert(from, src, to, dst, count))
        irr_convert(from, src, to, dst, count);
}

/* It holds every value of the type, except that the upper half of u64 is negative there. */
static inline irr_type irr_lane_type(irr_type type) {
    return type == IRR_F32 ? IRR_F32 : type == IRR_U32 || irr_type_bits(type) == 64 ? IRR_I64 : IRR_I32;
}

static inline irr_map_fn *irr_map_kernel(const irr_node *node, irr_type lanes) {
    const irr_integer_map_kernels *integers =
        IRR_KERNELS_FOR(irr_integer_map_kernels, irr_node_features(node));
    return lanes == IRR_F32   ? IRR_KERNELS_FOR(irr_float_map_kernels, irr_node_features(node))->f32
           : lanes == IRR_I32 ? integers->i32
                              : integers->i64;
}

#endif
