/* The numbers of the fields are those of the ONNX specification. */
#include "parser/onnx/file/model.h"

#include "runtime/base/options.h"
#include "runtime/graph/attribute.h"

#include <libxml/xmlstring.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 4096, PARTS_PER_LAYER = 16, MOST_ATTRIBUTES = 200, MOST_OPSETS = 200 };

typedef struct decoder {
    irr_wire *wire;
    const irr_options *options;
    irr_region *region;
    irr_onnx_model *model;
    int64_t nodes, parts, described_bytes;
    int depth;
} decoder;

static bool reject(decoder *d, irr_status status, const char *cause) {
    return !d->wire->status && irr_wire_check(d->wire, irr_fail(status, "%s", cause));
}

static bool within(decoder *d, irr_option limit, int64_t amount, const char *what) {
    return !d->wire->status && irr_wire_check(d->wire, irr_check_limit(d->options, limit, amount, what));
}

static bool allocated(decoder *d, const void *memory) {
    return memory || reject(d, IRR_ERROR_MEMORY, "out of memory");
}

/* Memory for text and lists, which count as the XML of an IR file does. NULL after a failure. */
static void *describe(decoder *d, int64_t bytes) {
    d->described_bytes = irr_size_add(d->described_bytes, bytes);
    if (!within(d, IRR_OPTION_MAX_XML_BYTES, d->described_bytes, "the size of the names and attributes"))
        return NULL;
    void *memory = irr_region_alloc(d->region, bytes, 1);
    return allocated(d, memory) ? memory : NULL;
}

/* Makes room for one more element of the array whose pointer is at `place`. */
static bool grow(decoder *d, void *place, int count, size_t size) {
    void *array;
    memcpy(&array, place, sizeof array);
    if (!within(d, IRR_OPTION_MAX_LAYERS, ++d->parts / PARTS_PER_LAYER,
                "a sixteenth of the number of names, attributes and tensors") ||
        !allocated(d, array = irr_region_grow(d->region, array, count, size)))
        return false;
    memcpy(place, &array, sizeof array);
    return true;
}

#define APPEND(d, array, count, element)                                                                     \
    do {                                                                                                     \
        __typeof__(*(array)) appended = (element);                                                           \
        if (grow(d, &(array), count, sizeof(__typeof__(*(array)))))                                          \
            (array)[(count)++] = appended;                                                                   \
    } while (0)

/* NULL unless the bytes are UTF-8 without a zero. */
static char *read_text(decoder *d, irr_file bytes) {
    char *text = describe(d, (int64_t)bytes.size + 1);
    if (!text || !irr_wire_load(d->wire, bytes))
        return NULL;
    memcpy(text, bytes.data, bytes.size);
    return strlen(text) == bytes.size && xmlCheckUTF8((const unsigned char *)text) ? text : NULL;
}

static const char *read_name(decoder *d, irr_file bytes) {
    const char *name = bytes.size <= LONGEST_NAME ? read_text(d, bytes) : NULL;
    if (!name)
        reject(d, IRR_ERROR_INVALID, "a name is not UTF-8, or has over 4096 bytes");
    return name ? name : "";
}

static const char *read_domain(decoder *d, irr_file bytes) {
    const char *domain = read_name(d, bytes);
    return strcmp(domain, "ai.onnx") ? domain : "";
}

static const char *full_type(decoder *d, const char *domain, const char *type, const char *overload) {
    if (!*domain && !*overload)
        return type;
    const char *text = irr_region_format(d->region, "%s%s%s%s%s", domain, *domain ? "." : "", type,
                                         *overload ? ":" : "", overload);
    return allocated(d, text) ? text : "";
}

static irr_onnx_property read_property(decoder *d, irr_file message) {
    irr_onnx_property property = {"", ""};
    IRR_EACH_FIELD(field, d->wire, message) {
        if (field.number == 1)
            property.key = read_name(d, field.bytes);
        else if (field.number == 2)
            property.text = read_text(d, field.bytes);
    }
    return property;
}

