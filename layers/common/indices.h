/* Index tensors of any integer type. */
#ifndef IRR_LAYERS_INDICES_H
#define IRR_LAYERS_INDICES_H

#include "layers/common/integers.h"
#include "layers/common/view.h"

#include <string.h>

/* Element `at` of input `port`, with `size` added if it is negative. */
static inline int64_t irr_index_at(const irr_call *call, int port, int64_t at, int64_t size) {
    const irr_type type = call->node->in[port]->type;
    const int64_t index = irr_integer_at(type, call->in[port], at);
    return index < 0 && type != IRR_U64 ? index + size : index;
}

/* In the first `count` elements of a sorted input: the position of the first that is at least `least`, or
 * `count`. */
static inline int64_t irr_first_index_from(const irr_call *call, int port, int64_t count, int64_t least) {
    int64_t low = 0, high = count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (irr_index_at(call, port, middle, 0) < least)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* For indices that replace one coordinate each: fails unless input `port` has the rank of input 0 and, along
 * the other axes, at most its sizes. */
irr_status irr_expect_within(const irr_node *node, int port, int axis);

/* memcpy, without the call for single 32-bit elements. */
static inline void irr_copy_item(void *dst, const void *src, int64_t bytes) {
    if (bytes == sizeof(float))
        memcpy(dst, src, sizeof(float));
    else
        memcpy(dst, src, bytes);
}

#endif
