/* Matrix products by panels. A panel is `width` columns of the right-hand matrix, row after row, in f32 or
 * f16, with zeros past the matrix's last column. */
#ifndef IRR_KERNELS_PANEL_H
#define IRR_KERNELS_PANEL_H

#include "layers/kernels/vector/isa.h"
#include <stdbool.h>

#define IRR_PANEL_TILE_ROWS 6

/* One block of a matrix, or the sum or difference of two. Offsets count elements. */
typedef struct irr_terms {
    int64_t first, second;
    int sign; /* of the second; 0 if there is none */
} irr_terms;

/* Multiplies a[rows, depth] by the terms of b, and adds the result, with its sign, to each term of c. */
typedef struct irr_panel_product {
    const float *a;
    int64_t a_stride, rows, depth; /* two terms of b need at least IRR_PANEL_TILE_ROWS rows */
    const void *b;
    irr_terms b_terms;
    irr_terms next_terms; /* what the next call reads of b, which is prefetched */
    bool half;            /* b is f16 */
    float *formed;        /* room for `depth` rows of a panel; not needed for a single f32 term */
    float *c;             /* rows of the full width are written */
    irr_terms c_terms;
    int64_t c_stride;
    bool overwrite_first, overwrite_second; /* that term of c is not read; for positive terms only */
} irr_panel_product;

typedef struct irr_panel_kernels {
    int64_t width;
    int64_t group; /* columns that are computed together: an even number of panels */
    int64_t depth; /* the most rows of a panel that stay in the first-level cache */

    void (*multiply)(const irr_panel_product *product);

    /* c[group] = a[depth] times the panels that follow each other from b. */
    void (*vector)(const float *a, int64_t depth, const void *b, bool half, float *c);

    /* Makes a panel of the first min(columns, width) columns of a strided matrix. */
    void (*pack)(const float *src, int64_t row_stride, int64_t column_stride, int64_t depth, int64_t columns,
                 float *panel);

    /* Strassen's seven sums of two rows, each of 2 * length floats, written `dst_stride` apart. */
    void (*strassen_sums)(const float *upper, const float *lower, int64_t length, float *dst,
                          int64_t dst_stride);
} irr_panel_kernels;

IRR_DECLARE_KERNELS(irr_panel_kernels);

#endif
