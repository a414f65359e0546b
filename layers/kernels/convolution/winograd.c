#include "layers/kernels/convolution/winograd.h"
#include "layers/kernels/epilogue_tile.h"
#include <assert.h>

enum { MOST = IRR_WINOGRAD_MAX_POINTS, SAMPLED_CHANNELS = 64 };

#define NEAR IRR_WINOGRAD_NEAR
#define FAR IRR_WINOGRAD_FAR

IRR_INLINE vec plus(vec base, float factor, vec x) {
    return vec_fma(x, vec_splat(factor), base);
}

/* Row p holds the coefficients of the product of (x - q) over the finite points q other than p. */
IRR_INLINE void transform_input(int n, const vec *d, vec *t) {
    if (n == 4) {
        t[0] = d[2] - d[0];
        t[1] = d[2] + d[1];
        t[2] = d[2] - d[1];
        t[3] = d[3] - d[1];
        return;
    }
    const vec near_even = d[4] - (d[2] + d[2]), near_odd = d[3] - (d[1] + d[1]);
    const vec far_even = plus(d[4], -0.5F, d[2]), far_odd = plus(d[3], -0.5F, d[1]);
    t[0] = plus(d[0] + near_even, -0.5F, d[2]);
    t[1] = plus(near_even, NEAR, near_odd);
    t[2] = plus(near_even, -NEAR, near_odd);
    t[3] = plus(far_even, FAR, far_odd);
    t[4] = plus(far_even, -FAR, far_odd);
    t[5] = plus(d[5] + d[1], -2.5F, d[3]);
}

/* Output i sums p^i times the value at each finite point p; infinity counts for the last output only. */
IRR_INLINE void transform_output(int n, int m, const vec *t, vec *y) {
    static const float near_powers[] = {1, NEAR, 0.5F, NEAR / 2, 0.25F},
                       far_powers[] = {1, FAR, 2, FAR * 2, 4};
    const vec near[2] = {t[1] + t[2], t[1] - t[2]};
    if (n == 4) {
        IRR_UNROLL
        for (int i = 0; i < m; i++)
            y[i] = near[i % 2];
    } else {
        const vec far[2] = {t[3] + t[4], t[3] - t[4]};
        y[0] = near[0] + far[0];
        IRR_UNROLL
        for (int i = 1; i < m; i++)
            y[i] = plus(near[i % 2] * near_powers[i], far_powers[i], far[i % 2]);
    }
    y[0] += t[0];
    y[m - 1] += t[n - 1];
}

/* The next of the fewest pixels along an axis of which every window holds one; past the last, `outputs`. */
IRR_INLINE int next_sample(const irr_winograd_input *tile, int axis, int previous) {
    const int last = tile->outputs[axis] - 1, next = previous + tile->taps[axis];
    return previous == last ? last + 1 : next < last ? next : last;
}

/* Most tiles of a 3x3 kernel pass on the first channels of the four middle pixels. */
IRR_INLINE bool looks_even_at_once(const irr_winograd_input *tile, vec energy) {
    const float *middle = tile->corner + 2 * (tile->row_stride + tile->column_stride),
                *below = middle + tile->row_stride;
    const vec upper = vec_min(vec_abs(vec_load(middle)), vec_abs(vec_load(middle + tile->column_stride))),
              lower = vec_min(vec_abs(vec_load(below)), vec_abs(vec_load(below + tile->column_stride)));
    const vec least = vec_min(upper, lower);
    return vec_sum(least * least - energy * (1 / IRR_WINOGRAD_SPREAD)) >= 0;
}

/* Lane by lane, the least energy among those pixels is a lower bound for that of any window. */
IRR_INLINE bool looks_even(int n, const irr_winograd_input *tile, vec energy) {
    vec least = energy;
    if (n == 6 && tile->corner && tile->channels >= VEC_LANES && tile->taps[0] == 3 && tile->taps[1] == 3 &&
        looks_even_at_once(tile, energy))
        return true;
    for (int i = next_sample(tile, 0, -1); i < tile->outputs[0]; i = next_sample(tile, 0, i))
        for (int j = next_sample(tile, 1, -1); j < tile->outputs[1]; j = next_sample(tile, 1, j)) {
            const float *pixel = irr_winograd_pixel(tile, n, i, j);
            vec sample = vec_zero();
            for (int64_t c = 0; c < tile->channels && c < SAMPLED_CHANNELS; c += VEC_LANES) {
                const vec x = vec_load_upto(pixel + c, tile->channels - c);
                sample = vec_fma(x, x, sample);
            }
            least = vec_min(least, sample);
        }
    return vec_sum(least - energy * (1 / IRR_WINOGRAD_SPREAD)) >= 0;
}

