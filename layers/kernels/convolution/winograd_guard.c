#include "layers/kernels/convolution/winograd_guard.h"
#include "layers/kernels/vector/vector.h"
#include <math.h>

enum { MOST = IRR_WINOGRAD_MAX_POINTS };

static bool is_even(int rows, int n, const irr_winograd_input *tile) {
    float energies[MOST][MOST] = {{0}}, total = 0;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < n; j++) {
            const float *pixel = irr_winograd_pixel(tile, n, i, j);
            vec energy = vec_zero();
            for (int64_t c = 0; c < tile->channels; c += VEC_LANES) {
                const vec x = vec_load_upto(pixel + c, tile->channels - c);
                energy = vec_fma(x, x, energy);
            }
            total += energies[i][j] = vec_sum(energy);
        }
    /* A window that holds a NaN gives one either way. */
    bool even = true;
    for (int y = tile->skipped[0]; y < tile->outputs[0]; y++)
        for (int x = tile->skipped[1]; x < tile->outputs[1]; x++) {
            float window = 0;
            for (int i = 0; i < tile->taps[0]; i++)
                for (int j = 0; j < tile->taps[1]; j++)
                    window += energies[y + i][x + j];
            even &= isnan(window) ||
                    (total < INFINITY && total <= IRR_WINOGRAD_SPREAD * (window > 0 ? window : 1));
        }
    return even;
}

/* The kernel is what the first output makes of single ones among the inputs: the input transform, transposed.
 */
IRR_INLINE void restore_line(int n, const vec *u, vec *g) {
    const vec near_sum = u[1] + u[2], near_gap = u[1] - u[2];
    if (n == 4) {
        g[0] = -u[0];
        g[1] = near_gap;
        g[2] = u[0] + near_sum;
        return;
    }
    const vec far_sum = u[3] + u[4], far_gap = u[3] - u[4];
    g[0] = u[0];
    g[1] = -IRR_WINOGRAD_FAR * near_gap - IRR_WINOGRAD_NEAR * far_gap;
    g[2] = -2.5F * u[0] - 2.0F * near_sum - 0.5F * far_sum;
    g[3] = IRR_WINOGRAD_NEAR * near_gap + IRR_WINOGRAD_FAR * far_gap;
    g[4] = u[0] + near_sum + far_sum;
}

static void restore_vector(int n, int r, bool square, const float *transformed, int64_t position_stride,
                           float *kernel, int64_t width) {
    vec rows[MOST][MOST] = {{{0}}}, u[MOST] = {{0}}, g[MOST] = {{0}};
    for (int i = 0; i < (square ? n - 1 : 1); i++) {
        for (int j = 0; j < n - 1; j++)
            u[j] = vec_load(transformed + (i * n + j) * position_stride);
        restore_line(n, u, rows[i]);
    }
    for (int j = 0; j < r; j++) {
        for (int i = 0; i < n - 1; i++)
            u[i] = rows[i][j];
        restore_line(n, u, g);
        for (int i = 0; i < (square ? r : 1); i++)
            vec_store(kernel + (i * r + j) * width, square ? g[i] : u[0]);
    }
}

static void restore(int n, int r, bool square, const irr_winograd_restoring *weights) {
    const int64_t taps = square ? r * r : r, width = weights->width;
    for (int64_t k = 0; k < weights->count; k++)
        for (int64_t column = 0; column < width; column += VEC_LANES)
            restore_vector(n, r, square, weights->transformed + k * width + column, weights->position_stride,
                           weights->kernels + k * taps * width + column, width);
}

const irr_winograd_guard_kernels IRR_KERNELS(irr_winograd_guard_kernels) = {is_even, restore};
