/* What the forms of attention share. Tensors with heads are [batch, heads, positions, depth]. */
#ifndef IRR_PARSER_ONNX_HEADS_H
#define IRR_PARSER_ONNX_HEADS_H

#include "parser/onnx/lowering/call.h"

/* From and to [batch, positions, heads * depth]. */
term irr_onnx_split_heads(onnx_call *c, term x, int64_t heads);
term irr_onnx_join_heads(onnx_call *c, term x);

/* Repeats each head of keys or values until there are as many as the query has. */
term irr_onnx_share_heads(onnx_call *c, term x, term query);

/* What is added to the scores: 0 where `allowed` is true, and `otherwise` elsewhere. */
term irr_onnx_bias_of(onnx_call *c, term allowed, double otherwise);

/* Whether a query sees a key, if it sees `behind` positions back and `ahead` forward; -1 is no bound, and
 * they are not both that. The first query lies at `offset` among the keys: NULL for 0, or [batch] or [1]. */
term irr_onnx_window(onnx_call *c, term query, term key, term offset, int64_t behind, int64_t ahead);

/* Whether a key lies before the end of its sequence; `lengths` is [batch]. */
term irr_onnx_before(onnx_call *c, term key, term lengths);

typedef struct irr_onnx_attention {
    term query, key, value;
    term bias;   /* or NULL; booleans or what is added */
    bool causal; /* only without a bias */
    float scale; /* 0 for the usual one */
    float softcap;
    term *stages; /* NULL, or room for the scores after scaling, the cap, the bias and the softmax */
} irr_onnx_attention;

term irr_onnx_attend(onnx_call *c, const irr_onnx_attention *a);

/* Rotates the first 2 * n elements of each head, where the tables end in an axis of n and broadcast to it. */
term irr_onnx_rotate(onnx_call *c, term x, term cosines, term sines, bool interleaved);

#endif
