/* Fused attention: the scores never leave a thread's cache.
 *
 * A block of queries lies along the vector lanes, as one panel of the register tile. The scores are then a
 * panel too, so maxima and sums run down its columns, and the keys are read where they lie. Queries too few
 * for that go one by one. In the fast precision, both products of a block can take their operands as bf16. */
#include "layers/common/paired_weights.h"
#include "layers/kernels/attention.h"
#include "layers/kernels/copy.h"
#include "layers/kernels/product/gemm.h"
#include "layers/sequence/byte_scores.h"
#include <math.h>
#include <string.h>

static const irr_gemm_kernels *gemm_of(const irr_node *node) {
    return IRR_KERNELS_FOR(irr_gemm_kernels, irr_node_features(node));
}

static const irr_attention_kernels *kernels_of(const irr_node *node) {
    return IRR_KERNELS_FOR(irr_attention_kernels, irr_node_features(node));
}

static const float *input_row(const irr_call *call, int port, int64_t item, int64_t row) {
    return (const float *)call->in[port] + irr_attention_offset(call->node->params, port, item, row);
}

static float *output_row(const irr_call *call, int64_t item, int64_t row) {
    const irr_attention *self = call->node->params;
    return (float *)call->out[0] + irr_matrix_offset(&self->batch, &self->out, item) + row * self->out.row;
}

/* ---- Blocks of queries ---- */

typedef struct blocked {
    int64_t blocks, widest;
    int64_t parts;                                  /* tasks per head */
    int64_t values, keys, queries, scores, results; /* floats into the scratch */
    int64_t key_stride, value_stride;               /* of those copies */
    irr_batch mask_batch;                           /* the masks that differ */
    irr_matrices masks;                             /* where each item's panels are in the work memory */
    int64_t mask_blocks;                            /* 1 if all queries have the same mask */

    /* For bf16: the forms of the two products, and floats into the scratch for the codes of their operands.
     */
    irr_paired_weights scoring, mixing;
    int64_t key_codes, value_codes, panel_codes;

    const irr_byte_scores *byte_scores; /* for queries and keys that are codes */
} blocked;

static int64_t claim(int64_t *used, int64_t floats) {
    const int64_t start = *used;
    *used = irr_size_add(start, irr_round_up(floats, IRR_ALIGNMENT / sizeof(float)));
    return start;
}

static void plan_masks(irr_node *node, blocked *plan) {
    const irr_attention *self = node->params;
    const irr_matrices *mask = &self->in[IRR_ATTENTION_MASK];
    plan->mask_blocks = mask->row ? plan->blocks : 1;
    plan->mask_batch = self->batch;
    int64_t floats = irr_size_mul(irr_size_mul(plan->mask_blocks, self->keys), plan->widest);
    for (int axis = self->batch.rank - 1; axis >= 0; axis--) {
        plan->mask_batch.dims[axis] = mask->batch[axis] ? self->batch.dims[axis] : 1;
        plan->masks.batch[axis] = mask->batch[axis] ? floats : 0;
        floats = irr_size_mul(floats, plan->mask_batch.dims[axis]);
    }
    node->work_bytes = irr_size_mul(floats, sizeof(float));
}

static void plan_pairs(const irr_node *node, blocked *plan, int64_t *used) {
    const irr_attention *self = node->params;
    plan->scoring = irr_paired_describe(node, IRR_BF16_PAIRS, false, 1, self->depth, plan->widest);
    plan->mixing = irr_paired_describe(node, IRR_BF16_PAIRS, false, 1, self->keys, plan->widest);
    plan->key_codes = claim(used, irr_paired_code_floats(&plan->scoring, self->keys));
    plan->value_codes = claim(used, irr_paired_code_floats(&plan->mixing, self->value_depth));
    plan->panel_codes =
        claim(used, irr_size_mul(irr_max(plan->scoring.form.pairs, plan->mixing.form.pairs), plan->widest));
}

static irr_status prepare_blocks(irr_node *node) {
    enum { ENOUGH_TASKS = 12, LONG_TASK = 512 /* queries */ };
    const irr_attention *self = node->params;
    const irr_gemm_kernels *gemm = gemm_of(node);
    blocked *plan = node->state = IRR_NEW(node->graph->region, blocked, 1);
    IRR_ALLOCATED(plan);
    plan->blocks = irr_gemm_panels(gemm, self->queries);
    plan->widest =
        irr_min(irr_gemm_padded(gemm, self->queries), gemm->panel + gemm->widens_last * gemm->lanes);
    plan->parts = irr_min(plan->blocks, irr_max(irr_ceil_div(ENOUGH_TASKS, irr_batch_count(&self->batch)),
                                                self->queries / LONG_TASK));
    /* An odd number of cache lines, so that the rows fall into different sets. */
    plan->value_stride = (irr_ceil_div(self->keys, 16) | 1) * 16;
    plan->key_stride = self->depth;
    int64_t used = 0;
    plan->values = claim(&used, irr_size_mul(self->value_depth, plan->value_stride));
    plan->keys = claim(&used, irr_size_mul(self->keys, self->depth));
    plan->queries = claim(&used, irr_size_mul(self->depth, plan->widest));
    plan->scores = claim(&used, irr_size_mul(self->keys, plan->widest));
    plan->results = claim(&used, irr_size_mul(self->value_depth, plan->widest));
    if (node->choice->arithmetic == IRR_BF16)
        plan_pairs(node, plan, &used);
    node->scratch_bytes = irr_size_mul(used, sizeof(float));
    if (self->masked)
        plan_masks(node, plan);
    return self->coded ? irr_byte_scores_prepare(node, &node->scratch_bytes, &plan->byte_scores) : IRR_OK;
}

