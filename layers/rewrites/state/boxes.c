#include "layers/rewrites/state/boxes.h"
#include "layers/control/boxed.h"
#include "layers/control/cache.h"
#include "layers/rewrites/state/parsed.h"
#include "layers/sequence/cached_attention.h"
#include "runtime/graph/box.h"

static bool is_mask(const irr_node *node, int port) {
    return node->op == &irr_op_cached_attention && port == IRR_ATTENTION_MASK;
}

/* Whether the contents lead to a mask through light layers. node->index holds that for the later nodes. */
static bool feeds_mask(const irr_value *value) {
    for (const irr_use *use = value->uses; use; use = use->next)
        if (is_mask(use->node, use->port) ||
            (use->node->index && !(use->node->op->flags & IRR_OP_READS_SHAPES)))
            return true;
    return false;
}

static bool is_data_read(const irr_value *value) {
    for (const irr_use *use = value->uses; use; use = use->next)
        if (!(use->node->op->flags & IRR_OP_READS_SHAPES))
            return true;
    return false;
}

/* Adds a layer right after a value's producer. */
static irr_status add_after(irr_value *value, const irr_op *op, irr_value **result) {
    irr_node *node;
    IRR_TRY(
        irr_graph_add(value->producer->graph, value->producer->next, op, value->label, 1, &value, 1, &node));
    *result = node->out[0];
    (*result)->type = irr_type_computed(value->type);
    return IRR_OK;
}

static irr_status box_input(irr_node *input) {
    irr_value *value = input->out[0], *received;
    const irr_tensor declared = irr_value_tensor(value);
    if (irr_tensor_count(&declared) >= 0 || value->type == IRR_F64 ||
        (is_data_read(value) && !feeds_mask(value)))
        return IRR_OK;
    IRR_TRY(add_after(value, &irr_op_receive, &received));
    IRR_TRY(irr_attr_set(received->producer, IRR_BOXED_TYPE, irr_type_name(received->type)));
    irr_value_replace_uses(value, received);
    irr_node_set_input(received->producer, 0, value);
    IRR_TRY(irr_declare_box(value));
    return irr_attr_set(input, IRR_BOXED_ATTRIBUTE, "true");
}

static int64_t boxed_inputs(const irr_node *node) {
    int64_t ports = 0;
    for (int port = 0; port < irr_min(node->input_count, IRR_MOST_BOXED_INPUTS); port++)
        ports |= (int64_t)(node->in[port]->mark >= IRR_IN_BOX) << port;
    return ports;
}

/* Boxes end where they meet the activations, or where positions are looked up in a table of weights. */
static bool goes_into_box(const irr_node *node) {
    if (!boxed_inputs(node) || !irr_parsed_is_light(node) || node->input_count > IRR_MOST_BOXED_INPUTS)
        return false;
    if (node->index)
        return true;
    if (irr_parsed_is(node, "Gather") && node->in[0]->mark != IRR_FROM_SHAPES)
        return node->in[0]->mark == IRR_IN_BOX;
    for (int port = 0; port < node->input_count; port++)
        if (node->in[port]->mark == IRR_FROM_DATA)
            return false;
    return true;
}

static irr_status box_layer(irr_node *node) {
    const int64_t ports = boxed_inputs(node);
    IRR_TRY(irr_attr_set(node, IRR_BOXED_TYPE, node->op->type));
    node->op = &irr_op_boxed;
    return irr_attr_set_ints(node, IRR_BOXED_INPUTS, &ports, 1);
}

static irr_status unbox(irr_node *reader, int port) {
    irr_value *box = reader->in[port], *contents = NULL;
    for (const irr_use *use = box->uses; use; use = use->next)
        if (use->node->op == &irr_op_unbox)
            contents = use->node->out[0];
    if (!contents)
        IRR_TRY(add_after(box, &irr_op_unbox, &contents));
    contents->mark = IRR_FROM_DATA;
    irr_node_set_input(reader, port, contents);
    return IRR_OK;
}

static irr_status unbox_inputs(irr_node *node) {
    for (int port = 0; port < node->input_count; port++)
        if (node->in[port]->mark == IRR_IN_BOX)
            IRR_TRY(is_mask(node, port) ? irr_attr_set(node, IRR_ATTENTION_BOXED_MASK, "true")
                                        : unbox(node, port));
    return IRR_OK;
}

static void mark_outputs(const irr_node *node) {
    const bool caches = node->op == &irr_op_open_cache || node->op == &irr_op_pick_from_cache ||
                        node->op == &irr_op_append_to_cache;
    const bool boxes = node->op == &irr_op_boxed || node->op == &irr_op_receive;
    irr_mark_origin(node);
    for (int port = 0; (caches || boxes) && port < node->output_count; port++) {
        node->out[port]->mark = caches ? IRR_IN_CACHE : IRR_IN_BOX;
        node->out[port]->id = -1;
    }
}

irr_status irr_box_varying_shapes(irr_graph *graph) {
    IRR_EACH_NODE_REVERSED (node, graph) {
        node->index = 0;
        for (int port = 0; port < node->output_count; port++)
            node->index |= feeds_mask(node->out[port]) && irr_parsed_is_light(node);
    }
    IRR_EACH_NODE (node, graph) {
        if (node->op == &irr_op_input)
            IRR_TRY(box_input(node));
        else
            IRR_TRY(goes_into_box(node) ? box_layer(node) : unbox_inputs(node));
        mark_outputs(node);
    }
    return IRR_OK;
}
