/* Packs the right-hand matrices of an irr_linear, at planning or at each run. */
#include "layers/product/linear.h"
#include <string.h>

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
    const irr_panel_kernels *kernels = irr_panel_kernels_for(job->linear->isa);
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
                        irr_panel_kernels_for(linear->isa)->width * (linear->half ? 2 : 4));
}

irr_status irr_linear_pack_constant(irr_linear *linear, irr_node *node, irr_value *weights, int64_t offset) {
    const irr_product *product = &linear->product;
    /* The portable kernels convert f16 slowly. */
    linear->half = irr_constant_is_f16(weights) && linear->isa != IRR_ISA_PORTABLE;
    const int64_t format[] = {irr_panel_kernels_for(linear->isa)->width,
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
