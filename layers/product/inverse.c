/* Inverse of square matrices, by Gauss-Jordan elimination. A singular one gives values that are not finite.
 */
#include "layers/common/operands.h"

#include <math.h>

static irr_status infer_inverse(irr_node *node) {
    const irr_value *x = node->in[0];
    IRR_TRY(irr_expect_float(node, 0));
    IRR_TRY(irr_expect_rank(node, 0, 2, IRR_MAX_RANK));
    const int64_t size = x->dims[x->rank - 1];
    IRR_REQUIRE(x->dims[x->rank - 2] == size, "the matrices of %s are not square", IRR_SHAPE_TEXT(x));
    IRR_TRY(irr_attr_bool(node, "adjoint", node->params));
    node->scratch_bytes = irr_size_mul(size * size, 2 * sizeof(double));
    return irr_output_like_input(node);
}

/* Clears column k of the matrix, each of whose rows is followed by that of the result. */
static void eliminate(double *rows, int64_t size, int64_t k) {
    const int64_t width = 2 * size;
    double *row = rows + k * width, *best = row;
    for (double *other = row; other < rows + size * width; other += width)
        best = fabs(other[k]) > fabs(best[k]) ? other : best;
    const double pivot = best[k];
    for (int64_t j = 0; j < width; j++) {
        const double scaled = best[j] / pivot;
        best[j] = row[j];
        row[j] = scaled;
    }
    for (double *other = rows; other < rows + size * width; other += width) {
        const double factor = other[k];
        for (int64_t j = 0; other != row && j < width; j++)
            other[j] -= factor * row[j];
    }
}

static void invert_matrices(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const int64_t size = call->node->in[0]->dims[call->node->in[0]->rank - 1];
    const bool adjoint = *(const bool *)call->node->params; /* the inverse of the transpose */
    double *rows = scratch;
    for (int64_t first = begin * size * size; first < end * size * size; first += size * size) {
        for (int64_t i = 0; i < size; i++)
            for (int64_t j = 0; j < size; j++) {
                rows[2 * i * size + j] =
                    ((const float *)call->in[0])[first + (adjoint ? j * size + i : i * size + j)];
                rows[(2 * i + 1) * size + j] = i == j;
            }
        for (int64_t k = 0; k < size; k++)
            eliminate(rows, size, k);
        for (int64_t i = 0; i < size; i++)
            for (int64_t j = 0; j < size; j++)
                ((float *)call->out[0])[first + i * size + j] = (float)rows[(2 * i + 1) * size + j];
    }
}

static irr_status run_inverse(const irr_call *call) {
    const irr_value *x = call->node->in[0];
    irr_parallel(call, irr_dims_product(x->dims, 0, x->rank - 2), 2 * pow((double)x->dims[x->rank - 1], 3),
                 invert_matrices, (void *)call);
    return IRR_OK;
}

const irr_op irr_inverse_ops[] = {
    {.type = "Inverse",
     .min_inputs = 1,
     .max_inputs = 1,
     .params_size = sizeof(bool),
     .infer = infer_inverse,
     .reference = run_inverse},
    {0},
};
