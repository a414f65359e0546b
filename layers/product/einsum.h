/* Einsum: sums of products, written as an equation such as "bij,bjk->bik". */
#ifndef IRR_LAYERS_EINSUM_H
#define IRR_LAYERS_EINSUM_H

#include "runtime/graph/op.h"

/* A-Z and a-z, and then the axes that an ellipsis stands for, counted from its end. */
#define IRR_EINSUM_LETTERS 52
#define IRR_EINSUM_LABELS (IRR_EINSUM_LETTERS + IRR_MAX_RANK)

/* The label of each axis of one tensor. */
typedef struct irr_einsum_term {
    int rank;
    uint8_t labels[IRR_MAX_RANK];
} irr_einsum_term;

/* node->params. */
typedef struct irr_einsum {
    irr_einsum_term *inputs, output;
    int64_t sizes[IRR_EINSUM_LABELS]; /* 1 for a label that is not used */
} irr_einsum;

/* A bit per label. */
uint64_t irr_einsum_label_set(const irr_einsum_term *term);

#endif
