/* Batches of matrix products over strided memory: what MatMul, attention and recurrent layers are made of. */
#ifndef IRR_LAYERS_PRODUCT_H
#define IRR_LAYERS_PRODUCT_H

#include "runtime/graph/op.h"

/* The leading axes that the operands of a product share by broadcasting. */
typedef struct irr_batch {
    int rank;
    int64_t dims[IRR_MAX_RANK];
} irr_batch;

/* Where the elements of a batch of matrices lie. A broadcast axis has stride 0. */
typedef struct irr_matrices {
    int64_t batch[IRR_MAX_RANK];
    int64_t row, column;
} irr_matrices;

/* c[rows, columns] = a[rows, depth] b[depth, columns], for each item of the batch. */
typedef struct irr_product {
    irr_batch batch;
    int64_t rows, columns, depth;
    irr_matrices a, b, c;
} irr_product;

/* Widens `batch` to cover the axes of `value` before its last two. False if they do not broadcast. */
bool irr_batch_include(irr_batch *batch, const irr_value *value);

static inline int64_t irr_batch_count(const irr_batch *batch) {
    return irr_dims_product(batch->dims, 0, batch->rank);
}

/* The strides of a plain tensor that broadcasts to `batch` followed by two axes. */
irr_matrices irr_matrices_plain(const irr_batch *batch, int rank, const int64_t *dims);

/* The same for a tensor with these strides. */
irr_matrices irr_matrices_strided(const irr_batch *batch, int rank, const int64_t *dims,
                                  const int64_t *strides);

irr_matrices irr_matrices_transposed(irr_matrices matrices);

/* Where matrix `item` starts, counting row-major through the batch. */
int64_t irr_matrix_offset(const irr_batch *batch, const irr_matrices *matrices, int64_t item);

/* c[j] += factor * b[j] */
void irr_add_multiple(float *restrict c, float factor, const float *restrict b, int64_t columns);

/* The plain loop for one row: c[j] = the sum over k of a[k * a_step] * b(k, j). */
void irr_product_row(const float *a, int64_t a_step, const float *b, const irr_matrices *b_strides,
                     int64_t depth, int64_t columns, float *c);

#endif
