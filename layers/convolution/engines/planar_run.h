/* The plan and the run of planar.h.
 *
 * A cell is one pixel of each phase. The source of a block of cells is copied into zero-padded planes. Each
 * row of the output is then computed phase by phase, and a transposition weaves the phases together. */
#ifndef IRR_LAYERS_PLANAR_RUN_H
#define IRR_LAYERS_PLANAR_RUN_H

#include "layers/convolution/engines/phase.h"
#include "layers/kernels/copy.h"
#include <string.h>

/* Cell i reads source positions from i - before to i + after. */
typedef struct irr_reach {
    int64_t before, after;
} irr_reach;

typedef struct irr_planar {
    const irr_filter *filter;
    const irr_conv *phases;
    bool pairs, prefetches_input, prefetches_output;
    int64_t planes; /* per group and slice: channels, or pairs of them */
    irr_reach down, across;
    int64_t rows, cells; /* of a block */
    int64_t pitch, plane, slices;
    int64_t lead;        /* floats before the planes, so that the first cell of each row starts a vector */
    int64_t *first_term; /* of each phase, and the total */
    int64_t *offsets;
    irr_strides in, out, residual;
    irr_epilogue epilogue; /* what the kernel leaves to do, after its bias and clamp */
    const float *gain, *bias;
    const irr_activation *clamp;
    irr_filter_weights weights;
    const irr_copy_kernels *copy;
    irr_features features;
} irr_planar;

/* A missing `high` stands for zeros. */
static inline void irr_interleave_pairs(const int16_t *low, const int16_t *high, int64_t count, float *dst) {
    for (int64_t i = 0; i < count; i++)
        memcpy(dst + i, (int16_t[]){low[i], (int16_t)(high ? high[i] : 0)}, sizeof *dst);
}

irr_status irr_planar_run(const irr_call *call);
void irr_planar_rows(const irr_call *call, int64_t image, int64_t begin, int64_t end);

#endif
