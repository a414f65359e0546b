#include "runtime/chain.h"
#include "runtime/cpu.h"
#include <string.h>

/* A band should have this many pixels, so that register tiles are mostly whole. */
enum { BAND_PIXELS = 96, MAX_INPUTS = 8 };

typedef struct link {
    const irr_node *node;
    int64_t row_bytes, capacity; /* of the buffer for its output, in rows */
    int64_t offset;              /* of that buffer in the scratch */
} link;

typedef struct irr_chain {
    int length;
    int64_t band;        /* rows of the last output per band */
    int64_t node_offset; /* of the nodes' own scratch */
    link links[IRR_MAX_CHAIN];
} irr_chain;

static int64_t height_of(const irr_node *node) {
    return node->out[0]->dims[2];
}

static int64_t row_bytes(const irr_value *value) { return value->dims[1] * value->dims[3] * irr_type_size(value->type); }

static int64_t band_of(const irr_value *last) { return irr_min(irr_ceil_div(BAND_PIXELS, last->dims[3]), last->dims[2]); }

static void rows_needed(const irr_node *node, int64_t begin, int64_t end, int64_t *first, int64_t *past) {
    node->choice->impl->rows_needed(node, begin, end, first, past);
    const int64_t height = node->in[0]->dims[2];
    *first = irr_clamp(*first, 0, height);
    *past = irr_clamp(*past, *first, height);
}

/* Sizes the buffers for the bands that start at `begin`; returns their bytes. */
static int64_t size_buffers(irr_chain *chain, int64_t begin) {
    int64_t end = irr_min(begin + chain->band, height_of(chain->links[chain->length - 1].node)), bytes = 0;
    for (int i = chain->length - 2; i >= 0; i--) {
        link *producer = &chain->links[i];
        if (begin < end)
            rows_needed(chain->links[i + 1].node, begin, end, &begin, &end);
        producer->row_bytes =
            row_bytes(producer->node->out[0]);
        producer->capacity = irr_max(producer->capacity, end - begin);
        producer->offset = bytes;
        bytes += irr_round_up(producer->capacity * producer->row_bytes, IRR_ALIGNMENT);
    }
    return bytes;
}

static bool can_stream(const irr_step *step) {
    const irr_node *node = step->node;
    return step->runs && node->choice->impl->rows && node->input_count <= MAX_INPUTS &&
           node->output_count == 1 && node->out[0]->rank == 4 && node->in[0]->rank == 4 &&
           node->out[0]->layout == IRR_CHANNELS_LAST;
}

static bool feeds(const irr_step *producer, const irr_step *consumer) {
    const irr_value *value = producer->node->out[0];
    return can_stream(producer) && can_stream(consumer) && value->use_count == 1 &&
           consumer->node->in[0] == value;
}

/* Worth it while the tensor in between would spill out of the cache, and the bands and weights stay in it. The
 * nodes are not prepared yet, so a band is taken to be in proportion to the last one, with a usual halo. */
static bool pays(const irr_step *steps, int length) {
    const irr_value *last = steps[length - 1].node->out[0], *between = steps[length - 2].node->out[0];
    const int64_t cache = irr_cpu_cache_bytes(), band = band_of(last), halo = 2;
    int64_t resident = 0;
    for (int i = 0; i < length; i++) {
        const irr_node *node = steps[i].node;
        for (int k = 1; k < node->input_count; k++)
            resident += node->in[k]->constant ? irr_bytes(node->in[k]) : 0;
        if (i + 1 < length)
            resident += row_bytes(node->out[0]) * (irr_ceil_div(band * height_of(node), last->dims[2]) + halo);
    }
    return row_bytes(between) * between->dims[2] > cache && resident < cache * 3 / 4 && last->dims[2] >= 4 * band;
}

void irr_chain_mark(irr_step *steps, int count) {
    for (int first = 0, i = 1; i < count; i++) {
        if (i - first < IRR_MAX_CHAIN && steps[i - 1].runs && steps[i - 1].node->output_count &&
            feeds(&steps[i - 1], &steps[i]) && pays(&steps[first], i - first + 1))
            steps[i - 1].streamed = true;
        else
            first = i;
    }
}

irr_status irr_chain_prepare(irr_region *region, irr_stage *stage, int64_t *scratch_bytes) {
    irr_chain *chain = stage->chain = IRR_NEW(region, irr_chain, 1);
    IRR_ALLOCATED(chain);
    chain->length = stage->running_count;
    for (int i = 0; i < chain->length; i++)
        chain->links[i].node = stage->running[i]->node;
    chain->band = band_of(chain->links[chain->length - 1].node->out[0]);
    const int64_t height = height_of(chain->links[chain->length - 1].node);
    for (int64_t begin = 0; begin < height; begin++)
        chain->node_offset = size_buffers(chain, begin);
    *scratch_bytes = 0;
    for (int i = 0; i < chain->length; i++)
        *scratch_bytes = irr_max(*scratch_bytes, chain->node_offset + chain->links[i].node->scratch_bytes);
    return IRR_OK;
}

