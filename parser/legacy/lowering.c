/* What the rules of legacy layers share: attributes, blobs and small graphs. */
#include "parser/legacy/lowering.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LIST_CAPACITY = 512 };

static bool failed(const irr_lowering *lowering) {
    return lowering->emitter->status != IRR_OK;
}

const char *irr_legacy_key(const irr_lowering *lowering, const char *key) {
    while (*key && !failed(lowering)) {
        size_t length = strcspn(key, "|");
        for (int i = 0; i < lowering->attributes.attribute_count; i++) {
            const irr_attribute *attribute = &lowering->attributes.attributes[i];
            if (!strncmp(attribute->key, key, length) && !attribute->key[length] &&
                attribute->text[strspn(attribute->text, " ")])
                return attribute->key;
        }
        key += length + (key[length] == '|');
    }
    return NULL;
}

static void fail_missing(irr_lowering *lowering, const char *key) {
    irr_emit_fail(lowering->emitter, "it lacks the attribute '%.*s'", (int)strcspn(key, "|"), key);
}

int64_t irr_legacy_int(irr_lowering *lowering, const char *key, int64_t fallback, int64_t low, int64_t high) {
    const char *found = irr_legacy_key(lowering, key);
    int64_t value = fallback;
    if (found)
        irr_emit_check(lowering->emitter, irr_attr_int(&lowering->attributes, found, &value));
    if (value >= low && value <= high)
        return value;
    if (found)
        irr_emit_fail(lowering->emitter, "attribute '%s' is %" PRId64 ", outside %" PRId64 " to %" PRId64,
                      found, value, low, high);
    fail_missing(lowering, key);
    return low;
}

int irr_legacy_axis(irr_lowering *lowering, const char *key, int fallback, int rank) {
    int axis = (int)irr_legacy_int(lowering, key, fallback, -rank, rank - 1);
    return axis < 0 ? axis + rank : axis;
}

/* Converters wrote Python's booleans where a number belongs. */
static const char *number_or_truth(const char *text) {
    return irr_same_word(text, "true") ? "1" : irr_same_word(text, "false") ? "0" : text;
}

float irr_legacy_float(irr_lowering *lowering, const char *key, float fallback) {
    const char *found = irr_legacy_key(lowering, key);
    if (found) {
        irr_attribute number = {found, number_or_truth(irr_xml_text(lowering->data, found))};
        const irr_node holder = {.attribute_count = 1, .attributes = &number};
        irr_emit_check(lowering->emitter, irr_attr_float(&holder, found, &fallback));
    } else if (isnan(fallback))
        fail_missing(lowering, key);
    return fallback;
}

bool irr_legacy_bool(irr_lowering *lowering, const char *key, bool fallback) {
    const char *found = irr_legacy_key(lowering, key);
    int64_t number;
    const char *end = found ? irr_parse_int(irr_xml_text(lowering->data, found), &number) : NULL;
    if (end && !*end)
        return number != 0;
    if (found)
        irr_emit_check(lowering->emitter, irr_attr_bool(&lowering->attributes, found, &fallback));
    return fallback;
}

int irr_legacy_choice(irr_lowering *lowering, const char *key, const char *choices) {
    const char *found = irr_legacy_key(lowering, key);
    int choice = 0;
    return found && irr_emit_check(lowering->emitter,
                                   irr_attr_choice(&lowering->attributes, found, choices, &choice))
               ? choice
               : 0;
}

int irr_legacy_ints(irr_lowering *lowering, const char *key, int64_t **values) {
    const char *found = irr_legacy_key(lowering, key);
    int count = 0;
    *values = NULL;
    return found && irr_emit_check(lowering->emitter,
                                   irr_attr_ints(&lowering->attributes, found, values, &count))
               ? count
               : 0;
}

int irr_legacy_floats(irr_lowering *lowering, const char *key, float **values) {
    const char *found = irr_legacy_key(lowering, key);
    int count = 0;
    *values = NULL;
    return found && irr_emit_check(lowering->emitter,
                                   irr_attr_floats(&lowering->attributes, found, values, &count))
               ? count
               : 0;
}

irr_value *irr_legacy_copy(irr_lowering *lowering, irr_value *value, const char *list) {
    char items[LIST_CAPACITY] = "", *rest = NULL;
    snprintf(items, sizeof items, "%s", list ? list : "");
    for (char *key = strtok_r(items, " ", &rest); key; key = strtok_r(NULL, " ", &rest)) {
        char *mark = key + strcspn(key, "!=");
        const char *text = *mark == '=' ? mark + 1 : NULL;
        bool required = *mark == '!';
        *mark = '\0';
        const char *found = irr_legacy_key(lowering, key);
        key[strcspn(key, "|")] = '\0';
        if (found || text)
            irr_emit_attribute(lowering->emitter, value, key,
                               found ? irr_xml_text(lowering->data, found) : text);
        else if (required)
            fail_missing(lowering, key);
    }
    return value;
}

const irr_xml *irr_legacy_find_blob(const irr_file_layer *layer, const char *name) {
    const irr_xml *blob = irr_xml_child(irr_xml_child(layer->xml, "blobs"), name);
    return blob ? blob : irr_xml_child(layer->xml, name);
}

irr_tensor irr_legacy_blob_tensor(irr_lowering *lowering, const irr_xml *blob) {
    irr_tensor tensor = {.type = lowering->layer->precision, .rank = 1};
    irr_node attributes = irr_xml_as_node(blob);
    int64_t size = 0;
    if (!failed(lowering) &&
        irr_emit_check(lowering->emitter, irr_attr_type(&attributes, "precision", &tensor.type)))
        irr_emit_check(lowering->emitter, irr_xml_int(blob, "size", &size));
    tensor.dims[0] = irr_size_mul(irr_max(size, 0), 8) / irr_type_bits(tensor.type);
    return tensor;
}

