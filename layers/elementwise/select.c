/* Select: one of two operands, by a condition. */
#include "layers/elementwise/map.h"

#include <string.h>

enum { RESULT, CONDITION, THEN, ELSE }; /* views */

static irr_status infer_select(irr_node *node) {
    IRR_REQUIRE(node->in[0]->type == IRR_BOOL, "the condition must be boolean, not %s",
                irr_type_name(node->in[0]->type));
    IRR_TRY(irr_expect_same_type(node, 2, 1));
    ((irr_map *)node->params)->operation = IRR_MAP_SELECT;
    return irr_elementwise_infer(node, 3, 1, node->in[1]->type);
}

static void select_block(const void *node, const irr_block *block) {
    const irr_type type = ((const irr_node *)node)->out[0]->type;
    const int64_t size = irr_type_size(type);
    for (int64_t row = 0; row < block->rows; row++) {
        const uint8_t *condition = irr_block_row(block, CONDITION, row, IRR_BOOL);
        for (int64_t i = 0; i < block->length; i++) {
            const int chosen = condition[i * block->step[CONDITION]] ? THEN : ELSE;
            memcpy((char *)irr_block_row(block, RESULT, row, type) + i * size,
                   (const char *)irr_block_row(block, chosen, row, type) + i * block->step[chosen] * size,
                   (size_t)size);
        }
    }
}

static irr_status run_select(const irr_call *call) {
    return irr_elementwise_run(call, 2, select_block, call->node);
}

const irr_op irr_select_ops[] = {
    {.type = "Select",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(irr_map),
     .infer = infer_select,
     .reference = run_select,
     .offer = irr_map_offer},
    {0},
};
