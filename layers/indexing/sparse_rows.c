/* SparseFillEmptyRows: orders the entries of a sparse matrix, and gives each empty row one in column 0. */
#include "layers/common/indices.h"
#include "layers/common/operands.h"
#include "layers/common/ranking.h"

enum { VALUES, DENSE_SHAPE, POSITIONS, FILLING };
enum { ALL_POSITIONS, ALL_VALUES, WAS_EMPTY };

static irr_status infer_fill_rows(irr_node *node) {
    IRR_TRY(irr_expect_rank(node, VALUES, 1, 1));
    const int64_t count = node->in[VALUES]->dims[0];
    IRR_TRY(irr_expect_integer(node, DENSE_SHAPE));
    IRR_TRY(irr_expect_shape(node, DENSE_SHAPE, 1, (int64_t[]){2}));
    IRR_TRY(irr_expect_integer(node, POSITIONS));
    IRR_TRY(irr_expect_shape(node, POSITIONS, 2, (int64_t[]){count, 2}));
    IRR_TRY(irr_expect_same_type(node, FILLING, VALUES));
    IRR_TRY(irr_expect_one_element(node, FILLING));
    const irr_type types[] = {node->in[POSITIONS]->type, node->in[VALUES]->type, IRR_BOOL};
    for (int port = 0; port < IRR_LENGTH(types); port++) {
        node->out[port]->type = types[port];
        node->out[port]->sized_at_run_time = true;
    }
    node->work_bytes = irr_size_mul(count, sizeof(int64_t));
    return IRR_OK;
}

static int64_t coordinate(const irr_call *call, int64_t entry, int axis) {
    return irr_index_at(call, POSITIONS, 2 * entry + axis, 0);
}

static bool comes_after(const void *call, int64_t a, int64_t b) {
    for (int axis = 0; axis < 2; axis++)
        if (coordinate(call, a, axis) != coordinate(call, b, axis))
            return coordinate(call, a, axis) > coordinate(call, b, axis);
    return a > b;
}

static irr_status order_entries(const irr_call *call, int64_t count, int64_t rows, int64_t *order) {
    bool ordered = true;
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = coordinate(call, i, 0);
        IRR_REQUIRE(row >= 0 && row < rows, "entry %lld is in row %lld, but there are %lld", (long long)i,
                    (long long)row, (long long)rows);
        ordered = ordered && (i == 0 || comes_after(call, i, i - 1));
        order[i] = i;
    }
    if (!ordered)
        irr_heap_sort(order, count, comes_after, call);
    return IRR_OK;
}

static irr_status run_fill_rows(const irr_call *call) {
    const irr_value *values = call->node->in[VALUES];
    const irr_type index_type = call->node->in[POSITIONS]->type;
    const int64_t count = values->dims[0], rows = irr_index_at(call, DENSE_SHAPE, 0, 0),
                  size = irr_type_size(values->type);
    int64_t *order = call->work, total = count + irr_clamp(rows, 0, IRR_TOO_LARGE);
    void *out[3];
    IRR_TRY(irr_call_resize(call, WAS_EMPTY, 1, &rows, 0, &out[WAS_EMPTY]));
    IRR_TRY(order_entries(call, count, rows, order));
    for (int64_t i = 0; i < count; i++)
        total -= i == 0 || coordinate(call, order[i], 0) != coordinate(call, order[i - 1], 0);
    IRR_TRY(irr_call_resize(call, ALL_POSITIONS, 2, (int64_t[]){total, 2}, 0, &out[ALL_POSITIONS]));
    IRR_TRY(irr_call_resize(call, ALL_VALUES, 1, &total, 0, &out[ALL_VALUES]));
    for (int64_t written = 0, taken = 0, row = -1; written < total; written++) {
        const bool empty = taken == count || coordinate(call, order[taken], 0) > row + 1;
        const int64_t entry = empty ? 0 : order[taken++];
        row = empty ? row + 1 : coordinate(call, entry, 0);
        ((uint8_t *)out[WAS_EMPTY])[row] = empty;
        irr_store_integer(index_type, out[ALL_POSITIONS], 2 * written, row);
        irr_store_integer(index_type, out[ALL_POSITIONS], 2 * written + 1,
                          empty ? 0 : coordinate(call, entry, 1));
        irr_copy_item((char *)out[ALL_VALUES] + written * size,
                      (const char *)call->in[empty ? FILLING : VALUES] + entry * size, size);
    }
    return IRR_OK;
}

const irr_op irr_sparse_rows_ops[] = {
    {.type = "SparseFillEmptyRows",
     .min_inputs = 4,
     .max_inputs = 4,
     .min_outputs = 3,
     .max_outputs = 3,
     .flags = IRR_OP_SIZED_AT_RUN_TIME,
     .infer = infer_fill_rows,
     .reference = run_fill_rows},
    {0},
};