static void read_whereabouts(decoder *d, irr_file message, irr_onnx_tensor *tensor) {
    const irr_onnx_property entry = read_property(d, message);
    int64_t *number = !strcmp(entry.key, "offset")   ? &tensor->offset
                      : !strcmp(entry.key, "length") ? &tensor->length
                                                     : NULL;
    if (!strcmp(entry.key, "location"))
        tensor->location = entry.text;
    const char *end = number && entry.text ? irr_parse_int(entry.text, number) : NULL;
    if (number && (!end || *end || *number < 0))
        reject(d, IRR_ERROR_INVALID, "the offset or length of external data is not a size");
}

static void check_shape(decoder *d, const irr_tensor *shape, int64_t rank) {
    for (int axis = 0; within(d, IRR_OPTION_MAX_RANK, rank, "rank") && axis < rank; axis++)
        within(d, IRR_OPTION_MAX_DIMENSION, shape->dims[axis], "dimension");
}

static void blame(const decoder *d, const char *kind, const char *name) {
    if (d->wire->status && *name)
        irr_error_prepend("%s '%.200s'", kind, name);
}

static irr_onnx_tensor *read_tensor(decoder *d, irr_file message) {
    enum {
        DIMS = 1,
        TYPE,
        FLOATS = 4,
        NAME = 8,
        RAW,
        DOUBLES,
        WHEREABOUTS = 13,
        IS_EXTERNAL,
        FLOAT = 1,
        DOUBLE = 11
    };
    irr_onnx_tensor *tensor = describe(d, sizeof *tensor);
    if (!tensor)
        return NULL;
    *tensor = (irr_onnx_tensor){.name = "", .message = message, .length = -1};
    irr_field reals = {0};
    int real_fields = 0;
    bool external = false;
    IRR_EACH_FIELD(field, d->wire, message) {
        if (field.number == TYPE)
            tensor->element_type = field.integer;
        else if (field.number == NAME)
            tensor->name = read_name(d, field.bytes);
        else if (field.number == RAW)
            tensor->raw = field.bytes;
        else if (field.number == WHEREABOUTS)
            read_whereabouts(d, field.bytes, tensor);
        else if (field.number == IS_EXTERNAL)
            external = field.integer;
        else if ((field.number == FLOATS || field.number == DOUBLES) && real_fields < 2)
            reals = field, real_fields++;
    }
    /* One packed list of reals has the very bytes of the tensor. */
    if (!tensor->raw.size && real_fields == 1 && reals.kind == IRR_WIRE_BYTES &&
        tensor->element_type == (reals.number == FLOATS ? FLOAT : DOUBLE))
        tensor->raw = reals.bytes;
    const int64_t rank = irr_wire_numbers(d->wire, message, DIMS, IRR_WIRE_VARINT, sizeof(int64_t),
                                          IRR_MAX_RANK, tensor->tensor.dims);
    check_shape(d, &tensor->tensor, rank);
    tensor->tensor.rank = (int)irr_min(rank, IRR_MAX_RANK);
    if (!external)
        tensor->location = NULL;
    else if (!tensor->location)
        reject(d, IRR_ERROR_INVALID, "its external data has no location");
    else
        APPEND(d, d->model->externals, d->model->external_count, tensor);
    blame(d, "tensor", tensor->name);
    return tensor;
}

static void read_shape(decoder *d, irr_file message, irr_tensor *shape) {
    int64_t rank = 0;
    IRR_EACH_FIELD(axis, d->wire, message) {
        if (axis.number != 1 || rank++ >= IRR_MAX_RANK)
            continue;
        shape->dims[rank - 1] = IRR_DYNAMIC;
        IRR_EACH_FIELD(field, d->wire, axis.bytes)
        if (field.number == 1 && field.integer >= 0)
            shape->dims[rank - 1] = field.integer;
    }
    check_shape(d, shape, rank);
    shape->rank = (int)irr_min(rank, IRR_MAX_RANK);
}

