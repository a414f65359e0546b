/* The transforms of Winograd's F(m x m, r x r) on n = m + r - 1 points a side, over channels-last tiles.
 *
 * n is 4 (points 0, 1, -1, infinity) or 6 (0, +-1/sqrt(2), +-sqrt(2), infinity, which keep the rounding error
 * at twice the direct method's). Only the weight and output transforms depend on r and m. In the transformed
 * domain a tile is n * n rows of channels, `position_stride` apart, each with room for whole vectors. */
#ifndef IRR_KERNELS_WINOGRAD_H
#define IRR_KERNELS_WINOGRAD_H

#include "layers/kernels/epilogue.h"

#define IRR_WINOGRAD_MAX_POINTS 6
#define IRR_WINOGRAD_NEAR 0.70710678118654752F
#define IRR_WINOGRAD_FAR 1.41421356237309505F

/* Every output of a tile gets rounding errors in proportion to the whole tile's values. They are tolerated
 * while the tile's energy, its sum of squares, is at most this many times that of each window. */
#define IRR_WINOGRAD_SPREAD 65536.0F

typedef struct irr_winograd_input {
    const float *corner; /* pixel (i, j) is at corner + i * row_stride + j * column_stride, */
    int64_t row_stride, column_stride;
    const float *const *table; /* or, if this is not NULL, at table[i * n + j] */
    int64_t channels;
    int outputs[2],
        taps[2];    /* that exist, down and across: output i reads the pixels from i to i + taps - 1 */
    int skipped[2]; /* the first outputs, whose windows need not be even */
    float *transformed;
    int64_t position_stride;
} irr_winograd_input;

static inline const float *irr_winograd_pixel(const irr_winograd_input *tile, int n, int i, int j) {
    return tile->table ? tile->table[i * n + j]
                       : tile->corner + i * tile->row_stride + j * tile->column_stride;
}

typedef struct irr_winograd_output {
    const float *transformed;
    int64_t position_stride;
    int64_t channel, channels; /* the first, in the epilogue's arrays, and their number */
    int rows, columns;         /* of the m x m pixels, those to store */
    float *corner;
    int64_t row_stride, column_stride;
    const irr_epilogue *epilogue; /* without a gain */
    const float *residual;        /* an early one may be the output itself */
    int64_t residual_row_stride, residual_column_stride;
} irr_winograd_output;

/* `count` kernels, each [r * r][width], become rows of `width` floats at two rows of positions; width is
 * whole vectors. */
typedef struct irr_winograd_weights {
    const float *kernels;
    int64_t count, width;
    float *transformed;
    int64_t position_stride, row_stride; /* the latter from one of the two rows to the other */
} irr_winograd_weights;

/* The rows of positions that share their arithmetic: 0 and infinity, and each point and its negative. */
static inline int64_t irr_winograd_paired_row(int n, int pair, int second) {
    return pair ? 2 * pair - 1 + second : second * (n - 1);
}

typedef struct irr_winograd_kernels {
    /* Returns true if a quick test shows the tile to be within IRR_WINOGRAD_SPREAD. */
    bool (*input)(int n, const irr_winograd_input *tile);
    void (*output)(int n, int m, const irr_winograd_output *tile); /* 2 <= m < n */
    void (*weights)(int n, int r, int pair, const irr_winograd_weights *weights);

    /* The same along one axis, with 6 points: a tile is one row of pixels, a kernel one row of taps, and
     * there is one row of positions. */
    bool (*line_input)(const irr_winograd_input *tile);
    void (*line_output)(int m, const irr_winograd_output *tile);
    void (*line_weights)(int r, const irr_winograd_weights *weights);
} irr_winograd_kernels;

IRR_DECLARE_KERNELS(irr_winograd_kernels);

#endif
