/* A task is a block of rows times a strip of panels. It goes down the depth a chunk at a time, so that the
 * chunk of a panel stays cached for all the rows, while the next is prefetched. */
#include "layers/product/linear.h"
#include "layers/common/stored_weight.h"
#include "layers/common/tile_cost.h"
#include "layers/kernels/copy.h"
#include <string.h>

enum {
    MOST_BLOCK_ROWS = 264,
    LEAST_BLOCK_ROWS = 24,
    STRIP_COLUMNS = 64,
    WIDENING_ROWS = 18 /* above these, widening a panel once is cheaper than widening it in every tile */
};

/* ---- Planning ---- */

double irr_linear_cost(const irr_node *node, const irr_product *product) {
    const irr_gemm_kernels *kernels = IRR_KERNELS_FOR(irr_gemm_kernels, irr_node_features(node));
    const double passes =
        (double)(product->depth + 2 * product->rows) * (double)irr_ceil_div(product->columns, kernels->lanes);
    return (double)irr_batch_count(&product->batch) *
           (irr_tile_cycles(node, kernels, product->rows, product->columns, product->depth) +
            irr_cycles(node, (irr_work){.vector_steps = passes}));
}

static int64_t panels_of(const irr_linear *linear) {
    return irr_gemm_panels(linear->kernels, linear->product.columns);
}

static int64_t strips_of(const irr_linear *linear) {
    return irr_ceil_div(panels_of(linear), linear->strip);
}

static int64_t matrix_elements(const irr_linear *linear) {
    return irr_size_mul(irr_gemm_padded(linear->kernels, linear->product.columns), linear->product.depth);
}

/* Blocks are as tall as the cache allows, unless the threads then lack tasks. Where rows are cut does not
 * change the results. */
void irr_linear_plan(irr_linear *linear, irr_node *node, const irr_product *product) {
    const irr_gemm_kernels *kernels = IRR_KERNELS_FOR(irr_gemm_kernels, irr_node_features(node));
    *linear = (irr_linear){.product = *product, .node = node, .kernels = kernels, .matrices = 1};
    for (int axis = product->batch.rank - 1; axis >= 0; axis--) {
        if (product->b.batch[axis]) {
            linear->packed.batch[axis] = irr_size_mul(linear->matrices, matrix_elements(linear));
            linear->matrices *= product->batch.dims[axis];
        }
    }
    linear->strip = irr_max((product->rows == 1 ? kernels->lone_row : STRIP_COLUMNS) / kernels->panel, 1);
    const int64_t wanted = irr_ceil_div(2 * irr_node_threads(node) - 1, strips_of(linear));
    linear->blocks = irr_max(
        irr_ceil_div(product->rows, MOST_BLOCK_ROWS),
        irr_min(irr_ceil_div(wanted, irr_batch_count(&product->batch)), product->rows / LEAST_BLOCK_ROWS));
    const int64_t chunks = product->rows > WIDENING_ROWS ? irr_ceil_div(product->depth, kernels->depth) : 1;
    linear->chunk = irr_round_up(irr_ceil_div(product->depth, chunks), 16);
}

irr_linear irr_linear_item(const irr_linear *linear, const void *panels, int64_t item, int64_t rows) {
    irr_linear one = *linear;
    one.panels = (const char *)panels +
                 irr_matrix_offset(&linear->product.batch, &linear->packed, item) * (linear->half ? 2 : 4);
    one.product.batch.rank = 0;
    one.product.rows = rows;
    one.blocks = irr_ceil_div(rows, MOST_BLOCK_ROWS);
    return one;
}

/* ---- Packing ---- */

typedef struct packing {
    const irr_linear *linear;
    int64_t offset;
    const float *source;
    float *panels;
} packing;

