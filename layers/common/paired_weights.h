/* Constant matrices in the 16-bit formats of kernels/product/pairs.h, and products with them. */
#ifndef IRR_LAYERS_PAIRED_WEIGHTS_H
#define IRR_LAYERS_PAIRED_WEIGHTS_H

#include "layers/kernels/product/pairs.h"
#include "runtime/graph/op.h"

/* Only the fast precision allows the first two formats of pairs. */
typedef enum irr_product_format {
    IRR_FLOATS,
    IRR_I16_PAIRS,
    IRR_BF16_PAIRS,
    IRR_SPLIT_PAIRS
} irr_product_format;

/* For an irr_offer. */
static inline irr_type irr_product_arithmetic(irr_product_format format) {
    return format == IRR_FLOATS ? IRR_F32 : format == IRR_I16_PAIRS ? IRR_I16 : IRR_BF16;
}

/* Matrices of one size. */
typedef struct irr_paired_weights {
    const irr_pair_kernels *kernels; /* NULL where a layer multiplies floats */
    const irr_gemm_kernels *gemm;
    irr_pair_form form;
    int64_t matrices, columns, padded;
    int64_t scales, panels; /* floats into `packed` */
    const float *packed;    /* for i16 one balance and each matrix's scales; then each matrix's panels */
} irr_paired_weights;

/* Without kernels if the CPU, the precision or the depth rules the format out. Weights that are `halves` have
 * the values of f16. */
irr_paired_weights irr_paired_describe(const irr_node *node, irr_product_format format, bool halves,
                                       int64_t matrices, int64_t depth, int64_t columns);

static inline bool irr_paired_is_scaled(const irr_paired_weights *self) {
    return self->kernels->coder->measure;
}

/* Floats into `packed`. */
static inline int64_t irr_paired_scales(const irr_paired_weights *self, int64_t matrix, int64_t column) {
    return self->scales + matrix * self->padded + column;
}

static inline int64_t irr_paired_panel(const irr_paired_weights *self, int64_t matrix, int64_t column) {
    return self->panels + (matrix * self->padded + column) * self->form.pairs * self->form.b_terms;
}

static inline double irr_paired_matrix_bytes(const irr_paired_weights *self) {
    return (double)self->padded * (double)(self->form.pairs * self->form.b_terms) * sizeof(irr_pair);
}

/* ---- Multiplying ---- */

/* What a product with one matrix costs, with the encoding of rows that lie in `runs` pieces each. */
double irr_paired_cycles(const irr_node *node, const irr_paired_weights *self, int64_t rows, int64_t runs);

/* The floats that the codes of some rows take, with their scales; and the room for encoding any. */
int64_t irr_paired_code_floats(const irr_paired_weights *self, int64_t rows);
int64_t irr_paired_coding_floats(const irr_paired_weights *self);

/* The room for irr_paired_multiply(), with up to this many rows. */
int64_t irr_paired_room_floats(const irr_paired_weights *self, int64_t rows);

/* A product whose A is floats, in runs of `run` if it has offsets, and is encoded block by block. Its B is
 * set to one of the matrices, from `column` on. */
void irr_paired_multiply(const irr_paired_weights *self, int64_t matrix, int64_t column, irr_gemm *product,
                         int64_t run, float *room);

#endif
