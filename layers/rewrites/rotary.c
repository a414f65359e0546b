/* x * cosines + Concat(-second half of x, first half of x) * sines becomes one node. */
#include "layers/sequence/rotary.h"
#include "layers/movement/slice.h"
#include "layers/rewrites/patterns.h"

/* The tensor whose rows `value` has the first or the second half of; else NULL. `value` may be NULL. */
static irr_value *halved(const irr_value *value, int which) {
    const bool sliced = irr_made_by(value, "Slice") || irr_made_by(value, "StridedSlice");
    if (!sliced && !irr_made_by(value, "Split") && !irr_made_by(value, "VariadicSplit"))
        return NULL;
    const irr_node *node = value->producer;
    irr_value *x = node->in[0];
    const int last = x->rank - 1;
    if (value->rank != x->rank || last < 1 || 2 * value->dims[last] != x->dims[last] ||
        2 * irr_count(value) != irr_count(x))
        return NULL;
    for (int axis = 0; sliced && axis <= last; axis++)
        if (irr_slice_start(node, axis) != (axis == last ? which * value->dims[last] : 0))
            return NULL;
    return sliced || (node->output_count == 2 && node->out[which] == value) ? x : NULL;
}

static const irr_value *negated(const irr_value *value) {
    const irr_node *node = irr_made_by(value, "Multiply");
    for (int port = 0; node && port < 2; port++)
        if (irr_scalar_value(node->in[port]) == -1 && irr_same_shape(node->in[!port], value))
            return node->in[!port];
    return irr_made_by(value, "Negative") ? value->producer->in[0] : NULL;
}

static irr_value *turned(const irr_value *value) {
    const irr_node *join = irr_made_by(value, "Concat");
    irr_value *x = join && join->input_count == 2 ? halved(join->in[1], 0) : NULL;
    return x && x == halved(negated(join->in[0]), 1) && irr_same_shape(x, value) ? x : NULL;
}

static irr_status replace(irr_node *node, const irr_node *straight, const irr_node *crossed, int port) {
    irr_value *x = turned(crossed->in[port]), *sines = crossed->in[!port];
    if (!x || (straight->in[0] != x && straight->in[1] != x))
        return IRR_OK;
    irr_value *cosines = irr_other_input(straight, x);
    if (x->type != IRR_F32 || !irr_count(x) || !irr_same_shape(x, node->out[0]) ||
        !irr_same_shape(cosines, sines) || !sines->rank ||
        sines->dims[sines->rank - 1] != x->dims[x->rank - 1])
        return IRR_OK;
    irr_node *rotary;
    IRR_TRY(irr_graph_add(node->graph, node, &irr_op_rotary, node->name, 3,
                          (irr_value *[]){x, cosines, sines}, 1, &rotary));
    IRR_TRY(irr_node_infer(rotary));
    irr_replace_node(node, rotary->out[0]);
    return IRR_OK;
}

irr_status irr_rewrite_rotary(irr_node *node) {
    const irr_node *terms[2];
    for (int i = 0; i < 2; i++)
        if (!irr_node_is(node, "Add") || !(terms[i] = irr_made_by(node->in[i], "Multiply")) ||
            !irr_broadcasts_from_the_end(terms[i]))
            return IRR_OK;
    for (int i = 0; i < 4; i++)
        if (turned(terms[i / 2]->in[i % 2]))
            return replace(node, terms[!(i / 2)], terms[i / 2], i % 2);
    return IRR_OK;
}
