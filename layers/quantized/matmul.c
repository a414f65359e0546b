/* Each task packs one panel of `b`, and multiplies all the rows of `a` by it. The last step of a depth that
 * is not a multiple of four overlaps the one before, with weights of 0 there. */
#include "layers/quantized/matmul.h"
#include "layers/kernels/integer/pixels.h"
#include "layers/kernels/integer/product.h"
#include "layers/quantized/actions/passes.h"
#include <string.h>

enum {
    CHUNK = 48,
    WIDTH = IRR_SUMS_WIDTH,
    ROW_BYTES = WIDTH * sizeof(int32_t),
    SUMS_BYTES = CHUNK * ROW_BYTES
};

#define TOP_BITS 0x80808080U

typedef uint32_t words __attribute__((vector_size(16), aligned(4), may_alias));

typedef struct state {
    const irr_byte_product_kernels *kernels;
    const irr_passes *passes;
    int64_t steps, width, panels;
    int32_t *offsets;
    uint16_t *order;
    float b_zeros[WIDTH];
} state;

static irr_status prepare(irr_node *node) {
    const irr_byte_matmul *params = node->params;
    const irr_product *product = &params->product;
    state *self = node->state = IRR_NEW(node->graph->region, state, 1);
    IRR_ALLOCATED(self);
    self->kernels = IRR_DOT_KERNELS_FOR(irr_byte_product_kernels, irr_node_features(node));
    self->steps = irr_ceil_div(product->depth, 4);
    self->width = (int64_t)self->kernels->most_vectors * irr_node_lanes(node);
    self->panels = irr_ceil_div(product->columns, self->width);
    IRR_ALLOCATED(self->offsets = IRR_NEW(node->graph->region, int32_t, self->steps));
    IRR_ALLOCATED(self->order = IRR_NEW(node->graph->region, uint16_t, self->steps));
    for (int64_t step = 0; step < self->steps; step++) {
        self->offsets[step] = (int32_t)irr_min(4 * step, product->depth - 4);
        self->order[step] = (uint16_t)step;
    }
    for (int i = 0; i < WIDTH; i++)
        self->b_zeros[i] = params->b_zero + INT8_MIN;
    node->scratch_bytes = SUMS_BYTES + 2 * self->steps * ROW_BYTES;
    return irr_passes_prepare(node, &params->actions, product->columns, NULL, &self->passes);
}

/* The bytes of a step that the one before has not taken. */
static uint32_t own_bytes(const state *self, int64_t step) {
    return UINT32_MAX << 8 * (4 * step - self->offsets[step]);
}

static void pack(const irr_call *call, const uint8_t *b, int64_t columns, uint32_t *panel, int32_t *sums) {
    const state *self = call->node->state;
    const irr_matrices *strides = &((const irr_byte_matmul *)call->node->params)->product.b;
    const irr_byte_pixel_kernels *kernels =
        IRR_KERNELS_FOR(irr_byte_pixel_kernels, irr_node_features(call->node));
    const int64_t padded = irr_round_up(columns, irr_node_lanes(call->node));
    for (int64_t step = 0; step < self->steps; step++, panel += padded) {
        const uint8_t *src = b + self->offsets[step] * strides->row;
        if (strides->row > 1)
            kernels->interleave(src, strides->row, 4, columns, (uint8_t *)panel);
        for (int64_t c = 0; strides->row == 1 && c < columns; c++)
            memcpy(&panel[c], src + c * strides->column, sizeof *panel);
        const uint32_t own = own_bytes(self, step);
        for (int64_t c = 0; c < columns; c += 4) {
            words *weights = (words *)(panel + c);
            *weights = (*weights ^ TOP_BITS) & own;
            const words raised = *weights ^ TOP_BITS,
                        pairs = (raised & 0x00ff00ffU) + (raised >> 8 & 0x00ff00ffU);
            *(words *)(sums + c) += (pairs & UINT16_MAX) + (pairs >> 16) - 4 * 128;
        }
    }
}

