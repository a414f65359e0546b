/* From a constant to irr_paired_weights, and back. */
#ifndef IRR_LAYERS_PAIRED_PACKING_H
#define IRR_LAYERS_PAIRED_PACKING_H

#include "layers/common/paired_weights.h"

/* Takes the floats of one panel of each matrix. */
typedef struct irr_panel_sink irr_panel_sink;

/* Steps [k, k + count) as [count][width]. The steps of a matrix must come in order. */
void irr_panel_sink_put(const irr_panel_sink *sink, int64_t matrix, int64_t k, int64_t count,
                        const float *floats);

void irr_panel_sink_put_all(const irr_panel_sink *sink, int64_t matrix, irr_gemm_source from);

typedef struct irr_pair_packer {
    const irr_paired_weights *weights;

    /* The constant has `count` elements, as [any][channels][inner]. Step k is of channel k % channels. */
    int64_t count, channels, inner;

    /* Puts one panel of each matrix. */
    void (*produce)(const void *argument, const void *source, irr_type type, int64_t panel,
                    const irr_panel_sink *sink);
    const void *argument;

    uintptr_t identity[3];
} irr_pair_packer;

/* It borrows `packer`, sets its identity, and takes the second piece of the format for that. */
irr_packing irr_paired_packing(irr_pair_packer *packer);

/* Undoes the encoding as i16 of one step of one panel. */
void irr_paired_decode(const irr_paired_weights *self, int64_t matrix, int64_t panel, int64_t k,
                       float *floats);

#endif
