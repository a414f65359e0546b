/* A task is a block of rows times a group of columns. Its sums build up in scratch, where they stay in the
 * cache, and the epilogue takes them from there to their place. */
#include "layers/product/linear.h"
#include "runtime/base/pool.h"
#include <string.h>

enum {
    MOST_BLOCK_ROWS = 264,
    LEAST_BLOCK_ROWS = 4 * IRR_PANEL_TILE_ROWS,
    STRASSEN_PRODUCTS = 7,
};

/* The depth that is summed at a time: equal parts, as few as fit the kernels. */
static int64_t chunk_of(const irr_panel_kernels *kernels, int64_t depth) {
    return irr_round_up(irr_ceil_div(depth, irr_ceil_div(depth, kernels->depth)), 16);
}

/* ---- Planning ---- */

bool irr_strassen_applies(const irr_product *product, irr_isa isa) {
    return product->rows >= 2 * (int64_t)IRR_PANEL_TILE_ROWS && product->depth % 2 == 0 &&
           irr_ceil_div(product->columns, irr_panel_kernels_for(isa)->width) % 2 == 0;
}

double irr_linear_cost(const irr_product *product, irr_isa isa, bool strassen) {
    const double rows = (double)product->rows, depth = (double)product->depth;
    const double columns = (double)irr_round_up(product->columns, irr_panel_kernels_for(isa)->width);
    /* In cycles per vector: two multiply-adds a cycle, and a pass over each matrix. */
    double cycles = rows * columns * depth / 2 + depth * columns + 2 * rows * columns;
    if (strassen)
        cycles += 3 * rows * depth + 1.5 * depth * columns + 2 * rows * columns - rows * columns * depth / 16;
    return cycles * (double)irr_batch_count(&product->batch) / irr_isa_lanes(isa);
}

/* Blocks are as tall as the cache allows, unless the threads then lack tasks. Where rows are cut does not
 * change the results. */
static void plan_blocks(irr_linear *linear, int64_t threads) {
    const irr_product *product = &linear->product;
    const int64_t groups = irr_ceil_div(product->columns, irr_panel_kernels_for(linear->isa)->group);
    const int64_t wanted = irr_ceil_div(2 * threads - 1, groups), items = irr_batch_count(&product->batch);
    linear->blocks = irr_max(irr_ceil_div(product->rows, MOST_BLOCK_ROWS),
                             irr_min(irr_ceil_div(wanted, items), product->rows / LEAST_BLOCK_ROWS));
    linear->block_rows = 2 * irr_ceil_div(irr_ceil_div(product->rows, 2), linear->blocks);
    linear->together = linear->strassen ? irr_min(wanted, items * linear->blocks) : items * linear->blocks;
}

static int64_t sums_per_block(const irr_linear *linear) {
    return irr_size_mul(STRASSEN_PRODUCTS * linear->block_rows / 2, linear->product.depth / 2);
}

void irr_linear_plan(irr_linear *linear, irr_node *node, const irr_product *product, bool strassen) {
    *linear = (irr_linear){.product = *product, .isa = irr_node_isa(node), .strassen = strassen};
    const irr_panel_kernels *kernels = irr_panel_kernels_for(linear->isa);
    linear->panel_count = irr_ceil_div(product->columns, kernels->width);
    for (int axis = product->batch.rank - 1; axis >= 0; axis--) {
        if (product->b.batch[axis]) {
            linear->packed.batch[axis] = irr_size_mul(linear->panel_count, product->depth * kernels->width);
            linear->panel_count *= product->batch.dims[axis];
        }
    }
    plan_blocks(linear, irr_pool_threads(node->graph->context->pool));
    const int64_t scratch = linear->block_rows * kernels->group + kernels->depth * kernels->width;
    node->scratch_bytes = irr_max(node->scratch_bytes, scratch * (int64_t)sizeof(float));
    if (strassen) { /* a row of zeros, and the sums of the blocks in hand */
        const int64_t floats = irr_size_add(irr_round_up(product->depth, 16),
                                            irr_size_mul(linear->together, sums_per_block(linear)));
        node->work_bytes = irr_max(node->work_bytes, irr_size_mul(floats, sizeof(float)));
    }
}

/* ---- Running ---- */

