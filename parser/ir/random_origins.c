#include "parser/ir/random_origins.h"

#include "layers/registry.h"
#include "parser/common/idioms.h"

enum { MOST_VISITS = 64 };

typedef struct trace {
    irr_value *measured; /* the tensor whose shape is read */
    int visits;
} trace;

int irr_count_dynamic(const irr_value *value, int first, int past) {
    int count = 0;
    for (int i = first; i < past; i++)
        count += value->dims[i] == IRR_DYNAMIC;
    return count;
}

static bool only_moves_numbers(const irr_node *node) {
    static const char *const types[] = {"Concat",  "Convert",   "Gather", "Reshape",
                                        "Squeeze", "Unsqueeze", "Slice",  "StridedSlice"};
    for (int i = 0; i < IRR_LENGTH(types); i++)
        if (irr_node_is(node, types[i]))
            return true;
    return false;
}

static bool follow(trace *self, const irr_value *value) {
    const irr_node *node = value->producer;
    if (++self->visits > MOST_VISITS || node->input_count == 0)
        return self->visits <= MOST_VISITS && node->op == &irr_op_constant;
    if (irr_node_is(node, "ShapeOf")) {
        const bool is_only = !self->measured || self->measured == node->in[0];
        self->measured = node->in[0];
        return is_only;
    }
    bool clear = only_moves_numbers(node);
    for (int i = 0; clear && i < (irr_node_is(node, "Concat") ? node->input_count : 1); i++)
        clear = follow(self, node->in[i]);
    return clear;
}

irr_value *irr_emit_only_dynamic_dim(irr_emitter *emitter, const irr_node *node, int port) {
    trace self = {0};
    if (port >= node->input_count || !follow(&self, node->in[port]) || !self.measured ||
        irr_count_dynamic(self.measured, 0, self.measured->rank) != 1)
        return NULL;
    int axis = 0;
    while (self.measured->dims[axis] != IRR_DYNAMIC)
        axis++;
    return irr_emit_dims(emitter, self.measured, axis, axis + 1);
}

static irr_status refuse(irr_node *node) {
    return irr_fail(IRR_ERROR_UNSUPPORTED,
                    "its value decides the shape of layer '%s', and cannot be recovered without the weights",
                    irr_attr_text(node, "reader"));
}

irr_status irr_refuse_to_guess(irr_node *node, int port, const irr_node *constant) {
    static const irr_op lost = {.type = "Const", .infer = refuse};
    irr_node *stand_in;
    IRR_TRY(irr_graph_add(node->graph, node, &lost, constant->name, 0, NULL, 1, &stand_in));
    irr_node_set_input(node, port, stand_in->out[0]);
    return irr_attr_set(stand_in, "reader", node->name);
}
