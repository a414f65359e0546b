/* Strided views of tensors, and walks over several views of one shape. A layer that moves or maps elements
 * describes its operands as views, and is thereby independent of layout and pitch. */
#ifndef IRR_LAYERS_VIEW_H
#define IRR_LAYERS_VIEW_H

#include "runtime/graph/op.h"

/* Room to split every axis in two. */
#define IRR_VIEW_AXES (2 * IRR_MAX_RANK)

/* Offset and strides count elements. */
typedef struct irr_view {
    char *data;
    irr_type type;
    int rank;
    int64_t offset;
    int64_t dims[IRR_VIEW_AXES], strides[IRR_VIEW_AXES];
} irr_view;

/* A value as it lies, with its axes in logical order. In a blocked layout axis 1 counts blocks, and one more
 * axis at the end counts lanes, those of the tail too. */
irr_view irr_view_of(const irr_value *value, const void *data);

/* The same if the value had this layout and pitch. */
irr_view irr_view_as(const irr_value *value, const void *data, irr_layout layout, int64_t pitch);

/* Row-major memory. */
irr_view irr_view_dense(irr_type type, int rank, const int64_t *dims, const void *data);

/* One element, repeated over the shape of `like`. */
irr_view irr_view_repeat(const irr_view *like, const void *element);

/* `value` stretched over the view of `target`, its axis 0 meeting the target's `first_axis`. */
irr_view irr_view_broadcast(const irr_value *value, const void *data, const irr_value *target,
                            int first_axis);

static inline irr_view irr_input_view(const irr_call *call, int port) {
    return irr_view_of(call->node->in[port], call->in[port]);
}

static inline irr_view irr_output_view(const irr_call *call, int port) {
    return irr_view_of(call->node->out[port], call->out[port]);
}

/* Keeps `count` positions of an axis, `step` apart. */
void irr_view_slice(irr_view *view, int axis, int64_t start, int64_t count, int64_t step);

/* Turns an axis into two, the second of size `inner` > 0. */
void irr_view_split(irr_view *view, int axis, int64_t inner);

/* Adds an axis in front of `axis`. */
void irr_view_insert(irr_view *view, int axis, int64_t size, int64_t stride);

/* Axis i becomes what axis order[i] was. */
void irr_view_permute(irr_view *view, const int *order);

/* The order, as for irr_view_permute(), of a Transpose node. */
const int *irr_transpose_order(const irr_node *node);

/* Only the axes whose bits are set, at position 0 of the others. */
irr_view irr_view_select(const irr_view *view, unsigned axes);

static inline int64_t irr_view_count(const irr_view *view) {
    return irr_dims_product(view->dims, 0, view->rank);
}

/* The offset of the element with this row-major index. */
int64_t irr_view_locate(const irr_view *view, int64_t index);

/* Whether `part`, cut from the view of `whole`, lies as `value` would at some pitch. */
bool irr_view_placement(const irr_view *part, const irr_value *whole, const irr_value *value,
                        irr_placement *placement);

/* Orders the axes of views of one shape by the strides of the first, and merges those that all of them allow.
 * At least two axes remain, the leading ones of size 1 if need be. */
void irr_views_simplify(irr_view *views, int count);

/* ---- Walks ---- */

#define IRR_WALK_VIEWS 6

/* A rectangle of the last two axes: in view k, element (row, i) is row * row_stride[k] + i * step[k] elements
 * after data[k]. */
typedef struct irr_block {
    int64_t rows, length;
    void *data[IRR_WALK_VIEWS];
    int64_t row_stride[IRR_WALK_VIEWS], step[IRR_WALK_VIEWS];
    void *scratch; /* the running thread's */
} irr_block;

typedef void irr_block_fn(const void *argument, const irr_block *block);

typedef struct irr_walk {
    const irr_view *views; /* simplified */
    int count;
    double cycles;    /* per element */
    int64_t grain;    /* elements per block; 0 for a default that suits cheap ones */
    int64_t min_rows; /* rows per block, where there are that many; 0 if any number will do */
    irr_block_fn *fn;
    const void *argument;
} irr_walk;

/* Covers the views with blocks, on the pool. Where they are cut depends on the walk alone. */
void irr_walk_run(const irr_call *call, const irr_walk *walk);

/* Copies between views of one shape and element size that do not overlap, unless they start at the same
 * element: then nothing is done. */
void irr_view_copy(const irr_call *call, const irr_view *dst, const irr_view *src);

/* The cycles that such a copy takes, roughly. */
double irr_view_copy_cost(const irr_node *node, const irr_view *dst, const irr_view *src);

/* Sets every element to `element`, or to zero if that is NULL. */
void irr_view_fill(const irr_call *call, const irr_view *dst, const void *element);

/* Copies the elements of input 0 into output 0 as they lie; both are plain. */
irr_status irr_copy_input(const irr_call *call);

/* Writes the zero tail of output 0, if it has one. */
void irr_clear_tail(const irr_call *call);

#endif
