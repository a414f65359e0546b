/* A classifier on a transformer reads one token of the last block. The layers before that Gather which treat
 * every token by itself then need to compute only that one. */
#include "layers/common/operands.h"
#include "layers/elementwise/activation.h"
#include "layers/product/product.h"
#include "layers/rewrites/patterns.h"
#include "layers/statistics/mvn.h"

enum { MOST_INPUTS = 5, MOST_LAYERS = 32, FURTHEST = 256 /* nodes back from the Gather */ };

typedef struct narrowing {
    irr_node *gather;
    int rank, axis;
    int count;
    irr_node *layers[MOST_LAYERS];    /* whose results lead only to the Gather; latest first */
    irr_value *narrowed[MOST_LAYERS]; /* the results of their copies */
} narrowing;

static int position_of(const narrowing *self, const irr_node *node) {
    for (int i = 0; i < self->count; i++)
        if (self->layers[i] == node)
            return i;
    return -1;
}

static bool is_arithmetic(const irr_node *node) {
    return (irr_node_is(node, "Add") || irr_node_is(node, "Subtract") || irr_node_is(node, "Multiply") ||
            irr_node_is(node, "Divide") || irr_node_is(node, "FakeQuantize")) &&
           irr_broadcasts_from_the_end(node);
}

/* Whether each position along the axis is computed from the same position of the inputs alone. */
static bool keeps_apart(const narrowing *self, const irr_node *node) {
    irr_activation activation;
    if (irr_node_is(node, "MatMul"))
        return self->axis < self->rank - 1 && node->in[1]->constant && node->in[1]->rank == 2 &&
               ((const irr_product *)node->params)->a.column == 1;
    if (irr_node_is(node, "MVN"))
        return !(((const irr_mvn *)node->params)->axes >> self->axis & 1);
    return is_arithmetic(node) || irr_activation_of(node, &activation);
}

static bool can_narrow(const narrowing *self, const irr_node *node) {
    if (node->output_count != 1 || node->out[0]->constant || node->out[0]->rank != self->rank ||
        node->out[0]->dims[self->axis] == 1 || !node->out[0]->uses || !keeps_apart(self, node))
        return false;
    for (const irr_use *use = node->out[0]->uses; use; use = use->next)
        if (use->node == self->gather ? use->port != 0 : position_of(self, use->node) < 0)
            return false;
    return true;
}

/* Replaces an input of a narrowed layer by its one position, unless it is broadcast along the axis. */
static irr_status narrow_input(const narrowing *self, int64_t index, irr_value **value) {
    const int position = position_of(self, (*value)->producer);
    const int64_t axis = self->axis - self->rank + (*value)->rank;
    if (position >= 0)
        *value = self->narrowed[position];
    if (position >= 0 || axis < 0 || (*value)->dims[axis] == 1)
        return IRR_OK;
    irr_value *inputs[3] = {*value};
    IRR_TRY(irr_insert_constant(self->gather, IRR_I64, 1, &(int64_t){1}, &index, &inputs[1]));
    IRR_TRY(irr_insert_constant(self->gather, IRR_I64, 0, NULL, &axis, &inputs[2]));
    return irr_insert_layer(self->gather, "Gather", NULL, 3, inputs, value);
}

static irr_status narrow_layer(narrowing *self, int position, int64_t index) {
    const irr_node *layer = self->layers[position];
    irr_value *inputs[MOST_INPUTS];
    for (int port = 0; port < layer->input_count; port++) {
        inputs[port] = layer->in[port];
        if (port == 0 || is_arithmetic(layer))
            IRR_TRY(narrow_input(self, index, &inputs[port]));
    }
    return irr_insert_copy(self->gather, layer, inputs, &self->narrowed[position]);
}

irr_status irr_rewrite_narrow(irr_node *node) {
    if (!irr_node_is(node, "Gather") || node->input_count != 3 || !node->in[1]->constant ||
        irr_count(node->in[1]) != 1 || irr_count(node->in[0]) == 0)
        return IRR_OK;
    narrowing self = {.gather = node, .rank = node->in[0]->rank};
    int64_t index;
    IRR_TRY(irr_input_axis(node, 2, self.rank, &self.axis));
    IRR_TRY(irr_constant_int(node->in[1], &index));
    const int64_t size = node->in[0]->dims[self.axis];
    irr_node *layer = node->previous;
    for (int back = 0; layer && back < FURTHEST && self.count < MOST_LAYERS; back++, layer = layer->previous)
        if (can_narrow(&self, layer))
            self.layers[self.count++] = layer;
    if (self.count == 0 || index < -size || index >= size)
        return IRR_OK;

    for (int position = self.count - 1; position >= 0; position--)
        IRR_TRY(narrow_layer(&self, position, index));
    irr_value *result = self.narrowed[0];
    IRR_TRY(irr_insert_reshape(node, node->out[0]->rank, node->out[0]->dims, &result));
    irr_replace_node(node, result);
    return IRR_OK;
}