/* An optional tensor counts as a tensor, which is always there. */
static void read_port_type(decoder *d, irr_file message, irr_onnx_port *port) {
    enum { OPTIONAL = 9 };
    IRR_EACH_FIELD(kind, d->wire, message)
    IRR_EACH_FIELD(field, d->wire, kind.number == OPTIONAL ? kind.bytes : (irr_file){0})
    if (field.number == 1)
        message = field.bytes;
    static const char *const kinds[] = {
        [4] = "a sequence", [5] = "a map", [7] = "opaque", [8] = "a sparse tensor", [OPTIONAL] = "optional"};
    IRR_EACH_FIELD(kind, d->wire, message) {
        if (kind.number < (uint32_t)IRR_LENGTH(kinds) && kinds[kind.number])
            port->other_kind = kinds[kind.number];
        if (kind.number != 1)
            continue;
        IRR_EACH_FIELD(field, d->wire, kind.bytes) {
            if (field.number == 1)
                port->element_type = field.integer;
            else if (field.number == 2)
                read_shape(d, field.bytes, &port->shape);
        }
    }
}

static irr_onnx_port bare_port(const char *name) {
    return (irr_onnx_port){.name = name, .shape.rank = IRR_DYNAMIC};
}

static irr_onnx_port read_port(decoder *d, irr_file message) {
    irr_onnx_port port = bare_port("");
    IRR_EACH_FIELD(field, d->wire, message) {
        if (field.number == 1)
            port.name = read_name(d, field.bytes);
        else if (field.number == 2)
            read_port_type(d, field.bytes, &port);
    }
    blame(d, "tensor", port.name);
    return port;
}

static irr_onnx_graph *read_graph(decoder *d, irr_file message);

static void *read_list(decoder *d, irr_file message, uint32_t number, irr_wire_kind kind, int width,
                       int *count) {
    const int64_t length = irr_wire_numbers(d->wire, message, number, kind, width, 0, NULL);
    void *list = describe(d, irr_size_mul(length, width));
    if (list)
        *count = (int)irr_wire_numbers(d->wire, message, number, kind, width, length, list);
    return list;
}

static const char *read_texts(decoder *d, irr_file message, uint32_t number, int *count) {
    char *joined = describe(d, (int64_t)message.size + 1), *end = joined;
    IRR_EACH_FIELD(field, d->wire, message) {
        const char *text = field.number == number ? read_text(d, field.bytes) : "";
        if (!text || !joined)
            return NULL;
        if (field.number == number)
            end = stpcpy(stpcpy(end, (*count)++ ? "," : ""), text);
    }
    return joined;
}

static irr_onnx_attribute read_attribute(decoder *d, irr_file message) {
    enum { NAME = 1, REAL, INTEGER, TEXT, TENSOR, GRAPH, REALS, INTEGERS, TEXTS, KIND = 20, REFERENCE };
    irr_onnx_attribute attribute = {.name = "", .text = ""};
    int64_t implied = 0; /* early files do not state the kind */
    IRR_EACH_FIELD(field, d->wire, message) {
        if (field.number >= REAL && field.number <= TEXTS)
            implied = field.number - REAL + IRR_ONNX_REAL;
        if (field.number == NAME)
            attribute.name = read_name(d, field.bytes);
        else if (field.number == REAL)
            memcpy(&attribute.real, &field.integer, sizeof attribute.real);
        else if (field.number == INTEGER)
            attribute.integer = field.integer;
        else if (field.number == TEXT)
            attribute.text = read_text(d, field.bytes);
        else if (field.number == TENSOR)
            attribute.tensor = read_tensor(d, field.bytes);
        else if (field.number == GRAPH)
            attribute.graph = read_graph(d, field.bytes);
        else if (field.number == KIND)
            attribute.kind = field.integer;
        else if (field.number == REFERENCE && field.bytes.size)
            attribute.reference = read_name(d, field.bytes);
    }
    attribute.kind = attribute.kind ? attribute.kind : implied;
    if (attribute.kind == IRR_ONNX_REALS)
        attribute.reals = read_list(d, message, REALS, IRR_WIRE_32_BITS, sizeof(float), &attribute.count);
    else if (attribute.kind == IRR_ONNX_INTEGERS)
        attribute.integers =
            read_list(d, message, INTEGERS, IRR_WIRE_VARINT, sizeof(int64_t), &attribute.count);
    else if (attribute.kind == IRR_ONNX_TEXTS)
        attribute.text = read_texts(d, message, TEXTS, &attribute.count);
    return attribute;
}

