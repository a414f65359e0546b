/* Matrix products by OpenBLAS, for CPUs that have none of our vector kernels. */
#ifndef IRR_LAYERS_BLAS_H
#define IRR_LAYERS_BLAS_H

#include "layers/product/linear.h"

/* Whether OpenBLAS can do this product. The first call loads it. */
bool irr_blas_accepts(const irr_product *product);

/* As irr_linear_run(), but operands->panels is the unpacked matrix, and the residual must not be c. */
void irr_blas_run(const irr_product *product, const irr_call *call, const irr_linear_operands *operands);

#endif
