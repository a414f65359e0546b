/* What the three layers of sparse attention share. The keys of a sequence form blocks of a fixed number of
 * tokens, counted from its first real token; padding lies in front of that, and the queries are its last
 * tokens. */
#ifndef IRR_LAYERS_KEY_BLOCKS_H
#define IRR_LAYERS_KEY_BLOCKS_H

#include "layers/common/indices.h"
#include "layers/common/operands.h"

static inline irr_status irr_attr_key_block(const irr_node *node, int64_t *size) {
    IRR_TRY(irr_attr_int_array(node, "key_block_size", 1, 1, INT32_MAX, size));
    IRR_REQUIRE(*size, "attribute 'key_block_size' is missing");
    return IRR_OK;
}

/* The input of the numbers of real tokens: one for each sequence of input 0, or one for all. */
static inline irr_status irr_expect_key_lengths(const irr_node *node, int port) {
    IRR_TRY(irr_expect_integer(node, port));
    return irr_count(node->in[port]) == 1 ? IRR_OK : irr_expect_shape(node, port, 1, node->in[0]->dims);
}

static inline int64_t irr_key_length(const irr_call *call, int port, int64_t sequence) {
    return irr_index_at(call, port, irr_count(call->node->in[port]) == 1 ? 0 : sequence, 0);
}

static inline irr_status irr_check_key_lengths(const irr_call *call, int port, int64_t most) {
    for (int64_t i = 0; i < irr_count(call->node->in[port]); i++) {
        const int64_t length = irr_key_length(call, port, i);
        IRR_REQUIRE(length >= 0 && length <= most, "the key length %lld is outside 0 to %lld",
                    (long long)length, (long long)most);
    }
    return IRR_OK;
}

#endif
