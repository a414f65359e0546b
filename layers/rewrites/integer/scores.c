/* Attention takes the codes of its queries and keys. The values stay floats, as quantisers leave them. */
#include "layers/rewrites/integer/lowering.h"
#include "layers/sequence/attention.h"

/* Sums of a deeper product might overflow. */
enum { DEEPEST = 1 << 14 };

bool irr_can_score_codes(const irr_node *node) {
    const irr_attention *attention = node->params;
    return irr_node_is(node, "ScaledDotProductAttention") && node->input_count <= IRR_ATTENTION_SINK &&
           node->flops > 0 && attention->depth > 0 && attention->value_depth > 0 &&
           attention->depth % 4 == 0 && attention->depth <= DEEPEST;
}

irr_status irr_lower_scores(irr_node *node) {
    irr_value *queries = irr_codes_behind(node->in[IRR_ATTENTION_QUERY]),
              *keys = irr_codes_behind(node->in[IRR_ATTENTION_KEY]);
    if (!queries || !keys || queries->quantization->count > 1 || keys->quantization->count > 1)
        return IRR_OK;
    const float facts[] = {queries->quantization->scales[0] * keys->quantization->scales[0],
                           queries->quantization->zeros[0]};
    const float key_zero = keys->quantization->zeros[0];
    if (facts[1] < 0 || facts[1] > UINT8_MAX || key_zero < 0 || key_zero > UINT8_MAX)
        return IRR_OK;
    IRR_TRY(irr_attr_set_floats(node, IRR_CODES_ATTRIBUTE, facts, IRR_LENGTH(facts)));
    irr_node_set_input(node, IRR_ATTENTION_QUERY, queries);
    irr_node_set_input(node, IRR_ATTENTION_KEY, keys);
    IRR_TRY(irr_node_infer(node));
    return irr_note_fused(node, "Dequantize");
}
