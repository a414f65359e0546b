/* The last node of a chain pulls rows from the others. Each keeps in a buffer those rows of its output that
 * some consumer has yet to read, and is told an address at which its whole tensor would start. A thread that
 * goes on from where it stopped keeps its buffers; otherwise it computes again the rows that two ranges
 * share. */
#include "runtime/compile/chain.h"
#include "runtime/base/cpu.h"
#include <string.h>

/* A band should have BAND_PIXELS, so that register tiles are mostly whole. */
enum { BAND_PIXELS = 96, PIECE_ROWS = 8, MAX_INPUTS = 4, OUTSIDE = -1 };

typedef struct rows {
    int64_t first, past;
} rows;

typedef struct link {
    const irr_node *node;
    int sources[MAX_INPUTS]; /* the links that produce its inputs, or OUTSIDE */
    int last_consumer;
    int64_t granule, band;       /* it computes whole granules of rows, and at most a band at a time */
    int64_t row_bytes, capacity; /* of the buffer for its output, in rows */
    int64_t offset;              /* of that buffer in the scratch */
} link;

typedef struct irr_chain {
    int length;
    int64_t node_offset; /* of the nodes' own scratch */
    link links[IRR_MAX_CHAIN];
} irr_chain;

/* At the start of each thread's scratch. */
typedef struct progress {
    int64_t image; /* -1 at the start of a run */
    rows held[IRR_MAX_CHAIN];
} progress;

static int64_t height_of(const irr_node *node) {
    return node->out[0]->dims[2];
}

static int64_t row_bytes(const irr_value *value) {
    return value->dims[1] * value->dims[3] * irr_type_size(value->type);
}

static int64_t band_of(const irr_value *value) {
    return irr_min(irr_ceil_div(BAND_PIXELS, value->dims[3]), value->dims[2]);
}

/* The rows of an input that a range of the output reads, without gaps between one range and the next. */
static rows needed(const link *consumer, int port, rows range) {
    const irr_node *node = consumer->node;
    if (port > 0)
        return range;
    rows found, above = {0, INT64_MAX};
    node->choice->impl->rows_needed(node, range.first, range.past, &found.first, &found.past);
    if (range.first > 0)
        node->choice->impl->rows_needed(node, range.first - 1, range.first, &above.first, &above.past);
    const int64_t height = node->in[0]->dims[2],
                  first = range.first ? irr_clamp(irr_min(found.first, above.past), 0, height) : 0;
    return (rows){first, irr_clamp(found.past, first, height)};
}

static rows whole_granules(const link *self, rows range) {
    return (rows){range.first / self->granule * self->granule,
                  irr_min(irr_round_up(range.past, self->granule), height_of(self->node))};
}

/* What links [first, last] must compute, from nothing, for a range of link `last`. */
static void trace_back(const irr_chain *chain, int first, int last, rows range, rows *spans) {
    for (int i = first; i < last; i++)
        spans[i] = (rows){INT64_MAX, 0};
    spans[last] = range;
    for (int i = last; i >= first; i--) {
        const link *self = &chain->links[i];
        spans[i] = whole_granules(self, spans[i]);
        const rows asked = {irr_min(spans[i].first, height_of(self->node) - 1),
                            irr_clamp(spans[i].first + 1, spans[i].past, height_of(self->node))};
        for (int port = 0; port < self->node->input_count; port++) {
            const int source = self->sources[port];
            if (source < first)
                continue;
            const rows read = needed(self, port, asked);
            spans[source] =
                (rows){irr_min(spans[source].first, read.first), irr_max(spans[source].past, read.past)};
        }
    }
}

/* ---- Choosing ---- */

/* Planning a chain walks through its rows. */
enum { MOST_ROWS = 1 << 16 };

static bool can_stream(const irr_step *step) {
    const irr_node *node = step->node;
    return step->runs && node->choice->impl->rows && node->input_count <= MAX_INPUTS &&
           node->output_count == 1 && node->out[0]->rank == 4 && node->in[0]->rank == 4 &&
           node->out[0]->layout == IRR_CHANNELS_LAST &&
           irr_max(node->in[0]->dims[2], height_of(node)) <= MOST_ROWS;
}

/* The last step that reads this one's output, if all of them can do so band by band; else INT32_MAX. Inputs
 * other than the first are read at the rows of the output. */