void irr_panels_multiply(const irr_panel_kernels *kernels, irr_panel_product block, int64_t columns) {
    const int64_t depth = block.depth, chunk = chunk_of(kernels, depth), width = kernels->width;
    const float *a = block.a;
    for (int64_t k = 0; k < depth; k += chunk) {
        block.a = a + k;
        block.depth = irr_min(chunk, depth - k);
        block.overwrite_first = k == 0;
        for (int64_t column = 0; column < columns; column += width) {
            block.b_terms.first = column * depth + k * width;
            block.next_terms.first = block.b_terms.first + depth * width;
            if (column + width >= columns)
                block.next_terms.first = k + chunk < depth ? (k + chunk) * width : (column + width) * depth;
            block.c_terms.first = column;
            kernels->multiply(&block);
        }
    }
}

/* The quarters of a matrix: 0 and 1 above 2 and 3. For b, they are the two halves of a chunk of depth in two
 * panels side by side; for c, even and odd rows of those two panels. */
typedef struct quarters {
    int first, second, sign;
} quarters;

/* kernels->strassen_sums has the left-hand factors. */
static const struct {
    quarters b, c;
    bool starts_first, starts_second; /* no earlier product goes to that quarter of c */
} strassen_products[STRASSEN_PRODUCTS] = {
    {{0, 3, 1}, {0, 3, 1}, true, true},    {{0, 0, 0}, {2, 3, -1}, true, false},
    {{1, 3, -1}, {1, 3, 1}, true, false},  {{2, 0, -1}, {0, 2, 1}, false, false},
    {{3, 0, 0}, {1, 0, -1}, false, false}, {{0, 1, 1}, {3, 0, 0}, false, false},
    {{2, 3, 1}, {0, 0, 0}, false, false},
};

static irr_terms place(quarters which, int64_t start, int64_t down, int64_t across) {
    return (irr_terms){start + which.first / 2 * down + which.first % 2 * across,
                       start + which.second / 2 * down + which.second % 2 * across, which.sign};
}

/* As irr_panels_multiply(), with the sums of the rows in block.a. */
static void strassen_multiply(const irr_panel_kernels *kernels, irr_panel_product block, int64_t columns) {
    const int64_t depth = block.depth, chunk = 2 * chunk_of(kernels, depth / 2), width = kernels->width;
    const int64_t c_stride = block.c_stride, panel = depth * width;
    block.rows = irr_ceil_div(block.rows, 2);
    block.c_stride *= 2;
    for (int64_t k = 0; k < depth; k += chunk) {
        block.depth = block.a_stride = irr_min(chunk, depth - k) / 2;
        const int64_t down = block.depth * width;
        for (int i = 0; i < STRASSEN_PRODUCTS; i++, block.a += block.rows * block.depth) {
            const int next = (i + 1) % STRASSEN_PRODUCTS;
            block.overwrite_first = k == 0 && strassen_products[i].starts_first;
            block.overwrite_second = k == 0 && strassen_products[i].starts_second;
            for (int64_t column = 0; column < columns; column += 2 * width) {
                const int64_t start = column * depth + k * width;
                const int64_t restart = next                ? k * width
                                        : k + chunk < depth ? (k + chunk) * width
                                                            : column * depth + 2 * panel;
                block.b_terms = place(strassen_products[i].b, start, down, panel);
                block.next_terms = column + 2 * width < columns
                                       ? place(strassen_products[i].b, start + 2 * panel, down, panel)
                                       : place(strassen_products[next].b, restart, down, panel);
                block.c_terms = place(strassen_products[i].c, column, c_stride, width);
                kernels->multiply(&block);
            }
        }
    }
}

typedef struct job {
    const irr_linear *linear;
    const irr_panel_kernels *kernels;
    const irr_linear_operands *operands;
    int64_t groups;
    int64_t first_block; /* of those in hand, counted through the batch */
    float *zeros, *sums; /* for Strassen's method */
} job;

/* A block of rows of one item, which starts at an even one. */
typedef struct block {
    int64_t item, row, rows;
    const float *a;
} block;

static block block_at(const job *job, int64_t in_hand) {
    const irr_product *product = &job->linear->product;
    const int64_t blocks = job->linear->blocks, pairs = irr_ceil_div(product->rows, 2);
    const int64_t item = (job->first_block + in_hand) / blocks, index = (job->first_block + in_hand) % blocks;
    const int64_t row = pairs * index / blocks * 2,
                  end = irr_min(pairs * (index + 1) / blocks * 2, product->rows);
    return (block){item, row, end - row,
                   job->operands->a + irr_matrix_offset(&product->batch, &product->a, item) +
                       row * product->a.row};
}

