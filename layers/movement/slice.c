/* StridedSlice, Slice, SliceScatter and Reverse: an evenly spaced run of positions along each axis. */
#include "layers/movement/slice.h"
#include "layers/common/operands.h"
#include "layers/common/view.h"

/* An entry of StridedSlice takes an axis of the input, adds one to the output, or is the ellipsis. */
enum { MOST_ENTRIES = 2 * IRR_MAX_RANK + 1 };

typedef struct slice_params {
    int64_t start[IRR_MAX_RANK], count[IRR_MAX_RANK], step[IRR_MAX_RANK]; /* by axis of the input */
    bool keeps_axes;
} slice_params;

int64_t irr_slice_start(const irr_node *node, int axis) {
    const slice_params *params = node->params;
    return params->keeps_axes && params->step[axis] == 1 ? params->start[axis] : -1;
}

static void take_all(irr_node *node) {
    slice_params *params = node->params;
    params->keeps_axes = true;
    for (int axis = 0; axis < node->in[0]->rank; axis++) {
        params->count[axis] = node->in[0]->dims[axis];
        params->step[axis] = 1;
    }
}

/* As Python slices, except that a backward one that begins before the axis begins at 0, as in ONNX. */
static irr_status take_range(irr_node *node, int axis, int64_t begin, int64_t end, int64_t step) {
    slice_params *params = node->params;
    const int64_t size = node->in[0]->dims[axis], low = step < 0 ? -1 : 0;
    IRR_REQUIRE(step != 0, "the step along axis %d is 0", axis);
    step = irr_clamp(step, -size - 1, size + 1);
    begin = irr_clamp(begin < 0 ? begin + size : begin, size ? 0 : low, size + low);
    end = irr_clamp(end < 0 ? end + size : end, low, size + low);
    params->start[axis] = begin;
    params->step[axis] = step;
    params->count[axis] =
        step > 0 ? irr_ceil_div(irr_max(end - begin, 0), step) : irr_ceil_div(irr_max(begin - end, 0), -step);
    return IRR_OK;
}

typedef struct entries {
    int count;
    int64_t begin[MOST_ENTRIES], end[MOST_ENTRIES], step[MOST_ENTRIES];
    unsigned open_begin, open_end, new_axis, shrink, ellipsis; /* a bit for each entry */
} entries;

static irr_status read_mask(const irr_node *node, const char *key, int count, unsigned *mask) {
    int64_t *flags;
    int length;
    IRR_TRY(irr_attr_ints(node, key, &flags, &length));
    for (int i = 0; i < length; i++) {
        IRR_REQUIRE(flags[i] == 0 || flags[i] == 1, "%s can hold only 0 and 1", key);
        if (i < count)
            *mask |= (unsigned)flags[i] << i;
    }
    return IRR_OK;
}

static irr_status read_entries(irr_node *node, entries *e) {
    IRR_TRY(irr_constant_ints(node->in[1], MOST_ENTRIES, e->begin, &e->count));
    IRR_TRY(irr_input_ints(node, 2, e->count, e->end));
    for (int i = 0; i < e->count; i++)
        e->step[i] = 1;
    if (node->input_count > 3)
        IRR_TRY(irr_input_ints(node, 3, e->count, e->step));
    IRR_TRY(read_mask(node, "begin_mask", e->count, &e->open_begin));
    IRR_TRY(read_mask(node, "end_mask", e->count, &e->open_end));
    IRR_TRY(read_mask(node, "new_axis_mask", e->count, &e->new_axis));
    IRR_TRY(read_mask(node, "shrink_axis_mask", e->count, &e->shrink));
    IRR_TRY(read_mask(node, "ellipsis_mask", e->count, &e->ellipsis));
    IRR_REQUIRE(__builtin_popcount(e->ellipsis) <= 1, "there is more than one ellipsis");
    return IRR_OK;
}

static irr_status take_entry(irr_node *node, const entries *e, int i, int axis) {
    const bool open_begin = e->open_begin >> i & 1;
    if (e->shrink >> i & 1) {
        const int64_t size = node->in[0]->dims[axis], at = open_begin ? 0 : e->begin[i];
        IRR_REQUIRE(at >= -size && at < size, "the position along axis %d is outside %s", axis,
                    IRR_SHAPE_TEXT(node->in[0]));
        return take_range(node, axis, at, at == -1 ? size : at + 1, 1);
    }
    const int64_t first = e->step[i] > 0 ? INT64_MIN : INT64_MAX, last = ~first;
    return take_range(node, axis, open_begin ? first : e->begin[i], e->open_end >> i & 1 ? last : e->end[i],
                      e->step[i]);
}

static irr_status infer_strided_slice(irr_node *node) {
    slice_params *params = node->params;
    const irr_value *x = node->in[0];
    entries e = {0};
    IRR_TRY(read_entries(node, &e));
    const int spare_axes = x->rank - e.count + __builtin_popcount(e.new_axis | e.ellipsis);
    IRR_REQUIRE(spare_axes >= 0, "more axes are sliced than %s has", IRR_SHAPE_TEXT(x));
    take_all(node);
    params->keeps_axes = !(e.new_axis | e.shrink);

    int64_t dims[MOST_ENTRIES + IRR_MAX_RANK];
    int rank = 0, axis = 0;
    for (int i = 0; i < e.count; i++) {
        if (e.ellipsis >> i & 1) {
            for (int k = 0; k < spare_axes; k++)
                dims[rank++] = x->dims[axis++];
        } else if (e.new_axis >> i & 1) {
            dims[rank++] = 1;
        } else {
            IRR_TRY(take_entry(node, &e, i, axis));
            dims[rank] = params->count[axis++];
            rank += !(e.shrink >> i & 1);
        }
    }
    while (axis < x->rank)
        dims[rank++] = x->dims[axis++];
    return irr_value_set(node->out[0], x->type, rank, dims);
}

