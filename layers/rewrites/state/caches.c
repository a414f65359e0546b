#include "layers/rewrites/state/caches.h"
#include "layers/control/cache.h"
#include "layers/rewrites/state/spelt_attention.h"
#include "layers/sequence/cached_attention.h"

enum { RANK = 4, LENGTH_AXIS = 2, DEPTH_AXIS = 3, REPEAT_STEPS = 3 };

typedef struct candidate {
    const irr_state_chain *chain;
    int port; /* at which attention reads it; 0 once it is ruled out */
} candidate;

static irr_value *final_value(const irr_state_chain *chain) {
    return chain->assign->in[0];
}

static bool is_attention(const irr_node *node) {
    return irr_parsed_is(node, "ScaledDotProductAttention") && node->input_count > IRR_ATTENTION_VALUE &&
           node->output_count == 1 && (node->in[0]->rank == RANK || node->in[0]->rank == IRR_DYNAMIC);
}

/* Grouped queries repeat each head: Unsqueeze, Broadcast and Reshape. Gives what is repeated, else `value`.
 */
static irr_value *before_repeat(irr_value *value) {
    static const char *const types[REPEAT_STEPS] = {"Reshape", "Broadcast", "Unsqueeze"};
    irr_value *source = value;
    const irr_node *node = NULL;
    for (int i = 0; i < REPEAT_STEPS; i++, source = node->in[0])
        if (!irr_parsed_is(node = source->producer, types[i]) || node->input_count != 2)
            return value;
    return irr_parsed_equals(node->in[1], 2) || irr_parsed_equals(node->in[1], -3) ? source : value;
}

/* Whether a node is a ShapeOf of which only the length is used, which repeating heads does not change. */
static bool reads_length(const irr_node *node) {
    if (!irr_parsed_is(node, "ShapeOf") || node->output_count != 1)
        return false;
    for (const irr_use *use = node->out[0]->uses; use; use = use->next)
        if (!irr_parsed_is(use->node, "Gather") || use->port || use->node->input_count < 2 ||
            !(irr_parsed_equals(use->node->in[1], LENGTH_AXIS) ||
              irr_parsed_equals(use->node->in[1], LENGTH_AXIS - RANK)))
            return false;
    return true;
}

static bool only_leads_to(const irr_value *value, const irr_node *next) {
    for (const irr_use *use = value->uses; use; use = use->next)
        if ((use->node != next || use->port) && !irr_parsed_is(use->node, "ShapeOf"))
            return false;
    return true;
}

/* Whether all that reads `value`, which is `steps` into a repeat, is attention at one port or reads the
 * shape. */
static bool is_attended(const irr_state_chain *chain, const irr_value *value, int steps, int *port) {
    const bool whole = !steps || (steps == REPEAT_STEPS && before_repeat((irr_value *)value) != value);
    for (const irr_use *use = value->uses; use; use = use->next) {
        const irr_node *node = use->node;
        if (steps ? whole && reads_length(node) : node == chain->assign || irr_parsed_is(node, "ShapeOf"))
            continue;
        if (whole && is_attention(node) &&
            (use->port == IRR_ATTENTION_KEY || use->port == IRR_ATTENTION_VALUE)) {
            if (*port && *port != use->port)
                return false;
            *port = use->port;
        } else if (steps == REPEAT_STEPS || use->port || node->output_count != 1 ||
                   !is_attended(chain, node->out[0], steps + 1, port)) {
            return false;
        }
    }
    return value->use_count > 0;
}

static bool suits_a_cache(const irr_state_chain *chain) {
    return chain->assign && chain->declared.rank == RANK && chain->declared.type == IRR_F32 &&
           chain->declared.dims[DEPTH_AXIS] > 0;
}

static int attended_port(const irr_state_chain *chain) {
    int64_t axis = LENGTH_AXIS;
    int port = 0;
    if (!suits_a_cache(chain) || (chain->concat && irr_attr_int(chain->concat, "axis", &axis)) ||
        (axis != LENGTH_AXIS && axis != LENGTH_AXIS - RANK) || chain->assign->output_count > 1)
        return 0;
    for (const irr_node *node = final_value(chain)->producer; node != chain->read;
         node = node->in[0]->producer)
        if (node->output_count != 1 || !only_leads_to(node->in[0], node))
            return 0;
    return is_attended(chain, final_value(chain), 0, &port) ? port : 0;
}

