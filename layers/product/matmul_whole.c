/* MatMul of i32. Its operands are nearly always widened bytes, whose products are made in pairs. */
#include "layers/common/conversion.h"
#include "layers/kernels/elementwise/fold.h"
#include "layers/kernels/product/whole.h"
#include "layers/product/matmul.h"

enum { BLOCK_ROWS = 240 };

typedef struct whole_job {
    const irr_call *call;
    const int16_t *short_a;
    int64_t down, across; /* blocks */
} whole_job;

static irr_status prepare(irr_node *node) {
    node->work_bytes = (irr_count(node->in[0]) + 1) * (int64_t)sizeof(int16_t);
    node->scratch_bytes =
        irr_size_mul(((const irr_product *)node->params)->depth, IRR_WHOLE_COLUMNS * sizeof(int32_t));
    return IRR_OK;
}

/* Input 0 in 16 bits, or NULL if that is of no use or it does not fit. */
static const int16_t *shorten_a(const irr_call *call) {
    const irr_integer_folds *folds =
        &IRR_KERNELS_FOR(irr_integer_fold_kernels, irr_node_features(call->node))->i32;
    const int64_t count = irr_count(call->node->in[0]);
    if (((const irr_product *)call->node->params)->a.column != 1 ||
        folds->along(IRR_FOLD_MAX, call->in[0], count, 0) > INT16_MAX ||
        folds->along(IRR_FOLD_MIN, call->in[0], count, 0) < INT16_MIN)
        return NULL;
    irr_convert_run(call->node, IRR_I32, call->in[0], IRR_I16, call->work, count);
    ((int16_t *)call->work)[count] = 0;
    return call->work;
}

static void multiply_blocks(void *argument, int64_t begin, int64_t end, void *scratch) {
    const whole_job *job = argument;
    const irr_call *call = job->call;
    const irr_product *p = call->node->params;
    for (int64_t block = begin; block < end; block++) {
        const int64_t item = block / job->across / job->down,
                      row = block / job->across % job->down * BLOCK_ROWS,
                      column = block % job->across * IRR_WHOLE_COLUMNS;
        const int64_t a = irr_matrix_offset(&p->batch, &p->a, item) + row * p->a.row;
        const irr_whole_product part = {.a = (const int32_t *)call->in[0] + a,
                                        .b = (const int32_t *)call->in[1] +
                                             irr_matrix_offset(&p->batch, &p->b, item) + column * p->b.column,
                                        .short_a = job->short_a ? job->short_a + a : NULL,
                                        .c = (int32_t *)call->out[0] + (item * p->rows + row) * p->columns +
                                             column,
                                        .rows = irr_min(BLOCK_ROWS, p->rows - row),
                                        .columns = irr_min(IRR_WHOLE_COLUMNS, p->columns - column),
                                        .depth = p->depth,
                                        .a_row = p->a.row,
                                        .a_column = p->a.column,
                                        .b_row = p->b.row,
                                        .b_column = p->b.column,
                                        .c_row = p->columns};
        IRR_DOT_KERNELS_FOR(irr_whole_kernels, irr_node_features(call->node))->multiply(&part, scratch);
    }
}

static irr_status run(const irr_call *call) {
    const irr_product *p = call->node->params;
    whole_job job = {call, shorten_a(call), irr_ceil_div(p->rows, BLOCK_ROWS),
                     irr_ceil_div(p->columns, IRR_WHOLE_COLUMNS)};
    const int64_t blocks = irr_batch_count(&p->batch) * job.down * job.across;
    irr_parallel(call, blocks, call->node->choice->cost / (double)blocks, multiply_blocks, &job);
    return IRR_OK;
}

void irr_matmul_offer_whole(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "whole", .prepare = prepare, .run = run};
    const irr_work work = {.pair_products = node->flops / 4 / irr_node_lanes(node),
                           .bytes = (double)irr_bytes(node->in[1])};
    irr_offer_add(offers, (irr_offer){.impl = &impl, .cost = irr_cycles(node, work)});
}
