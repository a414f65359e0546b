/* irrun info: describes a network, even one that cannot run, and its plan. */
#include "cli/commands.h"
#include "cli/input/model.h"
#include "cli/input/settings.h"
#include "cli/output/dot.h"
#include "cli/output/nodes.h"

typedef struct description {
    irr_network *network;
    bool weights_missing;
    irr_plan *plan; /* NULL unless it is needed and can be made */
    irr_report *report;
} description;

typedef const irr_port_info *port_getter(const description *self, int index);

static const irr_port_info *get_input(const description *self, int index) {
    return irr_network_input(self->network, index);
}

static const irr_port_info *get_output(const description *self, int index) {
    return self->plan ? irr_plan_output(self->plan, index) : irr_network_output(self->network, index);
}

static bool make_inputs_static(irr_network *network) {
    for (int i = 0; i < irr_network_input_count(network); i++) {
        irr_tensor shape;
        if (!model_static_shape(irr_network_input(network, i), &shape) ||
            !model_fix_shape(network, i, &shape))
            return false;
    }
    return true;
}

/* Only a plan knows the output shapes that follow from new input shapes. */
static bool plan_if_needed(const arguments *args, description *self) {
    bool shown = args->plan || args->dot;
    bool reshaped = (args->batch || args->shapes.count) && !irr_network_missing_type(self->network, 0);
    if (!shown && !reshaped)
        return true;
    return (!shown || make_inputs_static(self->network)) &&
           succeeded(irr_plan_create(self->network, args->options, &self->plan)) &&
           (!shown || succeeded(irr_plan_report(self->plan, &self->report)));
}

static void print_ports(const description *self, const char *title, port_getter *get) {
    const irr_port_info *port;
    for (int i = 0; (port = get(self, i)); i++)
        printf("%-8s%s: %s %s%s%s\n", title, printable(port->name).text, irr_type_name(port->tensor.type),
               shape_text(&port->tensor).text, port->declared_layout ? ", layout " : "",
               printable(port->declared_layout ? port->declared_layout : "").text);
}

static void print_metadata(const arguments *args) {
    enum { LABELS_SHOWN = 5 };
    const char *key;
    for (int i = 0; (key = irr_vision_key(i)); i++)
        if (irr_vision_get(*args->vision, key))
            printf("setting %s: %s\n", key, printable(irr_vision_get(*args->vision, key)).text);
    const irr_vision_info *known = settings_of(args);
    if (known->label_count == 0)
        return;
    printf("labels  %d:", known->label_count);
    for (int i = 0; i < known->label_count && i < LABELS_SHOWN; i++)
        printf("%s %s", i ? "," : "", printable(known->labels[i]).text);
    puts(known->label_count > LABELS_SHOWN ? ", ..." : "");
}

static void print_description(const arguments *args, const description *self) {
    const int version = irr_network_ir_version(self->network);
    if (version)
        printf("%s: IR version %d\n", printable(args->network).text, version);
    else
        printf("%s: ONNX opset %s\n", printable(args->network).text,
               irr_network_metadata(self->network, "onnx/opset"));
    print_ports(self, "input", get_input);
    print_ports(self, "output", get_output);
    print_metadata(args);
    if (self->weights_missing)
        printf("missing the %s of weights (-w names another; --random-weights needs none)\n",
               version ? ".bin file" : "external file");
    const char *type;
    for (int i = 0; (type = irr_network_missing_type(self->network, i)); i++)
        printf("missing support for layer type %s\n", printable(type).text);
    if (self->report) {
        printf("\nplan for %s\n", irr_plan_isa(self->plan));
        print_node_table(self->report, NULL);
    }
}

static json_t *ports_to_json(const description *self, port_getter *get) {
    json_t *list = json_array();
    const irr_port_info *port;
    for (int i = 0; (port = get(self, i)); i++) {
        json_t *entry = to_json_port(port->name, &port->tensor);
        if (port->declared_layout)
            json_object_set_new(entry, "layout", to_json_text(port->declared_layout));
        json_array_append_new(list, entry);
    }
    return list;
}

static void add_metadata(const arguments *args, json_t *object) {
    json_t *settings = json_object(), *labels = json_array();
    const char *key;
    for (int i = 0; (key = irr_vision_key(i)); i++)
        if (irr_vision_get(*args->vision, key))
            json_object_set_new(settings, key, to_json_text(irr_vision_get(*args->vision, key)));
    for (int i = 0; i < settings_of(args)->label_count; i++)
        json_array_append_new(labels, to_json_text(settings_of(args)->labels[i]));
    if (json_array_size(labels))
        json_object_set(settings, "labels", labels);
    if (json_object_size(settings))
        json_object_set(object, "metadata", settings);
    json_decref(labels);
    json_decref(settings);
}

static json_t *description_to_json(const arguments *args, const description *self) {
    json_t *missing = json_array();
    const char *type;
    for (int i = 0; (type = irr_network_missing_type(self->network, i)); i++)
        json_array_append_new(missing, to_json_text(type));
    json_t *object =
        json_pack("{si so so so sb}", "ir_version", irr_network_ir_version(self->network), "inputs",
                  ports_to_json(self, get_input), "outputs", ports_to_json(self, get_output), "missing_types",
                  missing, "missing_weights", self->weights_missing);
    add_metadata(args, object);
    if (self->report)
        json_object_update_new(object, json_pack("{ss sI so}", "isa", irr_plan_isa(self->plan), "arena_bytes",
                                                 (json_int_t)irr_report_arena_bytes(self->report), "nodes",
                                                 nodes_to_json(self->report, NULL)));
    return object;
}

static bool perform_info(const arguments *args) {
    description self = {0};
    self.network = model_read(args, &self.weights_missing);
    if (!self.network)
        return false;
    bool planned = plan_if_needed(args, &self);
    if (args->json)
        print_json(description_to_json(args, &self));
    else if (!args->dot)
        print_description(args, &self);
    else if (planned)
        print_dot(self.report);
    irr_report_free(self.report);
    irr_plan_free(self.plan);
    irr_network_free(self.network);
    return planned;
}

const command info_command = {
    "info", "NET.xml [--plan] [--dot] [--json]",
    "Lists the inputs, outputs, metadata and anything missing, or the plan for this CPU.",
    "  irrun info net.xml --plan\n"
    "  irrun info net.xml --shape 1,3,480,640\n"
    "  irrun info net.xml --dot | dot -Tsvg > plan.svg\n",
    perform_info};
