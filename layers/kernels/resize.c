#include "layers/kernels/resize.h"
#include "layers/kernels/long_sum.h"
#include "layers/kernels/vector/vector.h"

enum { TILE = 4 };

/* Linear filters have two taps. */
#define UNROLL_TAPS _Pragma("GCC unroll 2")

/* The weighted sum of planes x taps runs of floats. */
typedef struct blend {
    bool copies; /* one run of weight 1 */
    int64_t planes, taps;
    int64_t plane_step, tap_step;
    const float *tap_weights, *plane_weights; /* the latter is NULL for one plane of weight 1 */
    int64_t plane_weight_step, tap_weight_step;
} blend;

/* A tap of weight 0 only fills up its table. It is left out, lest a NaN reach an output that does not depend
 * on it. */
IRR_INLINE bool is_zero(float weight) {
    uint32_t bits;
    memcpy(&bits, &weight, sizeof bits);
    return bits << 1 == 0;
}

IRR_INLINE vec add_taps(vec sum, vec values, const float *weights) {
    const vec factors = vec_load(weights);
    return vec_fma((vec)((ivec)values & (factors != 0)), factors, sum);
}

IRR_INLINE void blend_tile(blend terms, const float *src, float *dst, int vectors, int64_t lanes) {
    vec sum[TILE] = {0};
    for (int64_t z = 0; z < terms.planes; z++)
        UNROLL_TAPS for (int64_t t = 0; t < terms.taps; t++) {
            float weight = terms.tap_weights[t * terms.tap_weight_step];
            if (terms.plane_weights)
                weight *= terms.plane_weights[z * terms.plane_weight_step];
            if (!terms.copies && is_zero(weight))
                continue;
            IRR_UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                const vec x =
                    vec_load_upto(src + z * terms.plane_step + t * terms.tap_step + v * VEC_LANES, lanes);
                sum[v] = terms.copies ? x : vec_fma(x, vec_splat(weight), sum[v]);
            }
        }
    IRR_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        vec_store_upto(dst + v * VEC_LANES, sum[v], lanes);
}

IRR_INLINE void blend_run(blend terms, const float *src, float *dst, int64_t count) {
    const int64_t tile = (int64_t)TILE * VEC_LANES;
    int64_t i = 0;
    for (; i + tile <= count; i += tile)
        blend_tile(terms, src + i, dst + i, TILE, VEC_LANES);
    if (i + tile / 2 <= count) {
        blend_tile(terms, src + i, dst + i, TILE / 2, VEC_LANES);
        i += tile / 2;
    }
    if (i + VEC_LANES <= count) {
        blend_tile(terms, src + i, dst + i, 1, VEC_LANES);
        i += VEC_LANES;
    }
    if (i < count)
        blend_tile(terms, src + i, dst + i, 1, count - i);
}

/* The terms of one output position along an axis. `taps` is a constant where it is worth it, 0 for a copy. */
IRR_INLINE blend blend_along(const irr_resize_table *table, int64_t position, int64_t taps, int64_t step) {
    return (blend){.copies = !taps,
                   .planes = 1,
                   .taps = taps ? taps : 1,
                   .tap_step = step,
                   .tap_weights = table->weights + position,
                   .tap_weight_step = table->stride};
}

/* The terms of one output row, over planes and rows. */
IRR_INLINE blend blend_down(const irr_resize_job *job, int64_t z, int64_t y) {
    const int64_t row = job->width.in * job->src_pixel;
    blend terms = blend_along(&job->height, y, job->height.taps, row);
    terms.planes = job->depth.taps;
    terms.plane_step = job->height.in * row;
    terms.plane_weights = job->depth.weights + z;
    terms.plane_weight_step = job->depth.stride;
    return terms;
}

IRR_INLINE void blend_pixels(const irr_resize_job *job, blend terms, const float *src, float *line) {
    const bool dense = job->src_pixel == job->channels;
    const int64_t runs = dense ? 1 : job->width.in,
                  length = dense ? job->width.in * job->channels : job->channels;
    for (int64_t x = 0; x < runs; x++)
        blend_run(terms, src + x * job->src_pixel, line + x * length, length);
}

/* Makes the dense `line` from the input rows that start at `src`. */
static void blend_rows(const irr_resize_job *job, const float *src, int64_t z, int64_t y, float *line) {
    const int64_t row = job->width.in * job->src_pixel;
    if (job->depth.copies && job->height.copies) {
        blend_pixels(job, blend_along(&job->height, y, 0, row), src, line);
    } else if (job->depth.copies && job->height.taps == 2) {
        blend_pixels(job, blend_along(&job->height, y, 2, row), src, line);
    } else {
        blend_pixels(job, blend_down(job, z, y), src, line);
    }
}

