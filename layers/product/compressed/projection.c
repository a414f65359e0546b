/* A run goes in rounds of rows, each of which first turns its rows into slots. Then a task is a block of rows
 * times a panel of one part, or of both parts of a gate. A few rows stream the weights; more expand them a
 * group at a time. */
#include "layers/product/compressed/projection.h"
#include "layers/kernels/tokens.h"
#include <string.h>

enum {
    MOST_STREAMED_ROWS = 3,
    STRIP = 8, /* panels that streamed rows finish at a time */
    BLOCK_ROWS = 144,
    ROUND_BLOCKS = 4,
    SUMS = BLOCK_ROWS * IRR_MOST_PANEL
};

/* A row that a few huge elements rule, as on the first token of many models, loses the digits of all their
 * neighbours. Above this share of its energy, it is multiplied again by what was lost. Normal noise has 0.1.
 */
#define SPIKY 0.8F

typedef struct plan {
    const irr_compressed_kernels *kernels;
    const irr_epilogue_kernels *finishers;
    const irr_token_kernels *tokens;
    irr_slots slots;
    bool streams, refines;
    int64_t slot_bytes;
    int64_t rows, depth, block_rows, panels; /* panels of all the outputs */
    double task_cycles;
} plan;

static bool words_beat_floats(const irr_node *node) {
    return irr_cycles(node, (irr_work){.pair_products = 1}) <
           irr_cycles(node, (irr_work){.multiply_adds = 1.5});
}

static irr_slot_kind slot_kind(const irr_node *node, bool streams) {
    const irr_projection *self = node->params;
    const bool coarse = irr_node_is_fast(node) && !streams;
    bool bytes = coarse && self->streamed;
    for (const irr_projection_part *part = self->parts; part < self->parts + self->part_count; part++)
        bytes &= part->matrix.kernels->byte_codes >> part->matrix.packed.kind & 1;
    const bool words =
        irr_compressed_has_integers(&self->parts->matrix) || (coarse && words_beat_floats(node));
    return bytes ? IRR_SLOT_BYTES : words ? IRR_SLOT_WORDS : IRR_SLOT_FLOATS;
}

static int64_t padded(const plan *how, int64_t rows) {
    return how->streams ? rows : irr_round_up(rows, how->kernels->row_unit);
}

static plan plan_of(const irr_node *node) {
    const irr_projection *self = node->params;
    const irr_compressed_matrix *first = &self->parts->matrix;
    plan how = {.kernels = first->kernels,
                .finishers = IRR_KERNELS_FOR(irr_epilogue_kernels, irr_node_features(node)),
                .tokens = IRR_KERNELS_FOR(irr_token_kernels, irr_node_features(node)),
                .rows = self->rows,
                .depth = first->depth};
    how.streams = how.rows <= MOST_STREAMED_ROWS;
    how.block_rows = irr_round_up(irr_ceil_div(how.rows, irr_ceil_div(how.rows, BLOCK_ROWS)),
                                  3 * (int64_t)how.kernels->row_unit);
    how.slots = (irr_slots){.kind = slot_kind(node, how.streams),
                            .group = first->packed.group,
                            .rows = irr_min(padded(&how, how.rows), ROUND_BLOCKS * how.block_rows)};
    for (int port = 0; port < node->output_count; port++)
        how.panels += self->parts[port].matrix.panels;
    return how;
}

static irr_status prepare(irr_node *node) {
    irr_projection *self = node->params;
    plan *how = node->state = IRR_NEW(node->graph->region, plan, 1);
    IRR_ALLOCATED(how);
    *how = plan_of(node);
    how->task_cycles = node->choice->cost / (double)(how->panels * irr_ceil_div(how->rows, how->block_rows));
    node->scratch_bytes = irr_max(2 * (int64_t)SUMS, how->depth) * (int64_t)sizeof(float);
    how->refines = irr_compressed_has_integers(&self->parts->matrix) && !irr_node_is_fast(node);
    how->slot_bytes = irr_size_mul(irr_size_mul(how->slots.rows, irr_ceil_div(how->depth, how->slots.group)),
                                   irr_slot_bytes(how->slots.kind));
    node->work_bytes = irr_size_mul(how->slot_bytes, how->refines ? 2 : 1);
    for (int i = 0; i < self->part_count; i++)
        IRR_TRY(irr_compressed_pack(node, &self->parts[i].matrix));
    return IRR_OK;
}

