/* Chains: runs of nodes that are computed depth first, a band of rows at a time, so that the tensors between
 * them never leave the cache and never exist whole. */
#ifndef IRR_RUNTIME_CHAIN_H
#define IRR_RUNTIME_CHAIN_H

#include "runtime/compile/compiled.h"

#define IRR_MAX_CHAIN 32

enum { IRR_LINK_INPUTS = 4, IRR_OUTSIDE_CHAIN = -1 };

typedef struct irr_row_range {
    int64_t first, past;
} irr_row_range;

typedef struct irr_link {
    const irr_node *node;
    int sources[IRR_LINK_INPUTS]; /* the links that produce its inputs, or OUTSIDE */
    int last_consumer;
    int64_t granule, band;       /* it computes whole granules of rows, and at most a band at a time */
    int64_t row_bytes, capacity; /* of the buffer for its output, in rows */
    int64_t offset;              /* of that buffer in the scratch */
} irr_link;

typedef struct irr_chain {
    int length;
    int64_t node_offset; /* of the nodes' own scratch */
    irr_link links[IRR_MAX_CHAIN];
} irr_chain;

/* At the start of each thread's scratch. */
typedef struct irr_chain_progress {
    int64_t image; /* -1 at the start of a run */
    irr_row_range held[IRR_MAX_CHAIN];
} irr_chain_progress;

static inline int64_t irr_output_height(const irr_node *node) {
    return node->out[0]->dims[2];
}

/* The rows of an input that a range of the output reads, without gaps between one range and the next. */
irr_row_range irr_link_needs(const irr_link *consumer, int port, irr_row_range range);

irr_row_range irr_link_granules(const irr_link *self, irr_row_range range);

/* What links [first, last] must compute, from nothing, for a range of link `last`. */
void irr_chain_trace_back(const irr_chain *chain, int first, int last, irr_row_range range,
                          irr_row_range *spans);

/* Sets `streamed` on the outputs that go band by band to the next step. The steps are in graph order. */
void irr_chain_mark(irr_step *steps, int count);

/* After its nodes are prepared: lays out a chain stage's bands, and gives the scratch that a thread needs. */
irr_status irr_chain_prepare(irr_region *region, irr_stage *stage, int64_t *scratch_bytes);

#endif