typedef struct block {
    int64_t first, count, width;
} block;

static block block_at(const irr_node *node, int64_t index) {
    const int64_t queries = ((const irr_attention *)node->params)->queries,
                  first = index * gemm_of(node)->panel;
    const int64_t count = irr_gemm_panel_start(gemm_of(node), queries, index + 1) - first;
    return (block){first, count, irr_gemm_padded(gemm_of(node), count)};
}

/* An item is the mask of one block, as floats [keys][width]. A mask for all queries is as wide as any block.
 */
static void pack_masks(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_attention *self = call->node->params;
    const blocked *plan = call->node->state;
    const irr_matrices *mask = &self->in[IRR_ATTENTION_MASK];
    for (int64_t index = begin; index < end; index++) {
        const block queries = mask->row ? block_at(call->node, index % plan->mask_blocks)
                                        : (block){0, plan->widest, plan->widest};
        const int64_t offset =
            irr_matrix_offset(&plan->mask_batch, mask, index / plan->mask_blocks) + queries.first * mask->row;
        float *panel = (float *)call->work + index * self->keys * plan->widest;
        if (call->node->in[IRR_ATTENTION_MASK]->type == IRR_F32) {
            gemm_of(call->node)
                ->pack(&(irr_gemm_source){.source = (const float *)call->in[IRR_ATTENTION_MASK] + offset,
                                          .depth = self->keys,
                                          .columns = queries.count,
                                          .depth_stride = mask->column,
                                          .column_stride = mask->row},
                       panel);
            continue;
        }
        static const float biases[] = {-INFINITY, 0};
        const uint8_t *allowed = (const uint8_t *)call->in[IRR_ATTENTION_MASK] + offset;
        for (int64_t key = 0; key < self->keys; key++, allowed += mask->column)
            for (int64_t i = 0; i < queries.width; i++)
                *panel++ = biases[i < queries.count && allowed[i * mask->row]];
    }
}

/* Copies a matrix of which either the rows or the columns are dense, giving it dense rows. */
static void copy_matrix(const irr_call *call, const float *src, irr_matrices strides, int64_t rows,
                        int64_t columns, float *dst, int64_t dst_stride) {
    const irr_copy_kernels *kernels = IRR_KERNELS_FOR(irr_copy_kernels, irr_node_features(call->node));
    const bool dense_rows = strides.column <= 1;
    (dense_rows ? kernels->copy : kernels->transpose)(
        &(irr_copy_rows){src, dst, dense_rows ? strides.row : strides.column, dst_stride, rows, columns});
}

static void encode_rows(const irr_paired_weights *pairs, const float *first, int64_t stride, int64_t rows,
                        irr_pair *codes) {
    pairs->kernels->coder->rows(&(irr_gemm){.a = first, .a_stride = stride},
                                &(irr_pair_rows){.form = &pairs->form, .end = rows, .codes = codes});
}

/* The keys of one head are scattered among the other heads', in few sets of the cache. */
static void copy_head(const irr_call *call, int64_t item, float *scratch) {
    const irr_attention *self = call->node->params;
    const blocked *plan = call->node->state;
    const float *keys = self->coded ? NULL : input_row(call, IRR_ATTENTION_KEY, item, 0);
    const irr_matrices strides = self->in[IRR_ATTENTION_KEY];
    const bool copies = !plan->scoring.kernels || strides.column > 1;
    if (self->coded)
        irr_byte_scores_start(call, plan->byte_scores, item, scratch);
    else if (copies)
        copy_matrix(call, keys, strides, self->keys, self->depth, scratch + plan->keys, plan->key_stride);
    copy_matrix(call, input_row(call, IRR_ATTENTION_VALUE, item, 0),
                irr_matrices_transposed(self->in[IRR_ATTENTION_VALUE]), self->value_depth, self->keys,
                scratch + plan->values, plan->value_stride);
    if (!plan->scoring.kernels)
        return;
    encode_rows(&plan->scoring, copies ? scratch + plan->keys : keys, copies ? plan->key_stride : strides.row,
                self->keys, scratch + plan->key_codes);
    encode_rows(&plan->mixing, scratch + plan->values, plan->value_stride, self->value_depth,
                scratch + plan->value_codes);
}