/* The inputs from `port` on are start, stop, step and, optionally, axes. */
static irr_status take_listed(irr_node *node, int port) {
    const int rank = node->in[0]->rank;
    int64_t begin[IRR_MAX_RANK], end[IRR_MAX_RANK], step[IRR_MAX_RANK], axes[IRR_MAX_RANK];
    int count;
    IRR_TRY(irr_constant_ints(node->in[port], rank, begin, &count));
    IRR_TRY(irr_input_ints(node, port + 1, count, end));
    IRR_TRY(irr_input_ints(node, port + 2, count, step));
    const bool lists_axes = node->input_count > port + 3;
    if (lists_axes)
        IRR_TRY(irr_input_ints(node, port + 3, count, axes));
    take_all(node);
    unsigned seen = 0;
    for (int i = 0; i < count; i++) {
        int axis;
        IRR_TRY(irr_normalize_axis(lists_axes ? axes[i] : i, rank, &axis));
        IRR_REQUIRE(!(seen >> axis & 1), "axis %d is listed twice", axis);
        seen |= 1U << axis;
        IRR_TRY(take_range(node, axis, begin[i], end[i], step[i]));
    }
    return IRR_OK;
}

static irr_status infer_slice(irr_node *node) {
    IRR_TRY(take_listed(node, 1));
    const irr_value *x = node->in[0];
    return irr_value_set(node->out[0], x->type, x->rank, ((const slice_params *)node->params)->count);
}

static irr_status infer_slice_scatter(irr_node *node) {
    const slice_params *params = node->params;
    const irr_value *x = node->in[0], *updates = node->in[1];
    IRR_TRY(irr_expect_same_type(node, 1, 0));
    IRR_TRY(take_listed(node, 2));
    IRR_TRY(irr_expect_shape(node, 1, x->rank, params->count));
    return irr_value_set(node->out[0], updates->type, x->rank, x->dims);
}

static irr_status infer_reverse(irr_node *node) {
    const int rank = node->in[0]->rank;
    int by_mask = 0;
    unsigned axes = 0;
    int64_t flags[IRR_MAX_RANK];
    IRR_TRY(irr_attr_choice(node, "mode", "index|mask", &by_mask));
    IRR_TRY(by_mask ? irr_input_ints(node, 1, rank, flags) : irr_input_axes(node, 1, rank, &axes));
    take_all(node);
    for (int axis = 0; axis < rank; axis++)
        if (by_mask ? flags[axis] : axes >> axis & 1)
            IRR_TRY(take_range(node, axis, -1, INT64_MIN, -1));
    return irr_output_like_input(node);
}

static irr_view sliced_view(const irr_node *node, const irr_value *whole, const void *data) {
    const slice_params *params = node->params;
    irr_view view = irr_view_of(whole, data);
    for (int axis = 0; axis < whole->rank; axis++)
        irr_view_slice(&view, axis, params->start[axis], params->count[axis], params->step[axis]);
    return view;
}

/* The output with the input's axes. */
static irr_value unsqueezed_output(const irr_node *node) {
    irr_value y = *node->out[0];
    (void)irr_value_set(&y, y.type, node->in[0]->rank, ((const slice_params *)node->params)->count);
    return y;
}

static irr_status run_slice(const irr_call *call) {
    const irr_value y = unsqueezed_output(call->node);
    const irr_view dst = irr_view_of(&y, call->out[0]),
                   src = sliced_view(call->node, call->node->in[0], call->in[0]);
    irr_view_copy(call, &dst, &src);
    return IRR_OK;
}

static irr_status run_slice_scatter(const irr_call *call) {
    const irr_view part = sliced_view(call->node, call->node->out[0], call->out[0]),
                   updates = irr_input_view(call, 1);
    IRR_TRY(irr_copy_input(call));
    irr_view_copy(call, &part, &updates);
    return IRR_OK;
}

static bool place_output(const irr_node *node, int port, irr_placement *placement) {
    (void)port;
    const irr_value y = unsqueezed_output(node);
    const irr_view part = sliced_view(node, node->in[0], NULL);
    return irr_view_placement(&part, node->in[0], &y, placement);
}

static void offer_slice(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {
        .name = "slice", .run = run_slice, .pitched = true, .place_output = place_output};
    if (((const slice_params *)node->params)->keeps_axes)
        irr_offer_unblocked(node, offers, irr_moving_offer(node, &impl));
    else
        irr_offer_add(offers, irr_moving_offer(node, &impl));
}

const irr_op irr_slice_ops[] = {
    {.type = "StridedSlice",
     .min_inputs = 3,
     .max_inputs = 4,
     .params_size = sizeof(slice_params),
     .infer = infer_strided_slice,
     .reference = run_slice,
     .offer = offer_slice},
    {.type = "Slice",
     .min_inputs = 4,
     .max_inputs = 5,
     .params_size = sizeof(slice_params),
     .infer = infer_slice,
     .reference = run_slice,
     .offer = offer_slice},
    {.type = "Reverse",
     .min_inputs = 2,
     .max_inputs = 2,
     .params_size = sizeof(slice_params),
     .infer = infer_reverse,
     .reference = run_slice,
     .offer = offer_slice},
    {.type = "SliceScatter",
     .min_inputs = 5,
     .max_inputs = 6,
     .params_size = sizeof(slice_params),
     .infer = infer_slice_scatter,
     .reference = run_slice_scatter},
    {0},
};
