/* Index tensors of any integer type. */
#ifndef IRR_LAYERS_INDICES_H
#define IRR_LAYERS_INDICES_H

#include "layers/common/view.h"

#include <string.h>

/* Element `at` of input `port`, with `size` added if it is negative. */
static inline int64_t irr_index_at(const irr_call *call, int port, int64_t at, int64_t size) {
    const irr_type type = call->node->in[port]->type;
    const int64_t index = type == IRR_I64   ? ((const int64_t *)call->in[port])[at]
                          : type == IRR_I32 ? ((const int32_t *)call->in[port])[at]
                                            : irr_load_integer(type, call->in[port], at);
    return index < 0 && type != IRR_U64 ? index + size : index;
}

/* Fails unless every element i of input `port` is in [-size, size), with size = sizes[i % count]. */
irr_status irr_check_indices(const irr_call *call, int port, const int64_t *sizes, int count);

/* The row-major position that tuple number `tuple` of input `port` names in axes of these sizes, which lie
 * inside position `outer` of the axes before them. */
int64_t irr_tuple_at(const irr_call *call, int port, int64_t tuple, const int64_t *sizes, int depth,
                     int64_t outer);

/* For indices that replace one coordinate each: fails unless input `port` has the rank of input 0 and, along
 * the other axes, at most its sizes. */
irr_status irr_expect_within(const irr_node *node, int port, int axis);

/* Input 0 at the positions of such indices, but at 0 along the axis, whose stride is given apart. */
irr_view irr_view_beside_axis(const irr_call *call, int port, int axis, int64_t *stride);

/* memcpy, without the call for single 32-bit elements. */
static inline void irr_copy_item(void *dst, const void *src, int64_t bytes) {
    if (bytes == sizeof(float))
        memcpy(dst, src, sizeof(float));
    else
        memcpy(dst, src, bytes);
}

#endif
