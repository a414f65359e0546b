/* Separable resampling from tables: each output row is a blend of input rows, then resized along its length.
 */
#ifndef IRR_KERNELS_RESIZE_H
#define IRR_KERNELS_RESIZE_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

/* Tables are padded to a multiple of this, and lines are followed by as many readable floats. */
#define IRR_RESIZE_PADDING 16

/* One axis: output o is the sum over t < taps of weights[t * stride + o] * input[first[o] + t]. */
typedef struct irr_resize_table {
    int64_t in, out, taps, stride;
    const int32_t *first; /* never decreases; first[o] + taps <= in */
    const float *weights;
    bool copies; /* there is one tap, and every weight is 1 */
} irr_resize_table;

/* Volumes of pixels, each pixel with `channels` adjacent floats. */
typedef struct irr_resize_job {
    irr_resize_table depth, height, width;
    int64_t channels, src_pixel, dst_pixel;
} irr_resize_job;

/* Whether two input rows are kept after resizing them, rather than blended before. */
static inline bool irr_resize_keeps_rows(const irr_resize_job *job) {
    return job->src_pixel == 1 && job->dst_pixel == 1 && job->depth.copies && job->height.taps == 2 &&
           job->width.taps == 2 && job->height.out > job->height.in;
}

/* Room for an input row and the padding, and for the rows that are kept. */
static inline int64_t irr_resize_line_floats(const irr_resize_job *job) {
    return job->width.in * job->channels +
           2 * (IRR_RESIZE_PADDING + (irr_resize_keeps_rows(job) ? job->width.stride : 0));
}

typedef struct irr_resize_kernels {
    /* Output rows [begin, end) of one volume, counted through all its planes. `readable` floats may be read
     * from `src` on. `line` has irr_resize_line_floats(). */
    void (*rows)(const irr_resize_job *job, const float *src, int64_t readable, float *dst, int64_t begin,
                 int64_t end, float *line);
} irr_resize_kernels;

IRR_DECLARE_KERNELS(irr_resize_kernels);

#endif
