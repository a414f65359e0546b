#include "layers/rewrites/integer/lowering.h"
#include <math.h>

/* Of a step. */
#define NEAR_ENOUGH 1e-4

bool irr_only_moves(const irr_node *node) {
    static const char *const types[] = {"Concat",          "DepthToSpace", "Pad",          "Roll",
                                        "ShuffleChannels", "Slice",        "SpaceToDepth", "Split",
                                        "StridedSlice",    "Tile",         "Transpose",    "VariadicSplit"};
    for (int i = 0; i < IRR_LENGTH(types); i++)
        if (irr_node_is(node, types[i]))
            return true;
    return irr_only_reshapes(node);
}

static bool same_grid(const irr_quantization *a, const irr_quantization *b) {
    return a->count == 1 && b->count == 1 && a->scales[0] == b->scales[0] && a->zeros[0] == b->zeros[0];
}

/* The value that a Pad fills in must have a code. */
static irr_status encode_padding(irr_node *node, const irr_quantization *grid, bool *encoded) {
    int mode = 0;
    IRR_TRY(irr_attr_choice(node, "pad_mode", "constant|edge|reflect|symmetric", &mode));
    const double value = node->input_count > 3 ? irr_scalar_value(node->in[3]) : 0;
    const double code = mode ? 0 : value / grid->scales[0] + grid->zeros[0];
    *encoded = fabs(code - rint(code)) <= NEAR_ENOUGH && rint(code) >= 0 && rint(code) <= UINT8_MAX;
    if (!*encoded)
        return IRR_OK;
    irr_value *constant;
    IRR_TRY(irr_insert_constant(node, IRR_U8, 0, NULL, &(uint8_t){(uint8_t)rint(code)}, &constant));
    if (node->input_count == 3)
        return irr_node_append_input(node, constant);
    irr_node_set_input(node, 3, constant);
    return IRR_OK;
}

irr_status irr_lower_move(irr_node *node) {
    const irr_value *first = irr_codes_behind(node->in[0]);
    const int moved = irr_node_is(node, "Concat") ? node->input_count : 1;
    bool fits = first && !node->fused;
    for (int port = 0; fits && port < moved; port++) {
        const irr_value *codes = irr_codes_behind(node->in[port]);
        fits = codes && same_grid(codes->quantization, first->quantization);
    }
    for (int port = 0; fits && port < node->output_count; port++)
        fits = !node->out[port]->sized_at_run_time && irr_count(node->out[port]);
    if (fits && irr_node_is(node, "Pad"))
        IRR_TRY(encode_padding(node, first->quantization, &fits));
    if (!fits)
        return IRR_OK;
    for (int port = 0; port < moved; port++)
        irr_node_set_input(node, port, irr_codes_behind(node->in[port]));
    IRR_TRY(irr_node_infer(node));
    for (int port = 0; port < node->output_count; port++)
        IRR_TRY(irr_hold_as_codes(node->out[port], first->quantization));
    return IRR_OK;
}
