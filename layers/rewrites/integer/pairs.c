/* A quantise and dequantise pair becomes one FakeQuantize:
 *
 *     Multiply(Subtract(Convert(Convert(FakeQuantize(x), u8 or i8), f32), zero), scale)
 *
 * The Subtract may be absent. Each reader of the 8-bit tensor gets its own. */
#include "layers/kernels/quantize.h"
#include "layers/rewrites/patterns.h"
#include "runtime/graph/emitter.h"

/* Input 0 of a node of this type whose other input is a constant that leaves the shape alone. */
static irr_value *before_constant(irr_value *value, const char *type) {
    const irr_node *node = irr_made_by(value, type);
    const bool fits = node && node->in[1]->constant && irr_same_shape(node->in[0], value) &&
                      irr_broadcasts_from_the_end(node);
    return fits ? node->in[0] : NULL;
}

/* Whether its levels are whole numbers that this type holds. */
static irr_status gives_codes(const irr_node *quantize, irr_type type, bool *result) {
    int64_t levels = 0;
    IRR_TRY(irr_attr_int(quantize, "levels", &levels));
    const float low = irr_scalar_value(quantize->in[IRR_OUTPUT_LOW]),
                high = irr_scalar_value(quantize->in[IRR_OUTPUT_HIGH]);
    const float least = type == IRR_U8 ? 0 : INT8_MIN;
    *result = (type == IRR_U8 || type == IRR_I8) && irr_broadcasts_from_the_end(quantize) && low >= least &&
              high <= least + UINT8_MAX && high - low == (float)(levels - 1) && low == (float)(int)low;
    return IRR_OK;
}

irr_status irr_rewrite_quantize_pairs(irr_node *node) {
    irr_value *shifted = node->out[0]->type == IRR_F32 ? before_constant(node->out[0], "Multiply") : NULL;
    irr_value *whole = before_constant(shifted, "Subtract");
    const irr_node *widening = irr_made_by(whole ? whole : shifted, "Convert");
    const irr_node *narrowing = widening ? irr_made_by(widening->in[0], "Convert") : NULL;
    const irr_node *quantize = narrowing ? irr_made_by(narrowing->in[0], "FakeQuantize") : NULL;
    bool fits = false;
    if (quantize)
        IRR_TRY(gives_codes(quantize, narrowing->out[0]->type, &fits));
    if (!fits)
        return IRR_OK;
    irr_emitter emitter = irr_emitter_before(node);
    irr_value *inputs[IRR_QUANTIZE_OPERANDS];
    for (int port = 0; port < IRR_QUANTIZE_OPERANDS; port++)
        inputs[port] = quantize->in[port];
    for (int port = IRR_OUTPUT_LOW; port <= IRR_OUTPUT_HIGH; port++) {
        if (whole)
            inputs[port] =
                irr_emit(&emitter, "Subtract", IRR_VALUES(inputs[port], shifted->producer->in[1]), NULL);
        inputs[port] = irr_emit(&emitter, "Multiply", IRR_VALUES(inputs[port], node->in[1]), NULL);
    }
    irr_value *result = irr_emit(&emitter, "FakeQuantize", IRR_LENGTH(inputs), inputs, "levels=%.20s",
                                 irr_attr_text(quantize, "levels"));
    IRR_TRY(emitter.status);
    irr_replace_node(node, result);
    return IRR_OK;
}
