/* The ways to run a MatMul of floats, each with the fused epilogue. */
#include "layers/common/blas.h"
#include "layers/common/fusion.h"
#include "layers/common/stored_weight.h"
#include "layers/common/view.h"
#include "layers/kernels/product/small.h"
#include "layers/product/linear.h"
#include "layers/product/matmul.h"
#include <math.h>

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

/* The product as the register tile gets it. */
static irr_product for_panels(const irr_node *node) {
    irr_product product = *(const irr_product *)node->params;
    if (!has_dense_rows(&product)) {
        const irr_view view = view_of_a(&product, NULL);
        product.a = irr_matrices_plain(&product.batch, view.rank, view.dims);
    }
    return stacked(product);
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
    const irr_product product = for_panels(node);
    irr_linear_plan(&self->linear, node, &product);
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

static void offer_panels(const irr_node *node, irr_offers *offers) {
    static const irr_impl impls[] = {
        {.name = "packed", .prepare = prepare_panels, .run = run_panels},
        {.name = "packed", .prepare = prepare_panels, .run = run_panels, .packed_inputs = 1U << 1}};
    const irr_product product = for_panels(node);
    const bool constant = node->in[1]->constant;
    const irr_work packing = {.bytes = constant ? 0 : 2 * (double)irr_bytes(node->in[1])};
    irr_offer offer = irr_fusion_offer(
        node, (irr_offer){.impl = &impls[constant],
                          .cost = irr_linear_cost(node, &product) + irr_cycles(node, packing)});
    if (irr_fusion_of(node)->steps.gain)
        offer.in_place_inputs = 0;
    irr_offer_add(offers, offer);
}

/* ---- Pairs of 16 bits; an offer's variant is their format ---- */

static irr_paired_weights pairs_for(const irr_node *node, const irr_product *product, int format) {
    return irr_paired_describe(node, format, irr_stored_floats(node->in[1])->type == IRR_F16, 1,
                               product->depth, product->columns);
}

/* The work memory has a's codes, and ends with their scales. */
static float *row_scales(const irr_call *call) {
    const irr_linear *linear = call->node->state;
    return (float *)((char *)call->work + call->node->work_bytes) - linear->product.rows;
}

static irr_status prepare_pairs(irr_node *node) {
    irr_linear *linear = node->state = IRR_NEW(node->graph->region, irr_linear, 1);
    IRR_ALLOCATED(linear);
    const irr_product product = for_panels(node);
    const irr_paired_weights paired = pairs_for(node, &product, node->choice->variant);
    node->work_bytes = irr_size_mul(irr_paired_code_floats(&paired, product.rows), sizeof(float));
    node->scratch_bytes = irr_paired_coding_floats(&paired) * (int64_t)sizeof(float);
    return irr_linear_plan_pairs(linear, node, &product, &paired, node->in[1]);
}

static void encode_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const irr_paired_weights *paired = &((const irr_linear *)call->node->state)->paired;
    paired->kernels->coder->rows(
        &(irr_gemm){.taps = 1,
                    .depth = paired->form.depth,
                    .a = call->in[0],
                    .a_stride = for_panels(call->node).a.row},
        &(irr_pair_rows){.form = &paired->form,
                         .begin = begin,
                         .end = end,
                         .codes = (irr_pair *)call->work + begin * paired->form.stride,
                         .balance = paired->packed,
                         .row_scales = row_scales(call) + begin,
                         .room = scratch});
}

static irr_status run_pairs(const irr_call *call) {
    const irr_linear *linear = call->node->state;
    irr_parallel(call, linear->product.rows, (double)linear->product.depth / 2, encode_rows, (void *)call);
    irr_linear_operands operands = operands_of(call, &linear->product);
    operands.a = call->work;
    operands.row_scales = row_scales(call);
    operands.panels = linear->panels;
    irr_linear_run(linear, call, &operands);
    return IRR_OK;
}

