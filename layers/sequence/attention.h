/* ScaledDotProductAttention: softmax(scale * query key^T + mask) value. */
#ifndef IRR_LAYERS_ATTENTION_H
#define IRR_LAYERS_ATTENTION_H

#include "layers/product/product.h"

enum {
    IRR_ATTENTION_QUERY,
    IRR_ATTENTION_KEY,
    IRR_ATTENTION_VALUE,
    IRR_ATTENTION_MASK,
    IRR_ATTENTION_SCALE,
    IRR_ATTENTION_SINK, /* one more score for each query, which takes weight and brings no value */
    IRR_ATTENTION_PORTS
};

/* node->params. */
typedef struct irr_attention {
    irr_batch batch;
    int64_t queries, keys, depth, value_depth;
    irr_matrices in[IRR_ATTENTION_PORTS], out; /* a row per query or key; the columns of `out` are dense */
    bool causal, masked;
    bool coded; /* queries and keys are u8 with dense rows, and there is no sink */
    float code_scale, query_zero;
} irr_attention;

/* An attribute that only a rewrite sets, for those two numbers: the product of the scales of queries and
 * keys, and the queries' zero point. */
#define IRR_CODES_ATTRIBUTE "@codes"

/* Where row `row` of an input starts, for one item of the batch. */
static inline int64_t irr_attention_offset(const irr_attention *self, int port, int64_t item, int64_t row) {
    return irr_matrix_offset(&self->batch, &self->in[port], item) + row * self->in[port].row;
}

/* How many keys a query may look at. */
static inline int64_t irr_attention_visible(const irr_attention *self, int64_t query) {
    return self->causal ? irr_min(query + 1, self->keys) : self->keys;
}

float irr_attention_scale(const irr_call *call);

/* Minus infinity if the node has none. */
float irr_attention_sink(const irr_call *call, int64_t item, int64_t query);

/* Adds the mask to one query's scaled scores. */
void irr_attention_mask(const irr_call *call, int64_t item, int64_t query, float *scores);

void irr_attention_offer(const irr_node *node, irr_offers *offers);

#endif
