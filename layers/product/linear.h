/* The tuned matrix product: rows of activations times a right-hand matrix that is packed in panels. */
#ifndef IRR_LAYERS_LINEAR_H
#define IRR_LAYERS_LINEAR_H

#include "layers/common/paired_packing.h"
#include "layers/product/product.h"

typedef struct irr_linear {
    irr_product product; /* rows of a and c are dense; b describes the matrices before they are packed */
    const irr_node *node;
    const irr_gemm_kernels *kernels;
    bool half;                 /* the panels are f16 */
    const void *panels;        /* of a constant */
    irr_matrices packed;       /* where the panels of each item of the batch start */
    int64_t matrices;          /* that are distinct */
    int64_t blocks;            /* of rows, per item */
    int64_t strip;             /* panels per task */
    int64_t chunk;             /* the depth that is summed at a time */
    irr_paired_weights paired; /* if it has kernels, a is codes, and the product's depth counts pairs */
} irr_linear;

/* Estimated cycles. */
double irr_linear_cost(const irr_node *node, const irr_product *product);

/* For prepare. */
void irr_linear_plan(irr_linear *linear, irr_node *node, const irr_product *product);

/* Packs the constant whose matrices start `offset` elements into `weights`. One that is f16 in the file
 * stays f16, for which this may raise node->scratch_bytes. */
irr_status irr_linear_pack_constant(irr_linear *linear, irr_node *node, irr_value *weights, int64_t offset);

/* Plans and packs in one, for a single matrix a, which the caller encodes, times a constant in pairs. */
irr_status irr_linear_plan_pairs(irr_linear *linear, irr_node *node, const irr_product *product,
                                 const irr_paired_weights *paired, irr_value *weights);

/* For matrices that only a run knows: the room that their panels take, and packing them there. */
int64_t irr_linear_panel_bytes(const irr_linear *linear);
void irr_linear_pack(const irr_linear *linear, const irr_call *call, const float *b, float *panels);

/* One item of the batch alone, on at most the rows that were planned. Its `panels` are its part of these. */
irr_linear irr_linear_item(const irr_linear *linear, const void *panels, int64_t item, int64_t rows);

typedef struct irr_linear_operands {
    const float *a;
    const void *panels;
    float *c;
    const irr_epilogue *epilogue; /* a channel is a column */
    const float *residual;        /* if the epilogue has one; may be c if it is early and there is no gain */
    int64_t residual_stride;      /* between rows; between items of the batch it is as for c */
    float *row_scales;            /* of codes */
} irr_linear_operands;

void irr_linear_run(const irr_linear *linear, const irr_call *call, const irr_linear_operands *operands);

/* A block of c, described for an epilogue in place. */
irr_epilogue_rows irr_linear_results(const irr_product *product, const irr_linear_operands *operands,
                                     int64_t item, int64_t row, int64_t rows, int64_t column,
                                     int64_t columns);

#endif
