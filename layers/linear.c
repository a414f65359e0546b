/* A task is a block of rows times a group of columns. Its sums build up in scratch, where they stay in the
 * cache, and the epilogue takes them from there to their place. */
#include "layers/linear.h"
#include <string.h>

enum {
    MOST_BLOCK_ROWS = 264,
    STRASSEN_PRODUCTS = 7,
};

static const irr_panel_kernels *kernels_for(irr_isa isa) {
    return IRR_KERNELS_FOR(irr_panel_kernels, isa);
}

/* The size of the fewest equal parts of at most `most`, as a multiple of `multiple`. */
static int64_t equal_part(int64_t total, int64_t most, int64_t multiple) {
    return irr_round_up(irr_ceil_div(total, irr_ceil_div(total, most)), multiple);
}

int64_t irr_panel_chunk(const irr_panel_kernels *kernels, int64_t depth) {
    return equal_part(depth, kernels->depth, 16);
}

/* ---- Planning ---- */

bool irr_strassen_applies(const irr_product *product, irr_isa isa) {
    return product->rows >= 2 * (int64_t)IRR_PANEL_TILE_ROWS && product->depth % 2 == 0 &&
           irr_ceil_div(product->columns, kernels_for(isa)->width) % 2 == 0;
}

double irr_linear_cost(const irr_product *product, irr_isa isa, bool strassen) {
    const double rows = (double)product->rows, depth = (double)product->depth;
    const double columns = (double)irr_round_up(product->columns, kernels_for(isa)->width);
    /* In cycles per vector: two multiply-adds a cycle, and a pass over each matrix. */
    double cycles = rows * columns * depth / 2 + depth * columns + 2 * rows * columns;
    if (strassen)
        cycles += 3 * rows * depth + 1.5 * depth * columns + 2 * rows * columns - rows * columns * depth / 16;
    return cycles * (double)irr_batch_count(&product->batch) / irr_isa_lanes(isa);
}

void irr_linear_plan(irr_linear *linear, irr_node *node, const irr_product *product, bool strassen) {
    *linear = (irr_linear){.product = *product, .isa = irr_node_isa(node), .strassen = strassen};
    const irr_panel_kernels *kernels = kernels_for(linear->isa);
    linear->panel_count = irr_ceil_div(product->columns, kernels->width);
    for (int axis = product->batch.rank - 1; axis >= 0; axis--) {
        if (product->b.batch[axis]) {
            linear->packed.batch[axis] = irr_size_mul(linear->panel_count, product->depth * kernels->width);
            linear->panel_count *= product->batch.dims[axis];
        }
    }
    linear->block_rows = equal_part(product->rows, MOST_BLOCK_ROWS, 2);
    const int64_t scratch = linear->block_rows * kernels->group + kernels->depth * kernels->width;
    node->scratch_bytes = irr_max(node->scratch_bytes, scratch * (int64_t)sizeof(float));
    if (strassen) /* the sums of a block of rows, and a row of zeros */
        node->work_bytes = irr_max(node->work_bytes,
                                   irr_size_mul(product->depth, STRASSEN_PRODUCTS * linear->block_rows + 4));
}

/* ---- Packing ---- */

typedef struct packing {
    const irr_linear *linear;
    int64_t offset;
    const float *source;
    float *panels;
} packing;

static void pack_halves(const uint16_t *src, const irr_matrices *strides, int64_t depth, int64_t columns,
                        int64_t width, uint16_t *panel) {
    const int64_t step = strides->column;
    columns = irr_min(columns, width);
    if (columns < width)
        memset(panel, 0, (size_t)(depth * width) * sizeof *panel);
    for (int64_t k = 0; k < depth; k++, src += strides->row, panel += width)
#pragma GCC unroll 8
        for (int64_t j = 0; j < columns; j++)
            panel[j] = src[j * step];
}

