#include "layers/sequence/byte_scores.h"
#include "layers/common/scratch.h"
#include "layers/kernels/integer/product.h"
#include <string.h>

enum { WIDTH = IRR_SUMS_WIDTH, CHUNK = 48, ROW_BYTES = WIDTH * sizeof(int32_t) };

struct irr_byte_scores {
    const irr_byte_product_kernels *products;
    const irr_requantize_kernels *passes;
    int64_t steps;
    int32_t *offsets;
    uint16_t *order;
    float query_zeros[WIDTH], ones[WIDTH], nothing[WIDTH];
    int32_t no_sums[WIDTH];
    int64_t panel, sums, rows, key_sums; /* in the scratch */
};

irr_status irr_byte_scores_prepare(irr_node *node, int64_t *scratch_bytes, const irr_byte_scores **plan) {
    const irr_attention *attention = node->params;
    irr_byte_scores *self = IRR_NEW(node->graph->region, irr_byte_scores, 1);
    IRR_ALLOCATED(*plan = self);
    self->products = IRR_DOT_KERNELS_FOR(irr_byte_product_kernels, irr_node_features(node));
    self->passes = IRR_KERNELS_FOR(irr_requantize_kernels, irr_node_features(node));
    self->steps = attention->depth / 4;
    IRR_ALLOCATED(self->offsets = IRR_NEW(node->graph->region, int32_t, self->steps));
    IRR_ALLOCATED(self->order = IRR_NEW(node->graph->region, uint16_t, self->steps));
    for (int32_t step = 0; step < self->steps; step++) {
        self->offsets[step] = 4 * step;
        self->order[step] = (uint16_t)step;
    }
    for (int i = 0; i < WIDTH; i++) {
        self->query_zeros[i] = attention->query_zero + INT8_MIN;
        self->ones[i] = 1;
    }
    self->panel = irr_claim_bytes(scratch_bytes, irr_size_mul(self->steps, ROW_BYTES));
    self->sums = irr_claim_bytes(scratch_bytes, irr_size_mul(CHUNK, ROW_BYTES));
    self->rows = irr_claim_bytes(scratch_bytes, irr_size_mul(attention->keys, sizeof(void *)));
    self->key_sums = irr_claim_bytes(scratch_bytes, irr_size_mul(attention->keys, sizeof(int32_t)));
    return IRR_OK;
}

static const uint8_t *codes_of(const irr_call *call, int port, int64_t item, int64_t row) {
    return (const uint8_t *)call->in[port] + irr_attention_offset(call->node->params, port, item, row);
}

/* No step is taken to be easy. */
static irr_byte_product product_for(const irr_byte_scores *plan, char *scratch, int64_t vectors) {
    return (irr_byte_product){.offsets = plan->offsets,
                              .steps = plan->steps,
                              .vectors = (int)vectors,
                              .weights = (const int8_t *)scratch + plan->panel,
                              .column_sums = plan->no_sums,
                              .order = plan->order,
                              .ahead = scratch,
                              .sums = (int32_t *)(scratch + plan->sums)};
}

/* Queries with a zero point need the sum of each key's codes, here less a constant. */
void irr_byte_scores_start(const irr_call *call, const irr_byte_scores *plan, int64_t item, void *scratch) {
    const irr_attention *attention = call->node->params;
    const uint8_t **rows = (const uint8_t **)((char *)scratch + plan->rows),
                  *keys = codes_of(call, IRR_ATTENTION_KEY, item, 0);
    for (int64_t key = 0; key < attention->keys; key++)
        rows[key] = keys + key * attention->in[IRR_ATTENTION_KEY].row;
    if (plan->query_zeros[0] == 0)
        return;
    memset((char *)scratch + plan->panel, 1, (size_t)(attention->depth * irr_node_lanes(call->node)));
    irr_byte_product product = product_for(plan, scratch, 1);
    for (int64_t first = 0; first < attention->keys; first += CHUNK) {
        product.rows = rows + first;
        product.row_count = irr_min(CHUNK, attention->keys - first);
        plan->products->multiply(&product);
        for (int64_t key = 0; key < product.row_count; key++)
            ((int32_t *)((char *)scratch + plan->key_sums))[first + key] = product.sums[key * WIDTH];
    }
}

static void pack_queries(const uint8_t *queries, int64_t stride, int64_t count, int64_t steps,
                         int64_t columns, uint32_t *panel) {
    for (int64_t query = 0; query < columns; query++)
        for (int64_t step = 0; step < steps; step++) {
            uint32_t codes;
            memcpy(&codes, queries + (query < count ? query * stride : 0) + 4 * step, sizeof codes);
            panel[step * columns + query] = codes ^ 0x80808080U;
        }
}

static void score_panel(const irr_call *call, const irr_byte_scores *plan, const irr_score_block *block,
                        const irr_pass *pass, int64_t column, int64_t columns, char *scratch) {
    const irr_attention *attention = call->node->params;
    pack_queries(codes_of(call, IRR_ATTENTION_QUERY, block->item, block->first + column),
                 attention->in[IRR_ATTENTION_QUERY].row, block->count - column, plan->steps, columns,
                 (uint32_t *)(scratch + plan->panel));
    irr_byte_product product = product_for(plan, scratch, columns / irr_node_lanes(call->node));
    const bool shifted = plan->query_zeros[0] != 0;
    for (int64_t first = 0; first < block->keys; first += CHUNK) {
        const irr_held_rows dst = {(char *)(block->scores + first * block->width + column),
                                   block->width * (int64_t)sizeof(float), IRR_HELD_FLOATS};
        product.rows = (const uint8_t **)(scratch + plan->rows) + first;
        product.row_count = irr_min(CHUNK, block->keys - first);
        if (!shifted && !block->mask)
            product.early = (irr_early_pass){pass, 0, columns, dst, dst};
        plan->products->multiply(&product);
        if (product.early.pass)
            continue;
        if (shifted)
            plan->passes->subtract_zeros(product.sums, product.row_count, columns,
                                         (const int32_t *)(scratch + plan->key_sums) + first,
                                         plan->query_zeros);
        irr_pass_rows rows = {{(char *)product.sums, ROW_BYTES, shifted ? IRR_HELD_FLOATS : IRR_HELD_SUMS},
                              .dst = dst,
                              .rows = product.row_count,
                              .columns = columns};
        if (block->mask)
            rows.operand = (irr_held_rows){(char *)(block->mask + first * block->mask_stride + column),
                                           block->mask_stride * (int64_t)sizeof(float), IRR_HELD_FLOATS};
        plan->passes->pass(pass, &rows);
    }
}

void irr_byte_scores_compute(const irr_call *call, const irr_byte_scores *plan, const irr_score_block *block,
                             void *scratch) {
    _Alignas(IRR_ALIGNMENT) float gains[WIDTH];
    const float gain = irr_attention_scale(call) * ((const irr_attention *)call->node->params)->code_scale;
    for (int i = 0; i < WIDTH; i++)
        gains[i] = gain;
    const irr_pass pass = {gains, (float *)plan->nothing, (float *)plan->ones,
                           .combination = block->mask ? IRR_COMBINE_ADD : IRR_COMBINE_NOTHING};
    const int64_t most = (int64_t)plan->products->most_vectors * irr_node_lanes(call->node);
    for (int64_t column = 0; column < block->width; column += most)
        score_panel(call, plan, block, &pass, column, irr_min(most, block->width - column), scratch);
}
