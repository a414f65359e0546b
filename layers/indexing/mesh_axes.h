/* What the shape rule of mesh indexing tells its implementations. */
#ifndef IRR_LAYERS_MESH_AXES_H
#define IRR_LAYERS_MESH_AXES_H

#include "layers/kernels/mesh.h"
#include "runtime/graph/op.h"

typedef struct irr_mesh_axis {
    int64_t size, length;                 /* in the data, and in the selected shape */
    int64_t data_stride, selected_stride; /* the latter is 0 where `value` is broadcast */
    int port;                             /* of the axis's index; 0 if it is not listed */
    int64_t index_start, index_stride;    /* in the work memory: of the index, and from image to image */
} irr_mesh_axis;

typedef struct irr_mesh {
    irr_mesh_action action;
    int rank;
    irr_mesh_axis axes[IRR_MAX_RANK];
    int64_t selected_count, index_count;
} irr_mesh;

/* Checks every index, and writes them to the work memory as int64_t that are not negative. */
irr_status irr_mesh_load_indices(const irr_call *call);

#endif