static void fill_panels(const void *argument, const void *source, irr_type type, void *packed, int64_t begin,
                        int64_t end) {
    const packing *job = argument;
    const irr_product *product = &job->linear->product;
    const irr_panel_kernels *kernels = kernels_for(job->linear->isa);
    const int64_t per_matrix = irr_ceil_div(product->columns, kernels->width);
    irr_batch distinct = product->batch;
    for (int axis = 0; axis < distinct.rank; axis++)
        distinct.dims[axis] = product->b.batch[axis] ? distinct.dims[axis] : 1;
    for (int64_t panel = begin; panel < end; panel++) {
        const int64_t column = panel % per_matrix * kernels->width,
                      to = panel * product->depth * kernels->width;
        const int64_t from = job->offset + irr_matrix_offset(&distinct, &product->b, panel / per_matrix) +
                             column * product->b.column;
        if (type == IRR_F16)
            pack_halves((const uint16_t *)source + from, &product->b, product->depth,
                        product->columns - column, kernels->width, (uint16_t *)packed + to);
        else
            kernels->pack((const float *)source + from, product->b.row, product->b.column, product->depth,
                          product->columns - column, (float *)packed + to);
    }
}

int64_t irr_linear_panel_bytes(const irr_linear *linear) {
    return irr_size_mul(irr_size_mul(linear->panel_count, linear->product.depth),
                        kernels_for(linear->isa)->width * (linear->half ? 2 : 4));
}

irr_status irr_linear_pack_constant(irr_linear *linear, irr_node *node, irr_value *weights, int64_t offset) {
    const irr_product *product = &linear->product;
    /* The portable kernels convert f16 slowly. */
    linear->half = irr_constant_is_f16(weights) && linear->isa != IRR_ISA_PORTABLE;
    const int64_t format[] = {kernels_for(linear->isa)->width,
                              linear->half,
                              offset,
                              product->depth,
                              product->columns,
                              product->b.row,
                              product->b.column,
                              linear->panel_count};
    uint64_t hash = irr_hash(irr_hash(0, "panels", 6), format, sizeof format);
    for (int axis = 0; axis < product->batch.rank; axis++)
        if (product->b.batch[axis])
            hash = irr_hash(hash, &product->b.batch[axis], sizeof(int64_t));
    const irr_packing how = {.format = hash,
                             .bytes = irr_linear_panel_bytes(linear),
                             .parts = linear->panel_count,
                             .fill = fill_panels,
                             .argument = &(packing){.linear = linear, .offset = offset},
                             .accepts_f16 = linear->half};
    return irr_constant_pack(node, weights, &how, &linear->panels);
}

static void pack_range(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const packing *job = argument;
    fill_panels(job, job->source, IRR_F32, job->panels, begin, end);
}

void irr_linear_pack(const irr_linear *linear, const irr_call *call, const float *b, float *panels) {
    irr_parallel(call, linear->panel_count, 8 * (double)linear->product.depth, pack_range,
                 &(packing){.linear = linear, .source = b, .panels = panels});
}

/* ---- Running ---- */

void irr_panels_multiply(const irr_panel_kernels *kernels, irr_panel_product block, int64_t columns) {
    const int64_t depth = block.depth, chunk = irr_panel_chunk(kernels, depth), width = kernels->width;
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
    const int64_t depth = block.depth, chunk = 2 * irr_panel_chunk(kernels, depth / 2),
                  width = kernels->width;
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
    int64_t blocks, groups; /* per item */
    int64_t first_block;    /* counted through the batch */
    float *sums, *zeros;    /* for Strassen's method */
} job;

/* A block of rows of one item. */
typedef struct block {
    int64_t item, row, rows;
    const float *a;
} block;

static block block_at(const job *job, int64_t index) {
    const irr_product *product = &job->linear->product;
    const int64_t item = index / job->blocks, row = index % job->blocks * job->linear->block_rows;
    return (block){item, row, irr_min(job->linear->block_rows, product->rows - row),
                   job->operands->a + irr_matrix_offset(&product->batch, &product->a, item) +
                       row * product->a.row};
}

static bool uses_strassen(const job *job, const block *block) {
    return job->linear->strassen && block->rows >= 2 * (int64_t)IRR_PANEL_TILE_ROWS;
}

