#include "parser/ir/topology.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SPACES " \t\r\n"

/* Entries of one sorted index: a layer by its id, or a port by its layer's place, its side and its id. */
enum { LAYER_KEY = -1 };
typedef struct irr_topology_key {
    int64_t owner; /* LAYER_KEY, or 2 * the layer's place + the side */
    int64_t id;
    void *target;
} key;

static int compare_keys(const void *left, const void *right) {
    const key *a = left, *b = right;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void *look_up(const irr_topology *topology, int64_t owner, int64_t id) {
    const key *found = bsearch(&(key){owner, id, NULL}, topology->keys, (size_t)topology->key_count,
                               sizeof(key), compare_keys);
    return found ? found->target : NULL;
}

static int64_t owner_of(const irr_topology *topology, const irr_file_layer *layer, irr_side side) {
    return 2 * (layer - topology->layers) + side;
}

irr_status irr_layer_blame(const irr_file_layer *layer, irr_status status) {
    return irr_node_blame(&(irr_node){.name = layer->name, .type = layer->type}, status);
}

/* Returns where the dimension ends, or NULL. */
static const char *parse_dim(const char *text, int64_t *dim, int64_t *low, int64_t *high) {
    *dim = IRR_DYNAMIC;
    if (*text == '?')
        return text + 1;
    const size_t digits = strspn(text, DIGITS);
    if (strncmp(text + digits, "..", 2) != 0) {
        const char *end = irr_parse_int(text, dim);
        return *dim >= IRR_DYNAMIC ? end : NULL;
    }
    const char *upper = text + digits + 2;
    const size_t upper_digits = strspn(upper, DIGITS);
    *low = digits ? strtoll(text, NULL, 10) : 0;
    *high = upper_digits ? strtoll(upper, NULL, 10) : 0;
    return upper_digits && *high < *low ? NULL : upper + upper_digits;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, SPACES);
}

irr_status irr_parse_dims(const char *text, char separator, const irr_options *options, irr_tensor *tensor,
                          irr_bounds *bounds) {
    text = skip_spaces(text);
    const char *last = text + strlen(text);
    while (last > text && strchr(SPACES, last[-1]))
        last--;
    if (*text == '[' && last[-1] == ']') {
        text = skip_spaces(text + 1);
        last--;
    }
    tensor->rank = !strncmp(text, "...", 3) && skip_spaces(text + 3) >= last ? IRR_DYNAMIC : 0;
    while (text < last && tensor->rank != IRR_DYNAMIC) {
        int64_t dim, low = 0, high = 0;
        const char *end = parse_dim(text, &dim, &low, &high);
        end = end ? skip_spaces(end) : NULL;
        IRR_REQUIRE(end && (end >= last || *end == separator), "'%.*s' is not a dimension",
                    (int)strcspn(text, (char[]){separator, '\0'}), text);
        IRR_TRY(irr_check_limit(options, IRR_OPTION_MAX_RANK, tensor->rank + 1, "the rank"));
        IRR_TRY(irr_check_limit(options, IRR_OPTION_MAX_DIMENSION, dim, "a dimension"));
        IRR_REQUIRE(tensor->rank < IRR_MAX_RANK, "the rank is above %d", IRR_MAX_RANK);
        if (bounds) {
            bounds->low[tensor->rank] = low;
            bounds->high[tensor->rank] = high;
        }
        tensor->dims[tensor->rank++] = dim;
        text = end < last ? skip_spaces(end + 1) : end;
    }
    return IRR_OK;
}

static irr_type declared_precision(const irr_xml *element, irr_type inherited) {
    const char *text = irr_xml_text(element, "precision");
    irr_type type;
    return text && irr_type_parse(text, &type) ? type : inherited;
}

