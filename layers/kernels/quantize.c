#include "layers/kernels/quantize.h"
#include "layers/kernels/vector/vector.h"

typedef struct grid {
    vec low, high, scale, shift;
    vec first, last, spacing;
} grid;

IRR_INLINE vec operand(const irr_quantize_rows *r, int k, int64_t row, int64_t i, int64_t lanes) {
    const float *src = r->src[k] + row * r->stride[k];
    return r->step[k] ? vec_load_upto(src + i, lanes) : vec_splat(*src);
}

static grid grid_at(const irr_quantize_rows *r, int64_t row, int64_t i) {
    const int64_t lanes = r->length - i;
    const vec low = operand(r, IRR_INPUT_LOW, row, i, lanes),
              high = operand(r, IRR_INPUT_HIGH, row, i, lanes);
    const vec first = operand(r, IRR_OUTPUT_LOW, row, i, lanes),
              last = operand(r, IRR_OUTPUT_HIGH, row, i, lanes);
    return (grid){vec_min(low, high),
                  vec_max(low, high),
                  r->steps / (high - low),
                  -low * r->steps / (high - low),
                  first,
                  last,
                  (last - first) / r->steps};
}

IRR_INLINE void snap(const irr_quantize_rows *r, const grid *g, int64_t row, int64_t i, int64_t lanes) {
    const vec x = operand(r, IRR_QUANTIZE_DATA, row, i, lanes);
    const vec y = vec_fma(vec_round(vec_fma(x, g->scale, g->shift)), g->spacing, g->first);
    vec_store_upto(r->dst + row * r->dst_stride + i,
                   vec_select(x <= g->low, g->first, vec_select(x > g->high, g->last, y)), lanes);
}

/* The loops are nested so that the grid, which takes divisions, changes as seldom as it can. */
static void quantize(const irr_quantize_rows *given) {
    const irr_quantize_rows r = *given;
    bool by_row = false, by_column = false;
    for (int k = IRR_INPUT_LOW; k <= IRR_OUTPUT_HIGH; k++) {
        by_row |= r.stride[k] != 0 && r.rows > 1;
        by_column |= r.step[k] != 0;
    }
    grid g = grid_at(given, 0, 0);
    for (int64_t row = 0; !by_column && row < r.rows; row++) {
        if (by_row)
            g = grid_at(given, row, 0);
        for (int64_t i = 0; i < r.length; i += VEC_LANES)
            snap(&r, &g, row, i, r.length - i);
    }
    for (int64_t i = 0; by_column && i < r.length; i += VEC_LANES)
        for (int64_t row = 0; row < r.rows; row++) {
            if (by_row || row == 0)
                g = grid_at(given, row, i);
            snap(&r, &g, row, i, r.length - i);
        }
}

const irr_quantize_kernels IRR_KERNELS(irr_quantize_kernels) = {quantize};