static void sum_row_pairs(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const job *job = argument;
    const block rows = block_at(job, job->first_block);
    const int64_t depth = job->linear->product.depth, stride = job->linear->product.a.row;
    const int64_t chunk = 2 * irr_panel_chunk(job->kernels, depth / 2), pairs = irr_ceil_div(rows.rows, 2);
    for (int64_t pair = begin; pair < end; pair++) {
        const float *upper = rows.a + 2 * pair * stride,
                    *lower = 2 * pair + 1 < rows.rows ? upper + stride : job->zeros;
        for (int64_t k = 0; k < depth; k += chunk) {
            const int64_t length = irr_min(chunk, depth - k) / 2;
            job->kernels->strassen_sums(upper + k, lower + k, length,
                                        job->sums + STRASSEN_PRODUCTS * pairs * k / 2 + pair * length,
                                        pairs * length);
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

static void run_task(const job *job, const block *rows, int64_t column, float *scratch) {
    const irr_linear *linear = job->linear;
    const irr_product *product = &linear->product;
    const irr_panel_kernels *kernels = job->kernels;
    const irr_linear_operands *operands = job->operands;
    const int64_t columns = irr_min(kernels->group, product->columns - column);
    const int64_t b =
        irr_matrix_offset(&product->batch, &linear->packed, rows->item) + column * product->depth;
    irr_panel_product whole = {.a = rows->a,
                               .a_stride = product->a.row,
                               .rows = rows->rows,
                               .depth = product->depth,
                               .b = (const char *)operands->panels + b * (linear->half ? 2 : 4),
                               .half = linear->half,
                               .formed = scratch + linear->block_rows * kernels->group,
                               .c = scratch,
                               .c_stride = kernels->group};
    if (uses_strassen(job, rows)) {
        whole.a = job->sums;
        strassen_multiply(kernels, whole, columns);
    } else if (rows->rows == 1 && columns == kernels->group) {
        kernels->vector(whole.a, whole.depth, whole.b, whole.half, scratch);
    } else {
        irr_panels_multiply(kernels, whole, columns);
    }

    irr_epilogue_rows results =
        irr_linear_results(product, operands, rows->item, rows->row, rows->rows, column, columns);
    results.src = scratch;
    results.src_stride = kernels->group;
    IRR_KERNELS_FOR(irr_epilogue_kernels, linear->isa)->pixels(operands->epilogue, &results);
}

static void run_tasks(void *argument, int64_t begin, int64_t end, void *scratch) {
    const job *job = argument;
    for (int64_t task = begin; task < end; task++) {
        const block rows = block_at(job, job->first_block + task / job->groups);
        run_task(job, &rows, task % job->groups * job->kernels->group, scratch);
    }
}

void irr_linear_run(const irr_linear *linear, const irr_call *call, const irr_linear_operands *operands) {
    const irr_product *product = &linear->product;
    job job = {.linear = linear, .kernels = kernels_for(linear->isa), .operands = operands};
    job.blocks = irr_ceil_div(product->rows, linear->block_rows);
    job.groups = irr_ceil_div(product->columns, job.kernels->group);
    const int64_t all_blocks = irr_batch_count(&product->batch) * job.blocks;
    const double cycles = irr_linear_cost(product, linear->isa, false) / (double)(all_blocks * job.groups);
    if (!linear->strassen) {
        irr_parallel(call, all_blocks * job.groups, cycles, run_tasks, &job);
        return;
    }
    job.sums = call->work;
    job.zeros = job.sums + STRASSEN_PRODUCTS * linear->block_rows / 2 * (product->depth / 2);
    memset(job.zeros, 0, (size_t)product->depth * sizeof(float));
    for (; job.first_block < all_blocks; job.first_block++) {
        irr_parallel(call, irr_ceil_div(block_at(&job, job.first_block).rows, 2), (double)product->depth,
                     sum_row_pairs, &job);
        irr_parallel(call, job.groups, cycles, run_tasks, &job);
    }
}
