/* ONNX's QuantizeLinear with a scale and a zero point from the run, as converters spell it:
 *
 *     Convert(Clamp(Round(x / scale) + Convert(zero)))
 *
 * The Clamp may be absent, since the Convert saturates. The layers that find the two scalars stay as they
 * are. */
#include "layers/elementwise/activation.h"
#include "layers/rewrites/integer/lowering.h"
#include <math.h>

static irr_node *only_for_this(const irr_value *value, const char *type) {
    return value->use_count == 1 ? irr_made_by(value, type) : NULL;
}

static bool is_scalar_of(const irr_node *node, int port) {
    return irr_count(node->in[port]) == 1 && irr_same_shape(node->in[!port], node->out[0]);
}

static bool clamps_to_codes(const irr_node *node, irr_activation *range) {
    return irr_activation_of(node, range) && range->alpha >= 0 && range->beta <= UINT8_MAX &&
           range->alpha == rintf(range->alpha) && range->beta == rintf(range->beta);
}

irr_status irr_lower_dynamic_quantize(irr_node *convert) {
    irr_activation range = {IRR_ACT_CLAMP, 0, UINT8_MAX};
    const irr_node *clamp = only_for_this(convert->in[0], "Clamp");
    if (clamp && !clamps_to_codes(clamp, &range))
        return IRR_OK;
    const irr_node *sum = only_for_this((clamp ? clamp : convert)->in[0], "Add");
    const irr_node *zero = sum && is_scalar_of(sum, 1) ? irr_made_by(sum->in[1], "Convert") : NULL;
    const irr_node *round = zero && zero->in[0]->type == IRR_U8 ? only_for_this(sum->in[0], "Round") : NULL;
    const irr_node *quotient = round ? only_for_this(round->in[0], "Divide") : NULL;
    if (!quotient || quotient->in[0]->type != IRR_F32 || !is_scalar_of(quotient, 1) ||
        quotient->in[0]->constant || !irr_count(convert->out[0]))
        return IRR_OK;
    int away = 0;
    IRR_TRY(irr_attr_choice(round, "mode", "half_to_even|half_away_from_zero", &away));
    if (away)
        return IRR_OK;
    IRR_TRY(irr_lower_arithmetic_before(quotient->in[0]));
    irr_node *added;
    IRR_TRY(irr_start_actions(convert, quotient->in[0], IRR_ANY_AXIS, &added));
    added->fused = "Divide+Round+Add+Clamp";
    IRR_TRY(irr_append_operand(added, IRR_COMBINE_DIVIDE, quotient->in[1], IRR_SPREAD_SCALAR));
    IRR_TRY(irr_actions_append(added, added->params, (irr_action){.kind = IRR_ACTION_ROUND}));
    IRR_TRY(irr_append_operand(added, IRR_COMBINE_ADD, zero->in[0], IRR_SPREAD_SCALAR));
    IRR_TRY(irr_actions_append(added, added->params, (irr_action){IRR_ACTION_ACTIVATE, .activation = range}));
    irr_replace_node(convert, added->out[0]);
    return IRR_OK;
}
