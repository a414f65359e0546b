/* ReadValue and Assign: tensors that a request keeps from one run to the next. */
#include "layers/control/state.h"
#include "runtime/run/variables.h"
#include <string.h>

static irr_status read_name(const irr_node *node, irr_variable *variable) {
    variable->name = irr_attr_text(node, "variable_id");
    return irr_attr_require(node, "variable_id");
}

/* Reads a shape such as "1,?,2..8" into `declared`, and into `least` with each axis at its least size. */
static irr_status parse_shape(const char *text, irr_tensor *declared, irr_tensor *least) {
    const char *next = text + strspn(text, "[ ");
    if (strncmp(next, "...", 3) == 0) {
        declared->rank = IRR_DYNAMIC;
        least->rank = 1;
        return IRR_OK;
    }
    for (declared->rank = 0; *next && *next != ']';) {
        IRR_REQUIRE(least->rank < IRR_MAX_RANK, "variable_shape \"%s\" has too many axes", text);
        int64_t size = -1;
        const char *end = strchr("?.", *next) ? next : irr_parse_int(next, &size);
        IRR_REQUIRE(end && size >= -1, "variable_shape \"%s\" is not a shape", text);
        const size_t range = strspn(end, "?.0123456789");
        declared->dims[declared->rank++] = range ? IRR_DYNAMIC : size;
        least->dims[least->rank++] = irr_max(size, 0);
        next = end + range + strspn(end + range, ", ");
    }
    return IRR_OK;
}

void irr_read_variable_declaration(const irr_node *node, irr_tensor *declared) {
    const char *shape = irr_attr_text(node, "variable_shape"), *type = irr_attr_text(node, "variable_type");
    irr_tensor parsed = *declared;
    if (shape && parse_shape(shape, &parsed, &(irr_tensor){0}) == IRR_OK && parsed.rank != IRR_DYNAMIC)
        *declared = parsed;
    if (type)
        irr_type_parse(type, &declared->type);
}

irr_status irr_variable_plan(irr_node *node, irr_variable *variable) {
    irr_tensor *initial = &variable->initial, declared = {0};
    const char *shape = irr_attr_text(node, "variable_shape");
    IRR_TRY(read_name(node, variable));
    if (shape)
        IRR_TRY(parse_shape(shape, &declared, initial));
    variable->varies = irr_tensor_count(&declared) < 0;
    if (node->body_count && irr_attr_text(node, IRR_LAZY_ATTRIBUTE))
        return irr_body_plan_create(node, node->bodies, &variable->body);
    if (node->input_count) {
        *initial = irr_value_tensor(node->in[0]);
        return IRR_OK;
    }
    IRR_REQUIRE(shape, "it has no input, and no attribute variable_shape"); /* empty for a scalar */
    IRR_TRY(irr_attr_type(node, "variable_type", &initial->type));
    initial->type = irr_type_computed(initial->type);
    return IRR_OK;
}

irr_status irr_variable_start(const irr_call *call, const irr_variable *variable,
                              irr_status (*take)(const irr_call *call, const irr_tensor *initial)) {
    if (!variable->body.program) {
        irr_tensor initial = variable->initial;
        initial.data = call->node->input_count ? (void *)call->in[0] : NULL;
        return take(call, &initial);
    }
    irr_body_runner runner = {0};
    irr_status status = irr_body_enter(&runner, call, call->node->bodies, &variable->body);
    if (!status)
        status = irr_body_run(&runner, call, call->node->bodies);
    if (!status)
        status = take(call, runner.outputs);
    irr_body_runner_release(&runner);
    return status;
}

static irr_status infer_read(irr_node *node) {
    irr_variable *self = node->params;
    const irr_body_plan *body = &self->body;
    IRR_TRY(irr_variable_plan(node, self));
    if (body->program)
        IRR_TRY(irr_program_infer(body->program, node->graph->budget, body->inputs, body->outputs, NULL));
    const irr_tensor *initial = body->program ? body->outputs : &self->initial;
    return irr_declare_output(node->out[0], initial, self->varies || initial->rank == IRR_DYNAMIC);
}

static irr_status deliver(const irr_call *call, const irr_tensor *tensor) {
    return irr_deliver_output(call, 0, tensor);
}

static irr_status run_read(const irr_call *call) {
    const irr_variable *self = call->node->params;
    const irr_tensor *stored = irr_variable_read(call->run, self->name);
    if (!stored)
        return irr_variable_start(call, self, deliver);
    const irr_status status = deliver(call, stored);
    if (status != IRR_OK)
        irr_error_prepend("variable '%s'", self->name);
    return status;
}

static irr_status infer_assign(irr_node *node) {
    const irr_value *value = node->in[0];
    IRR_TRY(read_name(node, node->params));
    return node->output_count ? irr_value_set(node->out[0], value->type, value->rank, value->dims) : IRR_OK;
}

static irr_status run_assign(const irr_call *call) {
    const irr_tensor value = irr_input_tensor(call, 0);
    IRR_TRY(
        irr_variable_write(call->run, ((const irr_variable *)call->node->params)->name, &value, value.type));
    return call->node->output_count ? irr_deliver_output(call, 0, &value) : IRR_OK;
}

const irr_op irr_state_ops[] = {
    {.type = "ReadValue",
     .max_inputs = 1,
     .params_size = sizeof(irr_variable),
     .flags = IRR_OP_STATEFUL | IRR_OP_SIZED_AT_RUN_TIME,
     .infer = infer_read,
     .reference = run_read},
    {.type = "Assign",
     .min_inputs = 1,
     .max_inputs = 1,
     .min_outputs = -1, /* older files give it none */
     .params_size = sizeof(irr_variable),
     .flags = IRR_OP_STATEFUL,
     .infer = infer_assign,
     .reference = run_assign},
    {0},
};

const irr_op irr_op_lazy_read = {.type = "LazyReadValue",
                                 .max_inputs = IRR_MANY,
                                 .params_size = sizeof(irr_variable),
                                 .flags = IRR_OP_STATEFUL | IRR_OP_SIZED_AT_RUN_TIME,
                                 .infer = infer_read,
                                 .reference = run_read};