typedef struct job {
    const irr_call *call;
    const irr_projection *self;
    const plan *how;
    irr_slots slots, remainders;
    int64_t first_row; /* of the round */
    bool *spiky;       /* by row of the round */
} job;

/* A row of the input as the weights meet it; zeros for a row of padding. */
static const float *input_row(const job *work, int64_t row, float *scratch) {
    const irr_projection *self = work->self;
    const irr_product *product = self->product;
    const int64_t depth = work->how->depth;
    if (row >= work->how->rows)
        return memset(scratch, 0, (size_t)depth * sizeof *scratch);
    const float *src = work->call->in[0];
    if (!product) {
        self->copy_row(self->argument, src, row, scratch);
        return scratch;
    }
    if (row)
        src += irr_matrix_offset(&product->batch, &product->a, row / product->rows) +
               row % product->rows * product->a.row;
    if (product->a.column != 1) {
        for (int64_t k = 0; k < depth; k++)
            scratch[k] = src[k * product->a.column];
        src = scratch;
    }
    if (!self->normalizes)
        return src;
    work->how->tokens->normalize(src, self->gain, self->eps, scratch, depth);
    return scratch;
}

static void fill_rows(void *argument, int64_t begin, int64_t end, void *scratch) {
    job *work = argument;
    const plan *how = work->how;
    for (int64_t row = begin; row < end; row++) {
        const float *src = input_row(work, work->first_row + row, scratch);
        work->spiky[row] = how->kernels->fill(&work->slots, row, src, how->depth) > SPIKY && how->refines;
        if (work->spiky[row])
            how->kernels->fill(&work->remainders, row, src, how->depth);
    }
}

/* Some panels of one output, for a block of rows. */
typedef struct piece {
    int port;
    int64_t row, rows, panel, panels;
} piece;

static void compute_part(const job *work, const irr_projection_part *part, const piece *at,
                         const irr_epilogue_rows *results) {
    const plan *how = work->how;
    float *sums = (float *)results->src;
    if (!how->streams)
        how->kernels->multiply(&part->matrix.packed, at->panel, &work->slots, at->row - work->first_row,
                               padded(how, at->rows), sums);
    else if (at->rows == 1)
        how->kernels->stream(&part->matrix.packed, at->panel, at->panels, &work->slots, 0, sums);
    else
        for (int64_t i = 0; i < at->panels * at->rows; i++)
            how->kernels->stream(
                &part->matrix.packed, at->panel + i / at->rows, 1, &work->slots, i % at->rows,
                sums + i % at->rows * results->src_stride + i / at->rows * how->kernels->panel);
    const bool *spiky = work->spiky + (at->row - work->first_row);
    for (const bool *next = spiky; (next = memchr(next, true, (size_t)(spiky + at->rows - next))); next++) {
        float rest[STRIP * IRR_MOST_PANEL];
        how->kernels->stream(&part->matrix.packed, at->panel, at->panels, &work->remainders,
                             next - work->spiky, rest);
        irr_add_multiple(sums + (next - spiky) * results->src_stride, 1, rest, results->length);
    }
    how->finishers->pixels(&part->steps, results);
}

