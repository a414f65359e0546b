/* The largest or smallest floats of lines. Among equal ones the first wins, and NaN ranks last. */
#ifndef IRR_KERNELS_TOP_H
#define IRR_KERNELS_TOP_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

#define IRR_TOP_MOST 32  /* the greatest k */
#define IRR_TOP_WIDTH 16 /* lines that fill any vector */

/* Element i of line n is src[i * step + n]. The results are [k, count], the best first; k <= length. */
typedef struct irr_top_lines {
    const float *src;
    float *values;
    int32_t *positions;
    int64_t count, length, step, k;
    int64_t value_step, position_step; /* between the rows of the results */
    bool smallest;
    bool by_position; /* the results keep the order that they had in the line instead */
} irr_top_lines;

static inline int64_t irr_top_groups(int64_t k) {
    return (2 * k + IRR_TOP_WIDTH - 1) / IRR_TOP_WIDTH * IRR_TOP_WIDTH;
}

typedef struct irr_top_kernels {
    void (*rank)(const irr_top_lines *lines);
    /* How many of the first elements certainly do not beat the bar. */
    int64_t (*skip)(const float *src, int64_t length, float bar, bool smallest);
    /* A bar that at least k elements beat, and seldom twice as many; NaN if it finds none. `room` has
     * irr_top_groups(k) floats. */
    float (*find_bar)(const float *src, int64_t length, int64_t k, bool smallest, float *room);
} irr_top_kernels;

IRR_DECLARE_KERNELS(irr_top_kernels);

#endif