static void sum_row_pairs(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const job *job = argument;
    const irr_linear *linear = job->linear;
    const int64_t depth = linear->product.depth, chunk = 2 * chunk_of(job->kernels, depth / 2);
    for (int64_t index = begin; index < end; index++) {
        const int64_t in_hand = index / (linear->block_rows / 2), pair = index % (linear->block_rows / 2);
        const block rows = block_at(job, in_hand);
        const int64_t pairs = irr_ceil_div(rows.rows, 2);
        if (pair == pairs)
            continue;
        const float *upper = rows.a + 2 * pair * linear->product.a.row;
        const float *lower = 2 * pair + 1 < rows.rows ? upper + linear->product.a.row : job->zeros;
        float *sums = job->sums + in_hand * sums_per_block(linear);
        for (int64_t k = 0; k < depth; k += chunk, sums += STRASSEN_PRODUCTS * pairs * chunk / 2) {
            const int64_t length = irr_min(chunk, depth - k) / 2;
            job->kernels->strassen_sums(upper + k, lower + k, length, sums + pair * length, pairs * length);
        }
    }
}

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

static void run_task(const job *job, int64_t in_hand, int64_t column, float *scratch) {
    const block rows = block_at(job, in_hand);
    const irr_linear *linear = job->linear;
    const irr_product *product = &linear->product;
    const irr_panel_kernels *kernels = job->kernels;
    const irr_linear_operands *operands = job->operands;
    const int64_t columns = irr_min(kernels->group, product->columns - column);
    const int64_t b =
        irr_matrix_offset(&product->batch, &linear->packed, rows.item) + column * product->depth;
    irr_panel_product whole = {.a = rows.a,
                               .a_stride = product->a.row,
                               .rows = rows.rows,
                               .depth = product->depth,
                               .b = (const char *)operands->panels + b * (linear->half ? 2 : 4),
                               .half = linear->half,
                               .formed = scratch + linear->block_rows * kernels->group,
                               .c = scratch,
                               .c_stride = kernels->group};
    if (linear->strassen) {
        whole.a = job->sums + in_hand * sums_per_block(linear);
        strassen_multiply(kernels, whole, columns);
    } else if (rows.rows == 1 && columns == kernels->group) {
        kernels->vector(whole.a, whole.depth, whole.b, whole.half, scratch);
    } else {
        irr_panels_multiply(kernels, whole, columns);
    }

    irr_epilogue_rows results =
        irr_linear_results(product, operands, rows.item, rows.row, rows.rows, column, columns);
    results.src = scratch;
    results.src_stride = kernels->group;
    IRR_KERNELS_FOR(irr_epilogue_kernels, linear->isa)->pixels(operands->epilogue, &results);
}

static void run_tasks(void *argument, int64_t begin, int64_t end, void *scratch) {
    const job *job = argument;
    for (int64_t task = begin; task < end; task++)
        run_task(job, task / job->groups, task % job->groups * job->kernels->group, scratch);
}

void irr_linear_run(const irr_linear *linear, const irr_call *call, const irr_linear_operands *operands) {
    const irr_product *product = &linear->product;
    job job = {.linear = linear, .kernels = irr_panel_kernels_for(linear->isa), .operands = operands};
    job.groups = irr_ceil_div(product->columns, job.kernels->group);
    if (linear->strassen) {
        job.zeros = memset(call->work, 0, (size_t)product->depth * sizeof(float));
        job.sums = job.zeros + irr_round_up(product->depth, 16);
    }
    const int64_t all_blocks = irr_batch_count(&product->batch) * linear->blocks;
    const double cycles = irr_linear_cost(product, linear->isa, false) / (double)(all_blocks * job.groups);
    for (; job.first_block < all_blocks; job.first_block += linear->together) {
        const int64_t count = irr_min(linear->together, all_blocks - job.first_block);
        if (linear->strassen)
            irr_parallel(call, count * linear->block_rows / 2, (double)product->depth, sum_row_pairs, &job);
        irr_parallel(call, count * job.groups, cycles, run_tasks, &job);
    }
}
