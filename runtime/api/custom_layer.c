/* What the shape rule of a custom layer sees. */
#include "runtime/api/custom.h"
#include <stdarg.h>
#include <stdio.h>

struct irr_layer {
    irr_node *node;
    irr_tensor *inputs;
};

irr_status irr_layer_fail(irr_status status, const char *format, ...) {
    char message[IRR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return irr_fail(status, "%s", message);
}

static int64_t size_from(size_t bytes) {
    return bytes < (uint64_t)IRR_TOO_LARGE ? (int64_t)bytes : IRR_TOO_LARGE;
}

void *irr_layer_params(irr_layer *layer) {
    return layer->node->params;
}

void *irr_layer_alloc(irr_layer *layer, size_t bytes) {
    return irr_region_alloc(layer->node->graph->region, size_from(bytes), 1);
}

void *irr_layer_user(const irr_layer *layer) {
    return irr_custom_type(layer->node)->user;
}

int irr_layer_input_count(const irr_layer *layer) {
    return layer->node->input_count;
}

int irr_layer_output_count(const irr_layer *layer) {
    return layer->node->output_count;
}

const irr_tensor *irr_layer_input(const irr_layer *layer, int index) {
    return index >= 0 && index < layer->node->input_count ? &layer->inputs[index] : NULL;
}

irr_status irr_layer_input_data(irr_layer *layer, int index, const void **data) {
    if (!irr_layer_input(layer, index))
        return irr_fail(IRR_ERROR_ARGUMENT, "there is no input %d", index);
    return irr_constant_data(layer->node->in[index], data);
}

irr_status irr_layer_set_output(irr_layer *layer, int index, const irr_tensor *tensor) {
    if (index < 0 || index >= layer->node->output_count)
        return irr_fail(IRR_ERROR_ARGUMENT, "there is no output %d", index);
    if (!tensor || irr_tensor_count(tensor) < 0)
        return irr_fail(IRR_ERROR_ARGUMENT, "the shape of output %d is invalid or too large", index);
    if (!irr_type_name(tensor->type) || irr_type_computed(tensor->type) != tensor->type)
        return irr_fail(IRR_ERROR_ARGUMENT, "output %d must be f32, boolean or an integer of 8 bits or more",
                        index);
    return irr_value_set(layer->node->out[index], tensor->type, tensor->rank, tensor->dims);
}

void irr_layer_set_scratch(irr_layer *layer, size_t bytes) {
    layer->node->scratch_bytes = size_from(bytes);
}

/* ---- Attributes ---- */

const char *irr_layer_text(const irr_layer *layer, const char *key) {
    return irr_attr_text(layer->node, key);
}

static irr_status require_value(const irr_layer *layer, const char *key) {
    const char *text = irr_layer_text(layer, key);
    IRR_REQUIRE(text && *text, "attribute '%s' is missing", key);
    return IRR_OK;
}

irr_status irr_layer_int(const irr_layer *layer, const char *key, int64_t *value) {
    IRR_TRY(require_value(layer, key));
    return irr_attr_int(layer->node, key, value);
}

irr_status irr_layer_float(const irr_layer *layer, const char *key, float *value) {
    IRR_TRY(require_value(layer, key));
    return irr_attr_float(layer->node, key, value);
}

irr_status irr_layer_bool(const irr_layer *layer, const char *key, int *value) {
    bool truth = false;
    IRR_TRY(require_value(layer, key));
    IRR_TRY(irr_attr_bool(layer->node, key, &truth));
    *value = truth;
    return IRR_OK;
}

irr_status irr_layer_ints(const irr_layer *layer, const char *key, const int64_t **values, int *count) {
    IRR_TRY(irr_attr_require(layer->node, key));
    return irr_attr_ints(layer->node, key, (int64_t **)values, count);
}

irr_status irr_layer_floats(const irr_layer *layer, const char *key, const float **values, int *count) {
    IRR_TRY(irr_attr_require(layer->node, key));
    return irr_attr_floats(layer->node, key, (float **)values, count);
}

/* ---- Calling the rule ---- */

static irr_status complete_attributes(irr_node *node) {
    for (const irr_attribute_spec *spec = irr_custom_type(node)->attributes; spec->key; spec++) {
        if (!spec->fallback)
            IRR_TRY(irr_attr_require(node, spec->key));
        else if (!irr_attr_text(node, spec->key))
            IRR_TRY(irr_attr_set(node, spec->key, spec->fallback));
    }
    return IRR_OK;
}

static irr_status complete_outputs(irr_node *node) {
    const irr_value *first = node->input_count ? node->in[0] : NULL;
    for (int k = 0; k < node->output_count; k++) {
        if (node->out[k]->rank != IRR_DYNAMIC)
            continue;
        IRR_REQUIRE(first, "the shape rule did not set output %d", k);
        IRR_TRY(irr_value_set(node->out[k], first->type, first->rank, first->dims));
    }
    if (irr_custom_type(node)->flags & IRR_LAYER_IN_PLACE)
        IRR_REQUIRE(first && first->type == node->out[0]->type && irr_same_shape(first, node->out[0]),
                    "the layer is in place, but output 0 differs from input 0 in type or shape");
    return IRR_OK;
}

irr_status irr_custom_infer(irr_node *node) {
    const irr_layer_type *type = irr_custom_type(node);
    irr_layer layer = {node, IRR_NEW(node->graph->region, irr_tensor, node->input_count)};
    IRR_ALLOCATED(layer.inputs);
    for (int k = 0; k < node->input_count; k++)
        layer.inputs[k] = irr_value_tensor(node->in[k]);
    for (int k = 0; k < node->output_count; k++)
        node->out[k]->rank = IRR_DYNAMIC;
    IRR_TRY(complete_attributes(node));
    irr_error_set("the shape rule failed");
    if (type->infer)
        IRR_TRY(type->infer(&layer));
    IRR_TRY(complete_outputs(node));
    node->work_bytes = irr_custom_work_bytes(node, true);
    IRR_ALLOCATED(node->state = irr_region_copy(node->graph->region, &node->scratch_bytes, sizeof(int64_t)));
    return IRR_OK;
}
