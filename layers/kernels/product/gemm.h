/* The register-tiled product under convolutions and matrix multiplications: C = epilogue(A x B).
 *
 * A is read where it lies, one broadcast at a time. B is packed in panels of `panel` columns, each
 * [taps * depth][width]; the last panel is as wide as the whole vectors that are left, zero-filled, and can
 * be one vector wider than the others. The panel that starts at column n is n * taps * depth elements in.
 * Each element of C is summed in order of depth, so results do not depend on how a product is cut up. */
#ifndef IRR_KERNELS_GEMM_H
#define IRR_KERNELS_GEMM_H

#include "layers/kernels/epilogue.h"

typedef struct irr_gemm {
    int64_t rows, columns; /* columns: whole panels, or up to the end of B */
    int64_t taps, depth;   /* the sum runs over both; taps is 1 without a table */

    const float *a; /* row m starts at a + m * a_stride, */
    int64_t a_stride;
    const float *const *table; /* or, if this is not NULL, tap t of row m at table[m * taps + t] */
    const int32_t *offsets;    /* NULL, or element k of a row is at offsets[k] instead of k */

    const void *b; /* the first panel, aligned to a vector */
    bool b_is_f16; /* not together with `offsets` */

    float *c; /* row m starts at c + m * c_stride */
    int64_t c_stride;
    const int64_t *places; /* NULL, or row m of C and of the residual is places[m] strides in, instead of m */
    int64_t
        c_vector; /* from one vector of a row to the next, for blocked layouts; 0 if the row is contiguous */

    /* Hints. With `upcoming`, that memory is prefetched in place of the operands. */
    bool c_is_cached;
    const void *upcoming;
    int64_t upcoming_bytes;

    const irr_epilogue *epilogue; /* or NULL; without a gain */
    int64_t channel;              /* of column 0 in the epilogue's arrays */
    const float *residual;        /* laid out like C, with these strides; an early one may be C itself */
    int64_t residual_stride, residual_vector;
} irr_gemm;

/* Packs `columns` columns of B, which must start at a panel and be whole panels or run to the end. Element
 * (k, n) is at source[k * depth_stride + n * column_stride], or with `offsets` at offsets[k] in place of
 * k * depth_stride, where a negative offset stands for zero. */
typedef struct irr_gemm_source {
    const void *source;
    bool source_is_f16, keep_f16;
    int64_t depth, columns, depth_stride, column_stride;
    const int64_t *offsets;
    const float *gain; /* NULL, or a factor per column; not with keep_f16 */
} irr_gemm_source;

typedef struct irr_gemm_kernels {
    int lanes, panel; /* floats per vector, and columns per panel */
    int rows;         /* of a register tile; any number of rows is accepted, and cut into even tiles */
    int lone_row;     /* columns that a product of one row computes at a time */
    int depth;        /* the most of a panel that is worth keeping in the cache for many rows */
    bool widens_last; /* a single vector that is left over joins the panel before it */
    bool widens_f16;  /* at next to no cost */

    /* Blocks for the cache by itself, and prefetches B. */
    void (*multiply)(const irr_gemm *product);
    void (*pack)(const irr_gemm_source *source, void *packed);
} irr_gemm_kernels;

IRR_DECLARE_KERNELS(irr_gemm_kernels);

/* The same product for very few columns, with a packing of its own that has no padding and no f16. The depth
 * must be whole vectors, each contiguous in A, and a row of C must be contiguous. */
#define IRR_NARROW_COLUMNS 4
typedef irr_gemm_kernels irr_narrow_kernels;
IRR_DECLARE_KERNELS(irr_narrow_kernels);

/* Columns of the packed B, padding included. */
static inline int64_t irr_gemm_padded(const irr_gemm_kernels *kernels, int64_t columns) {
    return (columns + kernels->lanes - 1) / kernels->lanes * kernels->lanes;
}

static inline int64_t irr_gemm_panels(const irr_gemm_kernels *kernels, int64_t columns) {
    const int64_t padded = irr_gemm_padded(kernels, columns), whole = padded / kernels->panel;
    return whole + (padded % kernels->panel && !(whole && kernels->widens_last));
}

/* The first column of a panel; `columns` for the panel after the last. */
static inline int64_t irr_gemm_panel_start(const irr_gemm_kernels *kernels, int64_t columns, int64_t panel) {
    return panel < irr_gemm_panels(kernels, columns) ? panel * kernels->panel : columns;
}

#endif
