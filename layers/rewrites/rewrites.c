#include "layers/rewrites/rewrites.h"

typedef irr_status rewrite_fn(irr_node *node);

static rewrite_fn *const passes[] = {
#define IRR_REWRITE(name) irr_rewrite_##name,
#include "layers/rewrites/passes.def"
#undef IRR_REWRITE
    NULL};

/* A removed node has let go of its inputs. */
static bool is_live(const irr_node *node) {
    return node->input_count && node->in[0] && node->output_count && !node->out[0]->constant;
}

irr_status irr_rewrite(irr_graph *graph) {
    for (rewrite_fn *const *pass = passes; *pass; pass++) {
        IRR_EACH_NODE (node, graph)
            if (is_live(node))
                IRR_TRY((*pass)(node));
        irr_graph_sweep(graph);
    }
    return IRR_OK;
}

irr_status irr_note_fused(irr_node *node, const char *type) {
    IRR_ALLOCATED(node->fused = node->fused
                                    ? irr_region_format(node->graph->region, "%.200s+%s", node->fused, type)
                                    : type);
    return IRR_OK;
}
