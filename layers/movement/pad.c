/* Pad and Roll: each axis of the output is a few segments, each a run of the input or the padding value. */
#include "layers/common/operands.h"
#include "layers/common/view.h"

enum { CONSTANT, EDGE, REFLECT, SYMMETRIC };
enum { SEGMENTS = 3 };

typedef struct segment {
    int64_t to, count; /* in the output */
    int64_t from, step;
    bool is_fill;
} segment;

typedef struct segment_params {
    int counts[IRR_MAX_RANK];
    segment segments[IRR_MAX_RANK][SEGMENTS];
} segment_params;

/* Adds the part of a segment that lies inside the output. */
static void add_segment(irr_node *node, int axis, int64_t size, segment s) {
    segment_params *params = node->params;
    const int64_t cut = irr_max(-s.to, 0);
    s.from += cut * s.step;
    s.to += cut;
    s.count = irr_min(s.count - cut, size - s.to);
    if (s.count > 0)
        params->segments[axis][params->counts[axis]++] = s;
}

static irr_status pad_axis(irr_node *node, int axis, int mode, int64_t before, int64_t after,
                           int64_t *padded) {
    const int64_t size = node->in[0]->dims[axis], widest = irr_max(before, after);
    IRR_REQUIRE(widest < IRR_TOO_LARGE && irr_min(before, after) > -IRR_TOO_LARGE, "a pad is out of range");
    IRR_REQUIRE(widest <= 0 || mode == CONSTANT ||
                    (mode == EDGE ? size > 0 : widest <= size - (mode == REFLECT)),
                "axis %d of %s is too short for its pads in this mode", axis, IRR_SHAPE_TEXT(node->in[0]));
    *padded = irr_max(before + size + after, 0);
    const bool is_fill = mode == CONSTANT;
    const int64_t step = mode >= REFLECT ? -1 : 0, skipped = mode == REFLECT;
    add_segment(node, axis, *padded, (segment){0, before, step ? before - 1 + skipped : 0, step, is_fill});
    add_segment(node, axis, *padded, (segment){before, size, 0, 1, false});
    add_segment(node, axis, *padded, (segment){before + size, after, size - 1 - skipped, step, is_fill});
    return IRR_OK;
}

static irr_status infer_pad(irr_node *node) {
    const irr_value *x = node->in[0];
    int mode = CONSTANT;
    int64_t before[IRR_MAX_RANK], after[IRR_MAX_RANK], dims[IRR_MAX_RANK];
    IRR_TRY(irr_attr_choice(node, "pad_mode", "constant|edge|reflect|symmetric", &mode));
    if (node->input_count > 3 && mode == CONSTANT)
        IRR_TRY(irr_expect_one_element(node, 3));
    IRR_TRY(irr_input_ints(node, 1, x->rank, before));
    IRR_TRY(irr_input_ints(node, 2, x->rank, after));
    for (int axis = 0; axis < x->rank; axis++)
        IRR_TRY(pad_axis(node, axis, mode, before[axis], after[axis], &dims[axis]));
    return irr_value_set(node->out[0], x->type, x->rank, dims);
}

static irr_status infer_roll(irr_node *node) {
    const irr_value *x = node->in[0];
    int64_t shifts[4 * IRR_MAX_RANK], axes[4 * IRR_MAX_RANK], totals[IRR_MAX_RANK] = {0};
    int shift_count, count;
    IRR_TRY(irr_constant_ints(node->in[1], IRR_LENGTH(shifts), shifts, &shift_count));
    IRR_TRY(irr_constant_ints(node->in[2], IRR_LENGTH(axes), axes, &count));
    IRR_REQUIRE(shift_count == 1 || shift_count == count, "there are %d shifts for %d axes", shift_count,
                count);
    for (int i = 0; i < count; i++) {
        int axis;
        IRR_TRY(irr_normalize_axis(axes[i], x->rank, &axis));
        const int64_t size = irr_max(x->dims[axis], 1);
        totals[axis] = (totals[axis] + shifts[shift_count == 1 ? 0 : i] % size + size) % size;
    }
    for (int axis = 0; axis < x->rank; axis++) {
        const int64_t size = x->dims[axis];
        add_segment(node, axis, size, (segment){totals[axis] - size, size, 0, 1, false});
        add_segment(node, axis, size, (segment){totals[axis], size, 0, 1, false});
    }
    return irr_output_like_input(node);
}

/* Copies every combination of segments from `axis` on. */
static void copy_segments(const irr_call *call, int axis, const irr_view *dst, const irr_view *src) {
    const segment_params *params = call->node->params;
    if (axis == dst->rank) {
        irr_view_copy(call, dst, src);
        return;
    }
    for (int i = 0; i < params->counts[axis]; i++) {
        const segment *s = &params->segments[axis][i];
        irr_view to = *dst, from = *src;
        irr_view_slice(&to, axis, s->to, s->count, 1);
        if (s->is_fill) {
            int64_t value = 0;
            if (call->node->input_count > 3)
                irr_convert(call->node->in[3]->type, call->in[3], to.type, &value, 1);
            irr_view_fill(call, &to, &value);
        } else {
            irr_view_slice(&from, axis, s->from, s->count, s->step);
            copy_segments(call, axis + 1, &to, &from);
        }
    }
}

static irr_status run_segments(const irr_call *call) {
    const irr_view dst = irr_output_view(call, 0), src = irr_input_view(call, 0);
    copy_segments(call, 0, &dst, &src);
    return IRR_OK;
}

static void offer_segments(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "segments", .run = run_segments, .pitched = true};
    irr_offer_unblocked(node, offers, irr_moving_offer(node, &impl));
}

const irr_op irr_pad_ops[] = {
    {.type = "Pad",
     .min_inputs = 3,
     .max_inputs = 4,
     .params_size = sizeof(segment_params),
     .infer = infer_pad,
     .reference = run_segments,
     .offer = offer_segments},
    {.type = "Roll",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(segment_params),
     .infer = infer_roll,
     .reference = run_segments,
     .offer = offer_segments},
    {0},
};
