/* Around a DepthToSpace: the convolution before it writes its channels in the order that makes it a copy of
 * whole pixels, and the activation after it moves in front, where that convolution can take it in. */
#include "layers/elementwise/activation.h"
#include "layers/rewrites/patterns.h"

enum { MOST_STEPS = 4, FEWEST_CHANNELS = 8, MOST_INPUTS = 3 };

static irr_status copy_on(irr_node *before, const irr_node *layer, irr_value **data) {
    irr_value *inputs[MOST_INPUTS] = {*data};
    for (int port = 1; port < layer->input_count; port++)
        inputs[port] = layer->in[port];
    return irr_insert_copy(before, layer, inputs, data);
}

static bool adds_bias(const irr_node *node) {
    return irr_node_is(node, "Add") && irr_broadcasts_from_the_end(node) && node->in[1]->constant &&
           node->in[1]->rank == node->out[0]->rank && node->in[1]->dims[1] == node->out[0]->dims[1] &&
           irr_same_shape(node->in[0], node->out[0]);
}

/* The layers from `value` back to a convolution, if all of them can have their channels reordered; else 0. */
static int trace(const irr_value *value, const irr_node **layers) {
    irr_activation activation;
    for (int count = 0; count < MOST_STEPS && value->use_count == 1 && !value->constant; count++) {
        const irr_node *node = layers[count] = value->producer;
        if (irr_node_is(node, "Convolution"))
            return node->input_count == 2 && node->in[1]->constant ? count + 1 : 0;
        if (!adds_bias(node) && !irr_activation_of(node, &activation))
            return 0;
        value = node->in[0];
    }
    return 0;
}

static irr_status put_blocks_first(irr_node *node, const irr_node *const *layers, int count) {
    static const int64_t axes[] = {0, 1};
    const int64_t total = node->in[0]->dims[1], channels = node->out[0]->dims[1];
    int64_t *order = IRR_NEW(node->graph->region, int64_t, total);
    IRR_ALLOCATED(order);
    for (int64_t c = 0; c < total; c++)
        order[c] = c % channels * (total / channels) + c / channels;
    irr_value *x = layers[count - 1]->in[0], *gathered[3];
    IRR_TRY(irr_insert_constant(node, IRR_I64, 1, &total, order, &gathered[1]));
    for (int i = count - 1; i >= 0; i--) {
        if (i < count - 1 && !adds_bias(layers[i])) {
            IRR_TRY(copy_on(node, layers[i], &x));
            continue;
        }
        irr_value *inputs[] = {x, NULL};
        gathered[0] = layers[i]->in[1];
        IRR_TRY(irr_insert_constant(node, IRR_I64, 0, axes, &axes[i < count - 1], &gathered[2]));
        IRR_TRY(irr_insert_layer(node, "Gather", NULL, 3, gathered, &inputs[1]));
        IRR_TRY(irr_insert_copy(node, layers[i], inputs, &x));
    }
    const char *const attributes[] = {"block_size", irr_attr_text(node, "block_size"), NULL};
    IRR_TRY(irr_insert_layer(node, "DepthToSpace", attributes, 1, &x, &x));
    irr_replace_node(node, x);
    return IRR_OK;
}

irr_status irr_rewrite_blocks_first(irr_node *node) {
    if (!irr_node_is(node, "DepthToSpace") || node->out[0]->dims[1] < FEWEST_CHANNELS ||
        node->out[0]->dims[1] == node->in[0]->dims[1] || !irr_count(node->out[0]))
        return IRR_OK;
    int depth_first = 0;
    const irr_node *layers[MOST_STEPS];
    IRR_TRY(irr_attr_choice(node, "mode", "blocks_first|depth_first", &depth_first));
    const int count = depth_first ? trace(node->in[0], layers) : 0;
    return count ? put_blocks_first(node, layers, count) : IRR_OK;
}

irr_status irr_rewrite_activate_before_shuffle(irr_node *node) {
    irr_activation activation;
    const irr_node *shuffle = irr_made_by(node->in[0], "DepthToSpace");
    if (!shuffle || node->in[0]->use_count != 1 || !irr_activation_of(node, &activation))
        return IRR_OK;
    irr_value *x = shuffle->in[0];
    IRR_TRY(copy_on(node, node, &x));
    IRR_TRY(copy_on(node, shuffle, &x));
    irr_replace_node(node, x);
    return IRR_OK;
}
