/* Layers of 8-bit and 16-bit integers run on the kernels of a wider type, between two conversions. */
#include "layers/rewrites/patterns.h"
#include "layers/spatial/pooling.h"
#include "runtime/graph/emitter.h"

/* A mean of up to MOST_TAPS bytes lies halfway between integers, or well over 1 / TIE_STEPS from there. */
enum { MOST_TAPS = 256, TIE_STEPS = 1024 };

static irr_value *converted(irr_emitter *e, irr_value *value, irr_type type) {
    return irr_emit(e, "Convert", IRR_VALUES(value), "destination_type=%s", irr_type_name(type));
}

static irr_value *rounded(irr_emitter *e, irr_value *value) {
    return irr_emit(e, "Round", IRR_VALUES(value), "mode=half_to_even");
}

static irr_value *scaled(irr_emitter *e, irr_value *value, double factor) {
    return irr_emit(e, "Multiply", IRR_VALUES(value, irr_emit_scalar(e, IRR_F32, factor)), NULL);
}

static bool averages_few_bytes(const irr_node *node) {
    if (!irr_node_is(node, "AvgPool") || irr_type_size(node->in[0]->type) > 1)
        return false;
    int64_t taps = 1;
    for (int k = 0; k < IRR_WINDOW_AXES; k++)
        taps = irr_size_mul(taps, ((const irr_pooling *)node->params)->axes[k].kernel);
    return taps <= MOST_TAPS;
}

irr_status irr_rewrite_widen(irr_node *node) {
    const irr_type type = node->in[0]->type;
    if (irr_type_is_float(type) || type == IRR_BOOL || irr_type_bits(type) > 16 || node->output_count > 1)
        return IRR_OK;
    const bool product = irr_node_is(node, "MatMul"), samples = irr_node_is(node, "GridSample"),
               averages = averages_few_bytes(node);
    if (!product && !samples && !averages && !irr_node_is(node, "MaxPool") &&
        !irr_node_is(node, "AdaptiveMaxPool"))
        return IRR_OK;
    irr_emitter e = irr_emitter_before(node);
    irr_value *inputs[] = {converted(&e, node->in[0], product ? IRR_I32 : IRR_F32),
                           node->in[node->input_count - 1]};
    if (product)
        inputs[1] = converted(&e, inputs[1], IRR_I32);
    irr_value *y = irr_emit_like(&e, node, inputs);
    if (averages) /* puts a tie back where the float's rounding moved it from */
        y = scaled(&e, rounded(&e, scaled(&e, y, TIE_STEPS)), 1.0 / TIE_STEPS);
    y = converted(&e, averages || samples ? rounded(&e, y) : y, type);
    if (e.status == IRR_OK)
        irr_replace_node(node, y);
    return e.status;
}
