/* GroupedMatMul, of mixtures of experts: each run of rows is multiplied by a transposed matrix of its own. */
#include "layers/common/indices.h"
#include "layers/common/operands.h"
#include "layers/product/linear.h"

enum { ROWS, MATRICES, ENDS };

/* Without the input of their ends, the groups are the first axis. */
static irr_status infer_grouped(irr_node *node) {
    const int64_t *matrices = node->in[MATRICES]->dims;
    const bool ragged = node->input_count > ENDS;
    irr_tensor y = irr_value_tensor(node->in[ROWS]);
    IRR_TRY(irr_require_floats(node->in[ROWS], ragged ? 2 : 3, "the rows"));
    IRR_TRY(irr_require_floats(node->in[MATRICES], 3, "the matrices"));
    IRR_REQUIRE(y.dims[y.rank - 1] == matrices[2] && (ragged || y.dims[0] == matrices[0]),
                "the rows %s do not suit the matrices %s", IRR_SHAPE_TEXT(node->in[ROWS]),
                IRR_SHAPE_TEXT(node->in[MATRICES]));
    if (ragged) {
        IRR_TRY(irr_expect_integer(node, ENDS));
        IRR_TRY(irr_expect_shape(node, ENDS, 1, matrices));
    }
    y.dims[y.rank - 1] = matrices[1];
    node->flops = 2 * (double)irr_count(node->in[ROWS]) * (double)matrices[1];
    return irr_value_set(node->out[0], IRR_F32, y.rank, y.dims);
}

/* As if every group had all the rows, which is the most that one can have. */
static irr_product product_of(const irr_node *node) {
    const int64_t *dims = node->in[MATRICES]->dims;
    return (irr_product){.batch = {1, {dims[0]}},
                         .rows = node->in[ROWS]->dims[node->in[ROWS]->rank - 2],
                         .columns = dims[1],
                         .depth = dims[2],
                         .a = {.row = dims[2], .column = 1},
                         .b = {.batch = {dims[1] * dims[2]}, .row = 1, .column = dims[2]},
                         .c = {.row = dims[1], .column = 1}};
}

typedef struct group {
    const irr_call *call;
    irr_product product;
    int64_t index;
    const float *a;
    float *c;
} group;

/* Rows after the last group give zeros. */
static irr_status each_group(const irr_call *call, void (*multiply)(group *)) {
    const irr_value *x = call->node->in[ROWS];
    const int64_t all_rows = irr_dims_product(x->dims, 0, x->rank - 1);
    group g = {call, product_of(call->node), 0, call->in[ROWS], call->out[0]};
    int64_t begin = 0;
    for (; g.index < g.product.batch.dims[0]; g.index++) {
        const int64_t end = x->rank == 2 ? irr_index_at(call, ENDS, g.index, 0) : begin + x->dims[1];
        IRR_REQUIRE(end >= begin && end <= all_rows, "group %lld ends at row %lld, outside %lld to %lld",
                    (long long)g.index, (long long)end, (long long)begin, (long long)all_rows);
        g.product.rows = end - begin;
        if (g.product.rows)
            multiply(&g);
        g.a += g.product.rows * g.product.depth;
        g.c += g.product.rows * g.product.columns;
        begin = end;
    }
    memset(g.c, 0, (size_t)((all_rows - begin) * g.product.columns) * sizeof(float));
    return IRR_OK;
}

static void multiply_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const group *g = argument;
    const irr_product *p = &g->product;
    for (int64_t row = begin; row < end; row++)
        irr_product_row(g->a + row * p->depth, 1,
                        (const float *)g->call->in[MATRICES] + g->index * p->b.batch[0], &p->b, p->depth,
                        p->columns, g->c + row * p->columns);
}

static void multiply_plainly(group *g) {
    irr_parallel(g->call, g->product.rows, (double)g->product.b.batch[0], multiply_rows, g);
}

static irr_status run_reference(const irr_call *call) {
    return each_group(call, multiply_plainly);
}

static void multiply_packed(group *g) {
    const irr_linear *all = g->call->node->state;
    const irr_linear one =
        irr_linear_item(all, all->panels ? all->panels : g->call->work, g->index, g->product.rows);
    irr_linear_run(
        &one, g->call,
        &(irr_linear_operands){.a = g->a, .panels = one.panels, .c = g->c, .epilogue = &(irr_epilogue){0}});
}

static irr_status prepare_packed(irr_node *node) {
    const irr_product product = product_of(node);
    IRR_ALLOCATED(node->state = IRR_NEW(node->graph->region, irr_linear, 1));
    irr_linear_plan(node->state, node, &product);
    if (node->in[MATRICES]->constant)
        return irr_linear_pack_constant(node->state, node, node->in[MATRICES], 0);
    node->work_bytes = irr_linear_panel_bytes(node->state);
    return IRR_OK;
}

static irr_status run_packed(const irr_call *call) {
    if (call->in[MATRICES])
        irr_linear_pack(call->node->state, call, call->in[MATRICES], call->work);
    return each_group(call, multiply_packed);
}

static void offer_grouped(const irr_node *node, irr_offers *offers) {
    static const irr_impl of_inputs = {.name = "packed", .prepare = prepare_packed, .run = run_packed};
    static const irr_impl of_constant = {
        .name = "packed", .prepare = prepare_packed, .run = run_packed, .packed_inputs = 1 << MATRICES};
    irr_product product = product_of(node);
    product.batch.rank = node->input_count <= ENDS;
    irr_offer_add(offers, (irr_offer){.impl = node->in[MATRICES]->constant ? &of_constant : &of_inputs,
                                      .cost = irr_linear_cost(node, &product)});
}

const irr_op irr_grouped_ops[] = {
    {.type = "GroupedMatMul",
     .min_inputs = 2,
     .max_inputs = 3,
     .infer = infer_grouped,
     .reference = run_reference,
     .offer = offer_grouped},
    {0},
};
