/* One row of a mesh indexing: a run of the selected tensor against one axis of the data. */
#ifndef IRR_KERNELS_MESH_H
#define IRR_KERNELS_MESH_H

#include "layers/kernels/vector/isa.h"

typedef enum irr_mesh_action {
    IRR_MESH_READ,
    IRR_MESH_SET,
    IRR_MESH_ADD,
    IRR_MESH_ADD_FLOATS
} irr_mesh_action;

/* Element p of `selected`, at p * step, goes with element index[p] of `data`, or with element p if there is
 * no index. The elements are taken in order, and the two tensors do not overlap. */
typedef struct irr_mesh_row {
    char *data, *selected;
    const int64_t *index;
    int64_t length;
    int64_t step; /* 1, or 0 where the selected tensor is broadcast */
} irr_mesh_row;

typedef void irr_mesh_row_fn(const irr_mesh_row *row);

typedef struct irr_mesh_kernels {
    irr_mesh_row_fn *rows[IRR_MESH_ADD_FLOATS + 1][4]; /* by action, and log2 of the element's bytes */
} irr_mesh_kernels;

IRR_DECLARE_KERNELS(irr_mesh_kernels);

#endif
