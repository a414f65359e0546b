/* The tuned matrix product: rows of activations times a right-hand matrix that is packed in panels. */
#ifndef IRR_LAYERS_LINEAR_H
#define IRR_LAYERS_LINEAR_H

#include "layers/kernels/epilogue.h"
#include "layers/kernels/product/panel.h"
#include "layers/product/product.h"

typedef struct irr_linear {
    irr_product product; /* rows of a and c are dense; b describes the matrices before they are packed */
    irr_isa isa;
    bool strassen;
    bool half;                  /* the panels are f16 */
    const void *panels;         /* of a constant */
    irr_matrices packed;        /* where the panels of each item of the batch start */
    int64_t panel_count;        /* of all the distinct matrices */
    int64_t blocks, block_rows; /* per item, and the most rows in one */
    int64_t together;           /* blocks that are in hand at a time */
} irr_linear;

static inline const irr_panel_kernels *irr_panel_kernels_for(irr_isa isa) {
    return IRR_KERNELS_FOR(irr_panel_kernels, isa);
}

/* Strassen's method does 7/8 of the multiplications. It mixes rows 2i and 2i+1 of a, so that a NaN in one
 * reaches the results of both: they must not belong to different items of the caller's batch. */
bool irr_strassen_applies(const irr_product *product, irr_isa isa);

/* Estimated cycles. */
double irr_linear_cost(const irr_product *product, irr_isa isa, bool strassen);

/* For prepare. Raises node->scratch_bytes and node->work_bytes to what a run needs. */
void irr_linear_plan(irr_linear *linear, irr_node *node, const irr_product *product, bool strassen);

/* Packs the constant whose matrices start `offset` elements into `weights`. One that is f16 in the file
 * stays f16. */
irr_status irr_linear_pack_constant(irr_linear *linear, irr_node *node, irr_value *weights, int64_t offset);

/* For matrices that only a run knows: the room that their panels take, and packing them there. */
int64_t irr_linear_panel_bytes(const irr_linear *linear);
void irr_linear_pack(const irr_linear *linear, const irr_call *call, const float *b, float *panels);

typedef struct irr_linear_operands {
    const float *a;
    const void *panels;
    float *c;
    const irr_epilogue *epilogue; /* a channel is a column */
    const float *residual;        /* if the epilogue has one; may be c */
    int64_t residual_stride;      /* between rows; between items of the batch it is as for c */
} irr_linear_operands;

/* Strassen's method uses the start of call->work. */
void irr_linear_run(const irr_linear *linear, const irr_call *call, const irr_linear_operands *operands);

/* A block of c, described for an epilogue in place. */
irr_epilogue_rows irr_linear_results(const irr_product *product, const irr_linear_operands *operands,
                                     int64_t item, int64_t row, int64_t rows, int64_t column,
                                     int64_t columns);

/* c[rows, columns] = a[rows, depth] times panels, on the calling thread. `block` has a, its stride, rows, the
 * whole depth, b, half, formed, c and its stride. Columns up to the next whole panel are written. */
void irr_panels_multiply(const irr_panel_kernels *kernels, irr_panel_product block, int64_t columns);

#endif
