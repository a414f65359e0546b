#include "layers/kernels/product/small.h"
#include "layers/kernels/vector/vector.h"

enum { ROWS = 4 };

/* Rows past the `rows` that are left repeat the last. */
IRR_INLINE void multiply_tile(const irr_small_products *p, const float *a, const float *b, int64_t b_row,
                              float *c, int64_t rows, int64_t lanes) {
    vec sums[ROWS] = {{0}};
    for (int64_t k = 0; k < p->depth; k++) {
        const vec weights = vec_load_upto(b + k * b_row, lanes);
        IRR_UNROLL
        for (int64_t m = 0; m < ROWS; m++)
            sums[m] = vec_fma(vec_splat(a[(m < rows ? m : rows - 1) * p->a.row + k * p->a.column]), weights,
                              sums[m]);
    }
    IRR_UNROLL
    for (int64_t m = 0; m < ROWS; m++)
        if (m < rows)
            vec_store_upto(c + m * p->columns, sums[m], lanes);
}

static void multiply(const irr_small_products *products) {
    const irr_small_products p = *products;
    const bool copies = p.b.column != 1 && p.columns > 1;
    float dense[IRR_SMALL_SIDE * IRR_SMALL_SIDE];
    for (int64_t item = 0; item < p.items; item++) {
        const float *a = p.a.data + item * p.a.item, *b = p.b.data + item * p.b.item;
        for (int64_t j = 0; copies && j < p.columns; j++)
            for (int64_t k = 0; k < p.depth; k++)
                dense[k * IRR_SMALL_SIDE + j] = b[k * p.b.row + j * p.b.column];
        for (int64_t row = 0; row < p.rows; row += ROWS)
            for (int64_t j = 0; j < p.columns; j += VEC_LANES)
                multiply_tile(&p, a + row * p.a.row, (copies ? dense : b) + j,
                              copies ? IRR_SMALL_SIDE : p.b.row, p.c + (item * p.rows + row) * p.columns + j,
                              p.rows - row, p.columns - j);
    }
}

const irr_small_kernels IRR_KERNELS(irr_small_kernels) = {multiply};