/* Along a row, with the channels in the lanes. */
IRR_INLINE void resize_pixels(const irr_resize_job *job, const float *src, int64_t pixel, float *dst,
                              int64_t channels, int64_t taps) {
    const irr_resize_table width = job->width;
    const int64_t dst_pixel = job->dst_pixel;
    for (int64_t x = 0; x < width.out; x++)
        blend_run(blend_along(&width, x, taps, pixel), src + width.first[x] * pixel, dst + x * dst_pixel,
                  channels);
}

/* Outputs [x, x + VEC_LANES), whose first taps all lie within one vector. */
IRR_INLINE vec resize_close(const irr_resize_table *table, const float *src, int64_t x, int64_t taps) {
    const int32_t base = table->first[x];
    const ivec lanes = ivec_load(table->first + x) - base;
    vec sum = taps ? vec_zero() : vec_permute(vec_load(src + base), lanes);
    UNROLL_TAPS for (int64_t t = 0; t < taps; t++) sum =
        add_taps(sum, vec_permute(vec_load(src + base + t), lanes), table->weights + t * table->stride + x);
    return sum;
}

/* The same for any outputs: transposing a vector from each gathers VEC_LANES taps at once. */
IRR_INLINE vec resize_spread(const irr_resize_table *table, const float *src, int64_t x, int64_t taps) {
    vec sum = vec_zero();
    int64_t tap = 0;
    do {
        vec values[VEC_LANES];
        IRR_UNROLL
        for (int lane = 0; lane < VEC_LANES; lane++)
            values[lane] = vec_load(src + table->first[x + lane] + tap);
        vec_transpose(values);
        if (!taps)
            return values[0];
        IRR_UNROLL
        for (int t = 0; t < VEC_LANES; t++)
            if (tap + t < taps)
                sum = add_taps(sum, values[t], table->weights + (tap + t) * table->stride + x);
        tap += VEC_LANES;
    } while (tap < taps);
    return sum;
}

IRR_INLINE vec resize_vector(const irr_resize_table *table, const float *src, int64_t x, int64_t taps) {
    const bool close = table->first[x + VEC_LANES - 1] - table->first[x] < VEC_LANES;
    return close ? resize_close(table, src, x, taps) : resize_spread(table, src, x, taps);
}

/* Along a row of single floats, with the outputs in the lanes. */
IRR_INLINE void resize_floats(const irr_resize_job *job, const float *src, float *dst, int64_t taps) {
    const irr_resize_table width = job->width;
    int64_t x = 0;
    for (; x + VEC_LANES <= width.out; x += VEC_LANES)
        vec_store(dst + x, resize_vector(&width, src, x, taps));
    if (x < width.out)
        vec_store_n(dst + x, resize_vector(&width, src, x, taps), (int)(width.out - x));
}

IRR_INLINE void resize_rows_by(const irr_resize_job *job, const float *src, int64_t readable, float *dst,
                               int64_t begin, int64_t end, float *line, int64_t taps) {
    const bool floats = job->src_pixel == 1 && job->dst_pixel == 1;
    const bool copies = job->depth.copies && job->height.copies;
    const int64_t row = job->width.in * job->src_pixel;
    int64_t z = begin / job->height.out, y = begin % job->height.out;
    int64_t previous = -1;
    for (int64_t position = begin; position < end; position++) {
        const int64_t offset = (job->depth.first[z] * job->height.in + job->height.first[y]) * row;
        const bool in_place = copies && (!floats || offset + row + VEC_LANES <= readable);
        const float *from = in_place ? src + offset : line;
        float *to = dst + position * job->width.out * job->dst_pixel;
        const bool repeats = floats && copies && offset == previous;
        previous = offset;
        if (!in_place && !repeats)
            blend_rows(job, src + offset, z, y, line);
        if (repeats)
            memcpy(to, to - job->width.out, (size_t)job->width.out * sizeof *to);
        else if (floats)
            resize_floats(job, from, to, taps);
        else if (job->channels == VEC_LANES && job->src_pixel == VEC_LANES) /* blocked */
            resize_pixels(job, from, VEC_LANES, to, VEC_LANES, taps);
        else
            resize_pixels(job, from, in_place ? job->src_pixel : job->channels, to, job->channels, taps);
        if (++y == job->height.out) {
            y = 0;
            z++;
        }
    }
}

