/* The ways to run a MatMul of floats, each with the fused epilogue. */
#include "layers/common/fusion.h"
#include "layers/common/view.h"
#include "layers/product/blas.h"
#include "layers/product/matmul.h"

enum { PLAIN, STRASSEN }; /* offer variants */

/* Where all items share b and their rows follow each other, the batch is one tall matrix. */
static irr_product stacked(irr_product product) {
    irr_product tall = product;
    for (int axis = product.batch.rank - 1; axis >= 0; axis--) {
        if (product.batch.dims[axis] == 1)
            continue;
        if (tall.rows == 1) {
            tall.a.row = product.a.batch[axis];
            tall.c.row = product.c.batch[axis];
        }
        if (product.b.batch[axis] || product.a.batch[axis] != tall.rows * tall.a.row)
            return product;
        tall.rows *= product.batch.dims[axis];
    }
    tall.batch.rank = 0;
    return tall;
}

static bool has_dense_rows(const irr_product *product) {
    return product->a.column == 1 || product->depth == 1;
}

/* The view of a that is copied to give it dense rows. */
static irr_view view_of_a(const irr_product *product, const void *data) {
    irr_view view = irr_view_dense(IRR_F32, 2, (int64_t[]){product->rows, product->depth}, data);
    view.strides[0] = product->a.row;
    view.strides[1] = product->a.column;
    for (int axis = 0; axis < product->batch.rank; axis++)
        irr_view_insert(&view, axis, product->a.batch[axis] ? product->batch.dims[axis] : 1,
                        product->a.batch[axis]);
    return view;
}

/* The product as the panel kernels get it. Strassen's pairs of rows must not span two items. */
static irr_product for_panels(const irr_node *node, int variant) {
    irr_product product = *(const irr_product *)node->params;
    if (!has_dense_rows(&product)) {
        const irr_view view = view_of_a(&product, NULL);
        product.a = irr_matrices_plain(&product.batch, view.rank, view.dims);
    }
    return variant == STRASSEN && product.rows % 2 ? product : stacked(product);
}

static irr_linear_operands operands_of(const irr_call *call, const irr_product *product) {
    return (irr_linear_operands){.a = call->in[0],
                                 .panels = call->in[1],
                                 .c = call->out[0],
                                 .epilogue = &irr_fusion_of(call->node)->steps,
                                 .residual = irr_residual_data(call),
                                 .residual_stride = product->c.row};
}

/* ---- Panels ---- */

typedef struct panelled {
    irr_linear linear;
    int64_t a_offset, b_offset; /* in the work memory, of a's dense copy and of b's panels */
} panelled;

static int64_t take_work(irr_node *node, int64_t bytes) {
    const int64_t offset = irr_round_up(node->work_bytes, IRR_ALIGNMENT);
    node->work_bytes = irr_size_add(offset, bytes);
    return offset;
}

static irr_status prepare_panels(irr_node *node) {
    panelled *self = node->state = IRR_NEW(node->graph->region, panelled, 1);
    IRR_ALLOCATED(self);
    const irr_product product = for_panels(node, node->choice->variant);
    irr_linear_plan(&self->linear, node, &product, node->choice->variant == STRASSEN);
    if (!has_dense_rows(node->params))
        self->a_offset = take_work(node, irr_bytes(node->in[0]));
    if (node->in[1]->constant)
        return irr_linear_pack_constant(&self->linear, node, node->in[1], 0);
    self->b_offset = take_work(node, irr_linear_panel_bytes(&self->linear));
    return IRR_OK;
}

static irr_status run_panels(const irr_call *call) {
    const panelled *self = call->node->state;
    irr_linear_operands operands = operands_of(call, &self->linear.product);
    if (!has_dense_rows(call->node->params)) {
        const irr_view src = view_of_a(call->node->params, call->in[0]);
        const irr_view dst = irr_view_dense(IRR_F32, src.rank, src.dims, (char *)call->work + self->a_offset);
        irr_view_copy(call, &dst, &src);
        operands.a = (const float *)dst.data;
    }
    operands.panels = self->linear.panels;
    if (!operands.panels) {
        float *panels = (float *)((char *)call->work + self->b_offset);
        irr_linear_pack(&self->linear, call, call->in[1], panels);
        operands.panels = panels;
    }
    irr_linear_run(&self->linear, call, &operands);
    return IRR_OK;
}