/* A few rows wait for the weights, so they gain nothing from pairs if those are 16 bits already. */
static void offer_pairs(const irr_node *node, irr_offers *offers, irr_product_format format) {
    enum { FEW_ROWS = 4 };
#define PAIRED(text)                                                                                         \
    { .name = (text), .prepare = prepare_pairs, .run = run_pairs, .packed_inputs = 1U << 1 }
    static const irr_impl impls[] = {[IRR_I16_PAIRS] = PAIRED("i16-packed"),
                                     [IRR_BF16_PAIRS] = PAIRED("bf16-packed"),
                                     [IRR_SPLIT_PAIRS] = PAIRED("split-packed")};
#undef PAIRED
    const irr_product product = for_panels(node);
    if (!node->in[1]->constant || !has_dense_rows(node->params) || irr_batch_count(&product.batch) != 1 ||
        !product.columns)
        return;
    const irr_paired_weights paired = pairs_for(node, &product, format);
    const irr_value *stored = irr_stored_floats(node->in[1]);
    if (!paired.kernels || (product.rows < FEW_ROWS && stored->type == IRR_F16))
        return;
    const irr_work passes = {.vector_steps = (double)(paired.form.pairs + 2 * product.rows) *
                                             (double)paired.padded / paired.gemm->lanes,
                             .bytes = (double)irr_bytes(node->in[0]) / 2 * paired.form.a_terms,
                             .weight_bytes =
                                 fmax(irr_paired_matrix_bytes(&paired) - (double)irr_bytes(stored), 0),
                             .calls = 2};
    irr_offer offer =
        irr_fusion_offer(node, (irr_offer){.impl = &impls[format],
                                           .arithmetic = irr_product_arithmetic(format),
                                           .cost = irr_paired_cycles(node, &paired, product.rows, 1) +
                                                   irr_cycles(node, passes),
                                           .variant = format});
    if (irr_fusion_of(node)->steps.gain)
        offer.in_place_inputs = 0;
    irr_offer_add(offers, offer);
}

/* ---- OpenBLAS ---- */

static irr_blas_form form_of(const irr_matrices *matrix, int64_t rows, int64_t columns) {
    return irr_blas_form_of(rows, columns, matrix->row, matrix->column);
}

static void run_blas_tiles(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_product p = stacked(*(const irr_product *)call->node->params);
    const irr_linear_operands operands = operands_of(call, &p);
    const int64_t down = irr_ceil_div(p.rows, IRR_BLAS_TILE), across = irr_ceil_div(p.columns, IRR_BLAS_TILE);
    for (int64_t tile = begin; tile < end; tile++) {
        const int64_t item = tile / across / down, row = tile / across % down * IRR_BLAS_TILE,
                      column = tile % across * IRR_BLAS_TILE;
        const irr_epilogue_rows results =
            irr_linear_results(&p, &operands, item, row, irr_min(IRR_BLAS_TILE, p.rows - row), column,
                               irr_min(IRR_BLAS_TILE, p.columns - column));
        irr_blas_multiply(&(irr_blas_product){
            .rows = (int)results.rows,
            .columns = (int)results.length,
            .depth = (int)p.depth,
            .a = operands.a + irr_matrix_offset(&p.batch, &p.a, item) + row * p.a.row,
            .b = (const float *)call->in[1] + irr_matrix_offset(&p.batch, &p.b, item) + column * p.b.column,
            .a_form = form_of(&p.a, p.rows, p.depth),
            .b_form = form_of(&p.b, p.depth, p.columns),
            .c = results.dst,
            .c_stride = (int)p.columns});
        IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(call->node))
            ->pixels(operands.epilogue, &results);
    }
}

static irr_status prepare_blas(irr_node *node) {
    (void)node;
    return irr_blas_load();
}

static irr_status run_blas(const irr_call *call) {
    const irr_product p = stacked(*(const irr_product *)call->node->params);
    const int64_t tiles = irr_batch_count(&p.batch) * irr_ceil_div(p.rows, IRR_BLAS_TILE) *
                          irr_ceil_div(p.columns, IRR_BLAS_TILE);
    irr_parallel(call, tiles, call->node->choice->cost / (double)tiles, run_blas_tiles, (void *)call);
    return IRR_OK;
}

/* OpenBLAS packs both operands in every call. */
static void offer_blas(const irr_node *node, irr_offers *offers) {
    static const irr_impl blas = {.name = "openblas", .prepare = prepare_blas, .run = run_blas};
    const irr_product p = stacked(*(const irr_product *)node->params);
    if (!form_of(&p.a, p.rows, p.depth).stride || !form_of(&p.b, p.depth, p.columns).stride ||
        !irr_blas_is_there(node))
        return;
    const double items = (double)irr_batch_count(&p.batch);
    const irr_work work = {.blas_flops = node->flops,
                           .vector_steps = 3 * items * (double)(p.depth + p.rows) *
                                           (double)irr_ceil_div(p.columns, irr_node_lanes(node)),
                           .bytes = 2 * (double)irr_bytes(node->in[1]),
                           .calls = 5 * items};
    irr_offer_add(offers, (irr_offer){.impl = &blas, .cost = irr_cycles(node, work)});
}

