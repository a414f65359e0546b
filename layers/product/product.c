#include "layers/product/product.h"
#include <string.h>

/* Inner loops of this fixed length are ones that the compiler turns into vector code. */
#define STRIP 16

bool irr_batch_include(irr_batch *batch, const irr_value *value) {
    const int rank = (int)irr_max(value->rank - 2, 0);
    for (; batch->rank < rank; batch->rank++) {
        memmove(batch->dims + 1, batch->dims, (size_t)batch->rank * sizeof *batch->dims);
        batch->dims[0] = 1;
    }
    for (int axis = 0; axis < rank; axis++) {
        int64_t *size = &batch->dims[batch->rank - rank + axis];
        if (*size == 1)
            *size = value->dims[axis];
        else if (value->dims[axis] != 1 && value->dims[axis] != *size)
            return false;
    }
    return true;
}

irr_matrices irr_matrices_strided(const irr_batch *batch, int rank, const int64_t *dims,
                                  const int64_t *strides) {
    int64_t aligned[IRR_MAX_RANK + 2] = {0};
    for (int axis = 0; axis < rank; axis++)
        aligned[batch->rank + 2 - rank + axis] = dims[axis] == 1 ? 0 : strides[axis];
    irr_matrices matrices = {.row = aligned[batch->rank], .column = aligned[batch->rank + 1]};
    memcpy(matrices.batch, aligned, (size_t)batch->rank * sizeof *aligned);
    return matrices;
}

irr_matrices irr_matrices_plain(const irr_batch *batch, int rank, const int64_t *dims) {
    int64_t strides[IRR_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        strides[axis] = irr_dims_product(dims, axis + 1, rank);
    return irr_matrices_strided(batch, rank, dims, strides);
}

irr_matrices irr_matrices_transposed(irr_matrices matrices) {
    const int64_t row = matrices.row;
    matrices.row = matrices.column;
    matrices.column = row;
    return matrices;
}

int64_t irr_matrix_offset(const irr_batch *batch, const irr_matrices *matrices, int64_t item) {
    int64_t offset = 0;
    for (int axis = batch->rank - 1; axis >= 0 && item; axis--) {
        offset += item % batch->dims[axis] * matrices->batch[axis];
        item /= batch->dims[axis];
    }
    return offset;
}

static float dot(const float *a, int64_t a_step, const float *b, int64_t b_step, int64_t depth) {
    float sums[STRIP] = {0}, sum = 0;
    int64_t k = 0;
    if (a_step == 1 && b_step == 1)
        for (; k + STRIP <= depth; k += STRIP)
#pragma GCC unroll 4
            for (int i = 0; i < STRIP; i++)
                sums[i] += a[k + i] * b[k + i];
    for (; k < depth; k++)
        sum += a[k * a_step] * b[k * b_step];
    for (int i = 0; i < STRIP; i++)
        sum += sums[i];
    return sum;
}

void irr_add_multiple(float *restrict c, float factor, const float *restrict b, int64_t columns) {
    int64_t j = 0;
    for (; j + STRIP <= columns; j += STRIP)
#pragma GCC unroll 4
        for (int i = 0; i < STRIP; i++)
            c[j + i] += factor * b[j + i];
    for (; j < columns; j++)
        c[j] += factor * b[j];
}

void irr_product_row(const float *a, int64_t a_step, const float *b, const irr_matrices *b_strides,
                     int64_t depth, int64_t columns, float *c) {
    if (b_strides->column == 1) {
        memset(c, 0, (size_t)columns * sizeof *c);
        for (int64_t k = 0; k < depth; k++)
            irr_add_multiple(c, a[k * a_step], b + k * b_strides->row, columns);
    } else {
        for (int64_t j = 0; j < columns; j++)
            c[j] = dot(a, a_step, b + j * b_strides->column, b_strides->row, depth);
    }
}
