#include "parser/onnx/rules/sequence.h"

#include "parser/onnx/lowering/terms.h"

/* The inputs of the first are its elements. Those of the second are a tensor, an axis, whether pieces keep
 * that axis, and their length or lengths. They are told apart by their addresses. */
static const char listed[] = "Sequence (in a body or an output)", pieces[] = "SplitToSequence (used whole)";
enum { WHOLE, AXIS, KEEPS_AXIS, LENGTHS };
enum { LONGEST_SEQUENCE = 1024 };

void irr_onnx_drop_sequences(irr_graph *graph) {
    IRR_EACH_NODE_REVERSED (node, graph)
        if ((node->type == listed || node->type == pieces) && !node->out[0]->use_count)
            irr_graph_remove(node);
}

static void give(onnx_call *c, const char *kind, int count, const term *inputs) {
    irr_node *node;
    for (int i = 0; i < count; i++)
        if (!inputs[i])
            irr_onnx_invalid(c, "input %d is missing", i);
    if (count > LONGEST_SEQUENCE)
        irr_onnx_refuse(c, "over %d elements", LONGEST_SEQUENCE);
    c->reader->layer_count += count;
    if (c->emitter.status || !irr_emit_check(&c->emitter, irr_graph_add(c->emitter.graph, NULL, NULL, kind,
                                                                        count, inputs, 1, &node)))
        return;
    node->type = kind;
    c->out[0] = node->out[0];
}

static const irr_node *elements(onnx_call *c) {
    if (c->in[0]->producer->type == listed)
        return c->in[0]->producer;
    irr_onnx_refuse(c, "a sequence whose length is not known");
    return &c->stand_in_producer;
}

/* Input `port` as one of `places`, or the last of them if it is absent. */
static int position(onnx_call *c, int port, int length, int places) {
    double index = places - 1;
    if (c->in[port] && !known_scalar(c->in[port], &index))
        irr_onnx_refuse(c, "a position that is computed");
    index += index < 0 ? length : 0;
    if (index >= 0 && index < places)
        return (int)index;
    irr_onnx_invalid(c, "the position is outside the sequence");
    return 0;
}

static void construct(onnx_call *c) {
    give(c, listed, c->input_count, c->in);
}

/* Inserts `added`, or erases if that is NULL. */
static void edit(onnx_call *c, int position_port, term added) {
    const irr_node *old = elements(c);
    const int at = position(c, position_port, old->input_count, old->input_count + !!added);
    term *items = irr_onnx_scratch(c, old->input_count + 1, sizeof(term));
    int count = 0;
    for (int i = 0; items && i <= old->input_count; i++) {
        if (i == at && added)
            items[count++] = added;
        if (i < old->input_count && (i != at || added))
            items[count++] = old->in[i];
    }
    give(c, listed, count, items);
}

static void insert(onnx_call *c) {
    edit(c, 2, c->in[1]);
}

static void erase(onnx_call *c) {
    edit(c, 1, NULL);
}

static void split_to_sequence(onnx_call *c) {
    const bool keeps = irr_onnx_int(c, "keepdims", 1) || c->in[1];
    if (c->in[1] && input_rank(c, 1) == IRR_DYNAMIC)
        irr_onnx_refuse(c, "lengths of unknown rank");
    term lengths = !c->in[1]          ? whole(c, 1)
                   : input_rank(c, 1) ? as_vector(c, c->in[1])
                                      : as_scalar(c, c->in[1]);
    give(c, pieces,
         IRR_VALUES(c->in[0], whole(c, irr_onnx_axis(c, "axis", 0)), whole(c, keeps),
                    cast(c, lengths, IRR_I64)));
}

static int number_at(const irr_node *node, int port) {
    double number = 0;
    known_scalar(node->in[port], &number);
    return (int)number;
}

static term piece_count(onnx_call *c, const irr_node *node) {
    term lengths = node->in[LENGTHS];
    if (lengths->rank)
        return shape_of(c, lengths);
    return divide(c, add(c, dim(c, node->in[WHOLE], number_at(node, AXIS)), plus(c, lengths, -1)), lengths);
}

static term piece(onnx_call *c, const irr_node *node, term position) {
    const int axis = number_at(node, AXIS);
    term lengths = node->in[LENGTHS], all = count_to(c, piece_count(c, node));
    term index = layer(c, "Gather-7", IRR_VALUES(all, position, whole(c, 0)), "batch_dims=0");
    term start = lengths->rank
                     ? reduce(c, "ReduceSum", slice_at(c, lengths, 0, LIST(c, 0), index), LIST(c, 0), true)
                     : multiply(c, index, lengths);
    term y = slice_at(c, node->in[WHOLE], axis, start,
                      add(c, start, lengths->rank ? gather(c, lengths, index, 0) : lengths));
    return number_at(node, KEEPS_AXIS) ? y : squeeze(c, y, LIST(c, axis));
}

static void at(onnx_call *c) {
    if (c->in[0]->producer->type == pieces) {
        c->out[0] = piece(c, c->in[0]->producer, c->in[1]);
        return;
    }
    const irr_node *node = elements(c);
    const int index = position(c, 1, node->input_count, node->input_count);
    c->out[0] = c->emitter.status ? NULL : node->in[index];
}

static void length(onnx_call *c) {
    const irr_node *node = c->in[0]->producer;
    c->out[0] =
        node->type == pieces ? as_scalar(c, piece_count(c, node)) : whole(c, elements(c)->input_count);
}

static void concat_from_sequence(onnx_call *c) {
    const irr_node *node = elements(c);
    const int axis = irr_onnx_axis(c, "axis", END);
    const bool stacks = irr_onnx_int(c, "new_axis", 0);
    term *parts = irr_onnx_scratch(c, node->input_count, sizeof(term));
    for (int i = 0; parts && i < node->input_count; i++)
        parts[i] = stacks ? unsqueeze(c, node->in[i], LIST(c, axis)) : node->in[i];
    c->out[0] = concat(c, axis, parts ? node->input_count : 0, parts);
}

/* An optional tensor is the tensor. Only an input that is left out has no element. */
static void optional(onnx_call *c) {
    if (!c->in[0])
        irr_onnx_refuse(c, "empty");
    c->out[0] = c->in[0];
}

static void has_element(onnx_call *c) {
    c->out[0] = scalar(c, IRR_BOOL, c->in[0] != NULL);
}

const irr_onnx_rule irr_onnx_sequence_rules[] = {
    RULE("SequenceEmpty", construct, 0, 0, .ignored = " dtype "),
    RULE("SequenceConstruct", construct, 1, IRR_MANY),
    RULE("SequenceInsert", insert, 2, 3),
    RULE("SequenceErase", erase, 1, 2),
    RULE("SequenceAt", at, 2, 2),
    RULE("SequenceLength", length, 1, 1),
    RULE("SplitToSequence", split_to_sequence, 1, 2),
    RULE("ConcatFromSequence", concat_from_sequence, 1, 1),
    RULE("Optional", optional, 0, 1, .ignored = " type "),
    RULE("OptionalGetElement", optional, 1, 1),
    RULE("OptionalHasElement", has_element, 0, 1),
    {0},
};
