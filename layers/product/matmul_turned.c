/* Many short rows times one small matrix, as in the mixing of colours and the transforms of points. Batches
 * of rows are turned on their side, so that they fill the lanes. */
#include "layers/common/fusion.h"
#include "layers/kernels/convolution/planar.h"
#include "layers/kernels/copy.h"
#include "layers/product/matmul.h"

#include <string.h>

enum { DEEPEST = 32, WIDEST = 8, BATCH = 128 };

static int64_t all_rows(const irr_product *p) {
    return irr_batch_count(&p->batch) * p->rows;
}

static void multiply_batches(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_product *p = call->node->params;
    const irr_features features = irr_node_features(call->node);
    const irr_copy_kernels *copy = IRR_KERNELS_FOR(irr_copy_kernels, features);
    _Alignas(64) float a[DEEPEST * BATCH], c[WIDEST * BATCH];
    float weights[DEEPEST * WIDEST];
    int64_t offsets[DEEPEST];
    memset(a, 0, (size_t)p->depth * BATCH * sizeof *a);
    for (int64_t k = 0; k < p->depth; k++) {
        offsets[k] = k * BATCH;
        for (int64_t j = 0; j < p->columns; j++)
            weights[k * p->columns + j] = ((const float *)call->in[1])[k * p->b.row + j * p->b.column];
    }
    for (int64_t first = begin * BATCH; first < irr_min(end * BATCH, all_rows(p)); first += BATCH) {
        const int64_t count = irr_min(BATCH, all_rows(p) - first);
        copy->transpose(&(irr_copy_rows){(const float *)call->in[0] + first * p->depth, a, p->depth, BATCH,
                                         p->depth, count});
        IRR_KERNELS_FOR(irr_planar_kernels, features)
            ->floats(&(irr_planar_row){.src = a,
                                       .weights = weights,
                                       .offsets = offsets,
                                       .terms = p->depth,
                                       .channels = p->columns,
                                       .length = count,
                                       .dst = c,
                                       .dst_stride = BATCH});
        IRR_KERNELS_FOR(irr_epilogue_kernels, features)
            ->planes(&irr_fusion_of(call->node)->steps, &(irr_epilogue_rows){.src = c,
                                                                             .dst = c,
                                                                             .src_stride = BATCH,
                                                                             .dst_stride = BATCH,
                                                                             .rows = p->columns,
                                                                             .length = count});
        copy->transpose(&(irr_copy_rows){c, (float *)call->out[0] + first * p->columns, BATCH, p->columns,
                                         count, p->columns});
    }
}

static irr_status run(const irr_call *call) {
    const int64_t batches = irr_ceil_div(all_rows(call->node->params), BATCH);
    irr_parallel(call, batches, call->node->choice->cost / (double)batches, multiply_batches, (void *)call);
    return IRR_OK;
}

/* Whether the rows of all items follow each other, and share b. */
static bool is_tall(const irr_product *p) {
    bool tall = (p->depth == 1 || p->a.column == 1) && (p->rows == 1 || p->a.row == p->depth);
    for (int axis = 0; axis < p->batch.rank; axis++)
        tall &= p->batch.dims[axis] == 1 ||
                (!p->b.batch[axis] &&
                 p->a.batch[axis] ==
                     irr_dims_product(p->batch.dims, axis + 1, p->batch.rank) * p->rows * p->depth);
    return tall;
}

void irr_matmul_offer_turned(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "turned", .run = run};
    const irr_product *p = node->params;
    if (p->depth > DEEPEST || p->columns > WIDEST || all_rows(p) < BATCH || !is_tall(p) ||
        irr_residual_value(node))
        return;
    const double vectors = (double)all_rows(p) / irr_node_lanes(node);
    const irr_work work = {.multiply_adds = vectors * (double)(p->depth * p->columns),
                           .vector_steps = 2 * vectors * (double)(p->depth + p->columns)};
    irr_offer_add(offers, (irr_offer){.impl = &impl, .cost = irr_cycles(node, work)});
}
