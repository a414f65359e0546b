/* The kernels of statistics want their axes to be neighbours in memory. Axes that are apart are moved to the
 * end.
 */
#include "layers/common/lines.h"
#include "layers/common/operands.h"
#include "layers/rewrites/patterns.h"

#include <string.h>

irr_status irr_rewrite_join_axes(irr_node *node) {
    const bool reduces = strncmp(node->op->type, "Reduce", strlen("Reduce")) == 0;
    irr_value *inputs[] = {node->in[0], NULL}, *y;
    const int rank = node->in[0]->rank;
    if (!(reduces || irr_node_is(node, "MVN") || irr_node_is(node, "NormalizeL2")) ||
        node->input_count != 2 || !node->in[1]->constant || rank < 3 || !irr_count(node->in[0]))
        return IRR_OK;
    unsigned axes;
    IRR_TRY(irr_input_axes(node, 1, rank, &axes));
    if (irr_axes_form_lines(inputs[0], IRR_PLAIN, axes) ||
        (inputs[0]->type == IRR_F32 && irr_axes_form_lines(inputs[0], IRR_CHANNELS_LAST, axes)))
        return IRR_OK;
    const int64_t count = __builtin_popcount(axes);
    int64_t order[IRR_MAX_RANK], back[IRR_MAX_RANK], last[IRR_MAX_RANK];
    for (int axis = 0, kept = 0, moved = rank - (int)count; axis < rank; axis++) {
        back[axis] = axes >> axis & 1 ? moved++ : kept++;
        order[back[axis]] = axis;
        last[axis] = rank - 1 - axis;
    }
    IRR_TRY(irr_insert_transpose(node, order, &inputs[0]));
    IRR_TRY(irr_insert_constant(node, IRR_I64, 1, &count, last, &inputs[1]));
    IRR_TRY(irr_insert_copy(node, node, inputs, &y));
    IRR_TRY(reduces ? irr_insert_reshape(node, node->out[0]->rank, node->out[0]->dims, &y)
                    : irr_insert_transpose(node, back, &y));
    irr_replace_node(node, y);
    return IRR_OK;
}
