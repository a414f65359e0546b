/* Attention of a few queries to one list of tokens, whose keys and values are read where they lie. */
#ifndef IRR_KERNELS_LISTED_ATTENTION_H
#define IRR_KERNELS_LISTED_ATTENTION_H

#include "layers/kernels/vector/isa.h"

enum { IRR_LISTED_QUERIES = 4 };

typedef struct irr_listed_attention {
    /* A query may be repeated, with its sink and its output. One without tokens gives zeros. */
    const float *queries[IRR_LISTED_QUERIES];
    float sinks[IRR_LISTED_QUERIES], *dst[IRR_LISTED_QUERIES];

    const float *keys, *values; /* [token][depth] and [token][width] */
    int64_t depth, width;
    const int64_t *tokens;
    int64_t count;
    float scale;
    float *scores; /* scratch: IRR_LISTED_QUERIES for each token, and for 4 more */
} irr_listed_attention;

typedef struct irr_listed_attention_kernels {
    void (*attend)(const irr_listed_attention *job);
} irr_listed_attention_kernels;

IRR_DECLARE_KERNELS(irr_listed_attention_kernels);

#endif
