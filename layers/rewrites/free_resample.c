/* Resample keeps to the layouts of the Inference Engine's layer, which convolutions do not use. Next to one
 * it becomes the general resize, which spares the reorders. */
#include "layers/rewrites/rewrites.h"
#include "layers/spatial/resize.h"
#include <string.h>

/* How many layers, such as activations and padding, may lie in between. */
enum { REACH = 6 };

static bool is_convolution(const irr_node *node) {
    return strstr(node->type, "Convolution") != NULL;
}

static bool follows_convolution(const irr_node *node) {
    for (int step = 0; step < REACH && node->input_count; step++) {
        node = node->in[0]->producer;
        if (is_convolution(node))
            return true;
    }
    return false;
}

static bool precedes_convolution(const irr_node *node) {
    for (int step = 0; step < REACH && node->output_count && node->out[0]->uses; step++) {
        node = node->out[0]->uses->node;
        if (is_convolution(node))
            return true;
    }
    return false;
}

irr_status irr_rewrite_free_resample(irr_node *node) {
    if (irr_node_is(node, "Resample") && (follows_convolution(node) || precedes_convolution(node)))
        node->op = &irr_op_resample_any_layout;
    return IRR_OK;
}