/* A part is one panel of one matrix. */
static void fill_panels(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                        int64_t end) {
    const packing *job = argument;
    const irr_linear *linear = job->linear;
    const irr_product *product = &linear->product;
    irr_batch distinct = product->batch;
    for (int axis = 0; axis < distinct.rank; axis++)
        distinct.dims[axis] = product->b.batch[axis] ? distinct.dims[axis] : 1;
    for (int64_t part = begin; part < end; part++) {
        const int64_t matrix = part / panels_of(linear), panel = part % panels_of(linear),
                      column = panel * linear->kernels->panel;
        const int64_t from =
            job->offset + irr_matrix_offset(&distinct, &product->b, matrix) + column * product->b.column;
        const irr_gemm_source columns = {
            .source = (const char *)source + from * irr_type_size(type),
            .source_is_f16 = type == IRR_F16,
            .keep_f16 = linear->half,
            .depth = product->depth,
            .columns = irr_gemm_panel_start(linear->kernels, product->columns, panel + 1) - column,
            .depth_stride = product->b.row,
            .column_stride = product->b.column};
        const int64_t to = matrix * matrix_elements(linear) + column * product->depth;
        linear->kernels->pack(&columns, (char *)packed + to * (linear->half ? 2 : 4));
    }
}

int64_t irr_linear_panel_bytes(const irr_linear *linear) {
    return irr_size_mul(irr_size_mul(linear->matrices, matrix_elements(linear)), linear->half ? 2 : 4);
}

static bool widens_first(const irr_linear *linear) {
    return linear->half && linear->product.rows > WIDENING_ROWS;
}

irr_status irr_linear_pack_constant(irr_linear *linear, irr_node *node, irr_value *weights, int64_t offset) {
    const irr_product *product = &linear->product;
    irr_value *source = irr_stored_floats(weights);
    linear->half = source->type == IRR_F16 && linear->kernels->widens_f16;
    if (widens_first(linear))
        node->scratch_bytes =
            irr_max(node->scratch_bytes, linear->chunk * (linear->kernels->panel + linear->kernels->lanes) *
                                             (int64_t)sizeof(float));
    const int64_t sizes[] = {linear->half,     offset,         product->depth,
                             product->columns, product->b.row, product->b.column};
    int64_t batch[IRR_MAX_RANK], axes = 0;
    for (int axis = 0; axis < product->batch.rank; axis++)
        if (product->b.batch[axis])
            batch[axes++] = product->b.batch[axis];
    const irr_packing how = {.format = {{sizes, sizeof sizes}, {batch, axes * (int64_t)sizeof *batch}},
                             .bytes = irr_linear_panel_bytes(linear),
                             .parts = linear->matrices * panels_of(linear),
                             .fill = fill_panels,
                             .argument = &(packing){.linear = linear, .offset = offset}};
    return irr_constant_pack(node, source, &how, &linear->panels);
}

typedef struct pairing {
    const irr_product *product;
    const irr_gemm_kernels *kernels;
} pairing;

static void produce_panel(const void *argument, const void *source, irr_type type, int64_t panel,
                          const irr_panel_sink *sink) {
    const pairing *job = argument;
    const irr_product *product = job->product;
    const int64_t column = panel * job->kernels->panel;
    irr_panel_sink_put_all(
        sink, 0,
        (irr_gemm_source){.source = (const char *)source + column * product->b.column * irr_type_size(type),
                          .source_is_f16 = type == IRR_F16,
                          .depth = product->depth,
                          .columns = irr_gemm_panel_start(job->kernels, product->columns, panel + 1) - column,
                          .depth_stride = product->b.row,
                          .column_stride = product->b.column});
}

irr_status irr_linear_plan_pairs(irr_linear *linear, irr_node *node, const irr_product *product,
                                 const irr_paired_weights *paired, irr_value *weights) {
    irr_product coded = *product;
    coded.depth = paired->form.pairs;
    coded.a = (irr_matrices){.row = paired->form.stride, .column = 1};
    irr_linear_plan(linear, node, &coded);
    linear->paired = *paired;
    irr_pair_packer packer = {paired,         irr_count(weights),
                              product->depth, product->b.row,
                              produce_panel,  .argument = &(pairing){product, linear->kernels}};
    const int64_t sizes[] = {product->depth, product->columns, product->b.row, product->b.column};
    irr_packing how = irr_paired_packing(&packer);
    how.format[0] = (irr_piece){sizes, sizeof sizes};
    IRR_TRY(irr_constant_pack(node, irr_stored_floats(weights), &how, (const void **)&linear->paired.packed));
    linear->panels = linear->paired.packed + irr_paired_panel(paired, 0, 0);
    return IRR_OK;
}