/* The rows of a tensor that its buffer holds. */
typedef struct window {
    int64_t first, past;
} window;

typedef struct task {
    const irr_chain *chain;
    const irr_call *calls;
    double *seconds;
    int64_t pieces; /* per image */
} task;

/* Where the tensor would start if its buffer were part of the whole. */
static void *origin(const link *producer, char *scratch, int64_t image, const window *held) {
    const int64_t row = image * height_of(producer->node) + held->first;
    return (void *)((uintptr_t)scratch +
                    (uintptr_t)(producer->offset -
                                row * producer->row_bytes)); // NOLINT(performance-no-int-to-ptr)
}

/* Keeps the rows that are still needed, and returns the first that is not there. */
static int64_t slide(const link *producer, char *scratch, window *held, window needed) {
    const int64_t kept = held->past - needed.first;
    char *buffer = scratch + producer->offset;
    if (kept > 0 && needed.past - held->first <= producer->capacity) {
        needed.first = held->first;
    } else if (kept > 0) {
        memmove(buffer, buffer + (needed.first - held->first) * producer->row_bytes,
                (size_t)(kept * producer->row_bytes));
    }
    const int64_t missing = kept > 0 ? held->past : needed.first;
    *held = (window){needed.first, irr_max(needed.past, missing)};
    return missing;
}

static void run_band(const task *self, char *scratch, int64_t image, window band, window *held) {
    const irr_chain *chain = self->chain;
    const int last = chain->length - 1;
    window fresh[IRR_MAX_CHAIN] = {{0}};
    fresh[last] = band;
    for (int i = last - 1; i >= 0 && fresh[i + 1].first < fresh[i + 1].past; i--) {
        rows_needed(chain->links[i + 1].node, fresh[i + 1].first, fresh[i + 1].past, &fresh[i].first,
                    &fresh[i].past);
        fresh[i].first = slide(&chain->links[i], scratch, &held[i], fresh[i]);
    }
    for (int i = 0; i <= last; i++) {
        if (fresh[i].first >= fresh[i].past)
            continue;
        irr_call call = self->calls[i];
        const void *in[MAX_INPUTS];
        memcpy(in, call.in, (size_t)call.node->input_count * sizeof *in);
        void *out = i < last ? origin(&chain->links[i], scratch, image, &held[i]) : call.out[0];
        if (i > 0)
            in[0] = origin(&chain->links[i - 1], scratch, image, &held[i - 1]);
        call.in = in;
        call.out = &out;
        call.team = NULL;
        call.scratch = scratch + chain->node_offset;
        const bool timed = self->seconds && scratch == self->calls[0].scratch;
        const double started = timed ? irr_seconds() : 0;
        call.node->choice->impl->rows(&call, image, fresh[i].first, fresh[i].past);
        if (timed)
            self->seconds[i] += irr_seconds() - started;
    }
}

static void run_pieces(void *argument, int64_t begin, int64_t end, void *scratch) {
    const task *self = argument;
    const irr_chain *chain = self->chain;
    const int64_t height = height_of(chain->links[chain->length - 1].node), pieces = self->pieces;
    for (int64_t image = begin / pieces; image * pieces < end; image++) {
        window held[IRR_MAX_CHAIN] = {{0}};
        const int64_t first = irr_max(begin - image * pieces, 0) * height / pieces;
        const int64_t past = irr_min(end - image * pieces, pieces) * height / pieces;
        for (int64_t row = first; row < past; row += chain->band)
            run_band(self, scratch, image, (window){row, irr_min(row + chain->band, past)}, held);
    }
}

/* Each piece starts by computing again the rows that it shares with the one above, so pieces are few. */
void irr_chain_run(const irr_stage *stage, const irr_call *calls, double *seconds) {
    const irr_node *last = calls[stage->chain->length - 1].node;
    const int64_t threads = irr_node_threads(last), height = height_of(last);
    const int64_t pieces = irr_min(threads * irr_clamp(height / threads / 24, 1, 4), height),
                  count = pieces * last->out[0]->dims[0];
    task self = {stage->chain, calls, seconds, pieces};
    irr_parallel(&calls[0], count, stage->cost / (double)count, run_pieces, &self);
}