/* A zero point in `b` needs the sums of the rows of `a`, which are their products with a column of ones. */
static void multiply_shifted(const irr_call *call, const irr_byte_product *product, int64_t columns,
                             const uint32_t *ones) {
    int32_t row_sums[CHUNK];
    const state *self = call->node->state;
    irr_byte_product summing = *product;
    const int32_t depth[WIDTH] = {(int32_t)((const irr_byte_matmul *)call->node->params)->product.depth};
    summing.vectors = 1;
    summing.weights = (const int8_t *)ones;
    summing.column_sums = depth;
    summing.easy_steps = self->steps;
    self->kernels->multiply(&summing);
    for (int64_t row = 0; row < product->row_count; row++)
        row_sums[row] = product->sums[row * WIDTH];
    self->kernels->multiply(product);
    IRR_KERNELS_FOR(irr_requantize_kernels, irr_node_features(call->node))
        ->subtract_zeros(product->sums, product->row_count, columns, row_sums, self->b_zeros);
}

static void multiply_panel(const irr_call *call, int64_t item, int64_t column, char *scratch) {
    const irr_byte_matmul *params = call->node->params;
    const irr_product *p = &params->product;
    const state *self = call->node->state;
    const int64_t columns = irr_min(self->width, p->columns - column), lanes = irr_node_lanes(call->node);
    const bool shifted = self->b_zeros[0] != 0;
    uint32_t *panel = (uint32_t *)(scratch + SUMS_BYTES), *ones = panel + self->steps * WIDTH;
    int32_t column_sums[WIDTH] = {0};
    pack(call,
         (const uint8_t *)call->in[1] + irr_matrix_offset(&p->batch, &p->b, item) + column * p->b.column,
         columns, panel, column_sums);
    for (int64_t step = 0; shifted && step < self->steps; step++)
        ones[step * lanes] = 0x01010101U & own_bytes(self, step);
    const uint8_t *a = (const uint8_t *)call->in[0] + irr_matrix_offset(&p->batch, &p->a, item), *rows[CHUNK];
    irr_byte_product product = {.rows = rows,
                                .offsets = self->offsets,
                                .steps = self->steps,
                                .zero = params->a_zero,
                                .vectors = (int)irr_ceil_div(columns, lanes),
                                .weights = (const int8_t *)panel,
                                .column_sums = column_sums,
                                .order = self->order,
                                .ahead = scratch,
                                .sums = (int32_t *)scratch};
    for (int64_t first = 0; first < p->rows; first += CHUNK) {
        product.row_count = irr_min(CHUNK, p->rows - first);
        for (int64_t row = 0; row < product.row_count; row++)
            rows[row] = a + (first + row) * p->a.row;
        const irr_pixels pixels = {item * p->rows + first, 1, product.row_count, column, columns};
        product.early.soon = irr_pixel_rows(call->node->out[0], call->out[0], p->columns, pixels);
        if (shifted)
            multiply_shifted(call, &product, columns, ones);
        else
            self->kernels->multiply(&product);
        irr_passes_apply(call, self->passes,
                         irr_sums_rows(scratch, shifted ? IRR_HELD_FLOATS : IRR_HELD_SUMS), pixels, scratch);
    }
}

static void run_panels(void *argument, int64_t begin, int64_t end, void *scratch) {
    const irr_call *call = argument;
    const state *self = call->node->state;
    for (int64_t task = begin; task < end; task++)
        multiply_panel(call, task / self->panels, task % self->panels * self->width, scratch);
}

static irr_status run(const irr_call *call) {
    const irr_byte_matmul *params = call->node->params;
    const int64_t tasks =
        irr_batch_count(&params->product.batch) * ((const state *)call->node->state)->panels;
    irr_parallel(call, tasks, call->node->choice->cost / (double)tasks, run_panels, (void *)call);
    return IRR_OK;
}

static void offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "packed", .prepare = prepare, .run = run};
    const double lanes = irr_node_lanes(node);
    const irr_work work = {.pair_products = node->flops / 8 / lanes,
                           .vector_steps = 4 * (double)irr_count(node->out[0]) / lanes,
                           .scalar_steps = (double)irr_count(node->in[1]),
                           .calls = 1};
    irr_offer_add(
        offers,
        irr_actions_offer(&((const irr_byte_matmul *)node->params)->actions,
                          (irr_offer){.impl = &impl, .arithmetic = IRR_I8, .cost = irr_cycles(node, work)}));
}

const irr_op irr_op_byte_matmul = {.type = "ByteMatMul",
                                   .params_size = sizeof(irr_byte_matmul),
                                   .flags = IRR_OP_ONLY_OFFERS,
                                   .offer = offer};
