/* irrun info: describes a network, even one that cannot run, and its plan. */
#include "cli/commands.h"
#include "cli/input/model.h"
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
        printf("%-8s%s: %s %s\n", title, printable(port->name).text, irr_type_name(port->tensor.type),
               shape_text(&port->tensor).text);
}

static void print_description(const arguments *args, const description *self) {
    printf("%s: IR version %d\n", printable(args->network).text, irr_network_ir_version(self->network));
    print_ports(self, "input", get_input);
    print_ports(self, "output", get_output);
    if (self->weights_missing)
        puts("missing the .bin file of weights (-w names another; --random-weights needs none)");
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
    for (int i = 0; (port = get(self, i)); i++)
        json_array_append_new(list, to_json_port(port->name, &port->tensor));
    return list;
}

static json_t *description_to_json(const description *self) {
    json_t *missing = json_array();
    const char *type;
    for (int i = 0; (type = irr_network_missing_type(self->network, i)); i++)
        json_array_append_new(missing, to_json_text(type));
    json_t *object =
        json_pack("{si so so so sb}", "ir_version", irr_network_ir_version(self->network), "inputs",
                  ports_to_json(self, get_input), "outputs", ports_to_json(self, get_output), "missing_types",
                  missing, "missing_weights", self->weights_missing);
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
        print_json(description_to_json(&self));
    else if (!args->dot)
        print_description(args, &self);
    else if (planned)
        print_dot(self.report);
    irr_report_free(self.report);
    irr_plan_free(self.plan);
    irr_network_free(self.network);
    return planned;
}

const command info_command = {"info", "NET.xml [--plan] [--dot] [--json]",
                              "Lists the inputs, the outputs and anything missing, or the plan for this CPU.",
                              "  irrun info net.xml --plan\n"
                              "  irrun info net.xml --shape 1,3,480,640\n"
                              "  irrun info net.xml --dot | dot -Tsvg > plan.svg\n",
                              perform_info};
