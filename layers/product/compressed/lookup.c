#include "layers/product/compressed/lookup.h"
#include "layers/common/indices.h"
#include "layers/common/operands.h"
#include "layers/common/picking.h"
#include "layers/product/compressed/matrix.h"

enum { TABLE, INDICES };

static irr_status infer(irr_node *node) {
    irr_value *table = node->in[TABLE];
    int64_t dims[IRR_MAX_RANK + 1];
    IRR_REQUIRE(irr_compressed_describe(table, table->dims[0], table->dims[1], true, node->params),
                "the table is not compressed");
    const int rank = irr_append_dims(dims, 0, node->in[INDICES], 0, node->in[INDICES]->rank);
    return irr_value_set(node->out[0], IRR_F32, irr_append_dims(dims, rank, table, 1, 2), dims);
}

static irr_status prepare(irr_node *node) {
    return irr_compressed_pack(node, node->params);
}

static void look_up(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_compressed_matrix *table = call->node->params;
    for (int64_t i = begin; i < end; i++) {
        const int64_t row = irr_index_at(call, INDICES, i, table->columns);
        float *dst = (float *)call->out[0] + i * table->depth;
        if (row >= 0 && row < table->columns)
            irr_compressed_column(table, row, dst);
        else
            memset(dst, 0, (size_t)table->depth * sizeof *dst);
    }
}

/* From opset 8 on, an index out of range gives zeros. */
static irr_status run(const irr_call *call) {
    const irr_compressed_matrix *table = call->node->params;
    const int64_t count = irr_count(call->node->in[INDICES]);
    if (call->node->opset < 8)
        IRR_TRY(irr_check_indices(call, INDICES, table->columns));
    irr_parallel(call, count, call->node->choice->cost / (double)count, look_up, (void *)call);
    return IRR_OK;
}

static void offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {
        .name = "compressed", .prepare = prepare, .run = run, .packed_inputs = 1U << TABLE};
    const irr_work work = {.scalar_steps = 8 * (double)irr_count(node->out[0])};
    irr_offer_add(offers, (irr_offer){.impl = &impl, .cost = irr_cycles(node, work)});
}

const irr_op irr_op_lookup = {.type = "Lookup",
                              .max_inputs = 2,
                              .params_size = sizeof(irr_compressed_matrix),
                              .infer = infer,
                              .offer = offer};