/* A product of floats with one panel. With `pairs`, the codes of its rows are ready, and its panel is encoded
 * here. */
static void multiply(const irr_call *call, irr_gemm *product, const irr_paired_weights *pairs, int64_t codes,
                     float *scratch) {
    if (!pairs->kernels) {
        gemm_of(call->node)->multiply(product);
        return;
    }
    irr_pair *panel = scratch + ((const blocked *)call->node->state)->panel_codes;
    const irr_pair_form form = irr_pair_form_of(product->depth, pairs->kernels->granule, 1, 1);
    pairs->kernels->coder->steps(&(irr_pair_steps){
        .form = &form, .floats = product->b, .count = form.depth, .width = product->columns, .panel = panel});
    product->b = product->upcoming = panel;
    pairs->kernels->multiply(product, &(irr_pair_rows){.form = &pairs->form,
                                                       .end = product->rows,
                                                       .codes = scratch + codes,
                                                       .pairs = form.pairs});
}

static void score_block(const irr_call *call, int64_t item, int64_t index, int64_t keys, float *scratch) {
    static const irr_epilogue adding = {.residual = IRR_RESIDUAL_EARLY};
    const irr_attention *self = call->node->params;
    const blocked *plan = call->node->state;
    const block queries = block_at(call->node, index);
    const bool own_mask = self->in[IRR_ATTENTION_MASK].row;
    const float *mask = (const float *)call->work + irr_matrix_offset(&self->batch, &plan->masks, item) +
                        (own_mask ? index * self->keys * plan->widest : 0);
    const int64_t mask_stride = own_mask ? queries.width : plan->widest;
    if (self->coded) {
        irr_byte_scores_compute(call, plan->byte_scores,
                                &(irr_score_block){item, queries.first, queries.count, keys, queries.width,
                                                   self->masked ? mask : NULL, mask_stride,
                                                   scratch + plan->scores},
                                scratch);
        return;
    }
    float scales[IRR_ATTENTION_WIDTH] = {irr_attention_scale(call)};
    for (int64_t i = 1; i < queries.count; i++)
        scales[i] = scales[0];
    gemm_of(call->node)
        ->pack(&(irr_gemm_source){.source = input_row(call, IRR_ATTENTION_QUERY, item, queries.first),
                                  .depth = self->depth,
                                  .columns = queries.count,
                                  .depth_stride = self->in[IRR_ATTENTION_QUERY].column,
                                  .column_stride = self->in[IRR_ATTENTION_QUERY].row,
                                  .gain = scales},
               scratch + plan->queries);

    multiply(call,
             &(irr_gemm){.rows = keys,
                         .columns = queries.width,
                         .taps = 1,
                         .depth = self->depth,
                         .a = scratch + plan->keys,
                         .a_stride = plan->key_stride,
                         .b = scratch + plan->queries,
                         .c = scratch + plan->scores,
                         .c_stride = queries.width,
                         .c_is_cached = true,
                         .epilogue = self->masked ? &adding : NULL,
                         .residual = mask,
                         .residual_stride = mask_stride},
             &plan->scoring, plan->key_codes, scratch);
}

static void attend_block(const irr_call *call, int64_t item, int64_t index, float *scratch) {
    static const float no_shift[IRR_ATTENTION_WIDTH];
    const irr_attention *self = call->node->params;
    const blocked *plan = call->node->state;
    const block queries = block_at(call->node, index);
    const int64_t keys = irr_attention_visible(self, queries.first + queries.count - 1);
    score_block(call, item, index, keys, scratch);
    float factors[IRR_ATTENTION_WIDTH];
    for (int64_t i = 0; i < queries.width; i++)
        factors[i] = i < queries.count ? irr_attention_sink(call, item, queries.first + i) : 0;
    kernels_of(call->node)
        ->weigh_columns(&(irr_score_columns){scratch + plan->scores, keys, queries.width,
                                             irr_attention_visible(self, queries.first), factors});
    multiply(call,
             &(irr_gemm){.rows = self->value_depth,
                         .columns = queries.width,
                         .taps = 1,
                         .depth = keys,
                         .a = scratch + plan->values,
                         .a_stride = plan->value_stride,
                         .b = scratch + plan->scores,
                         .c = scratch + plan->results,
                         .c_stride = queries.width,
                         .c_is_cached = true,
                         .epilogue = &(irr_epilogue){.scale = factors, .shift = no_shift}},
             &plan->mixing, plan->value_codes, scratch);
    copy_matrix(call, scratch + plan->results, (irr_matrices){.row = 1, .column = queries.width},
                queries.count, self->value_depth, output_row(call, item, queries.first), self->out.row);
}

