#include "layers/control/boxed.h"
#include "layers/control/body.h"
#include "runtime/compile/selection.h"
#include "runtime/graph/box.h"
#include "runtime/graph/constant.h"
#include <string.h>

/* Smaller results do not repay the choice of a kernel. */
enum { LEAST_TUNED = 256, STACK_BYTES = 8 << 10 };

/* What a node's boxes point into, from one of its runs to the next. */
static irr_status reserve(const irr_call *call, int64_t bytes, void **data) {
    if (!*call->memory)
        IRR_ALLOCATED(*call->memory = irr_alloc_zeroed(sizeof(irr_buffer)));
    irr_buffer *buffer = *call->memory;
    irr_buffer_trim(buffer, bytes);
    IRR_TRY(irr_buffer_reserve(buffer, &call->run->budget, irr_round_up(bytes, 1024), 0));
    *data = buffer->data;
    return IRR_OK;
}

static void forget(void *memory) {
    irr_buffer_free(memory);
    irr_free(memory);
}

/* ---- Any layer ---- */

typedef struct boxed {
    const irr_op *op;
    int64_t inputs;
} boxed;

static irr_status infer_boxed(irr_node *node) {
    boxed *self = node->params;
    self->op = node->graph->context->dialect->find(irr_attr_text(node, IRR_BOXED_TYPE));
    for (int port = 0; port < node->output_count; port++)
        IRR_TRY(irr_declare_box(node->out[port]));
    return irr_attr_int(node, IRR_BOXED_INPUTS, &self->inputs);
}

/* A shape rule that reads only shapes has given its outputs data already. */
static irr_status compute(const irr_call *call, irr_node *layer) {
    int64_t bytes = 0;
    char *next;
    for (int port = 0; port < layer->output_count; port++)
        bytes = irr_size_add(bytes, irr_round_up(irr_bytes(layer->out[port]), IRR_ALIGNMENT));
    IRR_TRY(reserve(call, bytes, (void **)&next));
    for (int port = 0; port < layer->output_count; port++) {
        irr_value *value = layer->out[port];
        irr_tensor *box = call->out[port];
        *box = irr_value_tensor(value);
        if (value->data)
            memcpy(next, value->data, (size_t)irr_bytes(value));
        value->data = box->data = next;
        next += irr_round_up(irr_bytes(value), IRR_ALIGNMENT);
    }
    if (layer->op == &irr_op_constant)
        return IRR_OK;
    if (irr_count(layer->out[0]) >= LEAST_TUNED)
        IRR_TRY(irr_select_alone(layer));
    return irr_constant_fold(layer);
}

/* The layer is folded, in a graph of its own whose constants are this run's tensors. */
static irr_status fold(const irr_call *call, irr_graph *graph) {
    const irr_node *node = call->node;
    const boxed *self = node->params;
    irr_value *inputs[IRR_MOST_BOXED_INPUTS];
    for (int port = 0; port < node->input_count; port++) {
        const irr_tensor tensor =
            self->inputs >> port & 1 ? *(const irr_tensor *)call->in[port] : irr_input_tensor(call, port);
        IRR_TRY(irr_graph_add_constant(graph, node->in[port]->label, &tensor, &inputs[port]));
    }
    irr_node *layer;
    IRR_TRY(irr_graph_add(graph, NULL, self->op, "", node->input_count, inputs, node->output_count, &layer));
    layer->opset = node->opset;
    layer->attribute_count = node->attribute_count;
    layer->attributes = node->attributes;
    layer->shares_attributes = true;
    const irr_status status = irr_node_infer(layer);
    const char *cause = status ? strstr(irr_last_error(), "): ") : NULL;
    if (cause) /* without the name of the copy; the run adds that of the layer */
        irr_error_set("%s", cause + strlen("): "));
    return status ? status : compute(call, layer);
}

static irr_status run_boxed(const irr_call *call) {
    _Alignas(IRR_ALIGNMENT) char stack[STACK_BYTES];
    irr_budget budget = call->run->budget;
    irr_region region = {.next = stack, .end = stack + sizeof stack};
    irr_graph graph = {
        .region = &region, .context = call->node->graph->context, .job = call->run->job, .budget = &budget};
    const irr_status status = fold(call, &graph);
    irr_region_free(&region);
    return status;
}

const irr_op irr_op_boxed = {.type = "Boxed",
                             .max_inputs = IRR_MOST_BOXED_INPUTS,
                             .max_outputs = IRR_MANY,
                             .params_size = sizeof(boxed),
                             .infer = infer_boxed,
                             .reference = run_boxed,
                             .forget = forget};

/* ---- Into and out of boxes ---- */

static irr_status infer_receive(irr_node *node) {
    IRR_TRY(irr_attr_type(node, IRR_BOXED_TYPE, node->params));
    return irr_declare_box(node->out[0]);
}

static irr_status run_receive(const irr_call *call) {
    const irr_tensor *given = call->in[0];
    const irr_type type = *(const irr_type *)call->node->params;
    irr_tensor *box = call->out[0];
    IRR_TRY(irr_check_static(call->node->graph->context->options, type, given->rank, given->dims));
    *box = *given;
    if (given->type == type && given->layout == IRR_PLAIN)
        return IRR_OK;
    box->type = type;
    box->layout = IRR_PLAIN;
    IRR_TRY(reserve(call, irr_tensor_bytes(box), &box->data));
    return irr_tensor_copy(given, box);
}

const irr_op irr_op_receive = {.type = "Receive",
                               .max_inputs = 1,
                               .params_size = sizeof(irr_type),
                               .infer = infer_receive,
                               .reference = run_receive,
                               .forget = forget};

static irr_status infer_unbox(irr_node *node) {
    node->out[0]->sized_at_run_time = true;
    return IRR_OK;
}

static irr_status run_unbox(const irr_call *call) {
    const irr_tensor *contents = call->in[0];
    void *data;
    IRR_TRY(irr_call_retype(call, 0, contents, &data));
    if (contents->data)
        memcpy(data, contents->data, (size_t)irr_tensor_bytes(contents));
    return IRR_OK;
}

const irr_op irr_op_unbox = {.type = "Unbox",
                             .max_inputs = 1,
                             .flags = IRR_OP_SIZED_AT_RUN_TIME,
                             .infer = infer_unbox,
                             .reference = run_unbox};
