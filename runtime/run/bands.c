/* The last node of a chain pulls rows from the others. Each keeps in a buffer those rows of its output that
 * some consumer has yet to read, and is told an address at which its whole tensor would start. A thread that
 * goes on from where it stopped keeps its buffers; otherwise it computes again the rows that two ranges
 * share. */
#include "runtime/run/bands.h"
#include "runtime/base/cpu.h"
#include <string.h>

enum { PIECE_ROWS = 8 };

typedef struct task {
    const irr_chain *chain;
    const irr_call *calls;
    double *seconds;
    int64_t piece; /* rows per item */
} task;

static void *origin(const irr_chain *chain, int index, irr_chain_progress *state) {
    const irr_link *self = &chain->links[index];
    const int64_t row = state->image * irr_output_height(self->node) + state->held[index].first;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address lies outside any object
    return (void *)((uintptr_t)state + (uintptr_t)(self->offset - row * self->row_bytes));
}

/* Drops the rows that all the consumers have passed. */
static void slide(const irr_chain *chain, int index, irr_chain_progress *state) {
    const irr_link *self = &chain->links[index];
    irr_row_range *held = &state->held[index];
    int64_t keep = held->past;
    for (int i = index + 1; i <= self->last_consumer; i++)
        for (int port = 0; port < IRR_LINK_INPUTS; port++) {
            const int64_t next = state->held[i].past;
            if (chain->links[i].sources[port] == index && next < irr_output_height(chain->links[i].node))
                keep = irr_min(keep,
                               irr_link_needs(&chain->links[i], port, (irr_row_range){next, next + 1}).first);
        }
    char *buffer = (char *)state + self->offset;
    memmove(buffer, buffer + (keep - held->first) * self->row_bytes,
            (size_t)((held->past - keep) * self->row_bytes));
    held->first = keep;
}

static void compute(const task *work, int index, irr_chain_progress *state, irr_row_range range) {
    const irr_chain *chain = work->chain;
    const irr_link *self = &chain->links[index];
    irr_call call = work->calls[index];
    const void *in[IRR_LINK_INPUTS];
    for (int port = 0; port < self->node->input_count; port++)
        in[port] = self->sources[port] == IRR_OUTSIDE_CHAIN ? call.in[port]
                                                            : origin(chain, self->sources[port], state);
    void *out = index + 1 < chain->length ? origin(chain, index, state) : call.out[0];
    call.in = in;
    call.out = &out;
    call.team = NULL;
    call.scratch = (char *)state + chain->node_offset;
    const bool timed = work->seconds && state == work->calls[0].scratch;
    const double started = timed ? irr_seconds() : 0;
    self->node->choice->impl->rows(&call, state->image, range.first, range.past);
    if (timed)
        work->seconds[index] += irr_seconds() - started;
}

/* Recurses on the length of the chain, which is bounded. */
static void pull(const task *work, int index, irr_chain_progress *state, int64_t past) {
    const irr_chain *chain = work->chain;
    const irr_link *self = &chain->links[index];
    irr_row_range *held = &state->held[index];
    if (held->past < past)
        past = irr_link_granules(self, (irr_row_range){0, past}).past;
    while (held->past < past) {
        const irr_row_range range = {held->past, irr_min(held->past + self->band, past)};
        for (int port = 0; port < self->node->input_count; port++)
            if (self->sources[port] != IRR_OUTSIDE_CHAIN)
                pull(work, self->sources[port], state, irr_link_needs(self, port, range).past);
        if (index + 1 < chain->length && range.past - held->first > self->capacity)
            slide(chain, index, state);
        IRR_ASSERT(index + 1 == chain->length || range.past - held->first <= self->capacity);
        compute(work, index, state, range);
        held->past = range.past;
    }
}

static void run_pieces(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *work = argument;
    const int last = work->chain->length - 1;
    const int64_t height = irr_output_height(work->chain->links[last].node),
                  pieces = irr_ceil_div(height, work->piece);
    irr_chain_progress *state = scratch;
    for (int64_t image = begin / pieces; image * pieces < end; image++) {
        const int64_t first = irr_max(begin - image * pieces, 0) * work->piece;
        if (state->image != image || state->held[last].past != first) {
            state->image = image;
            irr_chain_trace_back(work->chain, 0, last, (irr_row_range){first, first + 1}, state->held);
            for (int i = 0; i <= last; i++)
                state->held[i].past = state->held[i].first;
        }
        pull(work, last, state, irr_min((end - image * pieces) * work->piece, height));
    }
}

/* A piece is long enough for its halo to be the lesser part, should another thread take it. */
void irr_chain_run(const irr_stage *stage, const irr_call *calls, double *seconds) {
    const irr_link *last = &stage->chain->links[stage->chain->length - 1];
    const int64_t height = irr_output_height(last->node), threads = irr_node_threads(last->node);
    const int64_t piece = irr_round_up(irr_clamp(height / threads / 4, 1, PIECE_ROWS), last->band);
    for (int64_t thread = 0; thread < threads; thread++)
        ((irr_chain_progress *)(calls[0].team->scratch + thread * calls[0].team->scratch_stride))->image = -1;
    task work = {stage->chain, calls, seconds, piece};
    const int64_t count = irr_ceil_div(height, piece) * last->node->out[0]->dims[0];
    irr_parallel(&calls[0], count, stage->cost / (double)count, run_pieces, &work);
}
