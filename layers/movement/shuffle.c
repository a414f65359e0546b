/* DepthToSpace, SpaceToDepth and ShuffleChannels: transposes of axes that have been split. */
#include "layers/common/operands.h"
#include "layers/common/view.h"

#include <inttypes.h>

enum { DEPTH_TO_SPACE, SPACE_TO_DEPTH, SHUFFLE_CHANNELS };
enum { DST, SRC };

typedef struct shuffle_params {
    int64_t block; /* or the number of groups */
    int depth_first, axis;
} shuffle_params;

static irr_status infer_blocks(irr_node *node) {
    shuffle_params *params = node->params;
    const irr_value *x = node->in[0];
    const bool spreads = node->op->code == DEPTH_TO_SPACE;
    params->block = 1;
    IRR_TRY(irr_expect_rank(node, 0, 3, IRR_MAX_RANK));
    IRR_TRY(irr_attr_int(node, "block_size", &params->block));
    IRR_TRY(irr_attr_choice(node, "mode", "blocks_first|depth_first", &params->depth_first));
    IRR_REQUIRE(params->block > 0, "block_size must be positive");
    int64_t dims[IRR_MAX_RANK] = {x->dims[0], x->dims[1]};
    for (int axis = 2; axis < x->rank; axis++) {
        dims[axis] = x->dims[axis];
        int64_t *shrinks = &dims[spreads ? 1 : axis], *grows = &dims[spreads ? axis : 1];
        IRR_REQUIRE(*shrinks % params->block == 0, "%s does not divide into blocks of size %" PRId64,
                    IRR_SHAPE_TEXT(x), params->block);
        *shrinks /= params->block;
        *grows = irr_size_mul(*grows, params->block);
    }
    return irr_value_set(node->out[0], x->type, x->rank, dims);
}

static irr_status infer_shuffle_channels(irr_node *node) {
    shuffle_params *params = node->params;
    params->block = 1;
    IRR_TRY(irr_attr_axis(node, "axis", 1, node->in[0]->rank, &params->axis));
    IRR_TRY(irr_attr_int(node, "group", &params->block));
    IRR_REQUIRE(params->block > 0 && node->in[0]->dims[params->axis] % params->block == 0,
                "group must divide axis %d of %s", params->axis, IRR_SHAPE_TEXT(node->in[0]));
    return irr_output_like_input(node);
}

/* Gives both the shape [N, C, size, block, size, block, ...]. */
static void match_blocks(const shuffle_params *params, irr_view *deep, irr_view *wide) {
    int64_t stride = deep->strides[1] * (params->depth_first ? 1 : wide->dims[1]);
    for (int axis = wide->rank - 1; axis >= 2; axis--) {
        irr_view_split(wide, axis, params->block);
        irr_view_insert(deep, axis + 1, params->block, stride);
        stride *= params->block;
    }
    deep->dims[1] = wide->dims[1];
    if (params->depth_first)
        deep->strides[1] = stride;
}

static void match(const irr_node *node, irr_view views[2]) {
    const shuffle_params *params = node->params;
    if (node->op->code != SHUFFLE_CHANNELS) {
        const bool spreads = node->op->code == DEPTH_TO_SPACE;
        match_blocks(params, &views[spreads ? SRC : DST], &views[spreads ? DST : SRC]);
        return;
    }
    const int axis = params->axis;
    irr_view_split(&views[DST], axis, params->block);
    views[SRC].dims[axis] = views[DST].dims[axis];
    irr_view_insert(&views[SRC], axis + 1, params->block, views[SRC].dims[axis] * views[SRC].strides[axis]);
}

static irr_status run_shuffle(const irr_call *call) {
    irr_view views[] = {irr_output_view(call, 0), irr_input_view(call, 0)};
    match(call->node, views);
    irr_view_copy(call, &views[DST], &views[SRC]);
    return IRR_OK;
}

static irr_offer offer_between(const irr_node *node, irr_layout from, irr_layout to) {
    static const irr_impl impl = {.name = "shuffle", .run = run_shuffle, .pitched = true};
    irr_view views[] = {irr_view_as(node->out[0], NULL, to, 0), irr_view_as(node->in[0], NULL, from, 0)};
    match(node, views);
    return (irr_offer){
        .impl = &impl, .laid_out_inputs = 1, .cost = irr_view_copy_cost(node, &views[DST], &views[SRC])};
}

static void offer_shuffle(const irr_node *node, irr_offers *offers) {
    irr_offer_layout_pairs(node, offers, offer_between);
}

#define SHUFFLE(name, kind, rule)                                                                            \
    {                                                                                                        \
        .type = (name), .min_inputs = 1, .max_inputs = 1, .params_size = sizeof(shuffle_params),             \
        .code = (kind), .infer = (rule), .reference = run_shuffle, .offer = offer_shuffle                    \
    }

const irr_op irr_shuffle_ops[] = {
    SHUFFLE("DepthToSpace", DEPTH_TO_SPACE, infer_blocks),
    SHUFFLE("SpaceToDepth", SPACE_TO_DEPTH, infer_blocks),
    SHUFFLE("ShuffleChannels", SHUFFLE_CHANNELS, infer_shuffle_channels),
    {0},
};
