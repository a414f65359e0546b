#include "layers/sequence/rotary.h"
#include "layers/common/operands.h"
#include "layers/kernels/tokens.h"
#include "layers/product/product.h"

typedef struct rotary {
    int64_t rows, length; /* of one matrix */
    irr_batch batch;
    irr_matrices angles;
} rotary;

static irr_status infer(irr_node *node) {
    rotary *self = node->params;
    const irr_value *x = node->in[0], *cosines = node->in[1];
    irr_batch_include(&self->batch, x);
    self->rows = x->dims[x->rank - 2];
    self->length = x->dims[x->rank - 1];
    self->angles = irr_matrices_plain(&self->batch, cosines->rank, cosines->dims);
    return irr_output_like_input(node);
}

static void run_matrices(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const rotary *self = call->node->params;
    const irr_token_kernels *kernels = IRR_KERNELS_FOR(irr_token_kernels, irr_node_features(call->node));
    for (int64_t item = begin; item < end; item++) {
        int64_t angles = irr_matrix_offset(&self->batch, &self->angles, item),
                at = item * self->rows * self->length;
        for (int64_t row = 0; row < self->rows; row++, angles += self->angles.row, at += self->length)
            kernels->rotate((const float *)call->in[0] + at, (const float *)call->in[1] + angles,
                            (const float *)call->in[2] + angles, (float *)call->out[0] + at,
                            self->length / 2);
    }
}

static irr_status run(const irr_call *call) {
    const int64_t items = irr_batch_count(&((const rotary *)call->node->params)->batch);
    irr_parallel(call, items, call->node->choice->cost / (double)items, run_matrices, (void *)call);
    return IRR_OK;
}

static void offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "rotary", .run = run};
    const irr_work work = {.bytes = 4 * (double)irr_bytes(node->in[0])};
    irr_offer_add(offers, (irr_offer){.impl = &impl, .in_place_inputs = 1, .cost = irr_cycles(node, work)});
}

const irr_op irr_op_rotary = {
    .type = "Rotary", .max_inputs = 3, .params_size = sizeof(rotary), .infer = infer, .offer = offer};
