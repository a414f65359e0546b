/* Attention over keys and values that lie in pages, a few pages at a time. Each query has a record of what it
 * has seen so far: its largest score, its sum of weights, and from IRR_PAGED_HEADER on its weighted sum of
 * values. */
#ifndef IRR_KERNELS_PAGED_ATTENTION_H
#define IRR_KERNELS_PAGED_ATTENTION_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

enum {
    IRR_PAGED_KEYS = 64, /* per page */
    IRR_PAGED_SPAN = 4,  /* pages per call */
    IRR_PAGED_ROWS = 24, /* queries per call */
    IRR_PAGED_HEADER = 16,
    IRR_PAGED_SCORE_BYTES = 4 * IRR_PAGED_ROWS * IRR_PAGED_SPAN * IRR_PAGED_KEYS
};

/* A row of a mask is floats to add, or bytes that are 0 for a hidden key. A uniform one has a single element.
 */
typedef struct irr_paged_mask {
    bool boolean, uniform;
} irr_paged_mask;

typedef struct irr_paged_row {
    const float *query;
    const void *mask; /* from key 0 on, or NULL */
    int64_t visible;  /* keys, counted from key 0 */
    float *record;
} irr_paged_row;

typedef struct irr_paged_block {
    int rows;
    irr_paged_row row[IRR_PAGED_ROWS];
    irr_paged_mask mask;
    float scale;
    bool starts;                       /* the records hold junk */
    int64_t first, count;              /* keys: that of the first page, and how many there are; may be none */
    int64_t depth, pitch;              /* the pitch is a multiple of 16 */
    const float *keys[IRR_PAGED_SPAN]; /* each [depth][IRR_PAGED_KEYS] */
    const float *values[IRR_PAGED_SPAN]; /* each [IRR_PAGED_KEYS][pitch] */
    const float *upcoming;               /* a page of keys to prefetch, or NULL */
    float *scores;                       /* IRR_PAGED_SCORE_BYTES of scratch */
} irr_paged_block;

typedef struct irr_paged_kernels {
    void (*attend)(const irr_paged_block *block);

    /* Merges one query's records, `stride` floats apart, in order. With all keys hidden the result is zeros.
     */
    void (*finish)(const float *records, int64_t count, int64_t stride, float sink, int64_t depth,
                   float *dst);

    /* Sets [range[0], range[1]) to cover each of `count` keys whose weight the mask does not bring to zero.
     */
    void (*unmasked)(const void *mask, irr_paged_mask kind, int64_t count, int64_t range[2]);
} irr_paged_kernels;

IRR_DECLARE_KERNELS(irr_paged_kernels);

#endif
