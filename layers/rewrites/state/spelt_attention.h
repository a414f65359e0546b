/* MatMul, an optional scale, an optional added mask, Softmax and MatMul, where shapes are not known yet. */
#ifndef IRR_LAYERS_SPELT_ATTENTION_H
#define IRR_LAYERS_SPELT_ATTENTION_H

#include "layers/rewrites/state/parsed.h"

typedef struct irr_spelt_attention {
    irr_node *mixing; /* the second MatMul */
    irr_value *query, *key, *value;
    irr_value *mask, *scale; /* or NULL */
    bool divides;            /* by the scale */
} irr_spelt_attention;

/* Whether the node ends such a group, provided that keys and values have 4 axes. */
bool irr_find_spelt_attention(irr_node *node, irr_spelt_attention *found);

/* Puts a ScaledDotProductAttention in its place. The graph needs sweeping afterwards. */
irr_status irr_join_spelt_attention(const irr_spelt_attention *found);

#endif
