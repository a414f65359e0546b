/* MatMul, an optional scale, an optional mask, Softmax and MatMul become ScaledDotProductAttention. Reshapes
 * of the batch axes may stand between them. PyTorch's ONNX export also scales the queries and the keys, and
 * clears the weights of a query that sees no key. */
#include "layers/sequence/attention.h"
#include "layers/common/operands.h"
#include "layers/rewrites/patterns.h"
#include <math.h>
#include <string.h>

typedef struct match {
    irr_node *scoring; /* the first MatMul */
    irr_value *mask;
    const irr_value *scores; /* in the shape that the mask broadcasts to */
    float scale;
    bool reshaped;
} match;

static bool same_matrices(const irr_value *a, const irr_value *b) {
    return a->rank >= 2 && b->rank >= 2 && irr_count(a) == irr_count(b) &&
           memcmp(a->dims + a->rank - 2, b->dims + b->rank - 2, 2 * sizeof *a->dims) == 0;
}

/* The tensor before any reshapes of the batch axes; NULL if something else reads one on the way. */
static const irr_value *behind_reshapes(const irr_value *value, match *found) {
    while (value->use_count == 1 && irr_only_reshapes(value->producer) &&
           same_matrices(value, value->producer->in[0])) {
        value = value->producer->in[0];
        found->reshaped = true;
    }
    return value->use_count == 1 ? value : NULL;
}

static bool match_scaled(const irr_value *value, match *found) {
    value = behind_reshapes(value, found);
    const irr_node *product = irr_made_by(value, "Multiply"), *quotient = irr_made_by(value, "Divide");
    found->scale = 1;
    if (product || quotient) {
        const int scores_port = product && product->in[0]->constant;
        const irr_value *scores = value->producer->in[scores_port];
        const float constant = irr_scalar_value(value->producer->in[!scores_port]);
        found->scale = product ? constant : 1 / constant;
        value = irr_same_shape(scores, value) ? behind_reshapes(scores, found) : NULL;
    }
    found->scoring = irr_made_by(value, "MatMul");
    return found->scoring && !isnan(found->scale);
}

static bool match_scores(const irr_value *value, match *found) {
    found->scores = value;
    if (match_scaled(value, found))
        return true;
    const irr_node *sum = irr_made_by(behind_reshapes(value, found), "Add");
    for (int port = 0; sum && irr_broadcasts_from_the_end(sum) && port < 2; port++) {
        found->mask = sum->in[!port];
        found->scores = sum->out[0];
        if (irr_same_shape(sum->in[port], sum->out[0]) && match_scaled(sum->in[port], found))
            return true;
    }
    return false;
}

/* The weights, if `value` is them with zeros for NaN; else `value`. Attention gives such a query zeros too.
 */
static const irr_value *before_clearing(const irr_value *value) {
    const irr_node *select = irr_made_by(value, "Select");
    const irr_node *test = select ? irr_made_by(select->in[0], "IsNaN") : NULL;
    return test && test->in[0] == select->in[2] && test->in[0]->use_count == 2 &&
                   test->out[0]->use_count == 1 && irr_scalar_value(select->in[1]) == 0 &&
                   irr_same_shape(test->in[0], value)
               ? test->in[0]
               : value;
}

/* Moves a factor of the queries or the keys into the scale. */
static irr_value *unscaled(irr_value *value, match *found) {
    const irr_node *product = irr_made_by(value, "Multiply");
    if (!product || value->use_count != 1)
        return value;
    const int port = product->in[0]->constant;
    const float scale = found->scale * irr_scalar_value(product->in[!port]);
    if (!isnormal(scale) || !irr_same_shape(product->in[port], value))
        return value;
    found->scale = scale;
    return product->in[port];
}

/* Exports of static shapes have such a mask where nothing is padded. */
static irr_status drop_mask_of_zeros(match *found) {
    const float *mask;
    if (!found->mask || !found->mask->constant)
        return IRR_OK;
    IRR_TRY(irr_constant_data(found->mask, (const void **)&mask));
    for (int64_t i = 0; i < irr_count(found->mask); i++)
        if (mask[i] != 0)
            return IRR_OK;
    found->mask = NULL;
    return IRR_OK;
}

