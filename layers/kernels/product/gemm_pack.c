/* Packs B into the panels that gemm.h describes. */
#include "layers/kernels/product/gemm.h"
#include "layers/kernels/vector/vector.h"

/* One vector's columns of one panel. */
typedef struct slice {
    const irr_gemm_source *from;
    int64_t column, width; /* the first column, and the panel's padded width */
    int lanes;             /* that hold columns */
    int64_t reach;         /* with offsets: one more than the largest */
} slice;

static int64_t offset_of(const irr_gemm_source *from, int64_t k) {
    return from->offsets ? from->offsets[k] : k * from->depth_stride;
}

IRR_INLINE vec load_run(const irr_gemm_source *from, int64_t index) {
    return from->source_is_f16 ? vec_load_f16((const uint16_t *)from->source + index)
                               : vec_load((const float *)from->source + index);
}

static void gather_halves(const slice *self, int64_t offset, uint16_t values[VEC_LANES]) {
    const uint16_t *source = self->from->source;
    for (int lane = 0; lane < VEC_LANES; lane++)
        values[lane] = lane < self->lanes && offset >= 0
                           ? source[offset + (self->column + lane) * self->from->column_stride]
                           : 0;
}

static vec gather(const slice *self, int64_t offset) {
    const irr_gemm_source *from = self->from;
    if (offset < 0)
        return vec_zero();
    if (from->column_stride == 1 && self->lanes == VEC_LANES)
        return load_run(from, offset + self->column);
    if (from->source_is_f16) {
        uint16_t values[VEC_LANES];
        gather_halves(self, offset, values);
        return vec_load_f16(values);
    }
    const float *source = (const float *)from->source + offset + self->column * from->column_stride;
    vec values = vec_zero();
    IRR_UNROLL
    for (int lane = 0; lane < VEC_LANES; lane++)
        if (lane < self->lanes)
            values[lane] = source[lane * from->column_stride];
    return values;
}

typedef uint16_t halves __attribute__((vector_size(sizeof(vec) / 2)));

/* A vector's bytes of each column, from element `first` on, transposed in units of 32 bits. */
IRR_INLINE void read_square(const slice *self, int64_t first, int64_t size, vec square[VEC_LANES]) {
    const int64_t stride = self->from->column_stride;
    const char *source = (const char *)self->from->source + (self->column * stride + first) * size;
    IRR_UNROLL
    for (int lane = 0; lane < VEC_LANES; lane++) {
        square[lane] = vec_zero();
        if (lane < self->lanes)
            memcpy(&square[lane], source + lane * stride * size, sizeof(vec));
    }
    vec_transpose(square);
}

IRR_INLINE halves half_row(const vec square[VEC_LANES], int64_t i) {
    return __builtin_convertvector((uvec)square[i / 2] >> (int)(i % 2 * 16), halves);
}

/* Packs the steps from k on whose offsets lie within one square, if there are several. Returns the next. */
static int64_t pack_neighbours(const slice *self, int64_t k, vec gain, float *packed) {
    const irr_gemm_source *from = self->from;
    const int64_t size = from->source_is_f16 ? 2 : 4, length = (int64_t)sizeof(vec) / size,
                  first = from->offsets[k];
    if (first < 0 || first + length > self->reach || k + 1 == from->depth ||
        (uint64_t)(from->offsets[k + 1] - first) >= (uint64_t)length)
        return k;
    vec square[VEC_LANES];
    read_square(self, first, size, square);
    for (; k < from->depth && (uint64_t)(from->offsets[k] - first) < (uint64_t)length; k++) {
        const int64_t i = from->offsets[k] - first;
        const halves row = half_row(square, i);
        uint16_t values[VEC_LANES];
        memcpy(values, &row, sizeof row);
        vec_store(packed + k * self->width, (from->source_is_f16 ? vec_load_f16(values) : square[i]) * gain);
    }
    return k;
}

static void pack_floats(const slice *self, float *packed) {
    const irr_gemm_source *from = self->from;
    const vec gain = from->gain ? vec_load_n(from->gain + self->column, self->lanes) : vec_splat(1);
    int64_t k = 0;
    for (; !from->offsets && from->depth_stride == 1 && k + VEC_LANES <= from->depth; k += VEC_LANES) {
        vec square[VEC_LANES];
        IRR_UNROLL
        for (int lane = 0; lane < VEC_LANES; lane++)
            square[lane] = lane < self->lanes
                               ? load_run(from, (self->column + lane) * from->column_stride + k)
                               : vec_zero();
        vec_transpose(square);
        IRR_UNROLL
        for (int i = 0; i < VEC_LANES; i++)
            vec_store(packed + (k + i) * self->width, square[i] * gain);
    }
    while (k < from->depth) {
        const int64_t next = self->reach ? pack_neighbours(self, k, gain, packed) : k;
        if (next == k)
            vec_store(packed + k * self->width, gather(self, offset_of(from, k)) * gain);
        k = next > k ? next : k + 1;
    }
}

/* A transposition moves two halves at a time. */
static void pack_halves(const slice *self, uint16_t *packed) {
    const irr_gemm_source *from = self->from;
    const uint16_t *source = (const uint16_t *)from->source + self->column * from->column_stride;
    int64_t k = 0;
    for (; !from->offsets && from->depth_stride == 1 && k + 2L * VEC_LANES <= from->depth;
         k += 2L * VEC_LANES) {
        vec square[VEC_LANES];
        read_square(self, k, 2, square);
        for (int i = 0; i < 2 * VEC_LANES; i++) {
            const halves row = half_row(square, i);
            memcpy(packed + (k + i) * self->width, &row, sizeof row);
        }
    }
    for (; !from->offsets && from->column_stride == 1 && self->lanes == VEC_LANES && k < from->depth; k++)
        memcpy(packed + k * self->width, source + k * from->depth_stride, sizeof(halves));
    for (; k < from->depth; k++)
        gather_halves(self, offset_of(from, k), packed + k * self->width);
}

void IRR_KERNELS(irr_gemm_pack)(const irr_gemm_source *source, void *packed);
void IRR_KERNELS(irr_gemm_pack)(const irr_gemm_source *source, void *packed) {
    const irr_gemm_kernels *kernels = &IRR_KERNELS(irr_gemm_kernels);
    int64_t reach = 0;
    for (int64_t k = 0; source->offsets && source->column_stride != 1 && k < source->depth; k++)
        reach = source->offsets[k] < reach ? reach : source->offsets[k] + 1;
    for (int64_t panel = 0; panel < irr_gemm_panels(kernels, source->columns); panel++) {
        const int64_t begin = panel * kernels->panel,
                      end = irr_gemm_panel_start(kernels, source->columns, panel + 1);
        for (int64_t column = begin; column < end; column += VEC_LANES) {
            const slice self = {source, column, irr_gemm_padded(kernels, end - begin),
                                end - column < VEC_LANES ? (int)(end - column) : VEC_LANES, reach};
            const int64_t first = begin * source->depth + column - begin;
            if (source->keep_f16)
                pack_halves(&self, (uint16_t *)packed + first);
            else
                pack_floats(&self, (float *)packed + first);
        }
    }
}
