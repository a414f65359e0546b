/* An irr_filter as the forward convolutions that the tuned engines compute. Backward-data with stride s falls
 * into s phases per axis: the pixels whose positions leave the same remainder use the same taps, so no zeros
 * are inserted. Any other filter is a single phase. */
#ifndef IRR_LAYERS_FILTER_PHASES_H
#define IRR_LAYERS_FILTER_PHASES_H

#include "layers/convolution/convolution.h"
#include "layers/convolution/engines/filter.h"

static inline int64_t irr_axis_phases(const irr_filter *filter, int axis) {
    const irr_filter_axis *a = &filter->axes[axis];
    return filter->transposed ? irr_min(a->stride, a->dst) : 1;
}

int64_t irr_filter_phase_count(const irr_filter *filter);

/* Phases are numbered row-major by their remainders. */
irr_conv irr_filter_phase(const irr_filter *filter, int64_t index);

/* All of them, in the node's region; NULL if memory runs out. */
irr_conv *irr_filter_phases(const irr_node *node);

/* The filter of a node that has one, or of a forward convolution with a zero border. */
irr_filter irr_filter_of(const irr_node *node);

/* An irr_impl's rows_needed. */
void irr_filter_rows_needed(const irr_node *node, int64_t begin, int64_t end, int64_t *first, int64_t *past);

/* Computes output rows [begin, end) of one slice of one image on the calling thread. */
typedef void irr_slice_rows_fn(const irr_call *call, int64_t image, int64_t z, int64_t begin, int64_t end);

/* Spreads the output over the pool, in bands of up to `height` rows. */
void irr_filter_run_rows(const irr_call *call, int64_t height, irr_slice_rows_fn *rows);

/* Weights in a kernel's format: packed once if they are constant, else by each run. */
typedef struct irr_filter_weights {
    irr_packing packing;
    const void *packed;
} irr_filter_weights;

/* Completes packing.format. Weights that are not constant take the start of the work memory. */
irr_status irr_filter_weights_prepare(irr_node *node, irr_filter_weights *weights);

/* A run calls the first once, and the second from any thread after that. */
void irr_filter_weights_refresh(const irr_call *call, const irr_filter_weights *weights);
static inline const float *irr_filter_weights_of(const irr_call *call, const irr_filter_weights *weights) {
    return weights->packed ? weights->packed : call->work;
}

/* Adds an offer, unless its cost is infinite. */
void irr_filter_add_offer(const irr_node *node, irr_offers *offers, irr_offer offer,
                          bool overwrites_residual);

void irr_filter_offer_engines(const irr_node *node, irr_offers *offers);

void irr_filter_offer_masked(const irr_node *node, irr_offers *offers);

#endif
