/* A MatMul of two computed tensors of u8 codes. Only rewrites make it. */
#ifndef IRR_LAYERS_BYTE_MATMUL_H
#define IRR_LAYERS_BYTE_MATMUL_H

#include "layers/product/product.h"
#include "layers/quantized/actions/actions.h"

/* Sums of a deeper product might overflow. */
#define IRR_DEEPEST_BYTE_MATMUL (1 << 15)

/* The depth is at least 4, and runs along the rows of `a`. The actions start from the sums of the codes less
 * their zero points, which lie in [0, 255]. */
typedef struct irr_byte_matmul {
    irr_product product;
    int32_t a_zero;
    float b_zero;
    irr_actions actions;
} irr_byte_matmul;

/* Its params are an irr_byte_matmul. It has no shape rule. */
extern const irr_op irr_op_byte_matmul;

#endif
