/* Matrix products by OpenBLAS, which is loaded when a plan first needs it. */
#ifndef IRR_LAYERS_BLAS_H
#define IRR_LAYERS_BLAS_H

#include "runtime/graph/op.h"

/* Fixed tiles of this size keep results from depending on the number of threads. */
enum { IRR_BLAS_TILE = 256 };

/* Whether a node can offer it. That loads nothing, except on a CPU where the offer may win. */
bool irr_blas_is_there(const irr_node *node);

/* For prepare. */
irr_status irr_blas_load(void);

/* A matrix in BLAS's terms. */
typedef struct irr_blas_form {
    bool transposed;
    int stride; /* 0 if BLAS cannot address the matrix */
} irr_blas_form;

irr_blas_form irr_blas_form_of(int64_t rows, int64_t columns, int64_t row_stride, int64_t column_stride);

/* c = a b. Calls take turns, since the serial build shares its buffers between callers. */
typedef struct irr_blas_product {
    int rows, columns, depth;
    const float *a, *b;
    irr_blas_form a_form, b_form;
    float *c;
    int c_stride;
} irr_blas_product;

void irr_blas_multiply(const irr_blas_product *product);

#endif
