#include "runtime/compile/chain.h"

/* A band should have BAND_PIXELS, so that register tiles are mostly whole. */
enum { BAND_PIXELS = 96 };

static int64_t row_bytes(const irr_value *value) {
    return value->dims[1] * value->dims[3] * irr_type_size(value->type);
}

static int64_t band_of(const irr_value *value) {
    return irr_min(irr_ceil_div(BAND_PIXELS, value->dims[3]), value->dims[2]);
}

irr_row_range irr_link_needs(const irr_link *consumer, int port, irr_row_range range) {
    const irr_node *node = consumer->node;
    if (port > 0)
        return range;
    irr_row_range found, above = {0, INT64_MAX};
    node->choice->impl->rows_needed(node, range.first, range.past, &found.first, &found.past);
    if (range.first > 0)
        node->choice->impl->rows_needed(node, range.first - 1, range.first, &above.first, &above.past);
    const int64_t height = node->in[0]->dims[2],
                  first = range.first ? irr_clamp(irr_min(found.first, above.past), 0, height) : 0;
    return (irr_row_range){first, irr_clamp(found.past, first, height)};
}

irr_row_range irr_link_granules(const irr_link *self, irr_row_range range) {
    return (irr_row_range){range.first / self->granule * self->granule,
                           irr_min(irr_round_up(range.past, self->granule), irr_output_height(self->node))};
}

void irr_chain_trace_back(const irr_chain *chain, int first, int last, irr_row_range range,
                          irr_row_range *spans) {
    for (int i = first; i < last; i++)
        spans[i] = (irr_row_range){INT64_MAX, 0};
    spans[last] = range;
    for (int i = last; i >= first; i--) {
        const irr_link *self = &chain->links[i];
        spans[i] = irr_link_granules(self, spans[i]);
        const irr_row_range asked = {
            irr_min(spans[i].first, irr_output_height(self->node) - 1),
            irr_clamp(spans[i].first + 1, spans[i].past, irr_output_height(self->node))};
        for (int port = 0; port < self->node->input_count; port++) {
            const int source = self->sources[port];
            if (source < first)
                continue;
            const irr_row_range read = irr_link_needs(self, port, asked);
            spans[source] = (irr_row_range){irr_min(spans[source].first, read.first),
                                            irr_max(spans[source].past, read.past)};
        }
    }
}

/* ---- Choosing ---- */

/* Planning a chain walks through its rows. */
enum { MOST_ROWS = 1 << 16 };

static bool can_stream(const irr_step *step) {
    const irr_node *node = step->node;
    return step->runs && node->choice->impl->rows && node->input_count <= IRR_LINK_INPUTS &&
           node->output_count == 1 && node->out[0]->rank == 4 && node->in[0]->rank == 4 &&
           node->out[0]->layout == IRR_CHANNELS_LAST &&
           irr_max(node->in[0]->dims[2], irr_output_height(node)) <= MOST_ROWS;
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
    const int64_t cache = irr_node_cache(steps[first].node);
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
        if (image_bytes(out) > 4 * cache && i - first < 2)
            room = irr_max(room, image_bytes(out) > 16 * cache ? 4 * cache : cache * 5 / 4);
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
        irr_link *self = &chain->links[i];
        self->node = stage->running[i]->node;
        self->granule = irr_max(self->node->choice->granule, 1);
        self->row_bytes = row_bytes(self->node->out[0]);
        self->last_consumer = i;
        for (int port = 0; port < IRR_LINK_INPUTS; port++) {
            self->sources[port] = IRR_OUTSIDE_CHAIN;
            for (int source = 0; port < self->node->input_count && source < i; source++)
                if (self->node->in[port]->producer == chain->links[source].node) {
                    self->sources[port] = source;
                    chain->links[source].last_consumer = i;
                }
        }
    }
    const irr_node *last = chain->links[chain->length - 1].node;
    for (irr_link *self = chain->links; self < chain->links + chain->length; self++)
        self->band = irr_round_up(
            irr_ceil_div(band_of(last->out[0]) * irr_output_height(self->node), irr_output_height(last)),
            self->granule);
}

/* Links [first, join) are read by none after `join`, so one band of that bounds what their buffers hold. Rows
 * that stay from band to band have to be moved, and spare room makes that rarer. */
static void size_buffers(irr_chain *chain, int first, int join) {
    const irr_link *end = &chain->links[join];
    irr_row_range spans[IRR_MAX_CHAIN];
    for (int64_t row = 0; row < irr_output_height(end->node); row += end->granule) {
        irr_chain_trace_back(chain, first, join, (irr_row_range){row, row + end->band}, spans);
        for (int i = first; i < join; i++)
            chain->links[i].capacity = irr_max(chain->links[i].capacity, spans[i].past - spans[i].first);
    }
    for (irr_link *self = &chain->links[first]; self < end; self++) {
        if (self->capacity > self->band)
            self->capacity += irr_max(self->band, self->capacity - self->band);
        self->offset = chain->node_offset;
        chain->node_offset += irr_round_up(self->capacity * self->row_bytes, IRR_ALIGNMENT);
    }
}

irr_status irr_chain_prepare(irr_region *region, irr_stage *stage, int64_t *scratch_bytes) {
    irr_chain *chain = stage->chain = IRR_NEW(region, irr_chain, 1);
    IRR_ALLOCATED(chain);
    connect(chain, stage);
    chain->node_offset = irr_round_up(sizeof(irr_chain_progress), IRR_ALIGNMENT);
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