/* The final value of candidate i has the mark i + 1. */
static candidate *candidate_at(const irr_node *attention, int port, candidate *candidates) {
    const int mark = before_repeat(attention->in[port])->mark;
    return mark && candidates[mark - 1].port == port ? &candidates[mark - 1] : NULL;
}

/* Attention takes both of its operands from caches, or neither. Returns whether that rules any out. */
static bool rule_out_halves(const irr_graph *graph, candidate *candidates) {
    bool any = false;
    IRR_EACH_NODE (node, graph) {
        if (!is_attention(node))
            continue;
        candidate *keys = candidate_at(node, IRR_ATTENTION_KEY, candidates),
                  *values = candidate_at(node, IRR_ATTENTION_VALUE, candidates);
        if (!keys != !values) {
            (keys ? keys : values)->port = 0;
            any = true;
        }
    }
    return any;
}

static irr_status convert_attention(irr_node *node, const candidate *values) {
    for (int port = IRR_ATTENTION_KEY; port <= IRR_ATTENTION_VALUE; port++) {
        irr_value *cache = before_repeat(node->in[port]);
        if (cache != node->in[port])
            IRR_TRY(irr_attr_set(node, IRR_ATTENTION_GROUPED, "true"));
        for (irr_use *use = node->in[port]->uses, *next; use; use = next) {
            next = use->next;
            if (reads_length(use->node))
                irr_node_set_input(use->node, 0, cache);
        }
        irr_node_set_input(node, port, cache);
    }
    node->op = &irr_op_cached_attention;
    return irr_attr_set_ints(node, IRR_ATTENTION_VALUE_DEPTH, &values->chain->declared.dims[DEPTH_AXIS], 1);
}

static void convert_layer(irr_node *node, const irr_op *op) {
    node->op = op;
    node->out[0]->id = -1;
}

static irr_status convert_chain(const candidate *self) {
    const irr_state_chain *chain = self->chain;
    convert_layer(chain->read, &irr_op_open_cache);
    if (chain->gather) {
        convert_layer(chain->gather, &irr_op_pick_from_cache);
        irr_node_set_input(chain->gather, --chain->gather->input_count, NULL);
        IRR_TRY(irr_attr_set(chain->gather, "variable_id", irr_attr_text(chain->read, "variable_id")));
    }
    if (chain->concat)
        convert_layer(chain->concat, &irr_op_append_to_cache);
    irr_graph_remove(chain->assign);
    return irr_attr_set(chain->read, IRR_CACHE_TRANSPOSED,
                        self->port == IRR_ATTENTION_KEY ? "true" : "false");
}

/* Only over states: elsewhere the rewrite that knows the shapes does better. */
static irr_status join_spelt_attention(irr_graph *graph, const irr_state_chain *chains, int count) {
    for (const irr_state_chain *chain = chains; chain < chains + count; chain++)
        if (suits_a_cache(chain))
            final_value(chain)->mark = 1;
    irr_spelt_attention found;
    IRR_EACH_NODE (node, graph)
        if (irr_find_spelt_attention(node, &found) && before_repeat(found.key)->mark &&
            before_repeat(found.value)->mark)
            IRR_TRY(irr_join_spelt_attention(&found));
    irr_graph_sweep(graph);
    return IRR_OK;
}

irr_status irr_make_caches(irr_graph *graph, const irr_state_chain *chains, int count, bool *any) {
    candidate *candidates = IRR_NEW(graph->region, candidate, count);
    IRR_ALLOCATED(candidates);
    for (const irr_state_chain *chain = chains; chain < chains + count; chain++)
        if (suits_a_cache(chain) && chain->assign->output_count == 1)
            irr_value_replace_uses(chain->assign->out[0], final_value(chain));
    IRR_TRY(join_spelt_attention(graph, chains, count));
    for (int i = 0; i < count; i++) {
        candidates[i] = (candidate){&chains[i], attended_port(&chains[i])};
        if (chains[i].assign)
            final_value(&chains[i])->mark = candidates[i].port ? i + 1 : 0;
    }
    while (rule_out_halves(graph, candidates))
        continue;
    *any = false;
    IRR_EACH_NODE (node, graph) {
        const candidate *values =
            is_attention(node) ? candidate_at(node, IRR_ATTENTION_VALUE, candidates) : NULL;
        if (values)
            IRR_TRY(convert_attention(node, values));
        *any |= values != NULL;
    }
    for (int i = 0; i < count; i++)
        if (candidates[i].port)
            IRR_TRY(convert_chain(&candidates[i]));
    return IRR_OK;
}
