/* An Einsum of several floats becomes a chain of MatMul, from left to right. Axes of size 1 are left out
 * throughout, which is also how they broadcast. An Einsum of one becomes a sum and a transposition. */
#include "layers/product/einsum.h"
#include "layers/rewrites/patterns.h"
#include <string.h>

typedef struct operand {
    irr_value *value; /* has the elements of `term`, in any shape */
    irr_einsum_term term;
} operand;

static operand squeezed(irr_value *value, const irr_einsum_term *term) {
    operand result = {value, {0}};
    for (int axis = 0; axis < term->rank; axis++)
        if (value->dims[axis] != 1)
            result.term.labels[result.term.rank++] = term->labels[axis];
    return result;
}

static uint64_t labels_of(const irr_node *node, int port) {
    const operand input = squeezed(node->in[port], &((const irr_einsum *)node->params)->inputs[port]);
    return irr_einsum_label_set(&input.term);
}

/* Appends the labels of `set` in the order that `like` has them, and returns the product of their sizes. */
static int64_t append(const irr_node *node, const irr_einsum_term *like, uint64_t set,
                      irr_einsum_term *term) {
    int64_t size = 1;
    for (int axis = 0; axis < like->rank; axis++) {
        const uint8_t label = like->labels[axis];
        if (set >> label & 1) {
            set &= ~(UINT64_C(1) << label);
            term->labels[term->rank++] = label;
            size *= ((const irr_einsum *)node->params)->sizes[label];
        }
    }
    return size;
}

static int first_axis(const irr_einsum_term *term, uint8_t label) {
    return (int)((const uint8_t *)memchr(term->labels, label, (size_t)term->rank) - term->labels);
}

/* Gives an operand the labels `wanted`, and then a shape. Diagonals and sums are left to an Einsum of one. */
static irr_status arrange(irr_node *node, operand *x, const irr_einsum_term *wanted, int rank,
                          const int64_t *dims) {
    int64_t own_dims[IRR_MAX_RANK], order[IRR_MAX_RANK];
    char equation[2 * IRR_MAX_RANK + 3] = {0};
    for (int axis = 0; axis < x->term.rank; axis++) {
        own_dims[axis] = ((const irr_einsum *)node->params)->sizes[x->term.labels[axis]];
        equation[axis] = (char)('a' + first_axis(&x->term, x->term.labels[axis]));
    }
    equation[x->term.rank] = '-';
    equation[x->term.rank + 1] = '>';
    for (int axis = 0; axis < wanted->rank; axis++) {
        order[axis] = first_axis(&x->term, wanted->labels[axis]);
        equation[x->term.rank + 2 + axis] = (char)('a' + order[axis]);
    }
    IRR_TRY(irr_insert_reshape(node, x->term.rank, own_dims, &x->value));
    if (wanted->rank == x->term.rank)
        IRR_TRY(irr_insert_transpose(node, order, &x->value));
    else
        IRR_TRY(irr_insert_layer(node, "Einsum", (const char *[]){"equation", equation, NULL}, 1, &x->value,
                                 &x->value));
    return irr_insert_reshape(node, rank, dims, &x->value);
}

/* a = a times b, keeping the labels that are `needed`. */
static irr_status contract(irr_node *node, operand *a, operand b, uint64_t needed) {
    const uint64_t in_a = irr_einsum_label_set(&a->term), in_b = irr_einsum_label_set(&b.term);
    irr_einsum_term left = {0}, right, result;
    const int64_t batch = append(node, &a->term, in_a & in_b & needed, &left);
    right = left;
    const int64_t rows = append(node, &a->term, in_a & ~in_b & needed, &left);
    result = left;
    const int64_t depth = append(node, &a->term, in_a & in_b & ~needed, &left);
    append(node, &a->term, in_a & in_b & ~needed, &right);
    const int64_t columns = append(node, &b.term, in_b & ~in_a & needed, &right);
    append(node, &b.term, in_b & ~in_a & needed, &result);
    const int unbatched = batch == 1;
    IRR_TRY(arrange(node, a, &left, 3 - unbatched, &(int64_t[]){batch, rows, depth}[unbatched]));
    IRR_TRY(arrange(node, &b, &right, 3 - unbatched, &(int64_t[]){batch, depth, columns}[unbatched]));
    a->term = result;
    return irr_insert_layer(node, "MatMul", NULL, 2, (irr_value *[]){a->value, b.value}, &a->value);
}

/* Diagonals stay with the Einsum. */
static irr_status lower_single(irr_node *node) {
    const irr_einsum *self = node->params;
    const uint64_t kept = irr_einsum_label_set(&self->output);
    const irr_einsum_term *input = &self->inputs[0];
    irr_value *operands[] = {node->in[0], NULL}, *y = node->in[0];
    irr_einsum_term left = {0};
    int64_t summed[IRR_MAX_RANK], order[IRR_MAX_RANK], count = 0;
    for (int axis = 0; axis < input->rank; axis++)
        if (kept >> input->labels[axis] & 1)
            left.labels[left.rank++] = input->labels[axis];
        else
            summed[count++] = axis;
    if (__builtin_popcountll(irr_einsum_label_set(input)) < input->rank || left.rank != self->output.rank ||
        y->type == IRR_BOOL || !irr_count(y))
        return IRR_OK;
    for (int axis = 0; axis < left.rank; axis++)
        order[axis] = first_axis(&left, self->output.labels[axis]);
    if (count) {
        IRR_TRY(irr_insert_constant(node, IRR_I64, 1, &count, summed, &operands[1]));
        IRR_TRY(irr_insert_layer(node, "ReduceSum", NULL, 2, operands, &y));
    }
    IRR_TRY(irr_insert_transpose(node, order, &y));
    if (y != node->in[0])
        irr_replace_node(node, y);
    return IRR_OK;
}

irr_status irr_rewrite_einsum(irr_node *node) {
    if (irr_node_is(node, "Einsum") && node->input_count == 1)
        return lower_single(node);
    if (!irr_node_is(node, "Einsum") || node->out[0]->type != IRR_F32)
        return IRR_OK;
    const irr_einsum *self = node->params;
    const irr_einsum_term output = squeezed(node->out[0], &self->output).term;
    uint64_t *needed = IRR_NEW(node->graph->region, uint64_t, node->input_count), seen = 0;
    IRR_ALLOCATED(needed); /* after each input */
    needed[node->input_count - 1] = irr_einsum_label_set(&output);
    for (int port = node->input_count - 1; port > 0; port--)
        needed[port - 1] = needed[port] | labels_of(node, port);
    for (int port = 0; port < node->input_count; port++) {
        seen |= labels_of(node, port);
        if (irr_count(node->in[port]) == 0 || __builtin_popcountll(seen & needed[port]) > IRR_MAX_RANK)
            return IRR_OK;
    }

    operand product = squeezed(node->in[0], &self->inputs[0]);
    for (int port = 1; port < node->input_count; port++)
        IRR_TRY(contract(node, &product, squeezed(node->in[port], &self->inputs[port]), needed[port]));
    IRR_TRY(arrange(node, &product, &output, node->out[0]->rank, node->out[0]->dims));
    irr_replace_node(node, product.value);
    return IRR_OK;
}
