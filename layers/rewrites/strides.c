/* MatMul and attention address their operands through strides, so the Transposes around them, with any
 * reshapes in between, need not move anything. */
#include "layers/common/view.h"
#include "layers/product/strided.h"
#include "layers/rewrites/patterns.h"
#include "layers/sequence/attention.h"
#include <string.h>

enum { LONGEST_CHAIN = 6 };

/* Turns the strides of `from` into those of the same memory seen in the shape of `to`, if strides can say it.
 */
static bool reshape_strides(const irr_value *from, const irr_value *to, int64_t *strides) {
    int64_t result[IRR_MAX_RANK], left = 1, stride = 1; /* of the run of memory that is being divided up */
    int next = from->rank - 1;
    for (int axis = to->rank - 1; axis >= 0; axis--) {
        for (; left % to->dims[axis]; left *= from->dims[next--]) {
            if (left == 1)
                stride = strides[next];
            else if (from->dims[next] != 1 && strides[next] != stride * left)
                return false;
        }
        result[axis] = stride;
        stride *= to->dims[axis];
        left /= to->dims[axis];
    }
    memcpy(strides, result, (size_t)to->rank * sizeof *strides);
    return true;
}

/* Carries strides from the input of a Transpose or reshape to its output, or backwards. */
static bool carry(const irr_node *node, bool backwards, int64_t *strides) {
    if (irr_only_reshapes(node))
        return backwards ? reshape_strides(node->out[0], node->in[0], strides)
                         : reshape_strides(node->in[0], node->out[0], strides);
    const int *order = irr_transpose_order(node);
    int64_t given[IRR_MAX_RANK];
    memcpy(given, strides, sizeof given);
    for (int axis = 0; axis < node->in[0]->rank; axis++)
        strides[backwards ? order[axis] : axis] = given[backwards ? axis : order[axis]];
    return true;
}

/* The nodes that lead away from `value`, towards the inputs or, where nothing else needs them, the outputs.
 */
static int find_chain(const irr_value *value, bool downstream, irr_node **chain) {
    for (int length = 0; length < LONGEST_CHAIN; length++) {
        irr_node *node = downstream ? irr_only_consumer(value) : value->producer;
        if (!node || !(irr_only_reshapes(node) || irr_node_is(node, "Transpose")))
            return length;
        chain[length] = node;
        value = downstream ? node->out[0] : node->in[0];
    }
    return LONGEST_CHAIN;
}

/* Finds the furthest Transpose from `value` whose other side can stand for it, with dense rows or, for an
 * input of floats, dense columns. Sets `strides` if there is one. */
static irr_node *find_transpose(const irr_value *value, bool downstream, int64_t strides[IRR_MAX_RANK]) {
    irr_node *chain[LONGEST_CHAIN];
    for (int last = find_chain(value, downstream, chain) - 1; last >= 0 && value->rank >= 2; last--) {
        const irr_value *memory = downstream ? chain[last]->out[0] : chain[last]->in[0];
        for (int axis = 0; axis < memory->rank; axis++)
            strides[axis] = irr_dims_product(memory->dims, axis + 1, memory->rank);
        bool holds = irr_node_is(chain[last], "Transpose");
        for (int i = last; holds && i >= 0; i--)
            holds = carry(chain[i], downstream, strides);
        const int row = value->rank - 2, column = row + 1;
        if (holds && (value->dims[column] == 1 || strides[column] == 1 ||
                      (!downstream && value->type == IRR_F32 && value->dims[row] > 1 && strides[row] == 1)))
            return chain[last];
    }
    return NULL;
}

static irr_status fold_input(irr_node *node, int port) {
    int64_t strides[IRR_MAX_RANK] = {0};
    const irr_node *transpose = find_transpose(node->in[port], false, strides);
    if (!transpose)
        return IRR_OK;
    IRR_TRY(irr_strided_write(node, port, node->in[port], strides));
    irr_node_set_input(node, port, transpose->in[0]);
    IRR_TRY(irr_node_infer(node));
    return irr_note_fused(node, "Transpose");
}

static irr_status fold_output(irr_node *node) {
    int64_t strides[IRR_MAX_RANK] = {0};
    irr_node *transpose = find_transpose(node->out[0], true, strides);
    if (!transpose)
        return IRR_OK;
    IRR_TRY(irr_strided_write(node, IRR_STRIDED_OUTPUT, node->out[0], strides));
    IRR_TRY(irr_attr_set_ints(node, IRR_OUTPUT_SHAPE_ATTRIBUTE, transpose->out[0]->dims,
                              transpose->out[0]->rank));
    /* The nodes in between go first, so that none is left reading a tensor that nothing makes. */
    irr_node *link = irr_only_consumer(node->out[0]);
    while (link != transpose) {
        irr_node *next = irr_only_consumer(link->out[0]);
        irr_replace_node(link, node->out[0]);
        link = next;
    }
    irr_replace_node(transpose, node->out[0]);
    IRR_TRY(irr_node_infer(node));
    return irr_note_fused(node, "Transpose");
}

irr_status irr_rewrite_strides(irr_node *node) {
    if (node->flops == 0)
        return IRR_OK;
    if (irr_node_is(node, "ScaledDotProductAttention") && irr_count(node->in[0]) && irr_count(node->in[2])) {
        for (int port = IRR_ATTENTION_QUERY; port <= IRR_ATTENTION_VALUE; port++)
            IRR_TRY(fold_input(node, port));
        return fold_output(node);
    }
    for (int port = 0; irr_node_is(node, "MatMul") && port < 2; port++)
        IRR_TRY(fold_input(node, port));
    return IRR_OK;
}