/* Linear enlargement of single floats takes the axes in the other order. Resizing along a row is the costly
 * step, and this way each input row goes through it once: row r is kept in wide[r % 2]. */
static void enlarge_rows(const irr_resize_job *job, const float *src, int64_t readable, float *dst,
                         int64_t begin, int64_t end, float *line) {
    const irr_resize_table height = job->height;
    const int64_t in = job->width.in, out = job->width.out, stride = job->width.stride;
    float *wide = line + (in / IRR_RESIZE_PADDING + 2) * IRR_RESIZE_PADDING;
    int64_t z = begin / height.out, y = begin % height.out, kept[2] = {-1, -1};
    for (int64_t position = begin; position < end; position++) {
        const int64_t top = job->depth.first[z] * height.in + height.first[y];
        for (int64_t row = top; row < top + 2; row++) {
            if (kept[row & 1] == row)
                continue;
            const float *from = src + row * in;
            if ((row + 1) * in + VEC_LANES > readable)
                from = memcpy(line, from, (size_t)in * sizeof *line);
            resize_floats(job, from, wide + (row & 1) * stride, 2);
            kept[row & 1] = row;
        }
        blend_run(blend_along(&height, y, 2, top & 1 ? -stride : stride), wide + (top & 1) * stride,
                  dst + position * out, out);
        if (++y == height.out) {
            y = 0;
            z++;
        }
    }
}

/* ---- Filters of more than IRR_SUM_PIECE taps ---- */

static void blend_in_pieces(blend terms, const float *src, float *dst, int64_t count) {
    for (int64_t i = 0; i < count; i += IRR_SUM_WIDTH) {
        const int64_t width = irr_next_part(count - i, IRR_SUM_WIDTH);
        irr_long_sums sums;
        memset(sums.total, 0, (size_t)width * sizeof *sums.total);
        for (int64_t z = 0; z < terms.planes; z++)
            for (int64_t t = 0; t < terms.taps; t += IRR_SUM_PIECE) {
                blend piece = terms;
                piece.planes = 1;
                piece.taps = irr_next_part(terms.taps - t, IRR_SUM_PIECE);
                piece.tap_weights += t * terms.tap_weight_step;
                if (terms.plane_weights)
                    piece.plane_weights += z * terms.plane_weight_step;
                blend_run(piece, src + z * terms.plane_step + t * terms.tap_step + i, sums.piece, width);
                irr_long_sums_add_piece(&sums, width);
            }
        irr_long_sums_store(&sums, width, 1, dst + i, 1);
    }
}

static void resize_long_rows(const irr_resize_job *job, const float *src, float *dst, int64_t begin,
                             int64_t end, float *line) {
    const irr_resize_table *width = &job->width;
    const int64_t row = width->in * job->src_pixel, channels = job->channels;
    const int64_t runs = job->src_pixel == channels ? 1 : width->in, length = width->in * channels / runs;
    for (int64_t position = begin; position < end; position++) {
        const int64_t z = position / job->height.out, y = position % job->height.out;
        const float *from = src + (job->depth.first[z] * job->height.in + job->height.first[y]) * row;
        for (int64_t x = 0; x < runs; x++)
            blend_in_pieces(blend_down(job, z, y), from + x * job->src_pixel, line + x * length, length);
        for (int64_t x = 0; x < width->out; x++)
            blend_in_pieces(blend_along(width, x, width->taps, channels), line + width->first[x] * channels,
                            dst + (position * width->out + x) * job->dst_pixel, channels);
    }
}

static void resize_rows(const irr_resize_job *job, const float *src, int64_t readable, float *dst,
                        int64_t begin, int64_t end, float *line) {
    if (job->depth.taps * job->height.taps > IRR_SUM_PIECE || job->width.taps > IRR_SUM_PIECE)
        resize_long_rows(job, src, dst, begin, end, line);
    else if (irr_resize_keeps_rows(job))
        enlarge_rows(job, src, readable, dst, begin, end, line);
    else if (job->width.copies)
        resize_rows_by(job, src, readable, dst, begin, end, line, 0);
    else if (job->width.taps == 2)
        resize_rows_by(job, src, readable, dst, begin, end, line, 2);
    else
        resize_rows_by(job, src, readable, dst, begin, end, line, job->width.taps);
}

const irr_resize_kernels IRR_KERNELS(irr_resize_kernels) = {resize_rows};
