#include "runtime/graph/emitter.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { TEXT_CAPACITY = 1024, TYPE_CAPACITY = 64, MAX_FORMATTED = 16, RECENT_NODES = 24 };

bool irr_emit_check(irr_emitter *emitter, irr_status status) {
    if (emitter->status == IRR_OK)
        emitter->status = status;
    return emitter->status == IRR_OK;
}

static void *allocated(irr_emitter *emitter, void *memory) {
    if (!memory && emitter->status == IRR_OK)
        emitter->status = irr_fail(IRR_ERROR_MEMORY, "out of memory");
    return emitter->status == IRR_OK ? memory : NULL;
}

void *irr_emit_alloc(irr_emitter *emitter, int64_t count, size_t element_size) {
    return allocated(emitter, irr_region_alloc(emitter->graph->region, count, element_size));
}

/* In a network it ends in the type, and a name that one of the latest nodes has gets a number. */
static const char *node_name(irr_emitter *emitter, const char *type) {
    irr_graph *graph = emitter->graph;
    if (graph->context)
        return allocated(emitter, (void *)emitter->name);
    const char *name = irr_region_format(graph->region, "%s/%s", emitter->name, type);
    const irr_node *node = emitter->before ? emitter->before->previous : graph->last;
    for (int i = 0; name && node && i < RECENT_NODES; i++, node = node->previous)
        if (!strcmp(node->name, name))
            name = irr_region_format(graph->region, "%s/%d/%s", emitter->name, graph->value_count, type);
    return allocated(emitter, (void *)name);
}

static irr_node *add_node(irr_emitter *emitter, const irr_op *op, const char *type, int64_t opset,
                          int input_count, irr_value *const *inputs, int output_count) {
    const char *name = node_name(emitter, type);
    irr_node *node;
    if (!name || !irr_emit_check(emitter, irr_graph_add(emitter->graph, emitter->before, op, name,
                                                        input_count, inputs, output_count, &node)))
        return NULL;
    node->opset = (int)opset;
    if (emitter->graph->context)
        return node;
    node->type = name + strlen(name) - strlen(type);
    for (int i = 0; i < output_count; i++)
        node->out[i]->type = irr_type_computed(inputs[0]->type);
    return node;
}

static irr_value *finish_node(irr_emitter *emitter, irr_node *node) {
    if (emitter->status == IRR_OK && emitter->graph->context)
        emitter->status = irr_node_infer(node);
    return emitter->status == IRR_OK ? node->out[0] : NULL;
}

irr_value *irr_emit_layer(irr_emitter *emitter, int output_count, const char *type, int input_count,
                          irr_value *const *inputs, const char *const *attributes) {
    char bare[TYPE_CAPACITY];
    const int length = (int)strcspn(type, "-");
    snprintf(bare, sizeof bare, "%.*s", length, type);
    int64_t opset = emitter->opset ? emitter->opset : IRR_LATEST_OPSET;
    if (type[length])
        irr_parse_int(type + length + 1, &opset);
    const irr_context *context = emitter->graph->context;
    const irr_op *op = context ? context->dialect->find(bare) : irr_network_find_op(emitter->network, bare);
    irr_node *node = add_node(emitter, op, bare, opset, input_count, inputs, output_count);
    if (!node)
        return NULL;
    for (; attributes && *attributes; attributes += 2)
        irr_emit_attribute(emitter, node->out[0], attributes[0], attributes[1]);
    return finish_node(emitter, node);
}

irr_value *irr_emit_outputs(irr_emitter *emitter, int output_count, const char *type, int input_count,
                            irr_value *const *inputs, const char *format, ...) {
    char text[TEXT_CAPACITY] = "", *rest = NULL;
    if (format) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
    }
    const char *attributes[2 * MAX_FORMATTED + 1] = {0}, **pair = attributes;
    for (char *key = strtok_r(text, " ", &rest); key; key = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(key, '=');
        if (!equals || pair == attributes + IRR_LENGTH(attributes) - 1) {
            irr_emit_fail(emitter, "a new %s layer cannot take the attribute '%s'", type, key);
            return NULL;
        }
        *equals = '\0';
        *pair++ = key;
        *pair++ = equals + 1;
    }
    return irr_emit_layer(emitter, output_count, type, input_count, inputs, attributes);
}

