/* MatMul of i32 and i64. Their operands are nearly always widened bytes, whose products are made in pairs. */
#include "layers/common/conversion.h"
#include "layers/kernels/elementwise/fold.h"
#include "layers/kernels/product/whole.h"
#include "layers/product/matmul.h"

#include <math.h>

enum { BLOCK_ROWS = 240 };

typedef struct whole_job {
    const irr_call *call;
    const int32_t *a, *b;
    int32_t *c;
    const int16_t *short_a;
    int64_t down, across; /* blocks */
} whole_job;

/* The work memory has both operands and the result in 32 bits if they have 64, and then `a` in 16. */
static int64_t narrowed_count(const irr_node *node) {
    return node->out[0]->type == IRR_I64
               ? irr_count(node->in[0]) + irr_count(node->in[1]) + irr_count(node->out[0])
               : 0;
}

static irr_status prepare(irr_node *node) {
    node->work_bytes = (2 * narrowed_count(node) + irr_count(node->in[0]) + 1) * (int64_t)sizeof(int16_t);
    node->scratch_bytes =
        irr_size_mul(((const irr_product *)node->params)->depth, IRR_WHOLE_COLUMNS * sizeof(int32_t));
    return IRR_OK;
}

static double largest_size(const irr_call *call, int port) {
    const irr_integer_fold_kernels *kernels =
        IRR_KERNELS_FOR(irr_integer_fold_kernels, irr_node_features(call->node));
    const irr_integer_folds *folds = call->node->in[port]->type == IRR_I64 ? &kernels->i64 : &kernels->i32;
    const int64_t count = irr_count(call->node->in[port]);
    return fmax((double)folds->along(IRR_FOLD_MAX, call->in[port], count, 1),
                -(double)folds->along(IRR_FOLD_MIN, call->in[port], count, 0));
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
        const irr_whole_product part = {.a = job->a + a,
                                        .b = job->b + irr_matrix_offset(&p->batch, &p->b, item) +
                                             column * p->b.column,
                                        .short_a = job->short_a ? job->short_a + a : NULL,
                                        .c = job->c + (item * p->rows + row) * p->columns + column,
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
    const irr_node *node = call->node;
    const irr_product *p = node->params;
    const int64_t a_count = irr_count(node->in[0]), b_count = irr_count(node->in[1]);
    const bool wide = node->out[0]->type == IRR_I64;
    const double largest_a = largest_size(call, 0);
    if (wide && largest_a * largest_size(call, 1) * (double)p->depth > INT32_MAX)
        return irr_run_reference(call);
    int32_t *work = call->work;
    whole_job job = {call,
                     call->in[0],
                     call->in[1],
                     call->out[0],
                     NULL,
                     irr_ceil_div(p->rows, BLOCK_ROWS),
                     irr_ceil_div(p->columns, IRR_WHOLE_COLUMNS)};
    if (wide) {
        irr_convert_run(node, IRR_I64, call->in[0], IRR_I32, work, a_count);
        irr_convert_run(node, IRR_I64, call->in[1], IRR_I32, work + a_count, b_count);
        job.a = work;
        job.b = work + a_count;
        job.c = work + a_count + b_count;
    }
    if (p->a.column == 1 && largest_a <= INT16_MAX) {
        int16_t *short_a = (int16_t *)(work + narrowed_count(node));
        irr_convert_run(node, IRR_I32, job.a, IRR_I16, short_a, a_count);
        short_a[a_count] = 0;
        job.short_a = short_a;
    }
    const int64_t blocks = irr_batch_count(&p->batch) * job.down * job.across;
    irr_parallel(call, blocks, node->choice->cost / (double)blocks, multiply_blocks, &job);
    if (wide)
        irr_convert_run(node, IRR_I32, job.c, IRR_I64, call->out[0], irr_count(node->out[0]));
    return IRR_OK;
}

void irr_matmul_offer_whole(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "whole", .prepare = prepare, .run = run};
    const irr_work work = {.pair_products = node->flops / 4 / irr_node_lanes(node),
                           .bytes = (double)irr_bytes(node->in[1])};
    irr_offer_add(offers, (irr_offer){.impl = &impl, .cost = irr_cycles(node, work)});
}
