/* Kernels that work on each line of floats along one axis of a tensor. They are fast where either the
 * elements of a line or the lines' first elements are contiguous. A line's result does not depend on its
 * neighbours. */
#ifndef IRR_KERNELS_LINES_H
#define IRR_KERNELS_LINES_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

/* Element i of line k is at k * line + i * step. Neither count nor length is 0. */
typedef struct irr_lines {
    const float *src;
    float *dst;
    int64_t count, length;
    int64_t src_line, src_step, dst_line, dst_step;
} irr_lines;

typedef enum irr_fold {
    IRR_FOLD_SUM,
    IRR_FOLD_MAGNITUDES,
    IRR_FOLD_SQUARES,
    IRR_FOLD_PRODUCT,
    IRR_FOLD_MAX,
    IRR_FOLD_MIN
} irr_fold;

typedef struct irr_reduce_kernels {
    /* Writes one float for each line. */
    void (*fold)(irr_fold fold, const irr_lines *lines);
    /* Writes the position of each line's first largest or smallest element, as a float. */
    void (*find)(bool largest, const irr_lines *lines);
} irr_reduce_kernels;

typedef struct irr_softmax_kernels {
    /* `dst` may be `src`. */
    void (*softmax)(bool logarithm, const irr_lines *lines);
} irr_softmax_kernels;

IRR_DECLARE_KERNELS(irr_reduce_kernels);
IRR_DECLARE_KERNELS(irr_softmax_kernels);

#endif
