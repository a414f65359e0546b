/* ConvertPromoteTypes: brings two tensors to a common type. A rewrite makes two Convert layers of it. */
#include "layers/common/operands.h"

static bool is_signed(irr_type type) {
    return irr_type_range(type).least < 0;
}

/* For types that layers compute in, among which there is one float. "promote_unsafe" only decides which pairs
 * OpenVINO refuses to write into a file. */
static irr_type common_type(const irr_value *a, const irr_value *b, bool scalars_yield, irr_type for_u64) {
    if (a->type == b->type || b->type == IRR_BOOL || a->type == IRR_F32)
        return a->type;
    if (a->type == IRR_BOOL || b->type == IRR_F32)
        return b->type;
    if (scalars_yield && !a->rank != !b->rank)
        return a->rank ? a->type : b->type;
    const irr_type wider = irr_type_bits(a->type) > irr_type_bits(b->type) ? a->type : b->type,
                   other = wider == a->type ? b->type : a->type;
    if (irr_type_holds(wider, other))
        return wider;
    const int bits = irr_type_bits(is_signed(wider) ? other : wider);
    return bits == 8 ? IRR_I16 : bits == 16 ? IRR_I32 : bits == 32 ? IRR_I64 : for_u64;
}

static irr_status infer_promote(irr_node *node) {
    bool scalars_yield = false;
    irr_type for_u64 = IRR_F32;
    IRR_TRY(irr_attr_bool(node, "pytorch_scalar_promotion", &scalars_yield));
    IRR_TRY(irr_attr_type(node, "u64_integer_promotion_target", &for_u64));
    const irr_type type = common_type(node->in[0], node->in[1], scalars_yield, irr_type_computed(for_u64));
    for (int port = 0; port < 2; port++)
        IRR_TRY(irr_value_set(node->out[port], type, node->in[port]->rank, node->in[port]->dims));
    return IRR_OK;
}

static irr_status run_promote(const irr_call *call) {
    for (int port = 0; port < 2; port++)
        irr_convert(call->node->in[port]->type, call->in[port], call->node->out[port]->type, call->out[port],
                    irr_count(call->node->in[port]));
    return IRR_OK;
}

const irr_op irr_promote_ops[] = {
    {.type = "ConvertPromoteTypes",
     .min_inputs = 2,
     .max_inputs = 2,
     .min_outputs = 2,
     .max_outputs = 2,
     .infer = infer_promote,
     .reference = run_promote},
    {0},
};
