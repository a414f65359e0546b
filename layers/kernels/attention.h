/* The softmax between the two products of attention, whose division waits until after the second; and those
 * products for a single query. */
#ifndef IRR_KERNELS_ATTENTION_H
#define IRR_KERNELS_ATTENTION_H

#include "layers/kernels/vector/isa.h"

/* Scores [keys][width] with a query in each column; the width is whole vectors, at most IRR_ATTENTION_WIDTH.
 */
typedef struct irr_score_columns {
    float *scores;
    int64_t keys, width;
    int64_t visible; /* keys that column 0 may look at; each further column has one more */
    float *factors;  /* arrive as each query's sink; leave as 1 over its sum of weights, or 0 if that is 0 */
} irr_score_columns;

#define IRR_ATTENTION_WIDTH 64

/* `count` rows of `length` contiguous floats. */
typedef struct irr_attention_rows {
    const float *first;
    int64_t stride, count, length;
} irr_attention_rows;

typedef struct irr_attention_kernels {
    /* Turns each score into e^(score - the largest of its query's scores and sink). */
    void (*weigh_columns)(const irr_score_columns *columns);

    /* The same for one query whose scores are a row, with room up to a whole vector. Returns its factor. */
    float (*weigh_row)(float *scores, int64_t count, float sink);

    /* scores[i] = scale * (query . row i), with the same room. */
    void (*score)(const float *query, const irr_attention_rows *keys, float scale, float *scores);

    /* dst = factor * the sum of weights[i] * row i. */
    void (*mix)(const float *weights, const irr_attention_rows *values, float factor, float *dst);
} irr_attention_kernels;

IRR_DECLARE_KERNELS(irr_attention_kernels);

#endif