/* Returns the energy in each lane. */
IRR_INLINE vec input_vector(int n, bool tabled, const irr_winograd_input *tile, int64_t channel,
                            int64_t lanes) {
    vec half[MOST][MOST], d[MOST], t[MOST], energy = vec_zero();
    const float *row = tabled ? NULL : tile->corner + channel;
    IRR_UNROLL
    for (int i = 0; i < n; i++) {
        IRR_UNROLL
        for (int j = 0; j < n; j++)
            d[j] = vec_load_upto(tabled ? tile->table[i * n + j] + channel : row + j * tile->column_stride,
                                 lanes);
        vec part = d[0] * d[0]; /* apart, so that the rows do not wait for each other */
        IRR_UNROLL
        for (int j = 1; j < n; j++)
            part = vec_fma(d[j], d[j], part);
        energy += part;
        transform_input(n, d, half[i]);
        if (!tabled && i + 1 < n) {
            row += tile->row_stride;
            __asm__("" : "+r"(row)); /* running addresses: there are no registers for a table of them */
        }
    }
    const int64_t down = n * tile->position_stride;
    float *column = tile->transformed + channel;
    IRR_UNROLL
    for (int j = 0; j < n; j++) {
        IRR_UNROLL
        for (int i = 0; i < n; i++)
            d[i] = half[i][j];
        transform_input(n, d, t);
        IRR_UNROLL
        for (int i = 0; i < n; i++)
            vec_store(column + i * down, t[i]);
        column += tile->position_stride;
        __asm__("" : "+r"(column));
    }
    return energy;
}

IRR_INLINE bool input_tile(int n, bool tabled, const irr_winograd_input *given) {
    const irr_winograd_input tile = *given;
    vec energy = vec_zero();
    int64_t channel = 0;
    for (; channel + VEC_LANES <= tile.channels; channel += VEC_LANES)
        energy += input_vector(n, tabled, &tile, channel, VEC_LANES);
    if (channel < tile.channels)
        energy += input_vector(n, tabled, &tile, channel, (tile.channels - channel) % VEC_LANES);
    return looks_even(n, given, energy);
}

static bool input(int n, const irr_winograd_input *tile) {
    assert(n == 4 || n == 6);
    if (n == 6)
        return tile->table ? input_tile(6, true, tile) : input_tile(6, false, tile);
    return tile->table ? input_tile(4, true, tile) : input_tile(4, false, tile);
}

/* Unless `careful`, the whole tile and all the lanes exist. */
IRR_INLINE void output_row(int n, int m, bool careful, const irr_winograd_output *tile,
                           const irr_split_epilogue *epilogue, const vec *half, int i, int64_t channel) {
    const int64_t lanes = careful ? tile->channels - channel : VEC_LANES;
    const vec bias = irr_tile_bias(epilogue, tile->channel + channel);
    vec y[MOST];
    transform_output(n, m, half, y);
    IRR_UNROLL
    for (int j = 0; j < m; j++)
        y[j] += bias;
    if (epilogue->adds_residual) {
        const float *residual = tile->residual + i * tile->residual_row_stride + channel;
        IRR_UNROLL
        for (int j = 0; j < m; j++)
            if (!careful || j < tile->columns)
                y[j] += vec_load_upto(residual + j * tile->residual_column_stride, lanes);
    }
    irr_tile_activate(epilogue, y, m, 1, tile->channel + channel);
    float *out = tile->corner + i * tile->row_stride + channel;
    IRR_UNROLL
    for (int j = 0; j < m; j++)
        if (!careful || j < tile->columns)
            vec_store_upto(out + j * tile->column_stride, y[j], lanes);
}