/* ---- Row by row ---- */

/* Applies the fused layers to rows of the output, counted through the batch. */
static void finish_rows(const irr_call *call, int64_t begin, int64_t end) {
    irr_product rows = {.c.row = ((const irr_product *)call->node->params)->columns};
    const irr_linear_operands operands = operands_of(call, &rows);
    const irr_epilogue_rows results =
        irr_linear_results(&rows, &operands, 0, begin, end - begin, 0, rows.c.row);
    IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(call->node))->pixels(operands.epilogue, &results);
}

static void run_row_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    irr_matmul_rows(argument, begin, end);
    finish_rows(argument, begin, end);
}

static irr_status run_rows(const irr_call *call) {
    const irr_product *product = call->node->params;
    const int64_t rows = irr_batch_count(&product->batch) * product->rows;
    irr_parallel(call, rows, call->node->choice->cost / (double)rows, run_row_range, (void *)call);
    return IRR_OK;
}

/* ---- Batches of small matrices ---- */

static irr_small_operand small_operand(const irr_product *p, const irr_matrices *matrices, const float *data,
                                       int64_t item) {
    return (irr_small_operand){data + irr_matrix_offset(&p->batch, matrices, item),
                               matrices->batch[p->batch.rank - 1], matrices->row, matrices->column};
}

static void run_small_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_product *p = call->node->params;
    const int64_t line = p->batch.dims[p->batch.rank - 1];
    for (int64_t item = begin, count; item < end; item += count) {
        count = irr_min(line - item % line, end - item);
        IRR_KERNELS_FOR(irr_small_kernels, irr_node_features(call->node))
            ->multiply(&(irr_small_products){
                small_operand(p, &p->a, call->in[0], item), small_operand(p, &p->b, call->in[1], item),
                (float *)call->out[0] + item * p->rows * p->columns, count, p->rows, p->columns, p->depth});
    }
    finish_rows(call, begin * p->rows, end * p->rows);
}

static irr_status run_small(const irr_call *call) {
    const int64_t items = irr_batch_count(&((const irr_product *)call->node->params)->batch);
    irr_parallel(call, items, call->node->choice->cost / (double)items, run_small_range, (void *)call);
    return IRR_OK;
}

static void offer_small(const irr_node *node, irr_offers *offers) {
    static const irr_impl small = {.name = "small", .run = run_small};
    const irr_product *p = node->params, whole = stacked(*p);
    if (irr_batch_count(&whole.batch) < 2 || p->depth > IRR_SMALL_SIDE || p->columns > IRR_SMALL_SIDE ||
        node->flops == 0)
        return;
    const double items = (double)irr_batch_count(&p->batch);
    const int64_t vectors = p->rows * irr_ceil_div(p->columns, irr_node_lanes(node));
    const irr_work work = {.vector_steps = items * (double)(vectors * (p->depth + 4)),
                           .scalar_steps = p->b.column == 1 ? 0 : items * (double)(p->depth * p->columns)};
    irr_offer_add(offers, (irr_offer){.impl = &small, .cost = irr_cycles(node, work)});
}

void irr_matmul_offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl rows = {.name = "rows", .run = run_rows};
    if (node->out[0]->type == IRR_I32 || node->out[0]->type == IRR_I64)
        irr_matmul_offer_whole(node, offers);
    if (node->out[0]->type != IRR_F32)
        return;
    offer_panels(node, offers);
    irr_matmul_offer_turned(node, offers);
    offer_small(node, offers);
    for (irr_product_format format = IRR_I16_PAIRS; format <= IRR_SPLIT_PAIRS; format++)
        offer_pairs(node, offers, format);
    offer_blas(node, offers);
    /* For products too thin to fill a panel or to repay packing. */
    const irr_product product = stacked(*(const irr_product *)node->params);
    const irr_work work = {.vector_steps = node->flops / 6,
                           .scalar_steps = 10 * (double)irr_count(node->out[0]) / (double)product.columns};
    if (product.columns < 4 || (product.rows < 3 && !node->in[1]->constant))
        irr_offer_add(offers, (irr_offer){.impl = &rows, .cost = irr_cycles(node, work)});
}