static void pack_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const packing *job = argument;
    fill_panels(job, job->source, IRR_F32, job->panels, begin, end);
}

void irr_linear_pack(const irr_linear *linear, const irr_call *call, const float *b, float *panels) {
    irr_parallel(call, linear->matrices * panels_of(linear), 8 * (double)linear->product.depth, pack_range,
                 &(packing){.linear = linear, .source = b, .panels = panels});
}

/* ---- Running ---- */

irr_epilogue_rows irr_linear_results(const irr_product *product, const irr_linear_operands *operands,
                                     int64_t item, int64_t row, int64_t rows, int64_t column,
                                     int64_t columns) {
    const int64_t offset = irr_matrix_offset(&product->batch, &product->c, item) + column;
    float *c = operands->c + offset + row * product->c.row;
    return (irr_epilogue_rows){
        .src = c,
        .src_stride = product->c.row,
        .dst = c,
        .dst_stride = product->c.row,
        .residual = operands->residual ? operands->residual + offset + row * operands->residual_stride : NULL,
        .residual_stride = operands->residual_stride,
        .rows = rows,
        .length = columns,
        .channel = column};
}

typedef struct job {
    const irr_linear *linear;
    const irr_linear_operands *operands;
    /* The epilogue, shared out. Chunks after the first add to c as to an early residual. */
    irr_epilogue first, middle, last;
    bool finishes_apart;
} job;

typedef struct task {
    const float *a;
    const char *b; /* the item's panels */
    irr_epilogue_rows results;
    int64_t panels[2], row;
} task;

/* Some depth of one panel. */
typedef struct piece {
    int64_t column, columns, depth, elements;
    const char *data;
} piece;

static int64_t column_bytes(const irr_linear *linear) {
    return linear->product.depth * (linear->half ? 2 : 4) *
           (linear->paired.kernels ? linear->paired.form.b_terms : 1);
}

static piece piece_at(const irr_linear *linear, const task *work, int64_t panel, int64_t k) {
    const irr_product *product = &linear->product;
    const int64_t column = irr_gemm_panel_start(linear->kernels, product->columns, panel);
    const int64_t columns = irr_gemm_panel_start(linear->kernels, product->columns, panel + 1) - column;
    const int64_t width = irr_gemm_padded(linear->kernels, columns),
                  depth = irr_min(linear->chunk, product->depth - k);
    return (piece){column, columns, depth, depth * width,
                   work->b + column * column_bytes(linear) + k * width * (linear->half ? 2 : 4)};
}

static void multiply(const job *job, const task *work, const irr_gemm *product) {
    const irr_paired_weights *paired = &job->linear->paired;
    if (paired->kernels)
        paired->kernels->multiply(
            product,
            &(irr_pair_rows){.form = &paired->form,
                             .end = product->rows,
                             .codes = (irr_pair *)product->a,
                             .pairs = product->depth,
                             .column_scales = paired->packed + irr_paired_scales(paired, 0, product->channel),
                             .row_scales = job->operands->row_scales + work->row});
    else
        job->linear->kernels->multiply(product);
}

static void multiply_piece(const job *job, const task *work, int64_t panel, int64_t k, float *scratch) {
    const irr_linear *linear = job->linear;
    const piece now = piece_at(linear, work, panel, k);
    const bool ends = k + now.depth == linear->product.depth;
    const piece next = panel + 1 < work->panels[1] ? piece_at(linear, work, panel + 1, k)
                       : ends                      ? piece_at(linear, work, panel + 1, 0)
                                                   : piece_at(linear, work, work->panels[0], k + now.depth);
    if (linear->half)
        IRR_KERNELS_FOR(irr_copy_kernels, irr_node_features(linear->node))
            ->widen_f16((const uint16_t *)now.data, scratch, now.elements);
    const int64_t across = now.column - work->results.channel;
    const float *residual = k ? work->results.dst : work->results.residual;
    multiply(job, work,
             &(irr_gemm){.rows = work->results.rows,
                         .columns = now.columns,
                         .taps = 1,
                         .depth = now.depth,
                         .a = work->a + k,
                         .a_stride = linear->product.a.row,
                         .b = linear->half ? (const void *)scratch : now.data,
                         .c = work->results.dst + across,
                         .c_stride = work->results.dst_stride,
                         .upcoming = next.data,
                         .upcoming_bytes = next.elements * (column_bytes(linear) / linear->product.depth),
                         .epilogue = !k     ? &job->first
                                     : ends ? &job->last
                                            : &job->middle,
                         .channel = now.column,
                         .residual = residual ? residual + across : NULL,
                         .residual_stride = k ? work->results.dst_stride : work->results.residual_stride});
}

