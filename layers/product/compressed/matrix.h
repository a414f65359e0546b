/* A constant matrix whose codes, scales and zero points are packed as the file stores them. Products and
 * lookups that read the same constant share one copy. */
#ifndef IRR_LAYERS_COMPRESSED_MATRIX_H
#define IRR_LAYERS_COMPRESSED_MATRIX_H

#include "layers/common/stored_weight.h"
#include "layers/kernels/product/compressed.h"

typedef struct irr_compressed_matrix {
    irr_compressed packed; /* its pointers are set by irr_compressed_pack() */
    const irr_compressed_kernels *kernels;
    int64_t columns, depth, panels;
    bool transposed; /* the constant is [columns][depth] */
    int64_t
        taps; /* above 1, a column of the constant is [channels][taps], and is packed as [taps][channels] */
    irr_stored_weight stored;
} irr_compressed_matrix;

/* False unless the constant is stored in a way that the kernels read. The caller may then raise `taps`, if a
 * column has a single span. */
bool irr_compressed_describe(irr_value *weight, int64_t columns, int64_t depth, bool transposed,
                             irr_compressed_matrix *matrix);

static inline bool irr_compressed_has_integers(const irr_compressed_matrix *matrix) {
    return matrix->packed.kind == IRR_CODES_U8 || matrix->packed.kind == IRR_CODES_U4;
}

/* Whether it is only 16-bit floats, of which other kernels keep f16 as it is too. */
static inline bool irr_compressed_is_plain_f16(const irr_compressed_matrix *matrix) {
    return matrix->packed.kind == IRR_CODES_F16 && !matrix->stored.scales;
}

/* For prepare. */
irr_status irr_compressed_pack(irr_node *node, irr_compressed_matrix *matrix);

/* The `depth` weights of one column, exactly. */
void irr_compressed_column(const irr_compressed_matrix *matrix, int64_t column, float *dst);

#endif