IRR_INLINE void output_tile(int n, int m, const irr_winograd_output *given,
                            const irr_split_epilogue *epilogue) {
    const irr_winograd_output tile = *given;
    const int64_t down = n * tile.position_stride;
    for (int64_t channel = 0; channel < tile.channels; channel += VEC_LANES) {
        vec half[MOST][MOST], t[MOST], y[MOST];
        const float *column = tile.transformed + channel;
        IRR_UNROLL
        for (int j = 0; j < n; j++) {
            IRR_UNROLL
            for (int i = 0; i < n; i++)
                t[i] = vec_load(column + i * down);
            transform_output(n, m, t, y);
            IRR_UNROLL
            for (int i = 0; i < m; i++)
                half[i][j] = y[i];
            column += tile.position_stride;
            __asm__("" : "+r"(column));
        }
        if (tile.columns == m && channel + VEC_LANES <= tile.channels)
            for (int i = 0; i < tile.rows; i++)
                output_row(n, m, false, &tile, epilogue, half[i], i, channel);
        else
            for (int i = 0; i < tile.rows; i++)
                output_row(n, m, true, &tile, epilogue, half[i], i, channel);
    }
}

static void finish_tile(const irr_winograd_output *tile, const irr_split_epilogue *epilogue) {
    for (int i = 0; epilogue->has_rest && i < tile->rows; i++) {
        const irr_epilogue_rows rows = {
            .dst = tile->corner + i * tile->row_stride,
            .residual = epilogue->rest.residual ? tile->residual + i * tile->residual_row_stride : NULL,
            .dst_stride = tile->column_stride,
            .residual_stride = tile->residual_column_stride,
            .rows = tile->columns,
            .length = tile->channels,
            .channel = tile->channel};
        irr_tile_finish(epilogue, rows, VEC_LANES, VEC_LANES);
    }
}

static void output(int n, int m, const irr_winograd_output *tile) {
    assert(m >= 2 && m < n && tile->rows <= m && tile->columns <= m);
    const irr_split_epilogue epilogue = irr_split(tile->epilogue);
    switch (n * 10 + m) {
#define CASE(n, m)                                                                                           \
    case (n)*10 + (m):                                                                                       \
        output_tile(n, m, tile, &epilogue);                                                                  \
        break
        CASE(4, 2);
        CASE(4, 3);
        CASE(6, 2);
        CASE(6, 3);
        CASE(6, 4);
    default:
        CASE(6, 5);
#undef CASE
    }
    finish_tile(tile, &epilogue);
}

/* The kernel's values at a pair of points p, each over the product of (p - q) for the other finite points q.
 */
IRR_INLINE void evaluate_pair(int n, int r, int pair, const vec *g, vec u[2]) {
    static const float factors[3][MOST - 1] = {
        {0.5F, 0.5F, 0.5F},
        {-1 / 1.5F, -NEAR / 1.5F, -0.5F / 1.5F, -NEAR / 3, -0.25F / 1.5F},
        {1 / 6.0F, FAR / 6, 2 / 6.0F, FAR / 3, 4 / 6.0F}};
    if (pair == 0) {
        u[0] = n == 4 ? -g[0] : g[0];
        u[1] = g[r - 1];
        return;
    }
    const float *factor = factors[n == 4 ? 0 : pair];
    vec parts[2] = {g[0] * factor[0], g[1] * factor[1]};
    IRR_UNROLL
    for (int k = 2; k < MOST - 1; k++)
        if (k < r)
            parts[k % 2] = plus(parts[k % 2], factor[k], g[k]);
    u[0] = parts[0] + parts[1];
    u[1] = parts[0] - parts[1];
}

IRR_INLINE void weights_vector(int n, int r, int pair, const irr_winograd_weights *weights,
                               const float *kernel, float *out) {
    vec g[MOST], rows[2][MOST], u[2];
    IRR_UNROLL
    for (int j = 0; j < r; j++) {
        IRR_UNROLL
        for (int i = 0; i < r; i++)
            g[i] = vec_load(kernel + (i * r + j) * weights->width);
        evaluate_pair(n, r, pair, g, u);
        rows[0][j] = u[0];
        rows[1][j] = u[1];
    }
    IRR_UNROLL
    for (int i = 0; i < n; i++) {
        evaluate_pair(n, r, i % (n / 2), rows[i / (n / 2)], u);
        IRR_UNROLL
        for (int second = 0; second < 2; second++)
            vec_store(out + i / (n / 2) * weights->row_stride +
                          irr_winograd_paired_row(n, i % (n / 2), second) * weights->position_stride,
                      u[second]);
    }
}

