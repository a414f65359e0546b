#include "parser/onnx/lowering/call.h"

#include "parser/common/idioms.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void irr_onnx_begin(onnx_call *c, irr_onnx_reader *reader, irr_graph *graph, const char *name) {
    c->reader = reader;
    c->emitter = irr_file_emitter(reader->store.network, graph, name);
    c->stand_in_producer = (irr_node){.type = "", .name = ""};
    c->stand_in = (irr_value){.rank = IRR_DYNAMIC, .producer = &c->stand_in_producer};
}

const irr_onnx_rule *irr_onnx_find_rule(const irr_onnx_reader *reader, const char *type) {
    for (const irr_onnx_rule *const *family = reader->rules; *family; family++)
        for (const irr_onnx_rule *rule = *family; rule->type; rule++)
            if (*rule->type == *type && !strcmp(rule->type, type))
                return rule;
    return NULL;
}

void *irr_onnx_scratch(onnx_call *c, int64_t count, size_t element_size) {
    void *memory = c->emitter.status ? NULL : irr_region_alloc(&c->reader->scratch, count, element_size);
    if (!memory && !c->emitter.status)
        c->emitter.status = irr_fail(IRR_ERROR_MEMORY, "out of memory");
    return memory;
}

term irr_onnx_apply(onnx_call *c, const char *type, int count, const term *inputs) {
    term *in = irr_onnx_scratch(c, irr_max(count, IRR_ONNX_PORTS), sizeof(term)), *own_inputs = c->in;
    if (!in)
        return &c->stand_in;
    const irr_onnx_rule *own_rule = c->rule;
    const int own_count = c->input_count;
    c->in = memcpy(in, inputs, (size_t)count * sizeof(term));
    c->input_count = count;
    c->rule = irr_onnx_find_rule(c->reader, type);
    c->rule->lower(c);
    c->in = own_inputs;
    c->input_count = own_count;
    c->rule = own_rule;
    return c->emitter.status ? &c->stand_in : c->out[0];
}

/* ---- Attributes ---- */

const irr_onnx_attribute *irr_onnx_attribute_of(onnx_call *c, const char *name, irr_onnx_kind kind) {
    static const char *const kinds[] = {
        NULL,      "a number",          "an integer",         "text",           "a tensor",
        "a graph", "a list of numbers", "a list of integers", "a list of texts"};
    for (int i = 0; i < c->attribute_count; i++) {
        const irr_onnx_attribute *found = &c->attributes[i];
        if (strcmp(found->name, name) != 0)
            continue;
        c->read[i] = true;
        if (found->kind == kind && found->text && (kind != IRR_ONNX_TENSOR || found->tensor) &&
            (kind != IRR_ONNX_GRAPH || found->graph))
            return found;
        irr_onnx_invalid(c, "attribute %s is not %s", name, kinds[kind]);
    }
    return NULL;
}

int64_t irr_onnx_int(onnx_call *c, const char *name, int64_t otherwise) {
    const irr_onnx_attribute *found = irr_onnx_attribute_of(c, name, IRR_ONNX_INTEGER);
    return found ? found->integer : otherwise;
}

float irr_onnx_real(onnx_call *c, const char *name, float otherwise) {
    const irr_onnx_attribute *found = irr_onnx_attribute_of(c, name, IRR_ONNX_REAL);
    return found ? found->real : otherwise;
}

int64_t irr_onnx_size(onnx_call *c, const char *name) {
    const int64_t size = irr_onnx_int(c, name, 0);
    if (size >= 1 && size <= INT32_MAX)
        return size;
    irr_onnx_invalid(c, "attribute %s is missing or out of range", name);
    return 1;
}

int irr_onnx_choice(onnx_call *c, const char *name, const char *choices) {
    const irr_onnx_attribute *found = irr_onnx_attribute_of(c, name, IRR_ONNX_TEXT);
    if (!found || !*found->text)
        return 0;
    for (int position = 0; *choices; position++) {
        const size_t length = strcspn(choices, "|");
        if (!strncmp(choices, found->text, length) && !found->text[length])
            return position;
        choices += length + (choices[length] == '|');
    }
    irr_onnx_refuse(c, "%s=%s", name, found->text);
    return 0;
}

int irr_onnx_axis(onnx_call *c, const char *name, int otherwise) {
    const int64_t axis = irr_onnx_int(c, name, otherwise);
    if (axis >= -IRR_MAX_RANK && axis <= IRR_MAX_RANK)
        return (int)axis;
    irr_onnx_invalid(c, "attribute %s is missing or out of range", name);
    return 0;
}

