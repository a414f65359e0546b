/* Convert and ConvertLike. */
#include "layers/common/conversion.h"
#include "layers/elementwise/elementwise.h"

enum { PACKED_RUN = 4096 }; /* elements; a whole number of bytes */

static irr_status set_output(irr_node *node, irr_type type) {
    IRR_TRY(irr_value_set(node->out[0], type, node->in[0]->rank, node->in[0]->dims));
    return irr_elementwise_attach(node, 0, 0);
}

static irr_status infer_convert(irr_node *node) {
    irr_type type = IRR_F32;
    bool exact = false;
    IRR_TRY(irr_attr_require(node, "destination_type"));
    IRR_TRY(irr_attr_type(node, "destination_type", &type));
    IRR_TRY(irr_attr_bool(node, "exact", &exact));
    IRR_REQUIRE(!exact || irr_type_bits(type) >= 8, "cannot write elements of type %s", irr_type_name(type));
    /* A Convert to f16 does not round: converters wrote it for f32, even for sizes, in every FP16 file. */
    const bool rounds = type == IRR_BF16 || (irr_type_is_float(type) && irr_type_is_narrow(type));
    return set_output(node, exact || rounds ? type : irr_type_computed(type));
}

static irr_status infer_convert_like(irr_node *node) {
    return set_output(node, irr_type_computed(node->in[1]->type));
}

/* Vector kernels even in the reference: they are exact, and all compressed weights pass through here. */
static void convert_block(const void *argument, const irr_block *block) {
    const irr_node *node = argument;
    const irr_type from = node->in[0]->type, to = node->out[0]->type;
    for (int64_t row = 0; row < block->rows; row++)
        irr_convert_run(node, from, irr_block_row(block, 1, row, from), to, irr_block_row(block, 0, row, to),
                        block->length);
}

static void unpack_runs(void *argument, int64_t begin, int64_t end, void *scratch) {
    (void)scratch;
    const irr_call *call = argument;
    const irr_value *x = call->node->in[0], *y = call->node->out[0];
    const int64_t first = begin * PACKED_RUN, past = irr_min(end * PACKED_RUN, irr_count(y));
    irr_convert(x->type, (const char *)call->in[0] + first / 8 * irr_type_bits(x->type), y->type,
                (char *)call->out[0] + first / 8 * irr_type_bits(y->type), past - first);
}

static bool is_packed(const irr_node *node) {
    return irr_type_is_narrow(node->in[0]->type) || irr_type_is_narrow(node->out[0]->type);
}

static irr_status run_convert(const irr_call *call) {
    if (!is_packed(call->node))
        return irr_elementwise_run(call, 0.5, convert_block, call->node);
    const int64_t runs = irr_ceil_div(irr_count(call->node->out[0]), PACKED_RUN);
    irr_parallel(call, runs, 4 * PACKED_RUN, unpack_runs, (void *)call);
    return IRR_OK;
}

static void offer_convert(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "convert", .run = run_convert, .pitched = true};
    if (is_packed(node))
        return;
    if (node->in[0]->type == node->out[0]->type)
        irr_offer_unblocked(node, offers, (irr_offer){.impl = &irr_impl_view, .laid_out_inputs = 1});
    else
        irr_elementwise_offer(node, offers, &impl, 0);
}

#define CONVERSION(name, inputs, rule)                                                                       \
    {                                                                                                        \
        .type = (name), .min_inputs = (inputs), .max_inputs = (inputs),                                      \
        .params_size = sizeof(irr_elementwise), .flags = IRR_OP_READS_STORAGE, .infer = (rule),              \
        .reference = run_convert, .offer = offer_convert                                                     \
    }

const irr_op irr_op_convert = CONVERSION("Convert", 1, infer_convert);

const irr_op irr_convert_ops[] = {
    CONVERSION("Convert", 1, infer_convert),
    CONVERSION("ConvertLike", 2, infer_convert_like),
    {0},
};
