/* A convolution does the padding of a Pad in front of it, as it reads. */
#include "layers/convolution/convolution.h"
#include "layers/rewrites/rewrites.h"
#include <stdlib.h>

enum { CONSTANT, REFLECT, EDGE, SYMMETRIC };

/* So few channels need the planar kernel, which pads only with zeros. */
enum { FEW_CHANNELS = 3 };

/* Whether the Pad only adds pixels, in a way that the convolution can; fills `before` and `border`. */
static irr_status examine(irr_node *pad, const irr_filter *filter, int64_t *before, irr_border *border,
                          bool *foldable) {
    const irr_value *in = pad->in[0], *out = pad->out[0];
    int mode = CONSTANT, count;
    float value = 0;
    for (int i = 1; i < pad->input_count; i++)
        if (!pad->in[i]->constant)
            return IRR_OK;
    IRR_TRY(irr_attr_choice(pad, "pad_mode", "constant|reflect|edge|symmetric", &mode));
    IRR_TRY(irr_constant_ints(pad->in[1], in->rank, before, &count));
    if (mode == CONSTANT && pad->input_count > 3)
        IRR_TRY(irr_constant_float(pad->in[3], &value));
    *border = mode == CONSTANT ? IRR_BORDER_ZERO : mode == REFLECT ? IRR_BORDER_REFLECT : IRR_BORDER_EDGE;
    const bool thin = filter->src_channels <= FEW_CHANNELS && filter->dst_channels <= FEW_CHANNELS;
    *foldable = mode == CONSTANT
                    ? value == 0
                    : mode != SYMMETRIC && filter->groups == 1 && !thin && !irr_filter_reads_outside(filter);
    for (int axis = 0; axis < in->rank; axis++) {
        const int64_t after = out->dims[axis] - in->dims[axis] - before[axis];
        const int64_t most = axis < 2 ? 0 : mode == REFLECT ? in->dims[axis] - 1 : INT32_MAX;
        *foldable &=
            in->dims[axis] > 0 && before[axis] >= 0 && after >= 0 && irr_max(before[axis], after) <= most;
    }
    return IRR_OK;
}

irr_status irr_rewrite_fold_pad(irr_node *node) {
    static const char *const border_names[] = {"zero", "reflect", "edge"};
    if (!(irr_node_is(node, "Convolution") || irr_node_is(node, "GroupConvolution")) ||
        !irr_node_is(node->in[0]->producer, "Pad") || node->out[0]->type != IRR_F32 ||
        !irr_count(node->out[0]))
        return IRR_OK;
    irr_node *pad = node->in[0]->producer;
    const irr_filter *filter = node->params;
    int64_t begin[IRR_MAX_RANK] = {0}, end[IRR_MAX_RANK];
    irr_border border = IRR_BORDER_ZERO;
    bool foldable = false;
    IRR_TRY(examine(pad, filter, begin, &border, &foldable));
    const irr_value *in = pad->in[0];
    for (int axis = 2; foldable && axis < in->rank; axis++) {
        const irr_filter_axis *window = &filter->axes[axis - in->rank + IRR_FILTER_AXES];
        end[axis] = window->src - in->dims[axis] - begin[axis] + irr_filter_overhang(window);
        begin[axis] += window->pad;
        foldable = irr_max(llabs(begin[axis]), llabs(end[axis])) <= INT32_MAX;
    }
    if (!foldable)
        return IRR_OK;
    IRR_TRY(irr_attr_set(node, "auto_pad", "explicit"));
    IRR_TRY(irr_attr_set_ints(node, "pads_begin", begin + 2, in->rank - 2));
    IRR_TRY(irr_attr_set_ints(node, "pads_end", end + 2, in->rank - 2));
    IRR_TRY(irr_attr_set(node, IRR_BORDER_ATTRIBUTE, border_names[border]));
    irr_node_set_input(node, 0, pad->in[0]);
    IRR_TRY(irr_node_infer(node));
    return irr_note_fused(node, pad->type);
}
