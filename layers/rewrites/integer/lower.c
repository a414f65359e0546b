/* Takes a quantised network to integers, layer by layer. Whatever has no integer form keeps its decoded
 * input. */
#include "layers/kernels/quantize.h"
#include "layers/rewrites/integer/grid.h"
#include "layers/rewrites/integer/lowering.h"
#include <math.h>

enum { LOOK_AHEAD = 64 /* nodes, or back */ };

/* Whether the codes of a tensor would reach a product. If `cheaply`, any layer that reads fewer bytes so will
 * do. */
static bool wants_codes(const irr_value *value, bool cheaply, int *budget) {
    for (const irr_use *use = value->uses; use && (*budget)-- > 0; use = use->next) {
        const irr_node *node = use->node;
        if ((use->port == 0 && irr_has_integer_weights(node)) ||
            (cheaply && use->port <= 1 && irr_multiplies_computed(node)))
            return true;
        const bool passes = irr_only_moves(node) || irr_has_windows(node);
        if (cheaply &&
            (irr_node_is(node, "FakeQuantize") || irr_node_is(node, "Add") || irr_has_windows(node)))
            return true;
        for (int port = 0; passes && port < node->output_count; port++)
            if (wants_codes(node->out[port], cheaply, budget))
                return true;
    }
    return false;
}

static bool is_wanted(const irr_value *value, bool cheaply) {
    return wants_codes(value, cheaply, &(int){LOOK_AHEAD});
}

/* Files repeat a FakeQuantize around pooling and reshapes. */
static bool changes_nothing(const irr_encoding *e, const irr_quantization *from) {
    if (from->count > 1 || e->axis != IRR_ANY_AXIS || e->steps != UINT8_MAX)
        return false;
    const double slope = (double)from->scales[0] * e->gain.values[0],
                 start = e->bias.values[0] - slope * from->zeros[0];
    return fabs(start) < 0.25 && fabs(slope - 1) * UINT8_MAX < 0.2 && from->scales[0] == e->grid->scales[0] &&
           from->zeros[0] == e->grid->zeros[0];
}

static irr_status encode(irr_node *node, const irr_encoding *encoding) {
    irr_value *data = node->in[0], *out = node->out[0];
    if (irr_codes_behind(data) && changes_nothing(encoding, irr_codes_behind(data)->quantization)) {
        irr_value_replace_uses(out, data);
        irr_graph_remove(node);
        return IRR_OK;
    }
    IRR_TRY(irr_lower_arithmetic_before(data));
    irr_node *added;
    IRR_TRY(irr_start_actions(node, data, encoding->axis, &added));
    const irr_action actions[] = {{IRR_ACTION_AFFINE, .gain = encoding->gain, .bias = encoding->bias},
                                  {IRR_ACTION_ACTIVATE, .activation = {IRR_ACT_CLAMP, 0, encoding->steps}},
                                  {.kind = IRR_ACTION_ROUND}};
    for (int i = 0; i < IRR_LENGTH(actions); i++)
        IRR_TRY(irr_actions_append(added, added->params, actions[i]));
    irr_replace_node(node, added->out[0]);
    return irr_hold_as_codes(out, encoding->grid);
}

/* ---- Rounding commutes with a maximum, so it is done by the integer node before a MaxPool ---- */

/* The MaxPool that it can be moved in front of, with or without a ReLU between them; or NULL. */
static irr_node *pool_before(const irr_node *quantize, const irr_encoding *encoding) {
    const irr_value *data = quantize->in[0];
    if (data->use_count == 1 && irr_made_by(data, "ReLU"))
        data = data->producer->in[0];
    irr_node *pool = data->producer;
    if (data->use_count != 1 || !irr_is_max_pool_without_gaps(pool) || !irr_is_integer_made(pool->in[0]))
        return NULL;
    for (int port = IRR_INPUT_LOW; port < IRR_QUANTIZE_OPERANDS; port++) {
        int axis;
        irr_varies_along(quantize->in[port], data, &axis);
        if (!irr_join_axes(&axis, 1))
            return NULL;
    }
    for (int64_t c = 0; c < encoding->grid->count; c++)
        if (encoding->grid->scales[c] < 0)
            return NULL;
    return pool;
}

static irr_status hoist(irr_node *node, const irr_encoding *encoding, irr_node *pool) {
    irr_node *relu = node->in[0] != pool->out[0] ? node->in[0]->producer : NULL;
    irr_graph_move(pool, node); /* past the ranges */
    irr_value *inputs[IRR_QUANTIZE_OPERANDS] = {pool->in[0]}, *result;
    for (int port = IRR_INPUT_LOW; port < IRR_QUANTIZE_OPERANDS; port++)
        inputs[port] = node->in[port];
    if (relu) {
        irr_graph_move(relu, node);
        IRR_TRY(irr_insert_copy(pool, relu, inputs, &inputs[0]));
    }
    IRR_TRY(irr_insert_copy(pool, node, inputs, &result));
    irr_node_set_input(pool, 0, result);
    pool->out[0]->id = node->out[0]->id;
    pool->out[0]->label = node->out[0]->label;
    irr_value_replace_uses(node->out[0], pool->out[0]);
    irr_graph_remove(node);
    IRR_TRY(encode(result->producer, encoding));
    return irr_lower_windows(pool);
}

/* In a network without integer products, a FakeQuantize is best left to its own kernel. */
static bool follows_integers(const irr_node *node) {
    for (int back = 0; node && back < LOOK_AHEAD; back++, node = node->previous)
        if (irr_actions_of(node))
            return true;
    return false;
}

static irr_status lower_quantize(irr_node *node) {
    if (!follows_integers(node) && !is_wanted(node->out[0], false))
        return IRR_OK;
    irr_encoding encoding;
    IRR_TRY(irr_encoding_of(node, &encoding));
    if (!encoding.grid)
        return IRR_OK;
    irr_node *pool = pool_before(node, &encoding);
    return pool ? hoist(node, &encoding, pool) : encode(node, &encoding);
}

irr_status irr_rewrite_integers(irr_node *node) {
    if (node->out[0]->sized_at_run_time)
        return IRR_OK;
    if (irr_node_is(node, "FakeQuantize"))
        return lower_quantize(node);
    if (irr_node_is(node, "Convert"))
        return node->out[0]->type == IRR_U8 ? irr_lower_dynamic_quantize(node)
                                            : irr_lower_whole_product(node);
    bool near_integers = false;
    for (int port = 0; port < irr_min(node->input_count, 2); port++)
        near_integers |= irr_actions_of(node->in[port]->producer) != NULL;
    if ((near_integers || irr_made_by(node->in[0], "Concat")) && irr_has_integer_weights(node))
        return irr_lower_product(node);
    if (!near_integers)
        return IRR_OK;
    if (irr_multiplies_computed(node))
        return irr_lower_computed_product(node);
    if (irr_has_windows(node))
        return irr_lower_windows(node);
    if (!irr_only_moves(node))
        return irr_lower_arithmetic(node, false);
    for (int port = 0; port < node->output_count; port++)
        if (is_wanted(node->out[port], true))
            return irr_lower_move(node);
    return IRR_OK;
}
