/* FakeConvert: the rounding of a float type of 8 bits, between a scale and its inverse. */
#include "layers/elementwise/elementwise.h"
#include "layers/kernels/special.h"
#include "runtime/base/narrow.h"

enum { DATA, SCALE, SHIFT };

typedef struct fake_convert_params {
    irr_elementwise operands;
    irr_type type;
    irr_float_grid grid;
} fake_convert_params;

static irr_status infer_fake_convert(irr_node *node) {
    fake_convert_params *params = node->params;
    int wide_range = 0;
    IRR_TRY(irr_attr_choice(node, "destination_type", "f8e4m3|f8e5m2", &wide_range));
    params->type = wide_range ? IRR_F8E5M2 : IRR_F8E4M3;
    params->grid = wide_range ? (irr_float_grid){2, 0x1p-14F, 57344} : (irr_float_grid){3, 0x1p-6F, 448};
    for (int port = 0; port < node->input_count; port++)
        IRR_TRY(irr_expect_float(node, port));
    return irr_elementwise_infer(node, node->input_count, DATA, IRR_F32);
}

static irr_scaled_row row_of(const irr_node *node, const irr_block *block, int64_t index) {
    static const float no_shift = 0;
    irr_scaled_row row = {
        .src[SHIFT] = &no_shift, .dst = irr_block_row(block, 0, index, IRR_F32), .length = block->length};
    for (int k = 0; k < node->input_count; k++) {
        row.src[k] = irr_block_row(block, k + 1, index, IRR_F32);
        row.step[k] = block->step[k + 1];
    }
    return row;
}

static void round_plainly(const void *argument, const irr_block *block) {
    const irr_node *node = argument;
    const fake_convert_params *params = node->params;
    const float limit = params->grid.greatest;
    for (int64_t index = 0; index < block->rows; index++) {
        const irr_scaled_row row = row_of(node, block, index);
        for (int64_t i = 0; i < row.length; i++) {
            const float scale = row.src[SCALE][i * row.step[SCALE]],
                        shift = row.src[SHIFT][i * row.step[SHIFT]];
            const float x = row.src[DATA][i * row.step[DATA]] * scale - shift;
            const unsigned code = irr_narrow_encode(params->type, x > limit    ? limit
                                                                  : x < -limit ? -limit
                                                                               : x);
            row.dst[i] = (irr_narrow_decode(params->type, code) + shift) / scale;
        }
    }
}

static void round_vectors(const void *argument, const irr_block *block) {
    const irr_node *node = argument;
    const irr_special_kernels *kernels = IRR_KERNELS_FOR(irr_special_kernels, irr_node_features(node));
    for (int64_t index = 0; index < block->rows; index++) {
        const irr_scaled_row row = row_of(node, block, index);
        kernels->fake_convert(&row, &((const fake_convert_params *)node->params)->grid);
    }
}

static irr_status run_vectors(const irr_call *call) {
    return irr_elementwise_run(call, 0.7, round_vectors, call->node);
}

/* The kernel is exact, so it also folds the weights of a tuned plan. */
static irr_status run_reference(const irr_call *call) {
    return irr_node_option(call->node, IRR_OPTION_REFERENCE)
               ? irr_elementwise_run(call, 100, round_plainly, call->node)
               : run_vectors(call);
}

static void offer_fake_convert(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "fake-convert", .run = run_vectors, .pitched = true};
    irr_elementwise_offer(node, offers, &impl, 0.7);
}

const irr_op irr_fake_convert_ops[] = {
    {.type = "FakeConvert",
     .min_inputs = 2,
     .max_inputs = 3,
     .params_size = sizeof(fake_convert_params),
     .infer = infer_fake_convert,
     .reference = run_reference,
     .offer = offer_fake_convert},
    {0},
};
