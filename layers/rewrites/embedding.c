/* A table of embeddings that is f16 in the file stays f16: only the rows that a run looks up are widened. */
#include "layers/common/stored_weight.h"
#include "layers/rewrites/patterns.h"

irr_status irr_rewrite_embedding(irr_node *node) {
    if (!irr_node_is(node, "Gather") || irr_count(node->out[0]) >= irr_count(node->in[0]))
        return IRR_OK;
    irr_value *table = irr_stored_floats(node->in[0]);
    if (table == node->in[0] || !irr_same_shape(table, node->in[0]))
        return IRR_OK;
    irr_value *rows, *widened;
    const char *batch_dims = irr_attr_text(node, "batch_dims");
    IRR_TRY(irr_insert_layer(node, "Gather",
                             (const char *[]){"batch_dims", batch_dims ? batch_dims : "0", NULL},
                             node->input_count, node->in, &rows));
    /* After inference, which would widen the table again. Gather copies elements of any size. */
    irr_node_set_input(rows->producer, 0, table);
    rows->type = IRR_F16;
    rows->producer->opset = node->opset;
    IRR_TRY(irr_insert_layer(node, "Convert", (const char *[]){"destination_type", "f32", NULL}, 1, &rows,
                             &widened));
    irr_replace_node(node, widened);
    return IRR_OK;
}
