/* The element-wise work that ends a node of an integer network, in the order in which the file has it.
 * Rewrites join these lists; passes.h folds one for the kernels. */
#ifndef IRR_LAYERS_ACTIONS_H
#define IRR_LAYERS_ACTIONS_H

#include "layers/kernels/epilogue.h"
#include "layers/kernels/integer/requantize.h"
#include "runtime/graph/op.h"
#include "runtime/graph/quantization.h"

enum { IRR_ANY_AXIS = -1 };

/* One float for each channel, or one for all. */
typedef struct irr_per_channel {
    const float *values;
    int64_t count;
} irr_per_channel;

static inline float irr_at_channel(irr_per_channel array, int64_t channel, float absent) {
    return array.count ? array.values[array.count > 1 ? channel : 0] : absent;
}

typedef enum irr_action_kind {
    IRR_ACTION_DECODE, /* from the codes of `grid`, if there is one */
    IRR_ACTION_AFFINE,
    IRR_ACTION_ROUND,
    IRR_ACTION_ACTIVATE, /* clamping too; PReLU has its slopes in `gain` */
    IRR_ACTION_COMBINE   /* with input `port`, decoded likewise */
} irr_action_kind;

/* How an operand lines up with the output. */
typedef enum irr_spread {
    IRR_SPREAD_WHOLE,
    IRR_SPREAD_SCALAR,
    IRR_SPREAD_CHANNELS,
    IRR_SPREAD_IMAGES /* [N, C, 1...] */
} irr_spread;

typedef struct irr_action {
    irr_action_kind kind;
    const irr_quantization *grid;
    irr_per_channel gain, bias;
    irr_activation activation;
    irr_combination combination;
    irr_spread spread;
    int port;
    struct irr_action *next;
} irr_action;

/* If the output is u8, the last of them leave it within [0, 255]. */
typedef struct irr_actions {
    int axis; /* of the output, along which channels run; or IRR_ANY_AXIS */
    irr_action *first, *last;
} irr_actions;

static inline irr_status irr_actions_append(irr_node *node, irr_actions *actions, irr_action action) {
    irr_action *added = irr_region_copy(node->graph->region, &action, sizeof action);
    IRR_ALLOCATED(added);
    added->next = NULL;
    *(actions->last ? &actions->last->next : &actions->first) = added;
    actions->last = added;
    return IRR_OK;
}

/* Completes an offer: whole operands come in the output's layout, and can be overwritten. */
static inline irr_offer irr_actions_offer(const irr_actions *actions, irr_offer offer) {
    for (const irr_action *action = actions->first; action; action = action->next)
        if (action->kind == IRR_ACTION_COMBINE && action->spread == IRR_SPREAD_WHOLE)
            offer.matching_inputs |= 1U << action->port;
    offer.laid_out_inputs = 1;
    offer.in_place_inputs |= offer.matching_inputs;
    return offer;
}

#endif
