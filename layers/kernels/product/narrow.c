/* The product for at most IRR_NARROW_COLUMNS columns, which would leave most lanes of the usual tile idle.
 * Vectors run along the depth instead, and VEC_LANES such sums are folded into one vector of results. */
#include "layers/kernels/product/gemm.h"
#include "layers/kernels/vector/vector.h"
#include <assert.h>

enum { MOST = IRR_NARROW_COLUMNS, PERIOD = MOST * VEC_LANES, BLOCK_ROWS = 8 * VEC_LANES };

IRR_INLINE int tile_rows(int columns) {
    return columns == 3 ? VEC_LANES / 2 : VEC_LANES / columns;
}

/* Writes whole vectors, of which the first rows * columns count. Rows past the end repeat the last. */
IRR_INLINE void run_tile(int columns, const irr_gemm *product, int64_t row, float *results) {
    const int rows = tile_rows(columns);
    const float *b = product->b;
    vec sums[2 * VEC_LANES];
    IRR_UNROLL
    for (int i = 0; i < 2 * VEC_LANES; i++)
        sums[i] = vec_zero();
    for (int64_t tap = 0; tap < product->taps; tap++) {
        const float *a[VEC_LANES];
        IRR_UNROLL
        for (int m = 0; m < rows; m++) {
            const int64_t at = row + m < product->rows ? row + m : product->rows - 1;
            a[m] = product->table ? product->table[at * product->taps + tap]
                                  : product->a + at * product->a_stride;
        }
        for (int64_t k = 0; k < product->depth; k += VEC_LANES, b += (int64_t)columns * VEC_LANES) {
            const int64_t offset = product->offsets ? product->offsets[k] : k;
            vec weights[MOST];
            IRR_UNROLL
            for (int n = 0; n < columns; n++)
                weights[n] = vec_load(b + (int64_t)n * VEC_LANES);
            IRR_UNROLL
            for (int m = 0; m < rows; m++) {
                const vec x = vec_load(a[m] + offset);
                IRR_UNROLL
                for (int n = 0; n < columns; n++)
                    sums[m * columns + n] = vec_accumulate(sums[m * columns + n], x, weights[n]);
            }
        }
    }
    vec_store(results, vec_fold(sums));
    if (rows * columns > VEC_LANES)
        vec_store(results + VEC_LANES, vec_fold(sums + VEC_LANES));
}

IRR_INLINE void run_block(int columns, const irr_gemm *product, int64_t begin, int64_t end, float *results) {
    for (int64_t row = begin; row < end; row += tile_rows(columns))
        run_tile(columns, product, row, results + (row - begin) * columns);
}

/* An epilogue for VEC_LANES adjacent rows taken as one. */
typedef struct repeated {
    irr_epilogue steps;
    float arrays[4][PERIOD];
} repeated;

static void repeat(const irr_gemm *product, repeated *self) {
    self->steps = product->epilogue ? *product->epilogue : (irr_epilogue){0};
    const float **arrays[] = {&self->steps.bias, &self->steps.slope, &self->steps.scale, &self->steps.shift};
    for (int i = 0; i < 4; i++) {
        if (!*arrays[i])
            continue;
        for (int64_t at = 0; at < product->columns * VEC_LANES; at++)
            self->arrays[i][at] = at < product->columns ? (*arrays[i])[product->channel + at]
                                                        : self->arrays[i][at - product->columns];
        *arrays[i] = self->arrays[i];
    }
}

/* Moves rows of C, or of the residual, from or to a dense block. */
static void exchange(const irr_gemm *product, int64_t begin, int64_t end, float *dense, bool to_c) {
    const int64_t columns = product->columns;
    for (int64_t row = begin; row < end; row++, dense += columns) {
        const int64_t place = product->places ? product->places[row] : row;
        if (to_c)
            vec_store_n(product->c + place * product->c_stride, vec_load(dense), (int)columns);
        else
            vec_store(dense, vec_load_n(product->residual + place * product->residual_stride, (int)columns));
    }
}

static void finish_block(const irr_gemm *product, const irr_epilogue *steps, int64_t begin, int64_t end,
                         float *results) {
    const int64_t columns = product->columns, period = columns * VEC_LANES, floats = (end - begin) * columns;
    const bool dense_c = !product->places && product->c_stride == columns;
    float gathered[(BLOCK_ROWS + VEC_LANES) * MOST];
    irr_epilogue_rows rows = {results,         gathered, dense_c ? product->c + begin * columns : results,
                              period,          period,   period,
                              floats / period, period,   0};
    if (steps->residual && !product->places && product->residual_stride == columns)
        rows.residual = product->residual + begin * columns;
    else if (steps->residual)
        exchange(product, begin, end, gathered, false);
    IRR_KERNELS(irr_epilogue_kernels).pixels(steps, &rows);
    if (floats % period) {
        const int64_t done = rows.rows * period;
        rows = (irr_epilogue_rows){rows.src + done, rows.residual + done, rows.dst + done, .rows = 1,
                                   .length = floats - done};
        IRR_KERNELS(irr_epilogue_kernels).pixels(steps, &rows);
    }
    if (!dense_c)
        exchange(product, begin, end, results, true);
}

static void multiply(const irr_gemm *product) {
    assert(product->columns <= MOST && product->depth % VEC_LANES == 0);
    repeated epilogue;
    repeat(product, &epilogue);
    float results[(BLOCK_ROWS + VEC_LANES) * MOST];
    for (int64_t begin = 0; begin < product->rows; begin += BLOCK_ROWS) {
        const int64_t end = begin + BLOCK_ROWS < product->rows ? begin + BLOCK_ROWS : product->rows;
        if (product->columns == 1)
            run_block(1, product, begin, end, results);
        else if (product->columns == 2)
            run_block(2, product, begin, end, results);
        else if (product->columns == 3)
            run_block(3, product, begin, end, results);
        else
            run_block(MOST, product, begin, end, results);
        finish_block(product, &epilogue.steps, begin, end, results);
    }
}

/* [depth / VEC_LANES][columns][VEC_LANES]. */
static void pack(const irr_gemm_source *from, void *packed) {
    float *next = packed;
    for (int64_t first = 0; first < from->depth; first += VEC_LANES)
        for (int64_t n = 0; n < from->columns; n++, next += VEC_LANES) {
            uint16_t halves[VEC_LANES];
            for (int64_t k = first; k < first + VEC_LANES; k++) {
                const int64_t index =
                    (from->offsets ? from->offsets[k] : k * from->depth_stride) + n * from->column_stride;
                if (from->source_is_f16)
                    halves[k - first] = ((const uint16_t *)from->source)[index];
                else
                    next[k - first] = ((const float *)from->source)[index];
            }
            const vec values = from->source_is_f16 ? vec_load_f16(halves) : vec_load(next);
            vec_store(next, from->gain ? values * from->gain[n] : values);
        }
}

const irr_narrow_kernels IRR_KERNELS(irr_narrow_kernels) = {
    .lanes = 1, .panel = MOST, .rows = VEC_LANES, .multiply = multiply, .pack = pack};
