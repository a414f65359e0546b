/* An element-wise node takes in the Convert that follows it, so its own results never leave the cache. */
#include "layers/elementwise/affine.h"
#include "layers/elementwise/map.h"
#include "layers/rewrites/patterns.h"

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
