/* A panel stays in the first-level cache while the rows of `a` stream past it. Where the panel is f16 or a
 * sum, the first tile forms it as it goes, so that this work runs beside the multiplications. */
#include "layers/kernels/product/panel.h"
#include "layers/kernels/vector/vector.h"

enum {
    ROWS = IRR_PANEL_TILE_ROWS,
    LEAST_ROWS = 4, /* with fewer, a tile waits for its own sums */
    VECTORS = VEC_REGISTERS / 8,
    WIDTH = VECTORS * VEC_LANES,
    GROUP_VECTORS = 8,
    DEPTH = WIDTH > 16 ? 128 : 384,
    STEP = 4,                /* rows of a panel per turn of the loop */
    LINE = 64,               /* bytes */
    AHEAD = STEP * WIDTH * 2 /* bytes of the next panel that a turn prefetches: all if f16, else half */
};

/* What is fixed at compile time in one copy of the tile. */
typedef struct variant {
    int rows, sign;
    bool half, forms;
} variant;

IRR_INLINE void prefetch(uintptr_t address) {
    __builtin_prefetch((const void *)address); /* NOLINT(performance-no-int-to-ptr) */
}

IRR_INLINE vec load(const void *b, int64_t index, bool half) {
    return half ? vec_load_f16((const uint16_t *)b + index) : vec_load((const float *)b + index);
}

/* Adds column k of the rows `a` times the row of the panel at `index`. */
IRR_INLINE void add_step(variant is, const float *const *a, int64_t k, const void *b, int64_t to_second,
                         float *formed, int64_t index, vec sums[ROWS][VECTORS]) {
    vec row[VECTORS];
    IRR_UNROLL
    for (int64_t v = 0; v < VECTORS; v++) {
        const int64_t at = index + v * VEC_LANES;
        row[v] = load(b, at, is.half);
        if (is.sign > 0)
            row[v] += load(b, to_second + at, is.half);
        if (is.sign < 0)
            row[v] -= load(b, to_second + at, is.half);
        if (is.forms)
            vec_store(formed + at, row[v]);
    }
    IRR_UNROLL
    for (int r = 0; r < is.rows; r++) {
        const vec x = vec_splat(a[r][k]);
        IRR_UNROLL
        for (int v = 0; v < VECTORS; v++)
            sums[r][v] = vec_accumulate(sums[r][v], x, row[v]);
    }
}

/* A sign of 0 overwrites. */
IRR_INLINE void store_sums(int rows, vec sums[ROWS][VECTORS], int sign, float *c, int64_t stride) {
    IRR_UNROLL
    for (int r = 0; r < rows; r++, c += stride) {
        IRR_UNROLL
        for (int64_t v = 0; v < VECTORS; v++) {
            float *at = c + v * VEC_LANES;
            vec_store(at, sign == 0  ? sums[r][v]
                          : sign > 0 ? vec_load(at) + sums[r][v]
                                     : vec_load(at) - sums[r][v]);
        }
    }
}

IRR_INLINE void finish_tile(int rows, const irr_panel_product *p, int64_t first_row,
                            vec sums[ROWS][VECTORS]) {
    float *first = p->c + p->c_terms.first + first_row * p->c_stride;
    float *second = p->c + p->c_terms.second + first_row * p->c_stride;
    if (p->overwrite_first)
        store_sums(rows, sums, 0, first, p->c_stride);
    else
        store_sums(rows, sums, 1, first, p->c_stride);
    if (p->overwrite_second)
        store_sums(rows, sums, 0, second, p->c_stride);
    else if (p->c_terms.sign > 0)
        store_sums(rows, sums, 1, second, p->c_stride);
    else if (p->c_terms.sign < 0)
        store_sums(rows, sums, -1, second, p->c_stride);
}

/* `b` is the panel, or its first term. Addresses to prefetch are integers, since they may lie past the data.
 */
