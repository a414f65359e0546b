#include "layers/common/view.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_GRAIN = 4096, WIDEST_VECTOR = 16 };

irr_view irr_view_dense(irr_type type, int rank, const int64_t *dims, const void *data) {
    irr_view view = {.data = (char *)data, .type = type, .rank = rank};
    int64_t stride = irr_dims_product(dims, 0, rank) != 0; /* the other dims of an empty tensor can be vast */
    for (int axis = rank - 1; axis >= 0; axis--) {
        view.dims[axis] = dims[axis];
        view.strides[axis] = stride;
        stride *= dims[axis];
    }
    return view;
}

irr_view irr_view_as(const irr_value *value, const void *data, irr_layout layout, int64_t pitch) {
    irr_view view = irr_view_dense(value->type, value->rank, value->dims, data);
    if (layout == IRR_PLAIN)
        return view;
    const irr_strides strides = irr_layout_strides(layout, value->rank, value->dims, pitch);
    for (int axis = 2; axis < value->rank; axis++)
        view.strides[axis] *= strides.pixel;
    view.strides[0] = strides.image;
    view.strides[1] = 1;
    if (layout != IRR_CHANNELS_LAST) {
        view.dims[1] = irr_ceil_div(value->dims[1], strides.block);
        view.strides[1] = strides.group;
        irr_view_insert(&view, view.rank, strides.block, 1);
    }
    return view;
}

irr_view irr_view_of(const irr_value *value, const void *data) {
    return irr_view_as(value, data, value->layout, value->pitch);
}

irr_view irr_view_repeat(const irr_view *like, const void *element) {
    irr_view view = {.data = (char *)element, .type = like->type, .rank = like->rank};
    memcpy(view.dims, like->dims, sizeof view.dims);
    return view;
}

irr_view irr_view_broadcast(const irr_value *value, const void *data, const irr_value *target,
                            int first_axis) {
    const irr_view own = irr_view_of(value, data), shape = irr_view_of(target, NULL);
    irr_view view = irr_view_repeat(&shape, data);
    view.type = value->type;
    for (int axis = 0; axis < value->rank; axis++)
        if (value->dims[axis] != 1)
            view.strides[first_axis + axis] = own.strides[axis];
    if (view.rank == target->rank)
        return view;

    const int lanes = target->rank;
    if (own.rank > value->rank) {
        view.strides[lanes] = value->dims[1] == target->dims[1];
    } else {
        view.strides[lanes] = view.strides[1];
        view.strides[1] *= view.dims[lanes];
    }
    return view;
}

void irr_view_slice(irr_view *view, int axis, int64_t start, int64_t count, int64_t step) {
    view->dims[axis] = count;
    if (count > 0)
        view->offset += start * view->strides[axis];
    if (count > 1)
        view->strides[axis] *= step;
}

void irr_view_insert(irr_view *view, int axis, int64_t size, int64_t stride) {
    for (int i = view->rank++; i > axis; i--) {
        view->dims[i] = view->dims[i - 1];
        view->strides[i] = view->strides[i - 1];
    }
    view->dims[axis] = size;
    view->strides[axis] = stride;
}

void irr_view_split(irr_view *view, int axis, int64_t inner) {
    irr_view_insert(view, axis + 1, inner, view->strides[axis]);
    view->dims[axis] /= inner;
    view->strides[axis] *= inner;
}

void irr_view_permute(irr_view *view, const int *order) {
    const irr_view old = *view;
    for (int axis = 0; axis < old.rank; axis++) {
        view->dims[axis] = old.dims[order[axis]];
        view->strides[axis] = old.strides[order[axis]];
    }
}

irr_view irr_view_select(const irr_view *view, unsigned axes) {
    irr_view part = {.data = view->data, .type = view->type, .offset = view->offset};
    for (int axis = 0; axis < view->rank; axis++)
        if (axes >> axis & 1)
            irr_view_insert(&part, part.rank, view->dims[axis], view->strides[axis]);
    return part;
}

int64_t irr_view_locate(const irr_view *view, int64_t index) {
    int64_t offset = view->offset;
    for (int axis = view->rank - 1; index; axis--) {
        if (index < view->dims[axis])
            return offset + index * view->strides[axis];
        offset += index % view->dims[axis] * view->strides[axis];
        index /= view->dims[axis];
    }
    return offset;
}

static bool lies_as(const irr_view *part, const irr_value *value, int64_t pitch) {
    const irr_view own = irr_view_as(value, NULL, value->layout, pitch);
    for (int axis = 0; axis < own.rank; axis++)
        if (own.dims[axis] != 1 && own.strides[axis] != part->strides[axis])
            return false;
    return true;
}