static void add_attribute(decoder *d, irr_file message, irr_onnx_attribute **attributes, int *count) {
    if (*count == MOST_ATTRIBUTES)
        reject(d, IRR_ERROR_INVALID, "it has over 200 attributes");
    APPEND(d, *attributes, *count, read_attribute(d, message));
}

static irr_onnx_node read_node(decoder *d, irr_file message) {
    enum { INPUT = 1, OUTPUT, NAME, TYPE, ATTRIBUTE, DOMAIN = 7, OVERLOAD };
    irr_onnx_node node = {.name = "", .domain = "", .type = ""};
    const char *overload = "";
    within(d, IRR_OPTION_MAX_LAYERS, ++d->nodes, "the number of layers");
    IRR_EACH_FIELD(field, d->wire, message) {
        if (field.number == INPUT)
            APPEND(d, node.inputs, node.input_count, read_name(d, field.bytes));
        else if (field.number == OUTPUT)
            APPEND(d, node.outputs, node.output_count, read_name(d, field.bytes));
        else if (field.number == NAME)
            node.name = read_name(d, field.bytes);
        else if (field.number == TYPE)
            node.type = read_name(d, field.bytes);
        else if (field.number == ATTRIBUTE)
            add_attribute(d, field.bytes, &node.attributes, &node.attribute_count);
        else if (field.number == DOMAIN)
            node.domain = read_domain(d, field.bytes);
        else if (field.number == OVERLOAD)
            overload = read_name(d, field.bytes);
    }
    if (!*node.type)
        reject(d, IRR_ERROR_INVALID, "a layer has no type");
    node.type = full_type(d, node.domain, node.type, overload);
    for (int i = 0; i < node.output_count && !*node.name; i++)
        node.name = node.outputs[i];
    blame(d, "layer", node.name);
    return node;
}

/* Recurses on the nesting of bodies, which is limited. */
static irr_onnx_graph *read_graph(decoder *d, irr_file message) {
    enum { NODE = 1, NAME, INITIALIZER = 5, INPUT = 11, OUTPUT, HINT, SPARSE_INITIALIZER = 15 };
    irr_onnx_graph *graph = describe(d, sizeof *graph);
    if (!graph || !within(d, IRR_OPTION_MAX_NESTING, d->depth, "the nesting of bodies"))
        return NULL;
    d->depth++;
    IRR_EACH_FIELD(field, d->wire, message) {
        if (field.number == NODE)
            APPEND(d, graph->nodes, graph->node_count, read_node(d, field.bytes));
        else if (field.number == NAME)
            graph->name = read_text(d, field.bytes);
        else if (field.number == INITIALIZER)
            APPEND(d, graph->initializers, graph->initializer_count, read_tensor(d, field.bytes));
        else if (field.number == INPUT)
            APPEND(d, graph->inputs, graph->input_count, read_port(d, field.bytes));
        else if (field.number == OUTPUT)
            APPEND(d, graph->outputs, graph->output_count, read_port(d, field.bytes));
        else if (field.number == HINT)
            APPEND(d, graph->hints, graph->hint_count, read_port(d, field.bytes));
        else if (field.number == SPARSE_INITIALIZER)
            reject(d, IRR_ERROR_UNSUPPORTED, "sparse initializers are not supported");
    }
    d->depth--;
    return graph;
}

