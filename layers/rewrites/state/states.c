#include "layers/rewrites/state/states.h"
#include "layers/control/state.h"
#include "layers/product/compressed/projection.h"
#include "layers/rewrites/state/boxes.h"
#include "layers/rewrites/state/caches.h"
#include "layers/rewrites/state/initial.h"
#include <stdlib.h>
#include <string.h>

/* A ReadValue or an Assign. */
typedef struct mention {
    const char *name;
    irr_node *node;
    int position;
} mention;

typedef struct mentions {
    irr_region *region;
    int count;
    mention *at;
} mentions;

static irr_status collect(const irr_graph *graph, mentions *list) {
    IRR_EACH_NODE (node, graph) {
        const char *name = node->op->flags & IRR_OP_STATEFUL ? irr_attr_text(node, "variable_id") : NULL;
        if (name) {
            IRR_ALLOCATED(list->at = irr_region_grow(list->region, list->at, list->count, sizeof(mention)));
            list->at[list->count] = (mention){name, node, list->count};
            list->count++;
        }
        for (int i = 0; i < node->body_count; i++)
            IRR_TRY(collect(node->bodies[i].graph, list));
    }
    return IRR_OK;
}

static int by_name(const void *first, const void *second) {
    const mention *a = first, *b = second;
    const int order = strcmp(a->name, b->name);
    return order ? order : a->position - b->position;
}

/* Sizes that the file declares do not outlast a change of the inputs' shapes. */
static irr_tensor declared_by(const irr_node *node, const irr_network *network) {
    const bool reads = irr_parsed_is(node, "ReadValue");
    irr_tensor tensor = {.rank = IRR_DYNAMIC};
    if (reads ? node->output_count : node->input_count)
        tensor = irr_value_tensor(reads ? node->out[0] : node->in[0]);
    if (reads)
        irr_read_variable_declaration(node, &tensor);
    tensor.type = irr_type_computed(tensor.type);
    for (int axis = 0; network->reshaped && axis < tensor.rank; axis++)
        tensor.dims[axis] = IRR_DYNAMIC;
    return tensor;
}

/* Leaves the chain empty for a recurrent state. */
static void classify(const irr_graph *graph, const mention *group, int count, irr_state_info *state,
                     irr_state_chain *result) {
    irr_state_chain chain = {.read = group[0].node, .assign = group[count - 1].node};
    int64_t axis = 0;
    if (count != 2 || chain.read->graph != graph || chain.assign->graph != graph ||
        !irr_parsed_is(chain.read, "ReadValue") || !irr_parsed_is(chain.assign, "Assign") ||
        chain.read->input_count > 1 || chain.read->output_count != 1 || chain.assign->input_count != 1 ||
        !irr_state_chain_follow(&chain) || (chain.concat && irr_attr_int(chain.concat, "axis", &axis)) ||
        llabs(irr_max(axis, -IRR_TOO_LARGE)) > IRR_MAX_RANK)
        return;
    state->kind = chain.concat ? IRR_STATE_GROWING : IRR_STATE_KEPT;
    state->axis = (int)(axis < 0 && state->tensor.rank >= -axis ? axis + state->tensor.rank : axis);
    chain.declared = irr_value_tensor(chain.read->out[0]);
    irr_read_variable_declaration(chain.read, &chain.declared);
    *result = chain;
}

irr_status irr_plan_states(irr_graph *graph, const irr_context *context, int *count,
                           irr_state_info **states) {
    mentions list = {.region = graph->region};
    IRR_TRY(collect(graph, &list));
    if (!list.count)
        return IRR_OK;
    qsort(list.at, (size_t)list.count, sizeof(mention), by_name);
    irr_state_chain *chains = IRR_NEW(graph->region, irr_state_chain, list.count);
    IRR_ALLOCATED(chains && (*states = IRR_NEW(graph->region, irr_state_info, list.count)));
    for (int first = 0, past = 0; first < list.count; first = past, ++*count) {
        while (past < list.count && !strcmp(list.at[past].name, list.at[first].name))
            past++;
        irr_state_info *state = *states + *count;
        state->name = list.at[first].name;
        state->tensor = declared_by(list.at[first].node, context->network);
        classify(graph, list.at + first, past - first, state, &chains[*count]);
    }
    if (irr_options_get(context->options, IRR_OPTION_REFERENCE))
        return IRR_OK;
    bool any_cache;
    irr_graph_sweep(graph);
    IRR_TRY(irr_make_caches(graph, chains, *count, &any_cache));
    IRR_TRY(irr_defer_initial_values(graph));
    irr_graph_sweep(graph);
    IRR_EACH_NODE (node, graph)
        if (any_cache && irr_parsed_is(node, "MatMul"))
            IRR_TRY(irr_attr_set(node, IRR_STREAMED_ATTRIBUTE, "true"));
    return any_cache ? irr_box_varying_shapes(graph) : IRR_OK;
}