IRR_INLINE void tile(variant is, const irr_panel_product *p, int64_t first_row, const char *b,
                     uintptr_t ahead) {
    const float *a[ROWS]; /* the ends of the rows: k counts up to 0 */
    vec sums[ROWS][VECTORS];
    IRR_UNROLL
    for (int r = 0; r < is.rows; r++) {
        a[r] = p->a + (first_row + r) * p->a_stride + p->depth;
        IRR_UNROLL
        for (int v = 0; v < VECTORS; v++)
            sums[r][v] = vec_zero();
    }
    const int64_t row_bytes = (int64_t)WIDTH * (is.half ? 2 : 4),
                  to_second = p->b_terms.second - p->b_terms.first;
    uintptr_t next_rows = (uintptr_t)a[is.rows - 1];
    float *formed = p->formed;
    int64_t k = -p->depth;
    for (; is.forms ? k : k % STEP; k++, b += row_bytes) {
        add_step(is, a, k, b, to_second, formed, 0, sums);
        if (is.forms)
            formed += WIDTH;
    }
    for (; !is.forms && k; k += STEP, b += STEP * row_bytes) {
        __asm__("" : "+r"(k)); /* keeps one index for all rows, where gcc would step a pointer for each */
        prefetch(next_rows);
        prefetch(next_rows + LINE);
        next_rows += sizeof(float) * STEP * ROWS;
        IRR_UNROLL
        for (int line = 0; line < AHEAD; line += LINE)
            prefetch(ahead + line);
        ahead += AHEAD;
        IRR_UNROLL
        for (int64_t i = 0; i < STEP; i++)
            add_step(is, a, k + i, b, 0, NULL, i * WIDTH, sums);
    }
    finish_tile(is.rows, p, first_row, sums);
}

typedef void tile_fn(const irr_panel_product *p, int64_t first_row, const char *b, uintptr_t ahead);

/* Each copy is a function of its own, which gives its loop all the registers. */
#define TILE(name, ...)                                                                                      \
    static void name(const irr_panel_product *p, int64_t first_row, const char *b, uintptr_t ahead) {        \
        tile((variant){__VA_ARGS__}, p, first_row, b, ahead);                                                \
    }
TILE(read_1, .rows = 1)
TILE(read_2, .rows = 2)
TILE(read_3, .rows = 3)
TILE(read_4, .rows = 4)
TILE(read_5, .rows = 5)
TILE(read_6, .rows = 6)
TILE(read_half_1, .rows = 1, .half = true)
TILE(read_half_2, .rows = 2, .half = true)
TILE(read_half_3, .rows = 3, .half = true)
TILE(read_half_4, .rows = 4, .half = true)
TILE(read_half_5, .rows = 5, .half = true)
TILE(form_difference, .rows = ROWS, .sign = -1, .forms = true)
TILE(form_sum, .rows = ROWS, .sign = 1, .forms = true)
TILE(form_half_difference, .rows = ROWS, .sign = -1, .half = true, .forms = true)
TILE(form_half, .rows = ROWS, .half = true, .forms = true)
TILE(form_half_sum, .rows = ROWS, .sign = 1, .half = true, .forms = true)

static void multiply(const irr_panel_product *p) {
    static tile_fn *const read[] = {NULL, read_1, read_2, read_3, read_4, read_5, read_6};
    static tile_fn *const read_half[] = {NULL,        read_half_1, read_half_2,
                                         read_half_3, read_half_4, read_half_5};
    static tile_fn *const form[2][3] = {{form_difference, NULL, form_sum},
                                        {form_half_difference, form_half, form_half_sum}};
    const int64_t size = p->half ? 2 : 4;
    const char *panel = (const char *)p->b + p->b_terms.first * size;
    if (p->half && p->rows < ROWS) {
        read_half[p->rows](p, 0, panel, (uintptr_t)p->b + p->next_terms.first * size);
        return;
    }
    int64_t row = 0;
    if (p->half || p->b_terms.sign) {
        form[p->half][p->b_terms.sign + 1](p, 0, panel, 0);
        panel = (const char *)p->formed;
        row = ROWS;
    }
    /* The first tiles prefetch the next panel's terms, a piece each. */
    const int64_t piece = p->depth * WIDTH * 2, term_bytes = p->depth * WIDTH * size;
    for (int64_t fetched = 0; row < p->rows; fetched += piece) {
        const int64_t left = p->rows - row;
        const int64_t rows = left <= ROWS ? left : left < ROWS + LEAST_ROWS ? (left + 1) / 2 : ROWS;
        uintptr_t ahead = (uintptr_t)panel;
        if (fetched < term_bytes)
            ahead = (uintptr_t)p->b + p->next_terms.first * size + fetched;
        else if (fetched < 2 * term_bytes && p->next_terms.sign)
            ahead = (uintptr_t)p->b + p->next_terms.second * size + fetched - term_bytes;
        read[rows](p, row, panel, ahead);
        row += rows;
    }
}