static int64_t batch_size(const irr_value *value) {
    return irr_dims_product(value->dims, 0, value->rank - 2);
}

/* An input of a MatMul with a row per query or key, over the batch axes of the scores. */
static irr_status take_operand(irr_node *before, const irr_node *matmul, int port, bool wants_transposed,
                               match *found, irr_value **value) {
    bool transposed = false;
    IRR_TRY(irr_attr_bool(matmul, port ? "transpose_b" : "transpose_a", &transposed));
    *value = matmul == found->scoring ? unscaled(matmul->in[port], found) : matmul->in[port];
    const int rank = (*value)->rank;
    int64_t order[IRR_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7}, dims[IRR_MAX_RANK];
    if (transposed != wants_transposed) {
        order[rank - 2] = rank - 1;
        order[rank - 1] = rank - 2;
        IRR_TRY(irr_insert_transpose(before, order, value));
    }
    memcpy(dims, found->scores->dims, sizeof dims);
    memcpy(dims + found->scores->rank - 2, (*value)->dims + rank - 2, 2 * sizeof *dims);
    return found->reshaped ? irr_insert_reshape(before, found->scores->rank, dims, value) : IRR_OK;
}

static irr_status replace(irr_node *node, match *found) {
    irr_value *inputs[IRR_ATTENTION_SCALE + 1], *result;
    IRR_TRY(take_operand(node, found->scoring, 0, false, found, &inputs[IRR_ATTENTION_QUERY]));
    IRR_TRY(take_operand(node, found->scoring, 1, true, found, &inputs[IRR_ATTENTION_KEY]));
    IRR_TRY(take_operand(node, node, 1, false, found, &inputs[IRR_ATTENTION_VALUE]));
    IRR_TRY(drop_mask_of_zeros(found));
    inputs[IRR_ATTENTION_MASK] = found->mask;
    if (!found->mask)
        IRR_TRY(irr_insert_constant(node, IRR_F32, 0, NULL, &(float){0}, &inputs[IRR_ATTENTION_MASK]));
    IRR_TRY(irr_insert_constant(node, IRR_F32, 0, NULL, &found->scale, &inputs[IRR_ATTENTION_SCALE]));
    IRR_TRY(irr_insert_layer(node, "ScaledDotProductAttention", NULL, IRR_LENGTH(inputs), inputs, &result));
    IRR_TRY(irr_insert_reshape(node, node->out[0]->rank, node->out[0]->dims, &result));
    irr_replace_node(node, result);
    return IRR_OK;
}

irr_status irr_rewrite_attention(irr_node *node) {
    if (!irr_node_is(node, "MatMul") || node->flops == 0)
        return IRR_OK;
    match found = {0};
    const irr_value *weights = before_clearing(behind_reshapes(node->in[0], &found));
    const irr_node *softmax = weights ? irr_made_by(weights, "SoftMax") : NULL;
    if (!softmax || weights->rank < 2 || !match_scores(softmax->in[0], &found))
        return IRR_OK;
    int axis;
    bool transposed = false;
    IRR_TRY(irr_attr_axis(softmax, "axis", 1, weights->rank, &axis));
    IRR_TRY(irr_attr_bool(node, "transpose_a", &transposed));
    if (transposed || axis != weights->rank - 1)
        return IRR_OK;
    /* Once the batch axes have been reshaped, an operand that broadcasts over them no longer lines up. */
    const irr_value *operands[] = {found.scoring->in[0], found.scoring->in[1], node->in[1], node->out[0]};
    for (int i = 0; i < IRR_LENGTH(operands); i++)
        if (operands[i]->rank < 2 || (found.reshaped && batch_size(operands[i]) != batch_size(weights)))
            return IRR_OK;
    return replace(node, &found);
}
