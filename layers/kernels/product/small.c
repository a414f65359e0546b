#include "layers/kernels/product/small.h"
#include "layers/kernels/vector/vector.h"

/* Up to a vector of one row. Those that follow hide its latency. */
IRR_INLINE vec multiply_row(const float *a, int64_t a_step, const float *b, int64_t b_row, int64_t depth,
                            int64_t lanes) {
    vec sum = vec_zero();
    for (int64_t k = 0; k < depth; k++)
        sum = vec_fma(vec_splat(a[k * a_step]), vec_load_upto(b + k * b_row, lanes), sum);
    return sum;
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
        for (int64_t j = 0; j < p.columns; j += VEC_LANES)
            for (int64_t row = 0; row < p.rows; row++)
                vec_store_upto(p.c + (item * p.rows + row) * p.columns + j,
                               multiply_row(a + row * p.a.row, p.a.column, (copies ? dense : b) + j,
                                            copies ? IRR_SMALL_SIDE : p.b.row, p.depth, p.columns - j),
                               p.columns - j);
    }
}

const irr_small_kernels IRR_KERNELS(irr_small_kernels) = {multiply};
