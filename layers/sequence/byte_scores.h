/* The scores of attention from u8 queries and keys. The keys are the rows of a product, and a block of
 * queries is its panel. The keys' zero point adds the same to all the scores of a query, so the softmax
 * cancels it. */
#ifndef IRR_LAYERS_BYTE_SCORES_H
#define IRR_LAYERS_BYTE_SCORES_H

#include "layers/sequence/attention.h"

typedef struct irr_byte_scores irr_byte_scores;

/* Adds to *scratch_bytes. */
irr_status irr_byte_scores_prepare(irr_node *node, int64_t *scratch_bytes, const irr_byte_scores **plan);

/* Before the blocks of one item of the batch. */
void irr_byte_scores_start(const irr_call *call, const irr_byte_scores *plan, int64_t item, void *scratch);

/* Scores [keys][width] for `count` queries from `first` on, where the width is whole vectors. */
typedef struct irr_score_block {
    int64_t item, first, count, keys, width;
    const float *mask; /* is added, or NULL */
    int64_t mask_stride;
    float *scores;
} irr_score_block;

void irr_byte_scores_compute(const irr_call *call, const irr_byte_scores *plan, const irr_score_block *block,
                             void *scratch);

#endif
