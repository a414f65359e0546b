/* The caller's own layer types, as the runtime's operators. */
#ifndef IRR_RUNTIME_CUSTOM_H
#define IRR_RUNTIME_CUSTOM_H

#include "runtime/graph/op.h"
#include <irrun/layer.h>

typedef struct irr_custom_op {
    irr_op op; /* first, so that node->op leads here */
    irr_layer_type type;
    struct irr_custom_op *next;
} irr_custom_op;

static inline const irr_layer_type *irr_custom_type(const irr_node *node) {
    return &((const irr_custom_op *)node->op)->type;
}

/* Leaves in node->state the bytes of scratch that the rule asked for. */
irr_status irr_custom_infer(irr_node *node);

/* The work memory that a run needs, without and with the copies that the reference makes. */
int64_t irr_custom_work_bytes(const irr_node *node, bool reference);

irr_status irr_custom_reference(const irr_call *call);
void irr_custom_offer(const irr_node *node, irr_offers *offers);

#endif