bool irr_onnx_ints(onnx_call *c, const char *name, int count, int64_t *values) {
    const irr_onnx_attribute *found = irr_onnx_attribute_of(c, name, IRR_ONNX_INTEGERS);
    if (!found || !found->count)
        return false;
    if (found->count != count)
        irr_onnx_invalid(c, "attribute %s has %d values, not %d", name, found->count, count);
    for (int i = 0; i < count && !c->emitter.status; i++) {
        if (found->integers[i] < -INT32_MAX || found->integers[i] > INT32_MAX)
            irr_onnx_invalid(c, "attribute %s is out of range", name);
        else
            values[i] = found->integers[i];
    }
    return !c->emitter.status;
}

term irr_onnx_list(onnx_call *c, const char *name, int port) {
    const irr_onnx_attribute *found = irr_onnx_attribute_of(c, name, IRR_ONNX_INTEGERS);
    return found ? irr_onnx_copied(c, IRR_I64, found->count, found->integers) : c->in[port];
}

irr_type irr_onnx_type_of(onnx_call *c, const char *name, irr_type otherwise) {
    const int64_t number = irr_onnx_int(c, name, 0);
    if (number && !c->emitter.status)
        c->emitter.status = irr_onnx_type(number, &otherwise);
    return otherwise;
}

/* ---- Values ---- */

term irr_onnx_layer(onnx_call *c, int output_count, const char *type, int input_count, const term *inputs,
                    const char *format, ...) {
    char text[1024] = "";
    if (format) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
    }
    bool complete = input_count > 0 && output_count > 0;
    for (int i = 0; i < input_count; i++)
        complete &= inputs[i] != NULL;
    if (!complete)
        irr_onnx_invalid(c, "an input or output that it needs is missing");
    term result = c->emitter.status
                      ? NULL
                      : irr_emit_outputs(&c->emitter, output_count, type, input_count, inputs, "%s", text);
    return result ? result : &c->stand_in;
}

term irr_onnx_borrowed(onnx_call *c, const irr_tensor *tensor) {
    term value = c->emitter.status ? NULL : irr_emit_constant(&c->emitter, tensor);
    value = value ? irr_emit_as(&c->emitter, value, irr_type_computed(tensor->type)) : NULL;
    return value ? value : &c->stand_in;
}

term irr_onnx_copied(onnx_call *c, irr_type type, int64_t count, const void *data) {
    irr_tensor tensor = {.type = type, .rank = count >= 0, .dims = {count}};
    const int64_t bytes = irr_tensor_bytes(&tensor);
    if (!c->emitter.status &&
        irr_emit_check(&c->emitter, irr_onnx_allocate(&c->reader->store, bytes, &tensor.data)) && bytes)
        memcpy(tensor.data, data, (size_t)bytes);
    return irr_onnx_borrowed(c, &tensor);
}

term irr_onnx_constant(onnx_call *c, irr_onnx_tensor *tensor) {
    if (!c->emitter.status)
        c->emitter.status = irr_onnx_place(&c->reader->store, tensor);
    return irr_onnx_borrowed(c, &tensor->tensor);
}

static bool is_converted(const irr_value *value) {
    return value->producer->op && !strcmp(value->producer->type, "Convert") &&
           value->producer->input_count == 1;
}

term irr_onnx_stored(const irr_value *value) {
    if (!value)
        return NULL;
    term source = is_converted(value) ? value->producer->in[0] : NULL;
    if (source && source->type != value->type && irr_type_computed(source->type) == value->type)
        value = source;
    return value->producer->op == &irr_op_constant ? (term)value : NULL;
}

bool irr_onnx_known(const irr_value *value, int64_t index, double *number) {
    const irr_value *stored = irr_onnx_stored(value);
    const bool converted = !stored && value && is_converted(value) &&
                           strcmp(irr_attr_text(value->producer, "destination_type"), "bf16") != 0;
    if (converted)
        stored = irr_onnx_stored(value->producer->in[0]);
    if (!stored || index >= irr_count(stored) || irr_bytes(stored) > IRR_ONNX_SMALL_BYTES)
        return false;
    const double found = irr_load_real(stored->type, stored->data, index);
    int64_t room = 0;
    irr_store_real(value->type, &room, 0, found);
    if (converted && irr_load_real(value->type, &room, 0) != found)
        return false;
    *number = found;
    return true;
}