/* Few rows read each weight as it arrives, so nothing has to stay cached. */
static void multiply_whole(const job *job, const task *work) {
    const irr_linear *linear = job->linear;
    const irr_epilogue_rows *results = &work->results;
    multiply(job, work,
             &(irr_gemm){.rows = results->rows,
                         .columns = results->length,
                         .taps = 1,
                         .depth = linear->product.depth,
                         .a = work->a,
                         .a_stride = linear->product.a.row,
                         .b = work->b + results->channel * column_bytes(linear),
                         .b_is_f16 = linear->half,
                         .c = results->dst,
                         .c_stride = results->dst_stride,
                         .epilogue = &job->first,
                         .channel = results->channel,
                         .residual = results->residual,
                         .residual_stride = results->residual_stride});
}

static task task_at(const job *job, int64_t index) {
    const irr_linear *linear = job->linear;
    const irr_product *product = &linear->product;
    const int64_t strips = strips_of(linear), item = index / strips / linear->blocks,
                  block = index / strips % linear->blocks;
    const int64_t row = product->rows * block / linear->blocks,
                  rows = product->rows * (block + 1) / linear->blocks - row;
    const int64_t first = index % strips * linear->strip,
                  past = irr_min(first + linear->strip, panels_of(linear));
    const int64_t column = first * linear->kernels->panel,
                  columns = irr_gemm_panel_start(linear->kernels, product->columns, past) - column;
    return (task){job->operands->a + irr_matrix_offset(&product->batch, &product->a, item) +
                      row * product->a.row,
                  (const char *)job->operands->panels +
                      irr_matrix_offset(&product->batch, &linear->packed, item) * (linear->half ? 2 : 4),
                  irr_linear_results(product, job->operands, item, row, rows, column, columns),
                  {first, past},
                  row};
}

static void run_tasks(void *argument, int64_t begin, int64_t end, void *scratch) {
    const job *job = argument;
    const irr_linear *linear = job->linear;
    for (int64_t index = begin; index < end; index++) {
        const task work = task_at(job, index);
        if (linear->product.rows <= WIDENING_ROWS)
            multiply_whole(job, &work);
        else
            for (int64_t k = 0; k < linear->product.depth; k += linear->chunk)
                for (int64_t panel = work.panels[0]; panel < work.panels[1]; panel++)
                    multiply_piece(job, &work, panel, k, scratch);
        if (job->finishes_apart)
            IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(linear->node))
                ->pixels(job->operands->epilogue, &work.results);
    }
}

void irr_linear_run(const irr_linear *linear, const irr_call *call, const irr_linear_operands *operands) {
    const irr_epilogue *steps = operands->epilogue, adding = {.residual = IRR_RESIDUAL_EARLY};
    const bool chunked = linear->chunk < linear->product.depth;
    job job = {.linear = linear,
               .operands = operands,
               .middle = adding,
               .last = adding,
               .finishes_apart = steps->gain || (chunked && steps->residual == IRR_RESIDUAL_LATE)};
    if (!job.finishes_apart && chunked) {
        job.first = (irr_epilogue){.bias = steps->bias, .residual = steps->residual};
        job.last = *steps;
        job.last.bias = NULL;
        job.last.residual = IRR_RESIDUAL_EARLY;
    } else if (!job.finishes_apart) {
        job.first = *steps;
    }
    const int64_t tasks = irr_batch_count(&linear->product.batch) * linear->blocks * strips_of(linear);
    irr_parallel(call, tasks, irr_linear_cost(linear->node, &linear->product) / (double)tasks, run_tasks,
                 &job);
}
