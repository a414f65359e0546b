/* Products of two computed tensors: MatMul, and attention's queries by its keys. Attention's values stay
 * floats, as quantisers leave them. */
#include "layers/quantized/matmul.h"
#include "layers/rewrites/integer/lowering.h"
#include "layers/sequence/attention.h"

/* Packing the right operand pays from this many rows on. */
enum { LEAST_ROWS = 8 };

bool irr_multiplies_computed(const irr_node *node) {
    if (node->flops == 0 || node->input_count < 2 || node->in[1]->constant)
        return false;
    if (irr_node_is(node, "MatMul")) {
        const irr_product *p = node->params;
        return node->in[1]->rank > 1 && p->rows >= LEAST_ROWS && p->a.column == 1 && p->depth >= 4 &&
               p->depth <= IRR_DEEPEST_BYTE_MATMUL;
    }
    const irr_attention *attention = node->params;
    return irr_node_is(node, "ScaledDotProductAttention") && node->input_count <= IRR_ATTENTION_SINK &&
           attention->depth > 0 && attention->value_depth > 0 && attention->depth % 4 == 0 &&
           attention->depth <= IRR_DEEPEST_BYTE_MATMUL;
}

static irr_status lower_matmul(irr_node *node, irr_value *const *codes, float scale) {
    const float a_zero = codes[0]->quantization->zeros[0];
    if (a_zero != (float)(int32_t)a_zero)
        return IRR_OK;
    irr_node *added;
    IRR_TRY(irr_add_in_place_of(node, &irr_op_byte_matmul, 2, codes, &added));
    irr_byte_matmul *self = added->params;
    *self = (irr_byte_matmul){*(const irr_product *)node->params,
                              (int32_t)a_zero,
                              codes[1]->quantization->zeros[0],
                              {.axis = node->out[0]->rank - 1}};
    const float *gain = irr_region_copy(node->graph->region, &scale, sizeof scale);
    IRR_ALLOCATED(gain);
    irr_replace_node(node, added->out[0]);
    return irr_actions_append(added, &self->actions, (irr_action){IRR_ACTION_AFFINE, .gain = {gain, 1}});
}

irr_status irr_lower_computed_product(irr_node *node) {
    irr_value *codes[2];
    for (int port = 0; port < 2; port++) {
        codes[port] = irr_codes_behind(node->in[port]);
        const irr_quantization *grid = codes[port] ? codes[port]->quantization : NULL;
        if (!grid || grid->count > 1 || grid->zeros[0] < 0 || grid->zeros[0] > UINT8_MAX)
            return IRR_OK;
    }
    const float facts[] = {codes[0]->quantization->scales[0] * codes[1]->quantization->scales[0],
                           codes[0]->quantization->zeros[0]};
    if (irr_node_is(node, "MatMul"))
        return lower_matmul(node, codes, facts[0]);
    IRR_TRY(irr_attr_set_floats(node, IRR_CODES_ATTRIBUTE, facts, IRR_LENGTH(facts)));
    irr_node_set_input(node, IRR_ATTENTION_QUERY, codes[0]);
    irr_node_set_input(node, IRR_ATTENTION_KEY, codes[1]);
    IRR_TRY(irr_node_infer(node));
    return irr_note_fused(node, "Dequantize");
}