static int compare_ports(const void *left, const void *right) {
    const irr_file_port *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static irr_status read_ports(irr_topology *topology, irr_file_layer *layer, irr_side side, bool by_id,
                             const irr_options *options) {
    irr_file_port *ports = side == IRR_INPUT_SIDE ? layer->inputs : layer->outputs, *end = ports;
    IRR_EACH_CHILD (xml, irr_xml_child(layer->xml, side == IRR_INPUT_SIDE ? "input" : "output"), "port") {
        *end = (irr_file_port){
            .xml = xml, .layer = layer, .tensor.type = declared_precision(xml, layer->precision)};
        IRR_TRY(irr_xml_int(xml, "id", &end->id));
        IRR_TRY(irr_parse_dims(xml->text ? xml->text : "", IRR_DIM_END, options, &end->tensor, NULL));
        end++;
    }
    if (by_id)
        qsort(ports, (size_t)(end - ports), sizeof *ports, compare_ports);
    for (irr_file_port *port = ports; port < end; port++)
        topology->keys[topology->key_count++] = (key){owner_of(topology, layer, side), port->id, port};
    return IRR_OK;
}

static irr_status read_layer(irr_topology *topology, irr_file_layer *layer, irr_type precision,
                             bool ports_by_id, const irr_options *options) {
    int64_t id;
    IRR_TRY(irr_xml_int(layer->xml, "id", &id));
    topology->keys[topology->key_count++] = (key){LAYER_KEY, id, layer};
    layer->precision = declared_precision(layer->xml, precision);
    IRR_TRY(read_ports(topology, layer, IRR_INPUT_SIDE, ports_by_id, options));
    return read_ports(topology, layer, IRR_OUTPUT_SIDE, ports_by_id, options);
}

/* Finds the layers and makes room for their ports and keys. */
static irr_status allocate(const irr_xml *list, irr_region *region, irr_topology *topology) {
    int64_t key_count = topology->layer_count = irr_xml_count(list, "layer");
    irr_file_layer *layer = topology->layers = IRR_NEW(region, irr_file_layer, topology->layer_count);
    IRR_ALLOCATED(layer);
    IRR_EACH_CHILD (xml, list, "layer") {
        *layer = (irr_file_layer){.xml = xml,
                                  .name = irr_xml_text(xml, "name"),
                                  .type = irr_xml_text(xml, "type"),
                                  .input_count = irr_xml_count(irr_xml_child(xml, "input"), "port"),
                                  .output_count = irr_xml_count(irr_xml_child(xml, "output"), "port")};
        IRR_REQUIRE(layer->name, "layer %td in the file has no name", layer - topology->layers + 1);
        IRR_REQUIRE(layer->type && *layer->type, "layer '%s' has no type", layer->name);
        IRR_ALLOCATED(layer->inputs =
                          IRR_NEW(region, irr_file_port, layer->input_count + layer->output_count));
        layer->outputs = layer->inputs + layer->input_count;
        key_count += layer->input_count + layer->output_count;
        layer++;
    }
    IRR_ALLOCATED(topology->keys = IRR_NEW(region, key, key_count));
    return IRR_OK;
}

static irr_status sort_keys(irr_topology *topology) {
    qsort(topology->keys, (size_t)topology->key_count, sizeof(key), compare_keys);
    for (int i = 1; i < topology->key_count; i++) {
        const key *a = &topology->keys[i - 1], *b = &topology->keys[i];
        if (compare_keys(a, b) != 0)
            continue;
        IRR_REQUIRE(a->owner != LAYER_KEY, "layers '%s' and '%s' have the same id %" PRId64,
                    ((irr_file_layer *)a->target)->name, ((irr_file_layer *)b->target)->name, a->id);
        return irr_layer_blame(((irr_file_port *)a->target)->layer,
                               irr_fail(IRR_ERROR_INVALID, "two ports have the id %" PRId64, a->id));
    }
    return IRR_OK;
}

irr_status irr_topology_layer(const irr_topology *topology, const irr_xml *element, const char *key_name,
                              irr_file_layer **layer) {
    int64_t id;
    IRR_TRY(irr_xml_int(element, key_name, &id));
    *layer = look_up(topology, LAYER_KEY, id);
    IRR_REQUIRE(*layer, "<%s> has %s=\"%" PRId64 "\", but no layer has that id", element->name, key_name, id);
    return IRR_OK;
}

irr_file_port *irr_topology_find_port(const irr_topology *topology, const irr_file_layer *layer,
                                      irr_side side, int64_t id) {
    return look_up(topology, owner_of(topology, layer, side), id);
}

irr_status irr_topology_port(const irr_topology *topology, const irr_xml *element, const char *layer_key,
                             const char *port_key, irr_side side, irr_file_port **port) {
    irr_file_layer *layer;
    int64_t id;
    IRR_TRY(irr_topology_layer(topology, element, layer_key, &layer));
    IRR_TRY(irr_xml_int(element, port_key, &id));
    *port = irr_topology_find_port(topology, layer, side, id);
    IRR_REQUIRE(*port, "<%s> has %s=\"%" PRId64 "\", but layer '%s' has no such %s port", element->name,
                port_key, id, layer->name, side == IRR_INPUT_SIDE ? "input" : "output");
    return IRR_OK;
}

static irr_status read_edge(const irr_topology *topology, const irr_xml *edge) {
    irr_file_port *from, *to;
    irr_status status = irr_topology_port(topology, edge, "to-layer", "to-port", IRR_INPUT_SIDE, &to);
    if (status != IRR_OK) {
        irr_error_prepend("dangling edge");
        return status;
    }
    status = irr_topology_port(topology, edge, "from-layer", "from-port", IRR_OUTPUT_SIDE, &from);
    if (status != IRR_OK) {
        irr_error_prepend("dangling edge");
        return irr_layer_blame(to->layer, status);
    }
    IRR_REQUIRE(!to->source || to->source == from, "layer '%s' has two edges into port %s", to->layer->name,
                irr_xml_text(to->xml, "id"));
    to->source = from;
    from->consumed = true;
    from->is_result |= irr_same_word(to->layer->type, "Result");
    return IRR_OK;
}

/* Appends the unsorted ancestors of `root`, then `root`. `path` has room for every layer. */
static irr_status sort_from(irr_file_layer *root, irr_file_layer **path, irr_file_layer ***sorted_end) {
    int depth = 0;
    if (root->mark == IRR_UNSEEN)
        path[depth++] = root;
    while (depth) {
        irr_file_layer *layer = path[depth - 1];
        layer->mark = IRR_ON_PATH;
        if (layer->visited_inputs == layer->input_count) {
            layer->mark = IRR_SORTED;
            *(*sorted_end)++ = path[--depth];
            continue;
        }
        const irr_file_port *source = layer->inputs[layer->visited_inputs++].source;
        if (!source || source->layer->mark == IRR_SORTED)
            continue;
        IRR_REQUIRE(source->layer->mark == IRR_UNSEEN,
                    "the edge from layer '%s' to layer '%s' closes a cycle", source->layer->name,
                    layer->name);
        path[depth++] = source->layer;
    }
    return IRR_OK;
}

static bool is_end(const irr_file_layer *layer) {
    for (int i = 0; i < layer->output_count; i++)
        if (layer->outputs[i].consumed)
            return false;
    return true;
}

static irr_status sort_layers(irr_topology *topology, irr_region *region) {
    irr_file_layer **path = IRR_NEW(region, irr_file_layer *, topology->layer_count);
    irr_file_layer **end = topology->sorted = IRR_NEW(region, irr_file_layer *, topology->layer_count);
    IRR_ALLOCATED(path && end);
    for (int i = 0; i < topology->layer_count; i++)
        if (is_end(&topology->layers[i]))
            IRR_TRY(sort_from(&topology->layers[i], path, &end));
    for (int i = 0; i < topology->layer_count; i++) /* what leads to no end leads to a cycle */
        IRR_TRY(sort_from(&topology->layers[i], path, &end));
    return IRR_OK;
}

irr_status irr_topology_read(const irr_xml *parent, irr_type precision, bool ports_by_id,
                             const irr_options *options, irr_region *region, irr_topology *topology) {
    *topology = (irr_topology){0};
    IRR_TRY(allocate(irr_xml_child(parent, "layers"), region, topology));
    IRR_REQUIRE(topology->layer_count, "<%s> has no layers", parent->name);
    precision = declared_precision(parent, precision);
    for (int i = 0; i < topology->layer_count; i++) {
        irr_file_layer *layer = &topology->layers[i];
        IRR_TRY(irr_layer_blame(layer, read_layer(topology, layer, precision, ports_by_id, options)));
    }
    IRR_TRY(sort_keys(topology));
    IRR_EACH_CHILD (edge, irr_xml_child(parent, "edges"), "edge")
        IRR_TRY(read_edge(topology, edge));
    return sort_layers(topology, region);
}
