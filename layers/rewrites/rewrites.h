/* Folding and fusion. A rewrite looks at one live node of a graph with static shapes, and changes the graph
 * around it if it finds its pattern. It may add nodes in front of that node, and remove that node or others;
 * nodes that it leaves without uses are swept away after the pass. A tensor that keeps its id must keep its
 * value. A node is changed through its inputs and attributes, and then inferred again; attributes that only
 * rewrites set start with '@', which no file can spell. */
#ifndef IRR_LAYERS_REWRITES_H
#define IRR_LAYERS_REWRITES_H

#include "layers/registry.h"

#define IRR_REWRITE(name) irr_status irr_rewrite_##name(irr_node *node);
#include "layers/rewrites/passes.def"
#undef IRR_REWRITE

/* Each pass of passes.def in turn, over the whole graph. */
irr_status irr_rewrite(irr_graph *graph);

/* The node that makes the only use of a tensor, or NULL. */
static inline irr_node *irr_only_consumer(const irr_value *value) {
    return value->use_count == 1 ? value->uses->node : NULL;
}

/* Adds a layer's type to those reported as fused into a node. From then on the node runs only its own offers,
 * if it makes any, and not its reference loop. */
irr_status irr_note_fused(irr_node *node, const char *type);

#endif
