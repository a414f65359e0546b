#include "parser/ir/preprocess.h"

#include "parser/common/idioms.h"

#include <inttypes.h>

static irr_status find_input(const irr_topology *topology, const irr_xml *section, irr_file_port **port) {
    const char *name = irr_xml_text(section, "reference-layer-name");
    bool named = name && *name;
    for (int i = 0; i < topology->layer_count; i++) {
        const irr_file_layer *layer = &topology->layers[i];
        *port = layer->outputs;
        if (layer->output_count && (*port)->value && (*port)->tensor.rank >= 2 &&
            (named ? irr_same_word(layer->name, name) : (*port)->tensor.rank == 4))
            return IRR_OK;
    }
    return irr_fail(IRR_ERROR_INVALID, "there is no input %s", named ? name : "of rank 4");
}

/* The <mean> elements by channel. `count` is how many there are. */
static irr_status find_means(const irr_xml *section, int channels, const irr_xml **means, int *count) {
    int64_t place = 0;
    IRR_EACH_CHILD (channel, section, "channel") {
        int64_t id = place++;
        IRR_TRY(irr_xml_optional_int(channel, "id", &id));
        IRR_REQUIRE(id >= 0 && id < channels && !means[id], "channel %" PRId64 " is out of range or repeated",
                    id);
        means[id] = irr_xml_child(channel, "mean");
        *count += means[id] != NULL;
    }
    return IRR_OK;
}

/* A constant that broadcasts over one channel of the input. */
static irr_status read_mean(irr_weights *weights, const irr_xml *mean, const irr_tensor *input,
                            irr_type precision, irr_tensor *tensor) {
    *tensor = (irr_tensor){.type = IRR_F32, .rank = input->rank};
    bool plane = !irr_xml_text(mean, "value");
    for (int i = 0; i < input->rank; i++) {
        tensor->dims[i] = plane && i >= 2 ? input->dims[i] : 1;
        IRR_REQUIRE(tensor->dims[i] != IRR_DYNAMIC, "a mean plane needs an input of static size");
    }
    if (plane) {
        tensor->type = precision;
        return irr_weights_read(weights, mean, "pre-process", tensor);
    }
    IRR_TRY(irr_weights_allocate(weights, sizeof(float), &tensor->data));
    irr_node attributes = irr_xml_as_node(mean);
    return irr_attr_float(&attributes, "value", tensor->data);
}

static irr_status subtract_means(irr_weights *weights, const irr_xml *section, irr_file_port *port,
                                 irr_region *scratch) {
    int channels = irr_xml_count(section, "channel"), count = 0;
    const irr_xml **means = IRR_NEW(scratch, const irr_xml *, channels);
    irr_value **parts = IRR_NEW(scratch, irr_value *, channels);
    IRR_ALLOCATED(means && parts);
    IRR_TRY(find_means(section, channels, means, &count));
    if (!count)
        return IRR_OK;
    IRR_REQUIRE(count == channels && count == port->tensor.dims[1],
                "there are %d means for the %" PRId64 " channels of input '%s'", count, port->tensor.dims[1],
                port->layer->name);
    irr_node attributes = irr_xml_as_node(section);
    irr_type precision = IRR_F32;
    IRR_TRY(irr_attr_type(&attributes, "mean-precision", &precision));
    irr_emitter emitter = irr_file_emitter(weights->network, weights->network->graph, port->layer->name);
    for (int i = 0; i < channels && emitter.status == IRR_OK; i++) {
        IRR_REQUIRE(!irr_xml_text(means[i], "value") == !irr_xml_text(means[0], "value"),
                    "some means are numbers and others planes");
        irr_tensor tensor;
        IRR_TRY(read_mean(weights, means[i], &port->tensor, precision, &tensor));
        parts[i] = irr_emit_as(&emitter, irr_emit_constant(&emitter, &tensor), IRR_F32);
    }
    irr_value *mean = irr_emit(&emitter, "Concat-1", channels, parts, "axis=1");
    irr_value *centred =
        irr_emit_binary(&emitter, "Subtract", irr_emit_as(&emitter, port->value, IRR_F32), mean);
    port->value = irr_emit_declare(centred, IRR_F32, port->tensor.rank, port->tensor.dims);
    return emitter.status;
}

/* The CPU plugin of these versions ignored a scale, a later one divided by it, and the VPU's multiplied. */
static void note_scales(const irr_xml *section, irr_network *network) {
    IRR_EACH_CHILD (channel, section, "channel") {
        const irr_xml *element = irr_xml_child(channel, "scale");
        if (!element)
            continue;
        float scale = 1;
        irr_node attributes = irr_xml_as_node(element);
        if (irr_attr_float(&attributes, "value", &scale) != IRR_OK || scale != 1)
            network->warning =
                "the <scale> in <pre-process> has no effect, as on the CPU plugin of this IR version";
    }
}

irr_status irr_read_preprocess(const irr_xml *root, const irr_topology *topology, irr_weights *weights,
                               irr_region *scratch) {
    const irr_xml *section = irr_xml_child(root, "pre-process");
    if (!irr_xml_child(section, "channel"))
        return IRR_OK;
    note_scales(section, weights->network);
    irr_file_port *port;
    irr_status status = find_input(topology, section, &port);
    if (status == IRR_OK)
        status = subtract_means(weights, section, port, scratch);
    if (status != IRR_OK)
        irr_error_prepend("<pre-process>");
    return status;
}