IRR_INLINE void weights_of_size(int n, int r, int pair, const irr_winograd_weights *given) {
    const irr_winograd_weights weights = *given;
    for (int64_t k = 0; k < weights.count; k++)
        for (int64_t column = 0; column < weights.width; column += VEC_LANES)
            weights_vector(n, r, pair, &weights, weights.kernels + k * r * r * weights.width + column,
                           weights.transformed + k * weights.width + column);
}

static void transform_weights(int n, int r, int pair, const irr_winograd_weights *weights) {
    switch (n * 10 + r) {
#define CASE(n, r)                                                                                           \
    case (n)*10 + (r):                                                                                       \
        weights_of_size(n, r, pair, weights);                                                                \
        break
        CASE(4, 2);
        CASE(4, 3);
        CASE(6, 2);
        CASE(6, 3);
        CASE(6, 4);
    default:
        CASE(6, 5);
#undef CASE
    }
}

static bool line_input(const irr_winograd_input *given) {
    const irr_winograd_input tile = *given;
    const float *pixels[MOST];
    IRR_UNROLL
    for (int j = 0; j < MOST; j++)
        pixels[j] = irr_winograd_pixel(&tile, MOST, 0, j);
    vec energy = vec_zero();
    for (int64_t channel = 0; channel < tile.channels; channel += VEC_LANES) {
        vec d[MOST], t[MOST], part = vec_zero();
        IRR_UNROLL
        for (int j = 0; j < MOST; j++) {
            d[j] = vec_load_upto(pixels[j] + channel, tile.channels - channel);
            part = vec_fma(d[j], d[j], part);
        }
        energy += part;
        transform_input(MOST, d, t);
        IRR_UNROLL
        for (int j = 0; j < MOST; j++)
            vec_store(tile.transformed + j * tile.position_stride + channel, t[j]);
    }
    return looks_even(MOST, given, energy);
}

IRR_INLINE void output_line(int m, const irr_winograd_output *given, const irr_split_epilogue *epilogue) {
    const irr_winograd_output tile = *given;
    for (int64_t channel = 0; channel < tile.channels; channel += VEC_LANES) {
        vec t[MOST];
        IRR_UNROLL
        for (int j = 0; j < MOST; j++)
            t[j] = vec_load(tile.transformed + j * tile.position_stride + channel);
        output_row(MOST, m, true, &tile, epilogue, t, 0, channel);
    }
}

static void line_output(int m, const irr_winograd_output *tile) {
    const irr_split_epilogue epilogue = irr_split(tile->epilogue);
    if (m == 2)
        output_line(2, tile, &epilogue);
    else if (m == 3)
        output_line(3, tile, &epilogue);
    else if (m == 4)
        output_line(4, tile, &epilogue);
    else
        output_line(5, tile, &epilogue);
    finish_tile(tile, &epilogue);
}

static void line_weights(int r, const irr_winograd_weights *weights) {
    for (int64_t k = 0; k < weights->count; k++)
        for (int64_t column = 0; column < weights->width; column += VEC_LANES) {
            vec g[MOST] = {vec_zero()}, u[2];
            for (int j = 0; j < r; j++)
                g[j] = vec_load(weights->kernels + (k * r + j) * weights->width + column);
            for (int i = 0; i < MOST; i++) {
                evaluate_pair(MOST, r, i / 2, g, u);
                const int64_t position = irr_winograd_paired_row(MOST, i / 2, i % 2);
                vec_store(weights->transformed + position * weights->position_stride + k * weights->width +
                              column,
                          u[i % 2]);
            }
        }
}

const irr_winograd_kernels IRR_KERNELS(irr_winograd_kernels) = {input,      output,      transform_weights,
                                                                line_input, line_output, line_weights};
