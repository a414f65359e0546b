/* Select: one of two operands, by a condition. */
#include "layers/elementwise/elementwise.h"

#include <string.h>

enum { RESULT, CONDITION, THEN, ELSE }; /* views */

static irr_status infer_select(irr_node *node) {
    IRR_REQUIRE(node->in[0]->type == IRR_BOOL, "the condition must be boolean, not %s",
                irr_type_name(node->in[0]->type));
    IRR_TRY(irr_expect_same_type(node, 2, 1));
    return irr_elementwise_infer(node, 3, 1, node->in[1]->type);
}

static inline __attribute__((always_inline)) void select_rows(irr_block block, int64_t size) {
    for (int64_t row = 0; row < block.rows; row++) {
        const uint8_t *condition = (const uint8_t *)block.data[CONDITION] + row * block.row_stride[CONDITION];
        const char *then = (const char *)block.data[THEN] + row * block.row_stride[THEN] * size;
        const char *other = (const char *)block.data[ELSE] + row * block.row_stride[ELSE] * size;
        char *dst = (char *)block.data[RESULT] + row * block.row_stride[RESULT] * size;
        for (int64_t i = 0; i < block.length; i++) {
            /* Without a branch, which a mask from real data would defeat. */
            const char *const choices[] = {other + i * block.step[ELSE] * size,
                                           then + i * block.step[THEN] * size};
            memmove(dst + i * size, choices[condition[i * block.step[CONDITION]] != 0], size);
        }
    }
}

static void select_block(const void *node, const irr_block *block) {
    const int64_t size = irr_type_size(((const irr_node *)node)->out[0]->type);
    if (size == sizeof(float))
        select_rows(*block, sizeof(float));
    else
        select_rows(*block, size);
}

static irr_status run_select(const irr_call *call) {
    return irr_elementwise_run(call, 2, select_block, call->node);
}

static void offer_select(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "select", .run = run_select, .pitched = true};
    irr_elementwise_offer(node, offers, &impl, 2);
}

const irr_op irr_select_ops[] = {
    {.type = "Select",
     .min_inputs = 3,
     .max_inputs = 3,
     .params_size = sizeof(irr_elementwise),
     .infer = infer_select,
     .reference = run_select,
     .offer = offer_select},
    {0},
};