/* A task is one head, or a part of one if there are too few heads to share out. */
static void run_parts(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const blocked *plan = call->node->state;
    for (int64_t task = begin; task < end; task++) {
        const int64_t item = task / plan->parts, part = task % plan->parts;
        if (task == begin || part == 0)
            copy_head(call, item, scratch);
        for (int64_t i = plan->blocks * part / plan->parts; i < plan->blocks * (part + 1) / plan->parts; i++)
            attend_block(call, item, i, scratch);
    }
}

static irr_status run_blocks(const irr_call *call) {
    const irr_attention *self = call->node->params;
    const blocked *plan = call->node->state;
    if (self->masked)
        irr_parallel(call, irr_batch_count(&plan->mask_batch) * plan->mask_blocks,
                     (double)(self->keys * plan->widest), pack_masks, (void *)call);
    const int64_t tasks = irr_batch_count(&self->batch) * plan->parts;
    irr_parallel(call, tasks, call->node->choice->cost / (double)tasks, run_parts, (void *)call);
    return IRR_OK;
}

/* ---- One query at a time ---- */

static irr_status prepare_queries(irr_node *node) {
    const irr_attention *self = node->params;
    node->scratch_bytes = irr_size_mul(irr_round_up(self->keys, irr_node_lanes(node)), sizeof(float));
    return IRR_OK;
}

static void attend_queries(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const irr_attention *self = call->node->params;
    const irr_attention_kernels *kernels = kernels_of(call->node);
    for (int64_t index = begin; index < end; index++) {
        const int64_t item = index / self->queries, query = index % self->queries;
        const int64_t visible = irr_attention_visible(self, query);
        const irr_attention_rows keys = {input_row(call, IRR_ATTENTION_KEY, item, 0),
                                         self->in[IRR_ATTENTION_KEY].row, visible, self->depth},
                                 values = {input_row(call, IRR_ATTENTION_VALUE, item, 0),
                                           self->in[IRR_ATTENTION_VALUE].row, visible, self->value_depth};
        kernels->score(input_row(call, IRR_ATTENTION_QUERY, item, query), &keys, irr_attention_scale(call),
                       scratch);
        if (self->masked)
            irr_attention_mask(call, item, query, scratch);
        const float factor = kernels->weigh_row(scratch, visible, irr_attention_sink(call, item, query));
        kernels->mix(scratch, &values, factor, output_row(call, item, query));
    }
}

static irr_status run_queries(const irr_call *call) {
    const irr_attention *self = call->node->params;
    const int64_t count = irr_batch_count(&self->batch) * self->queries;
    irr_parallel(call, count, call->node->choice->cost / (double)count, attend_queries, (void *)call);
    return IRR_OK;
}

void irr_attention_offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl blocks = {.name = "fused-attention", .prepare = prepare_blocks, .run = run_blocks};
    static const irr_impl paired = {.name = "bf16-attention", .prepare = prepare_blocks, .run = run_blocks};
    static const irr_impl queries = {
        .name = "single-queries", .prepare = prepare_queries, .run = run_queries};
    const irr_attention *self = node->params;
    const double lanes = irr_node_lanes(node),
                 keys = (double)irr_batch_count(&self->batch) * (double)self->keys,
                 depth = (double)(self->depth + self->value_depth),
                 vectors = ceil((double)self->queries / lanes);
    const irr_work by_block = {.multiply_adds = keys * vectors * depth,
                               .vector_steps = keys * (8 * vectors + 3 * depth / lanes)};
    const irr_work by_query = {.vector_steps = keys * (double)self->queries * (1.5 * depth / lanes + 4)};
    irr_offer_add(offers, (irr_offer){.impl = &blocks,
                                      .arithmetic = self->coded ? IRR_I8 : IRR_F32,
                                      .cost = irr_cycles(node, by_block)});
    if (self->coded)
        return;
    if (irr_paired_describe(node, IRR_BF16_PAIRS, false, 1, irr_min(self->depth, self->keys), 1).kernels) {
        const irr_work in_pairs = {.bf16_products = by_block.multiply_adds / 2,
                                   .vector_steps = by_block.vector_steps + keys * (vectors + depth / lanes),
                                   .calls = (double)irr_batch_count(&self->batch)};
        irr_offer_add(
            offers, (irr_offer){.impl = &paired, .arithmetic = IRR_BF16, .cost = irr_cycles(node, in_pairs)});
    }
    bool dense = true;
    for (int port = IRR_ATTENTION_QUERY; port <= IRR_ATTENTION_VALUE; port++)
        dense &= self->in[port].column <= 1;
    if (dense)
        irr_offer_add(offers, (irr_offer){.impl = &queries, .cost = irr_cycles(node, by_query)});
}