/* Several panels at a time, so that the sums do not wait for each other. */
IRR_INLINE void vector_of(const float *a, int64_t depth, const void *b, bool half, float *c) {
    vec sums[GROUP_VECTORS];
    IRR_UNROLL
    for (int i = 0; i < GROUP_VECTORS; i++)
        sums[i] = vec_zero();
    for (int64_t k = 0; k < depth; k++) {
        const vec x = vec_splat(a[k]);
        IRR_UNROLL
        for (int64_t i = 0; i < GROUP_VECTORS; i++)
            sums[i] = vec_fma(x, load(b, (i / VECTORS * depth + k) * WIDTH + i % VECTORS * VEC_LANES, half),
                              sums[i]);
    }
    IRR_UNROLL
    for (int64_t i = 0; i < GROUP_VECTORS; i++)
        vec_store(c + i * VEC_LANES, sums[i]);
}

static void vector(const float *a, int64_t depth, const void *b, bool half, float *c) {
    if (half)
        vector_of(a, depth, b, true, c);
    else
        vector_of(a, depth, b, false, c);
}

/* One vector's width of a panel, from columns that are each dense. Returns how many rows it made. */
static int64_t pack_transposing(const float *src, int64_t column_stride, int64_t depth, int64_t columns,
                                float *strip) {
    int64_t k = 0;
    for (; k + VEC_LANES <= depth; k += VEC_LANES) {
        vec block[VEC_LANES];
        IRR_UNROLL
        for (int i = 0; i < VEC_LANES; i++)
            block[i] = i < columns ? vec_load(src + i * column_stride + k) : vec_zero();
        vec_transpose(block);
        IRR_UNROLL
        for (int i = 0; i < VEC_LANES; i++)
            vec_store(strip + (k + i) * WIDTH, block[i]);
    }
    return k;
}

static void pack(const float *src, int64_t row_stride, int64_t column_stride, int64_t depth, int64_t columns,
                 float *panel) {
    for (int64_t first = 0; first < WIDTH; first += VEC_LANES) {
        const int64_t left = columns > first ? columns - first : 0;
        const float *from = left ? src + first * column_stride : src;
        int64_t k = 0;
        if (column_stride == 1 || left <= 1)
            for (; k < depth; k++)
                vec_store(panel + k * WIDTH + first, vec_load_upto(from + k * row_stride, left));
        else if (row_stride == 1)
            k = pack_transposing(from, column_stride, depth, left, panel + first);
        for (; k < depth; k++)
            for (int i = 0; i < VEC_LANES; i++)
                panel[k * WIDTH + first + i] = i < left ? from[k * row_stride + i * column_stride] : 0;
    }
}

/* In the order of the products in layers/product/linear.c. */
static void strassen_sums(const float *upper, const float *lower, int64_t length, float *dst,
                          int64_t dst_stride) {
    for (int64_t i = 0; i < length; i += VEC_LANES) {
        const int64_t n = length - i;
        const vec a11 = vec_load_upto(upper + i, n), a12 = vec_load_upto(upper + length + i, n);
        const vec a21 = vec_load_upto(lower + i, n), a22 = vec_load_upto(lower + length + i, n);
        const vec sums[] = {a11 + a22, a21 + a22, a11, a22, a11 + a12, a21 - a11, a12 - a22};
        IRR_UNROLL
        for (int product = 0; product < 7; product++)
            vec_store_upto(dst + product * dst_stride + i, sums[product], n);
    }
}

const irr_panel_kernels IRR_KERNELS(irr_panel_kernels) = {.width = WIDTH,
                                                          .group = (int64_t)GROUP_VECTORS * VEC_LANES,
                                                          .depth = DEPTH,
                                                          .multiply = multiply,
                                                          .vector = vector,
                                                          .pack = pack,
                                                          .strassen_sums = strassen_sums};