static int last_reader(const irr_step *steps, int index) {
    const irr_value *value = steps[index].node->out[0];
    int last = value->uses && value->use_count < IRR_MAX_CHAIN ? index : INT32_MAX;
    for (const irr_use *use = value->uses; use && last != INT32_MAX; use = use->next) {
        const bool streams = can_stream(&steps[use->node->index]) &&
                             (use->port == 0 || irr_same_shape(value, use->node->out[0]));
        last = streams ? (int)irr_max(last, use->node->index) : INT32_MAX;
    }
    return last;
}

static int64_t image_bytes(const irr_value *value) {
    return row_bytes(value) * value->dims[2];
}

/* Takes in steps for as long as the tensors between them would spill out of the cache, and the bands and
 * weights stay in it; or near it, where the tensors would go all the way to memory. Returns a step at which
 * no tensor but its own is still awaited, and if there is a choice not one that widens, since its output is
 * stored whole. */
static int longest_chain(const irr_step *steps, int count, int first) {
    const int64_t cache = irr_cpu_cache_bytes();
    int64_t resident = 0, weights = 0, room = cache * 3 / 4;
    int best = first, awaited = first;
    for (int i = first; i < count && i - first < IRR_MAX_CHAIN && can_stream(&steps[i]); i++) {
        const irr_node *node = steps[i].node;
        const irr_value *in = node->in[0], *out = node->out[0];
        for (int k = 1; k < node->input_count; k++)
            weights += node->in[k]->constant ? irr_bytes(node->in[k]) : 0;
        if (resident > room || weights > cache / 2 || out->dims[2] < 4 * band_of(out))
            break;
        const bool closed = awaited == i;
        awaited = (int)irr_max(awaited, last_reader(steps, i));
        if (closed && image_bytes(in) > cache &&
            (awaited == INT32_MAX || image_bytes(out) <= image_bytes(in) || node->input_count > 2))
            best = i;
        if (awaited == INT32_MAX)
            break;
        /* The nodes are not prepared yet, so the halo is a usual one. */
        resident += row_bytes(out) * (irr_max(band_of(out), node->choice->granule) + 2);
        if (image_bytes(out) > 16 * cache && i - first < 2)
            room = 4 * cache;
    }
    return best;
}

void irr_chain_mark(irr_step *steps, int count) {
    for (int first = 0; first < count; first++)
        for (const int last = longest_chain(steps, count, first); first < last; first++)
            steps[first].node->out[0]->streamed = true;
}

/* ---- Preparing ---- */

static void connect(irr_chain *chain, const irr_stage *stage) {
    chain->length = stage->running_count;
    for (int i = 0; i < chain->length; i++) {
        link *self = &chain->links[i];
        self->node = stage->running[i]->node;
        self->granule = irr_max(self->node->choice->granule, 1);
        self->row_bytes = row_bytes(self->node->out[0]);
        self->last_consumer = i;
        for (int port = 0; port < MAX_INPUTS; port++) {
            self->sources[port] = OUTSIDE;
            for (int source = 0; port < self->node->input_count && source < i; source++)
                if (self->node->in[port]->producer == chain->links[source].node) {
                    self->sources[port] = source;
                    chain->links[source].last_consumer = i;
                }
        }
    }
    const irr_node *last = chain->links[chain->length - 1].node;
    for (link *self = chain->links; self < chain->links + chain->length; self++)
        self->band = irr_round_up(
            irr_ceil_div(band_of(last->out[0]) * height_of(self->node), height_of(last)), self->granule);
}

/* Links [first, join) are read by none after `join`, so one band of that bounds what their buffers hold. Rows
 * that stay from band to band have to be moved, and spare room makes that rarer. */
static void size_buffers(irr_chain *chain, int first, int join) {
    const link *end = &chain->links[join];
    rows spans[IRR_MAX_CHAIN];
    for (int64_t row = 0; row < height_of(end->node); row += end->granule) {
        trace_back(chain, first, join, (rows){row, row + end->band}, spans);
        for (int i = first; i < join; i++)
            chain->links[i].capacity = irr_max(chain->links[i].capacity, spans[i].past - spans[i].first);
    }
    for (link *self = &chain->links[first]; self < end; self++) {
        if (self->capacity > self->band)
            self->capacity += self->band;
        self->offset = chain->node_offset;
        chain->node_offset += irr_round_up(self->capacity * self->row_bytes, IRR_ALIGNMENT);
    }
}

