/* A convolution does the padding of a Pad in front of it, as it reads. */
#include "layers/convolution/convolution.h"
#include "layers/rewrites/rewrites.h"

enum { CONSTANT, REFLECT, EDGE, SYMMETRIC };

static bool pads_by_itself(const irr_conv *conv) {
    for (int axis = 0; axis < IRR_CONV_AXES; axis++) {
        const int64_t last =
            (conv->output[axis] - 1) * conv->stride[axis] + (conv->kernel[axis] - 1) * conv->dilation[axis];
        if (conv->pad[axis] > 0 || last - conv->pad[axis] >= conv->input[axis])
            return true;
    }
    return false;
}

/* Whether the Pad only adds pixels, in a way that the convolution can; fills `before` and `border`. */
static irr_status examine(irr_node *pad, const irr_conv *conv, int64_t *before, irr_border *border,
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
    *foldable =
        mode == CONSTANT ? value == 0 : mode != SYMMETRIC && conv->groups == 1 && !pads_by_itself(conv);
    for (int axis = 0; axis < in->rank; axis++) {
        const int64_t after = out->dims[axis] - in->dims[axis] - before[axis];
        const int64_t most = axis < 2 ? 0 : mode == REFLECT ? in->dims[axis] - 1 : INT32_MAX;
        *foldable &=
            in->dims[axis] > 0 && before[axis] >= 0 && after >= 0 && irr_max(before[axis], after) <= most;
    }
    return IRR_OK;
}

irr_status irr_rewrite_fold_pad(irr_node *node) {
    if (node->op->offer != irr_conv_offer || !irr_node_is(node->in[0]->producer, "Pad") ||
        !irr_count(node->out[0]))
        return IRR_OK;
    irr_node *pad = node->in[0]->producer;
    irr_conv *conv = node->params;
    int64_t before[IRR_MAX_RANK] = {0};
    irr_border border;
    bool foldable = false;
    IRR_TRY(examine(pad, conv, before, &border, &foldable));
    if (!foldable)
        return IRR_OK;
    const irr_value *in = pad->in[0];
    for (int axis = 2; axis < in->rank; axis++) {
        conv->input[axis - in->rank + IRR_CONV_AXES] = in->dims[axis];
        conv->pad[axis - in->rank + IRR_CONV_AXES] += before[axis];
    }
    conv->border = border;
    irr_node_set_input(node, 0, pad->in[0]);
    return irr_note_fused(node, pad->type);
}
