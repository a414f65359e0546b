#include "parser/emit.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { TEXT_CAPACITY = 1024, TYPE_CAPACITY = 64, RECENT_NODES = 24 };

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

/* Ends in the type. A name that one of the latest nodes has gets a number. */
static const char *node_name(irr_emitter *emitter, const char *type) {
    irr_graph *graph = emitter->graph;
    const char *name = irr_region_format(graph->region, "%s/%s", emitter->name, type);
    const irr_node *node = graph->last;
    for (int i = 0; name && node && i < RECENT_NODES; i++, node = node->previous)
        if (!strcmp(node->name, name))
            name = irr_region_format(graph->region, "%s/%d/%s", emitter->name, graph->value_count, type);
    return allocated(emitter, (void *)name);
}

static irr_status set_attributes(irr_node *node, char *text) {
    char *rest = NULL;
    for (char *key = strtok_r(text, " ", &rest); key; key = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(key, '=');
        *equals = '\0';
        IRR_TRY(irr_attr_set(node, key, equals + 1));
    }
    return IRR_OK;
}

static irr_node *add_node(irr_emitter *emitter, const char *versioned_type, int input_count,
                          irr_value *const *inputs, int output_count) {
    char type[TYPE_CAPACITY] = {0};
    size_t length = strcspn(versioned_type, "-");
    memcpy(type, versioned_type, length);
    int64_t opset = 1;
    if (versioned_type[length])
        irr_parse_int(versioned_type + length + 1, &opset);
    const char *name = node_name(emitter, type);
    const irr_op *op = irr_network_find_op(emitter->network, type);
    irr_node *node;
    if (!name || !irr_emit_check(emitter, irr_graph_add(emitter->graph, NULL, op, name, input_count, inputs,
                                                        output_count, &node)))
        return NULL;
    node->type = name + strlen(name) - length;
    node->opset = (int)opset;
    for (int i = 0; i < output_count; i++)
        node->out[i]->type = irr_type_computed(inputs[0]->type);
    return node;
}

irr_value *irr_emit_outputs(irr_emitter *emitter, int output_count, const char *type, int input_count,
                            irr_value *const *inputs, const char *format, ...) {
    irr_node *node = add_node(emitter, type, input_count, inputs, output_count);
    if (!node)
        return NULL;
    char text[TEXT_CAPACITY] = "";
    if (format) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
    }
    return irr_emit_check(emitter, set_attributes(node, text)) ? node->out[0] : NULL;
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
    value->data = tensor->data; /* NULL while the weights are absent */
    return value;
}

static irr_value *emit_vector(irr_emitter *emitter, irr_type type, int count, const void *values) {
    irr_tensor tensor = {.type = type, .rank = 1, .dims = {count}};
    tensor.data = irr_emit_alloc(emitter, count, (size_t)irr_type_size(type));
    if (tensor.data && count)
        memcpy(tensor.data, values, (size_t)irr_tensor_bytes(&tensor));
    return irr_emit_constant(emitter, &tensor);
}

irr_value *irr_emit_ints(irr_emitter *emitter, int count, const int64_t *values) {
    return emit_vector(emitter, IRR_I64, count, values);
}

irr_value *irr_emit_floats(irr_emitter *emitter, int count, const float *values) {
    return emit_vector(emitter, IRR_F32, count, values);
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

irr_value *irr_emit_convert(irr_emitter *emitter, irr_value *value, irr_type type) {
    irr_value *result = irr_emit(emitter, "Convert-1", IRR_VALUES(value), "destination_type=%s",
                                 type == IRR_BOOL ? "boolean" : irr_type_name(type));
    return result && value ? irr_emit_declare(result, type, value->rank, value->dims) : NULL;
}

irr_value *irr_emit_as(irr_emitter *emitter, irr_value *value, irr_type type) {
    return value && value->type == type ? value : irr_emit_convert(emitter, value, type);
}

irr_value *irr_emit_binary(irr_emitter *emitter, const char *type, irr_value *a, irr_value *b) {
    return irr_emit(emitter, type, IRR_VALUES(a, b), "auto_broadcast=numpy");
}

irr_value *irr_emit_reshape(irr_emitter *emitter, irr_value *value, int rank, const int64_t *target) {
    irr_value *shape = irr_emit_ints(emitter, rank, target);
    return irr_emit(emitter, "Reshape-1", IRR_VALUES(value, shape), "special_zero=true");
}

irr_value *irr_emit_slice(irr_emitter *emitter, irr_value *value, int axis, int64_t start, int64_t stop) {
    irr_value *inputs[5] = {value};
    const int64_t numbers[] = {start, stop, 1, axis};
    for (int i = 0; i < 4; i++)
        inputs[i + 1] = irr_emit_ints(emitter, 1, &numbers[i]);
    return irr_emit(emitter, "Slice-8", 5, inputs, NULL);
}

irr_value *irr_emit_dims(irr_emitter *emitter, irr_value *value, int first, int past) {
    irr_value *shape = irr_emit(emitter, "ShapeOf-3", IRR_VALUES(value), "output_type=i64");
    return irr_emit_slice(emitter, irr_emit_retype(shape, IRR_I64), 0, first, past);
}

irr_value *irr_emit_scaled_dims(irr_emitter *emitter, irr_value *dims, int count, const int64_t *to,
                                const int64_t *from) {
    dims = irr_emit_binary(emitter, "Multiply", dims, irr_emit_ints(emitter, count, to));
    return irr_emit_binary(emitter, "Divide", dims, irr_emit_ints(emitter, count, from));
}

irr_value *irr_emit_interpolate(irr_emitter *emitter, irr_value *value, irr_value *sizes, int rank,
                                const char *mode, const char *coordinates, bool antialias) {
    irr_value *axes = irr_emit_axes(emitter, 2, rank);
    return irr_emit(emitter, "Interpolate-11", IRR_VALUES(value, sizes, axes),
                    "mode=%s shape_calculation_mode=sizes coordinate_transformation_mode=%s "
                    "nearest_mode=round_prefer_ceil antialias=%s",
                    mode, coordinates, antialias ? "true" : "false");
}

void irr_reshape_target(const irr_tensor *from, const irr_tensor *to, int64_t *target) {
    bool inferred = false;
    for (int i = to->rank - 1; i > 0; i--) {
        bool copied = to->dims[i] == IRR_DYNAMIC && inferred;
        target[i] = copied ? 0 : to->dims[i];
        inferred |= to->dims[i] <= 0;
    }
    if (to->rank <= 0)
        return;
    bool same_batch = from->rank > 0 && from->dims[0] == to->dims[0];
    target[0] = same_batch && to->rank > 1 ? 0 : inferred ? to->dims[0] : -1;
    if (target[0] == 0 && to->rank == 2 && to->dims[0] != 0)
        target[1] = -1;
}

bool irr_known_ints(const irr_value *value, int64_t values[IRR_MAX_RANK], int *count) {
    for (int hops = 0; value && hops < 2 && !strcmp(value->producer->type, "Convert"); hops++)
        value = value->producer->input_count ? value->producer->in[0] : NULL;
    if (!value || value->producer->op != &irr_op_constant || !value->data || irr_count(value) > IRR_MAX_RANK)
        return false;
    *count = (int)irr_count(value);
    for (int i = 0; i < *count; i++)
        values[i] = irr_load_integer(value->type, value->data, i);
    return true;
}
