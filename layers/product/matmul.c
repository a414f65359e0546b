/* MatMul: the shape rule and the plain loop. */
#include "layers/product/matmul.h"
#include "layers/common/fusion.h"
#include "layers/product/strided.h"
#include <string.h>

/* An operand as a batch of matrices. A vector is one row on the left and one column on the right, whatever
 * `transposed` says. */
static irr_matrices operand(const irr_batch *batch, const irr_strided *view, bool transposed, int64_t *rows,
                            int64_t *columns) {
    const irr_value *value = &view->seen;
    const irr_matrices matrices = irr_matrices_strided(batch, value->rank, value->dims, view->strides);
    *(transposed ? columns : rows) = value->rank > 1 ? value->dims[value->rank - 2] : 1;
    *(transposed ? rows : columns) = value->dims[value->rank - 1];
    return transposed ? irr_matrices_transposed(matrices) : matrices;
}

static irr_status infer(irr_node *node) {
    irr_product *product = node->params;
    irr_strided views[2];
    for (int port = 0; port < 2; port++)
        IRR_TRY(irr_strided_read(node, port, node->in[port], &views[port]));
    const irr_value *a = &views[0].seen, *b = &views[1].seen;
    bool transpose_a = false, transpose_b = false;
    IRR_TRY(irr_attr_bool(node, "transpose_a", &transpose_a));
    IRR_TRY(irr_attr_bool(node, "transpose_b", &transpose_b));
    IRR_REQUIRE(a->type == b->type && a->type != IRR_BOOL, "cannot multiply %s by %s", irr_type_name(a->type),
                irr_type_name(b->type));
    IRR_REQUIRE(a->rank && b->rank, "an operand is a scalar");

    irr_batch *batch = &product->batch;
    *batch = (irr_batch){0};
    IRR_REQUIRE(irr_batch_include(batch, a) && irr_batch_include(batch, b),
                "the batch axes of %s and %s do not broadcast", IRR_SHAPE_TEXT(a), IRR_SHAPE_TEXT(b));
    int64_t b_depth;
    product->a = operand(batch, &views[0], transpose_a && a->rank > 1, &product->rows, &product->depth);
    product->b = operand(batch, &views[1], transpose_b || b->rank == 1, &b_depth, &product->columns);
    IRR_REQUIRE(product->depth == b_depth, "cannot multiply %s%s by %s%s", IRR_SHAPE_TEXT(a),
                transpose_a ? " transposed" : "", IRR_SHAPE_TEXT(b), transpose_b ? " transposed" : "");

    int64_t dims[IRR_MAX_RANK];
    int rank = batch->rank;
    memcpy(dims, batch->dims, sizeof dims);
    dims[rank] = product->rows;
    dims[rank + 1] = product->columns;
    product->c = irr_matrices_plain(batch, rank + 2, dims);
    node->flops = 2.0 * (double)irr_dims_product(dims, 0, rank + 2) * (double)product->depth;
    rank += a->rank > 1;
    if (b->rank > 1)
        dims[rank++] = product->columns;
    IRR_TRY(irr_value_set(node->out[0], a->type, rank, dims));
    return a->type == IRR_F32 && b->rank > 1 && node->flops > 0 ? irr_fusion_allow(node, rank - 1) : IRR_OK;
}

/* Sums wrap, as the output type does. */
static void integer_row(const irr_call *call, int64_t a, int64_t b, int64_t c) {
    const irr_product *product = call->node->params;
    const irr_type type = call->node->out[0]->type;
    for (int64_t j = 0; j < product->columns; j++, b += product->b.column) {
        uint64_t sum = 0;
        for (int64_t k = 0; k < product->depth; k++)
            sum += (uint64_t)irr_load_integer(type, call->in[0], a + k * product->a.column) *
                   (uint64_t)irr_load_integer(type, call->in[1], b + k * product->b.row);
        irr_store_integer(type, call->out[0], c + j, (int64_t)sum);
    }
}

void irr_matmul_rows(const irr_call *call, int64_t begin, int64_t end) {
    const irr_product *product = call->node->params;
    for (int64_t row = begin; row < end; row++) {
        const int64_t item = row / product->rows, c = row * product->columns;
        const int64_t a =
            irr_matrix_offset(&product->batch, &product->a, item) + row % product->rows * product->a.row;
        const int64_t b = irr_matrix_offset(&product->batch, &product->b, item);
        if (call->node->out[0]->type == IRR_F32)
            irr_product_row((const float *)call->in[0] + a, product->a.column, (const float *)call->in[1] + b,
                            &product->b, product->depth, product->columns, (float *)call->out[0] + c);
        else
            integer_row(call, a, b, c);
    }
}

static void reference_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    irr_matmul_rows(argument, begin, end);
}

static irr_status reference(const irr_call *call) {
    const irr_product *product = call->node->params;
    if (product->depth == 0)
        memset(call->out[0], 0, (size_t)irr_bytes(call->node->out[0]));
    else
        irr_parallel(call, irr_batch_count(&product->batch) * product->rows,
                     (double)product->depth * (double)product->columns / 2, reference_rows, (void *)call);
    return IRR_OK;
}

const irr_op irr_matmul_ops[] = {
    {.type = "MatMul",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(irr_product),
     .infer = infer,
     .reference = reference,
     .offer = irr_matmul_offer},
    {0},
};