irr_value *irr_legacy_stored_blob(irr_lowering *lowering, const irr_xml *blob, int rank,
                                  const int64_t *dims) {
    irr_tensor tensor = {.type = irr_legacy_blob_tensor(lowering, blob).type, .rank = rank};
    memcpy(tensor.dims, dims, (size_t)rank * sizeof *dims);
    if (!failed(lowering))
        irr_emit_check(lowering->emitter,
                       irr_weights_read(&lowering->reader->weights, blob, lowering->layer->name, &tensor));
    return irr_emit_constant(lowering->emitter, &tensor);
}

irr_value *irr_legacy_weights(irr_lowering *lowering, const char *name, int port, int rank,
                              const int64_t *dims) {
    const irr_xml *blob = irr_legacy_find_blob(lowering->layer, name);
    IRR_LEGACY_REQUIRE(lowering, blob || port < lowering->input_count, "it has no %s", name);
    irr_type type = lowering->in[0]->type;
    if (blob)
        return irr_emit_as(lowering->emitter, irr_legacy_stored_blob(lowering, blob, rank, dims), type);
    const irr_tensor *given = irr_legacy_input(lowering, port);
    IRR_LEGACY_REQUIRE(lowering, irr_tensor_count(given) == irr_dims_product(dims, 0, rank),
                       "its %s are %s, which does not suit %s", name,
                       irr_dims_text(given->rank, given->dims).text, irr_dims_text(rank, dims).text);
    irr_value *value = irr_emit_as(lowering->emitter, lowering->in[port], type);
    bool shaped = given->rank == rank && !memcmp(given->dims, dims, (size_t)rank * sizeof *dims);
    return shaped
               ? value
               : irr_emit_declare(irr_emit_reshape(lowering->emitter, value, rank, dims), type, rank, dims);
}

static irr_value *along_axis(irr_lowering *lowering, const char *name, int port, int axis) {
    const irr_tensor *to = lowering->to;
    const irr_xml *blob = irr_legacy_find_blob(lowering->layer, name);
    int64_t dims[IRR_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1};
    bool shared = blob && irr_legacy_blob_tensor(lowering, blob).dims[0] == 1;
    if (!shared && to->rank > 0) {
        axis = axis < to->rank ? axis : 0;
        dims[axis] = to->dims[axis];
    }
    return irr_legacy_weights(lowering, name, port, to->rank, dims);
}

irr_value *irr_legacy_per_channel(irr_lowering *lowering, const char *name) {
    return along_axis(lowering, name, IRR_MANY, 1);
}

irr_value *irr_legacy_add_bias(irr_lowering *lowering, irr_value *value, int port, int axis) {
    const irr_xml *blob = irr_legacy_find_blob(lowering->layer, "biases");
    if (!value ||
        (blob ? irr_legacy_blob_tensor(lowering, blob).dims[0] == 0 : port >= lowering->input_count))
        return value;
    irr_value *bias = irr_emit_as(lowering->emitter, along_axis(lowering, "biases", port, axis), value->type);
    return irr_emit_binary(lowering->emitter, "Add", value, bias);
}

irr_value *irr_legacy_direct(irr_lowering *lowering) {
    const irr_legacy_rule *rule = lowering->rule;
    irr_value *value = irr_emit(lowering->emitter, rule->modern, lowering->input_count, lowering->in, NULL);
    return irr_legacy_copy(lowering, value, rule->attributes);
}

irr_value *irr_legacy_fit(irr_lowering *lowering, irr_value *value, int rank) {
    if (rank == lowering->to->rank)
        return value;
    int64_t target[IRR_MAX_RANK];
    irr_reshape_target(&(irr_tensor){0}, lowering->to, target);
    return irr_emit_reshape(lowering->emitter, value, lowering->to->rank, target);
}

irr_value *irr_legacy_indices(irr_lowering *lowering, int port) {
    irr_value *value = lowering->in[port];
    return value && value->type == IRR_I32 ? value : irr_emit_as(lowering->emitter, value, IRR_I64);
}

irr_value *irr_legacy_scalar(irr_lowering *lowering, int port, irr_type type) {
    irr_value *value = irr_emit_as(lowering->emitter, lowering->in[port], type);
    if (irr_legacy_input(lowering, port)->rank == 0)
        return value;
    return irr_emit_declare(irr_emit_reshape(lowering->emitter, value, 0, NULL), type, 0, NULL);
}

void irr_legacy_integer_output(irr_lowering *lowering, int port) {
    irr_file_port *output = &lowering->layer->outputs[port];
    if (!irr_xml_text(output->xml, "precision"))
        output->tensor.type = IRR_I32;
}

irr_value *irr_legacy_unsupported(irr_lowering *lowering, const char *variant) {
    irr_value *value = irr_emit_outputs(lowering->emitter, lowering->output_count, "Unsupported",
                                        lowering->input_count, lowering->in, NULL);
    if (!value)
        return NULL;
    irr_node *node = value->producer;
    node->op = NULL;
    node->opset = IRR_LATEST_OPSET;
    const char *type = irr_region_format(node->graph->region, "%s (%s)", lowering->rule->type, variant);
    node->type = type ? type : node->type;
    irr_emit_check(lowering->emitter, type ? IRR_OK : irr_fail(IRR_ERROR_MEMORY, "out of memory"));
    memcpy(lowering->out, node->out, (size_t)lowering->output_count * sizeof(irr_value *));
    return value;
}