irr_value *irr_emit_like(irr_emitter *emitter, const irr_node *model, irr_value *const *inputs) {
    irr_node *node = add_node(emitter, model->op, model->type, model->opset, model->input_count, inputs, 1);
    if (!node)
        return NULL;
    for (int i = 0; i < model->attribute_count; i++)
        irr_emit_attribute(emitter, node->out[0], model->attributes[i].key, model->attributes[i].text);
    return finish_node(emitter, node);
}

irr_dims_string irr_list_text(int count, const int64_t *values) {
    irr_dims_string list = {""};
    size_t length = 0;
    for (int i = 0; i < count; i++)
        length += (size_t)snprintf(list.text + length, sizeof list.text - length, i ? ",%lld" : "%lld",
                                   (long long)values[i]);
    return list;
}

irr_value *irr_sibling(const irr_value *value, int port) {
    return value ? value->producer->out[port] : NULL;
}

irr_value *irr_emit_declare(irr_value *value, irr_type type, int rank, const int64_t *dims) {
    if (value) {
        value->type = type;
        value->rank = rank;
        for (int i = 0; i < rank; i++)
            value->dims[i] = dims[i];
    }
    return value;
}

irr_value *irr_emit_retype(irr_value *value, irr_type type) {
    if (value)
        value->type = type;
    return value;
}

irr_value *irr_emit_attribute(irr_emitter *emitter, irr_value *value, const char *key, const char *text) {
    if (emitter->status == IRR_OK)
        emitter->status = irr_attr_set(value->producer, key, text);
    return value;
}

irr_value *irr_emit_float_attribute(irr_emitter *emitter, irr_value *value, const char *key, float number) {
    if (emitter->status == IRR_OK)
        emitter->status = irr_attr_set_floats(value->producer, key, &number, 1);
    return value;
}

irr_value *irr_emit_constant(irr_emitter *emitter, const irr_tensor *tensor) {
    const char *name = node_name(emitter, "Const");
    irr_value *value;
    if (!name || !irr_emit_check(emitter, irr_graph_add_constant(emitter->graph, name, tensor, &value)))
        return NULL;
    if (!emitter->graph->context)
        value->data = tensor->data; /* NULL while the weights are absent */
    return value;
}

irr_value *irr_emit_copied(irr_emitter *emitter, irr_type type, int rank, const int64_t *dims,
                           const void *data) {
    irr_tensor tensor = {.type = type, .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        tensor.dims[axis] = dims[axis];
    const int64_t bytes = irr_tensor_bytes(&tensor);
    tensor.data = irr_emit_alloc(emitter, bytes, 1);
    if (tensor.data && bytes)
        memcpy(tensor.data, data, (size_t)bytes);
    return irr_emit_constant(emitter, &tensor);
}

irr_value *irr_emit_ints(irr_emitter *emitter, int count, const int64_t *values) {
    return irr_emit_copied(emitter, IRR_I64, 1, &(int64_t){count}, values);
}

irr_value *irr_emit_floats(irr_emitter *emitter, int count, const float *values) {
    return irr_emit_copied(emitter, IRR_F32, 1, &(int64_t){count}, values);
}

irr_value *irr_emit_scalar(irr_emitter *emitter, irr_type type, double number) {
    void *data = irr_emit_alloc(emitter, 1, sizeof(double));
    if (data)
        irr_store_real(type, data, 0, number);
    return irr_emit_constant(emitter, &(irr_tensor){.type = type, .data = data});
}

irr_value *irr_emit_axes(irr_emitter *emitter, int first, int past) {
    int64_t axes[IRR_MAX_RANK];
    int count = 0;
    while (first < past)
        axes[count++] = first++;
    return irr_emit_ints(emitter, count, axes);
}