static void add_opset(decoder *d, irr_file message, irr_onnx_opsets *opsets) {
    struct irr_onnx_opset opset = {"", 0};
    IRR_EACH_FIELD(field, d->wire, message) {
        if (field.number == 1)
            opset.domain = read_domain(d, field.bytes);
        else if (field.number == 2)
            opset.version = field.integer;
    }
    if (opsets->count == MOST_OPSETS)
        reject(d, IRR_ERROR_INVALID, "it imports over 200 operator sets");
    APPEND(d, opsets->items, opsets->count, opset);
}

static irr_onnx_function read_function(decoder *d, irr_file message) {
    enum { NAME = 1, INPUT = 4, OUTPUT, NODE = 7, OPSET = 9, DOMAIN, DEFAULT, OVERLOAD = 13 };
    irr_onnx_function function = {0};
    irr_onnx_graph *body = &function.body;
    const char *name = "", *domain = "", *overload = "";
    d->depth++;
    IRR_EACH_FIELD(field, d->wire, message) {
        if (field.number == NAME)
            name = read_name(d, field.bytes);
        else if (field.number == INPUT)
            APPEND(d, body->inputs, body->input_count, bare_port(read_name(d, field.bytes)));
        else if (field.number == OUTPUT)
            APPEND(d, body->outputs, body->output_count, bare_port(read_name(d, field.bytes)));
        else if (field.number == NODE)
            APPEND(d, body->nodes, body->node_count, read_node(d, field.bytes));
        else if (field.number == OPSET)
            add_opset(d, field.bytes, &function.opsets);
        else if (field.number == DOMAIN)
            domain = read_domain(d, field.bytes);
        else if (field.number == DEFAULT)
            add_attribute(d, field.bytes, &function.defaults, &function.default_count);
        else if (field.number == OVERLOAD)
            overload = read_name(d, field.bytes);
    }
    d->depth--;
    function.type = full_type(d, domain, name, overload);
    blame(d, "function", name);
    return function;
}

static int compare_functions(const void *a, const void *b) {
    return strcmp(((const irr_onnx_function *)a)->type, ((const irr_onnx_function *)b)->type);
}

irr_status irr_onnx_decode(irr_wire *wire, irr_file file, const irr_options *options, irr_region *region,
                           irr_onnx_model *model) {
    enum { PRODUCER = 2, GRAPH = 7, OPSET, PROPERTY = 14, FUNCTION = 25 };
    decoder *d = &(decoder){.wire = wire, .options = options, .region = region, .model = model};
    IRR_EACH_FIELD(field, wire, file) {
        if (field.number == PRODUCER)
            model->producer = read_text(d, field.bytes);
        else if (field.number == GRAPH)
            model->graph = read_graph(d, field.bytes);
        else if (field.number == OPSET)
            add_opset(d, field.bytes, &model->opsets);
        else if (field.number == PROPERTY)
            APPEND(d, model->properties, model->property_count, read_property(d, field.bytes));
        else if (field.number == FUNCTION)
            APPEND(d, model->functions, model->function_count, read_function(d, field.bytes));
    }
    IRR_TRY(wire->status);
    IRR_REQUIRE(model->graph && model->opsets.count, "the ONNX model is cut short, or is none: it has no %s",
                model->graph ? "operator set" : "graph");
    if (model->function_count)
        qsort(model->functions, (size_t)model->function_count, sizeof *model->functions, compare_functions);
    return IRR_OK;
}

int64_t irr_onnx_opset(const irr_onnx_opsets *opsets, const char *domain) {
    int64_t version = 0;
    for (int i = 0; i < opsets->count; i++)
        if (!strcmp(opsets->items[i].domain, domain))
            version = opsets->items[i].version;
    return version;
}

irr_onnx_function *irr_onnx_find_function(const irr_onnx_model *model, const char *type) {
    return model->function_count
               ? bsearch(&(irr_onnx_function){.type = type}, model->functions, (size_t)model->function_count,
                         sizeof *model->functions, compare_functions)
               : NULL;
}
