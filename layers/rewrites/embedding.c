/* A table of embeddings stays as the file stores it: only the rows that a run looks up are widened. */
#include "layers/product/compressed/lookup.h"
#include "layers/product/compressed/projection.h"
#include "layers/rewrites/patterns.h"

/* Whether a Projection will hold this constant, or one that is widened from it. */
static bool is_streamed(const irr_value *value, int depth) {
    for (const irr_use *use = value->uses; use; use = use->next)
        if (irr_attr_text(use->node, IRR_STREAMED_ATTRIBUTE) ||
            (depth && irr_node_is(use->node, "Convert") && is_streamed(use->node->out[0], depth - 1)))
            return true;
    return false;
}

/* Plain f16 is better left in the file, unless it is in memory anyway. */
static bool reads_packed_rows(irr_node *node) {
    irr_value *table = node->in[0];
    irr_compressed_matrix matrix;
    return table->rank == 2 && node->table_rows == table->dims[0] && irr_count(node->out[0]) &&
           irr_count(node->out[0]) == irr_size_mul(irr_count(node->in[1]), table->dims[1]) &&
           table->dims[0] > 1 &&
           irr_compressed_describe(table, table->dims[0], table->dims[1], true, &matrix) &&
           (!irr_compressed_is_plain_f16(&matrix) || is_streamed(matrix.stored.codes, 2));
}

irr_status irr_rewrite_embedding(irr_node *node) {
    if (irr_node_is(node, "Gather") && reads_packed_rows(node)) {
        node->op = &irr_op_lookup;
        node->table_rows = 0;
        irr_node_set_input(node, --node->input_count, NULL);
        return irr_node_infer(node);
    }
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
