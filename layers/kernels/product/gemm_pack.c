/* Packs B into the panels that gemm.h describes. */
#include "layers/kernels/product/gemm.h"
#include "layers/kernels/vector/vector.h"

/* One vector's columns of one panel. */
typedef struct slice {
    const irr_gemm_source *from;
    int64_t column, width; /* the first column, and the panel's padded width */
    int lanes;             /* that hold columns */
} slice;

static int64_t offset_of(const irr_gemm_source *from, int64_t k) {
    return from->offsets ? from->offsets[k] : k * from->depth_stride;
}

IRR_INLINE vec load_run(const irr_gemm_source *from, int64_t index) {
    return from->source_is_f16 ? vec_load_f16((const uint16_t *)from->source + index)
                               : vec_load((const float *)from->source + index);
}

static void gather_halves(const slice *self, int64_t offset, uint16_t halves[VEC_LANES]) {
    const uint16_t *source = self->from->source;
    for (int lane = 0; lane < VEC_LANES; lane++)
        halves[lane] = lane < self->lanes && offset >= 0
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
        uint16_t halves[VEC_LANES];
        gather_halves(self, offset, halves);
        return vec_load_f16(halves);
    }
    const float *source = (const float *)from->source + offset + self->column * from->column_stride;
    vec values = vec_zero();
    IRR_UNROLL
    for (int lane = 0; lane < VEC_LANES; lane++)
        if (lane < self->lanes)
            values[lane] = source[lane * from->column_stride];
    return values;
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
    for (; k < from->depth; k++)
        vec_store(packed + k * self->width, gather(self, offset_of(from, k)) * gain);
}

/* A transposition moves two halves at a time. */
static void pack_halves(const slice *self, uint16_t *packed) {
    typedef uint16_t halves __attribute__((vector_size(sizeof(vec) / 2)));
    const irr_gemm_source *from = self->from;
    const uint16_t *source = (const uint16_t *)from->source + self->column * from->column_stride;
    int64_t k = 0;
    for (; !from->offsets && from->depth_stride == 1 && k + 2L * VEC_LANES <= from->depth;
         k += 2L * VEC_LANES) {
        vec square[VEC_LANES];
        IRR_UNROLL
        for (int lane = 0; lane < VEC_LANES; lane++) {
            square[lane] = vec_zero();
            if (lane < self->lanes)
                memcpy(&square[lane], source + lane * from->column_stride + k, sizeof(vec));
        }
        vec_transpose(square);
        for (int i = 0; i < 2 * VEC_LANES; i++) {
            const halves row = __builtin_convertvector((uvec)square[i / 2] >> i % 2 * 16, halves);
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
    for (int64_t panel = 0; panel < irr_gemm_panels(kernels, source->columns); panel++) {
        const int64_t begin = panel * kernels->panel,
                      end = irr_gemm_panel_start(kernels, source->columns, panel + 1);
        for (int64_t column = begin; column < end; column += VEC_LANES) {
            const slice self = {source, column, irr_gemm_padded(kernels, end - begin),
                                end - column < VEC_LANES ? (int)(end - column) : VEC_LANES};
            const int64_t first = begin * source->depth + column - begin;
            if (source->keep_f16)
                pack_halves(&self, (uint16_t *)packed + first);
            else
                pack_floats(&self, (float *)packed + first);
        }
    }
}
