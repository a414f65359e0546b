/* What rewrites ask about a Slice or a StridedSlice. */
#ifndef IRR_LAYERS_SLICE_H
#define IRR_LAYERS_SLICE_H

#include "runtime/graph/op.h"

/* Where its run along an axis starts; -1 unless it keeps every axis and takes neighbours in order. */
int64_t irr_slice_start(const irr_node *node, int axis);

#endif
