/* A Convert joins the element-wise layers before it. */
#include "layers/elementwise/activation.h"
#include "layers/elementwise/affine.h"
#include "layers/elementwise/map.h"
#include "layers/rewrites/patterns.h"

/* A conversion from floats to bytes saturates by itself. */
irr_status irr_rewrite_drop_saturation(irr_node *node) {
    const irr_type type = node->out[0]->type;
    const irr_node *clamp = node->in[0]->producer;
    irr_activation bounds;
    if (irr_node_is(node, "Convert") && (type == IRR_U8 || type == IRR_I8) &&
        irr_activation_of(clamp, &bounds) && bounds.kind == IRR_ACT_CLAMP &&
        bounds.alpha <= (type == IRR_U8 ? 0 : INT8_MIN) &&
        bounds.beta >= (type == IRR_U8 ? UINT8_MAX : INT8_MAX) && node->in[0]->use_count == 1)
        irr_node_set_input(node, 0, clamp->in[0]);
    return IRR_OK;
}

/* The results of the node that takes it in never leave the cache. */
irr_status irr_rewrite_convert_results(irr_node *node) {
    const irr_value *x = node->in[0];
    irr_value *y = node->out[0];
    irr_node *producer = x->producer;
    if (!irr_node_is(node, "Convert") || x->use_count != 1 || x->quantization || y->quantization ||
        y->sized_at_run_time || irr_type_is_narrow(y->type) || !irr_count(y))
        return IRR_OK;
    if (producer->op == &irr_op_affine ? x->type != IRR_F32 : !irr_map_take_conversion(producer))
        return IRR_OK;
    irr_node_take_output(producer, 0, y);
    irr_graph_remove(node);
    return irr_note_fused(producer, node->type);
}