/* Whether the rows of one matrix are of one item of the network's batch, which may be axis 0 of any input. */
static bool rows_may_mix(const irr_node *node) {
    const irr_product *product = node->params;
    const irr_graph *graph = node->graph;
    bool apart = graph->outermost; /* the inputs of any other graph do not tell the batch */
    for (int i = 0; apart && i < graph->input_count; i++) {
        const irr_value *input = graph->inputs[i]->out[0];
        const int64_t batch = input->rank ? input->dims[0] : 1;
        apart = batch <= 1 || (irr_batch_count(&product->batch) % batch == 0 && product->rows != batch);
    }
    return apart;
}

static void offer_panels(const irr_node *node, irr_offers *offers, int variant) {
    static const irr_impl impls[2][2] = {
        {{.name = "packed", .prepare = prepare_panels, .run = run_panels},
         {.name = "packed", .prepare = prepare_panels, .run = run_panels, .packed_inputs = 1U << 1}},
        {{.name = "strassen", .prepare = prepare_panels, .run = run_panels},
         {.name = "strassen", .prepare = prepare_panels, .run = run_panels, .packed_inputs = 1U << 1}}};
    const irr_product product = for_panels(node, variant);
    const irr_isa isa = irr_node_isa(node);
    const bool constant = node->in[1]->constant;
    if (variant == STRASSEN && !(irr_node_option(node, IRR_OPTION_WINOGRAD) &&
                                 irr_strassen_applies(&product, isa) && rows_may_mix(node)))
        return;
    const double packing = constant ? 0 : 2 * irr_cost_of_bytes(irr_bytes(node->in[1]));
    const irr_offer offer = {.impl = &impls[variant][constant],
                             .variant = variant,
                             .cost = irr_linear_cost(&product, isa, variant == STRASSEN) + packing};
    irr_offer_add(offers, irr_fusion_offer(node, offer));
}

/* ---- Without packing ---- */

static irr_status run_blas(const irr_call *call) {
    const irr_product product = stacked(*(const irr_product *)call->node->params);
    const irr_linear_operands operands = operands_of(call, &product);
    irr_blas_run(&product, call, &operands);
    return IRR_OK;
}

static void run_row_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    irr_product rows = {.c.row = ((const irr_product *)call->node->params)->columns};
    const irr_linear_operands operands = operands_of(call, &rows);
    const irr_epilogue_rows results =
        irr_linear_results(&rows, &operands, 0, begin, end - begin, 0, rows.c.row);
    irr_matmul_rows(call, begin, end);
    IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_isa(call->node))->pixels(operands.epilogue, &results);
}

static irr_status run_rows(const irr_call *call) {
    const irr_product *product = call->node->params;
    const int64_t rows = irr_batch_count(&product->batch) * product->rows;
    irr_parallel(call, rows, call->node->choice->cost / (double)rows, run_row_range, (void *)call);
    return IRR_OK;
}

void irr_matmul_offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl blas = {.name = "openblas", .run = run_blas};
    static const irr_impl rows = {.name = "rows", .run = run_rows};
    if (node->out[0]->type != IRR_F32)
        return;
    const irr_product product = stacked(*(const irr_product *)node->params);
    if (irr_node_isa(node) == IRR_ISA_PORTABLE && irr_blas_accepts(&product))
        irr_offer_add(offers,
                      (irr_offer){.impl = &blas,
                                  .cost = node->flops / 24 + 500 * (double)irr_batch_count(&product.batch)});
    offer_panels(node, offers, PLAIN);
    offer_panels(node, offers, STRASSEN);
    /* For products too thin to fill a panel or to repay packing. */
    if (product.columns < 4 || (product.rows < 3 && !node->in[1]->constant))
        irr_offer_add(offers, (irr_offer){.impl = &rows,
                                          .cost = node->flops / 6 + 10 * (double)irr_count(node->out[0]) /
                                                                        (double)product.columns});
}