irr_status irr_chain_prepare(irr_region *region, irr_stage *stage, int64_t *scratch_bytes) {
    irr_chain *chain = stage->chain = IRR_NEW(region, irr_chain, 1);
    IRR_ALLOCATED(chain);
    connect(chain, stage);
    chain->node_offset = irr_round_up(sizeof(progress), IRR_ALIGNMENT);
    for (int first = 0, join; first + 1 < chain->length; first = join) {
        join = first + 1;
        for (int i = first; i < join; i++)
            join = (int)irr_max(join, chain->links[i].last_consumer);
        size_buffers(chain, first, join);
    }
    *scratch_bytes = 0;
    for (int i = 0; i < chain->length; i++)
        *scratch_bytes = irr_max(*scratch_bytes, chain->node_offset + chain->links[i].node->scratch_bytes);
    return IRR_OK;
}

/* ---- Running ---- */

typedef struct task {
    const irr_chain *chain;
    const irr_call *calls;
    double *seconds;
    int64_t piece; /* rows per item */
} task;

static void *origin(const irr_chain *chain, int index, progress *state) {
    const link *self = &chain->links[index];
    const int64_t row = state->image * height_of(self->node) + state->held[index].first;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address lies outside any object
    return (void *)((uintptr_t)state + (uintptr_t)(self->offset - row * self->row_bytes));
}

/* Drops the rows that all the consumers have passed. */
static void slide(const irr_chain *chain, int index, progress *state) {
    const link *self = &chain->links[index];
    rows *held = &state->held[index];
    int64_t keep = held->past;
    for (int i = index + 1; i <= self->last_consumer; i++)
        for (int port = 0; port < MAX_INPUTS; port++) {
            const int64_t next = state->held[i].past;
            if (chain->links[i].sources[port] == index && next < height_of(chain->links[i].node))
                keep = irr_min(keep, needed(&chain->links[i], port, (rows){next, next + 1}).first);
        }
    char *buffer = (char *)state + self->offset;
    memmove(buffer, buffer + (keep - held->first) * self->row_bytes,
            (size_t)((held->past - keep) * self->row_bytes));
    held->first = keep;
}

static void compute(const task *work, int index, progress *state, rows range) {
    const irr_chain *chain = work->chain;
    const link *self = &chain->links[index];
    irr_call call = work->calls[index];
    const void *in[MAX_INPUTS];
    for (int port = 0; port < self->node->input_count; port++)
        in[port] = self->sources[port] == OUTSIDE ? call.in[port] : origin(chain, self->sources[port], state);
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
static void pull(const task *work, int index, progress *state, int64_t past) {
    const irr_chain *chain = work->chain;
    const link *self = &chain->links[index];
    rows *held = &state->held[index];
    if (held->past < past)
        past = whole_granules(self, (rows){0, past}).past;
    while (held->past < past) {
        const rows range = {held->past, irr_min(held->past + self->band, past)};
        for (int port = 0; port < self->node->input_count; port++)
            if (self->sources[port] != OUTSIDE)
                pull(work, self->sources[port], state, needed(self, port, range).past);
        if (index + 1 < chain->length && range.past - held->first > self->capacity)
            slide(chain, index, state);
        compute(work, index, state, range);
        held->past = range.past;
    }
}

static void run_pieces(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *work = argument;
    const int last = work->chain->length - 1;
    const int64_t height = height_of(work->chain->links[last].node),
                  pieces = irr_ceil_div(height, work->piece);
    progress *state = scratch;
    for (int64_t image = begin / pieces; image * pieces < end; image++) {
        const int64_t first = irr_max(begin - image * pieces, 0) * work->piece;
        if (state->image != image || state->held[last].past != first) {
            state->image = image;
            trace_back(work->chain, 0, last, (rows){first, first + 1}, state->held);
            for (int i = 0; i <= last; i++)
                state->held[i].past = state->held[i].first;
        }
        pull(work, last, state, irr_min((end - image * pieces) * work->piece, height));
    }
}

/* A piece is long enough for its halo to be the lesser part, should another thread take it. */
void irr_chain_run(const irr_stage *stage, const irr_call *calls, double *seconds) {
    const link *last = &stage->chain->links[stage->chain->length - 1];
    const int64_t height = height_of(last->node), threads = irr_node_threads(last->node);
    const int64_t piece = irr_round_up(irr_clamp(height / threads / 4, 1, PIECE_ROWS), last->band);
    for (int64_t thread = 0; thread < threads; thread++)
        ((progress *)(calls[0].team->scratch + thread * calls[0].team->scratch_stride))->image = -1;
    task work = {stage->chain, calls, seconds, piece};
    const int64_t count = irr_ceil_div(height, piece) * last->node->out[0]->dims[0];
    irr_parallel(&calls[0], count, stage->cost / (double)count, run_pieces, &work);
}
