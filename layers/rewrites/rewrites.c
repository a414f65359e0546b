#include "layers/rewrites/rewrites.h"
#include "runtime/graph/check.h"

static const struct {
    const char *name;
    irr_status (*rewrite)(irr_node *node);
} passes[] = {
#define IRR_REWRITE(name) {#name, irr_rewrite_##name},
#include "layers/rewrites/passes.def"
#undef IRR_REWRITE
};

/* A removed node has let go of its inputs. */
static bool is_live(const irr_node *node) {
    return node->input_count && node->in[0] && node->output_count && !node->out[0]->constant;
}

irr_status irr_rewrite(irr_graph *graph) {
    for (int i = 0; i < IRR_LENGTH(passes); i++) {
        IRR_EACH_NODE (node, graph)
            if (is_live(node))
                IRR_TRY(passes[i].rewrite(node));
        irr_graph_sweep(graph);
        IRR_TRY(irr_graph_check(graph, passes[i].name));
    }
    return IRR_OK;
}

irr_status irr_note_fused(irr_node *node, const char *type) {
    IRR_ALLOCATED(node->fused = node->fused
                                    ? irr_region_format(node->graph->region, "%.200s+%s", node->fused, type)
                                    : type);
    return IRR_OK;
}