static void compute_piece(const job *work, const piece *at, float *scratch) {
    const irr_projection_part *part = &work->self->parts[at->port];
    const int64_t width = work->how->kernels->panel, columns = part->matrix.columns,
                  column = at->panel * width;
    const int64_t offset = at->row * columns + column;
    irr_epilogue_rows results = {
        .src = scratch,
        .src_stride = at->panels * width,
        .dst = (float *)work->call->out[at->port] + offset,
        .dst_stride = columns,
        .residual =
            part->steps.residual ? (const float *)work->call->in[IRR_PROJECTION_RESIDUAL] + offset : NULL,
        .residual_stride = columns,
        .rows = at->rows,
        .length = irr_min(at->panels * width, columns - column),
        .channel = column};
    if (!work->self->gated) {
        compute_part(work, part, at, &results);
        return;
    }
    float *dst = results.dst;
    results.dst_stride = results.src_stride;
    for (int64_t i = 0; i < 2; i++) {
        results.src = results.dst = scratch + i * SUMS;
        compute_part(work, part + i, at, &results);
    }
    work->how->tokens->gate(scratch, scratch + SUMS, results.src_stride, dst, columns, at->rows,
                            results.length);
}

static void run_tasks(void *argument, int64_t begin, int64_t end, void *scratch) {
    const job *work = argument;
    const plan *how = work->how;
    for (int64_t task = begin; task < end;) {
        piece at = {.row = work->first_row + task / how->panels * how->block_rows,
                    .panel = task % how->panels};
        while (at.panel >= work->self->parts[at.port].matrix.panels)
            at.panel -= work->self->parts[at.port++].matrix.panels;
        at.rows = irr_min(how->block_rows, how->rows - at.row);
        at.panels = irr_min(irr_min(how->streams ? STRIP : 1, end - task),
                            work->self->parts[at.port].matrix.panels - at.panel);
        compute_piece(work, &at, scratch);
        task += at.panels;
    }
}

static irr_status run(const irr_call *call) {
    const plan *how = call->node->state;
    bool spiky[ROUND_BLOCKS * BLOCK_ROWS];
    job work = {call, call->node->params, how, how->slots, how->slots, 0, spiky};
    work.slots.data = call->work;
    work.remainders.data = work.slots.data + how->slot_bytes;
    work.remainders.remainders = true;
    for (; work.first_row < how->rows; work.first_row += work.slots.rows) {
        const int64_t rows = irr_min(how->rows - work.first_row, work.slots.rows);
        irr_parallel(call, padded(how, rows), how->streams ? 1 : (double)how->depth, fill_rows, &work);
        irr_parallel(call, how->panels * irr_ceil_div(rows, how->block_rows), how->task_cycles, run_tasks,
                     &work);
    }
    return IRR_OK;
}

static void offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "compressed",
                                  .prepare = prepare,
                                  .run = run,
                                  .packed_inputs = ((1U << IRR_MOST_PARTS) - 1) << IRR_PROJECTION_WEIGHTS};
    static const irr_type arithmetics[] = {IRR_F32, IRR_I16, IRR_I8};
    const irr_projection *self = node->params;
    const irr_slot_kind kind = plan_of(node).slots.kind;
    const irr_layout layout = self->product ? IRR_PLAIN : IRR_CHANNELS_LAST;
    const double vectors = node->flops / 2 / irr_node_lanes(node);
    irr_work work = {.multiply_adds = kind == IRR_SLOT_FLOATS ? vectors : 0,
                     .pair_products = kind == IRR_SLOT_WORDS ? vectors / 2 : 0,
                     .byte_products = kind == IRR_SLOT_BYTES ? vectors / 4 : 0,
                     .calls = 1};
    for (const irr_projection_part *part = self->parts; part < self->parts + self->part_count; part++)
        work.weight_bytes += (double)part->matrix.panels * (double)part->matrix.packed.panel_bytes;
    irr_offer_add(offers, (irr_offer){.impl = &impl,
                                      .input_layout = layout,
                                      .output_layout = layout,
                                      .laid_out_inputs = 1,
                                      .matching_inputs = 1U << IRR_PROJECTION_RESIDUAL,
                                      .arithmetic = arithmetics[kind],
                                      .in_place_inputs =
                                          self->parts->steps.residual ? 1U << IRR_PROJECTION_RESIDUAL : 0,
                                      .cost = irr_cycles(node, work)});
}

const irr_op irr_op_projection = {.type = "Projection", .flags = IRR_OP_ONLY_OFFERS, .offer = offer};