bool irr_view_placement(const irr_view *part, const irr_value *whole, const irr_value *value,
                        irr_placement *placement) {
    const bool pitched =
        whole->layout == IRR_CHANNELS_LAST && irr_value_strides(whole).pixel != value->dims[1];
    *placement = (irr_placement){part->offset, pitched ? irr_value_strides(whole).pixel : 0};
    return lies_as(part, value, placement->pitch);
}

/* The axes longer than 1, by falling stride. */
static int sort_axes(const irr_view *view, int *order) {
    int count = 0;
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->dims[axis] == 1)
            continue;
        int at = count++;
        for (; at > 0 && llabs(view->strides[order[at - 1]]) < llabs(view->strides[axis]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    return count;
}

void irr_views_simplify(irr_view *views, int count) {
    int order[IRR_VIEW_AXES];
    bool merges[IRR_VIEW_AXES];
    const int rank = sort_axes(&views[0], order);
    for (int i = 0; i < rank; i++) {
        merges[i] = i > 0;
        for (int k = 0; k < count && merges[i]; k++)
            merges[i] =
                views[k].strides[order[i - 1]] == views[k].strides[order[i]] * views[k].dims[order[i]];
    }
    for (irr_view *view = views; view < views + count; view++) {
        const irr_view old = *view;
        view->rank = 0;
        for (int i = 0; i < rank; i++) {
            if (!merges[i])
                view->dims[view->rank++] = 1;
            view->dims[view->rank - 1] *= old.dims[order[i]];
            view->strides[view->rank - 1] = old.strides[order[i]];
        }
        while (view->rank < 2)
            irr_view_insert(view, 0, 1, 1);
    }
}

typedef struct tiling {
    const irr_walk *walk;
    int64_t extent[IRR_VIEW_AXES]; /* of a whole block */
} tiling;

static void walk_blocks(void *argument, int64_t begin, int64_t end, void *scratch) {
    const tiling *tiles = argument;
    const irr_walk *walk = tiles->walk;
    const int last = walk->views->rank - 1;
    const int64_t *dims = walk->views->dims;
    int64_t at[IRR_VIEW_AXES] = {0}, sizes[IRR_WALK_VIEWS], rest = begin;
    for (int axis = last; axis >= 0; axis--) {
        const int64_t count = irr_ceil_div(dims[axis], tiles->extent[axis]);
        at[axis] = rest % count * tiles->extent[axis];
        rest /= count;
    }
    irr_block block = {.scratch = scratch};
    for (int k = 0; k < walk->count; k++) {
        block.row_stride[k] = walk->views[k].strides[last - 1];
        block.step[k] = walk->views[k].strides[last];
        sizes[k] = irr_type_size(walk->views[k].type);
    }
    for (int64_t index = begin; index < end; index++) {
        block.rows = irr_min(tiles->extent[last - 1], dims[last - 1] - at[last - 1]);
        block.length = irr_min(tiles->extent[last], dims[last] - at[last]);
        for (int k = 0; k < walk->count; k++) {
            int64_t offset = walk->views[k].offset;
            for (int axis = 0; axis <= last; axis++)
                offset += at[axis] * walk->views[k].strides[axis];
            block.data[k] = walk->views[k].data + offset * sizes[k];
        }
        walk->fn(walk->argument, &block);
        for (int axis = last; axis >= 0 && (at[axis] += tiles->extent[axis]) >= dims[axis]; axis--)
            at[axis] = 0;
    }
}

/* At most `size`, and whole vectors unless it is less than one. */
static int64_t whole_vectors(int64_t size) {
    return size < WIDEST_VECTOR ? irr_max(size, 1) : size / WIDEST_VECTOR * WIDEST_VECTOR;
}

void irr_walk_run(const irr_call *call, const irr_walk *walk) {
    const irr_view *shape = walk->views;
    if (irr_view_count(shape) == 0)
        return;
    const int64_t rows = shape->dims[shape->rank - 2], length = shape->dims[shape->rank - 1];
    const int64_t grain = walk->grain ? walk->grain : DEFAULT_GRAIN;
    const int64_t width = irr_min(length, whole_vectors(grain / irr_clamp(walk->min_rows, 1, rows)));
    const int64_t height = grain / width >= rows ? rows : whole_vectors(grain / width);
    tiling tiles = {.walk = walk};
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        tiles.extent[axis] = axis == shape->rank - 1 ? width : axis == shape->rank - 2 ? height : 1;
        count *= irr_ceil_div(shape->dims[axis], tiles.extent[axis]);
    }
    irr_parallel(call, count, 30 + walk->cycles * (double)(height * width), walk_blocks, &tiles);
}
