#include "layers/control/boxed.h"
#include "layers/control/body.h"
#include "runtime/graph/box.h"
#include <string.h>

/* What a node's boxes point into, from one of its runs to the next. */
typedef struct contents {
    irr_region region;
    irr_budget budget, *request;
} contents;

static void empty(contents *self) {
    irr_region_free(&self->region);
    if (self->request)
        self->request->held -= self->budget.held;
}

static void forget(void *memory) {
    empty(memory);
    irr_free(memory);
}

typedef irr_status filler(const irr_call *call, contents *self);

static irr_status refill(const irr_call *call, filler *fill) {
    if (!*call->memory)
        IRR_ALLOCATED(*call->memory = irr_alloc_zeroed(sizeof(contents)));
    contents *self = *call->memory;
    irr_budget *request = &call->run->budget;
    empty(self);
    *self = (contents){.budget = {request->limit, request->plan_bytes, .expected = request->held},
                       .request = request};
    const irr_status status = fill(call, self);
    request->held += self->budget.held;
    return status;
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

/* The layer is folded, in a graph of its own whose constants are this run's tensors. */
static irr_status fold(const irr_call *call, contents *memory) {
    const irr_node *node = call->node;
    const boxed *self = node->params;
    irr_graph graph = {.region = &memory->region,
                       .context = node->graph->context,
                       .job = call->run->job,
                       .budget = &memory->budget};
    irr_value *inputs[IRR_MOST_BOXED_INPUTS];
    for (int port = 0; port < node->input_count; port++) {
        const irr_tensor tensor =
            self->inputs >> port & 1 ? *(const irr_tensor *)call->in[port] : irr_input_tensor(call, port);
        IRR_TRY(irr_graph_add_constant(&graph, node->in[port]->label, &tensor, &inputs[port]));
    }
    irr_node *layer;
    IRR_TRY(irr_graph_add(&graph, NULL, self->op, "", node->input_count, inputs, node->output_count, &layer));
    layer->opset = node->opset;
    layer->attribute_count = node->attribute_count;
    layer->attributes = node->attributes;
    layer->shares_attributes = true;
    IRR_TRY(irr_node_infer(layer));
    for (int port = 0; port < node->output_count; port++) {
        irr_tensor *box = call->out[port];
        *box = irr_value_tensor(layer->out[port]);
        IRR_TRY(irr_constant_data(layer->out[port], (const void **)&box->data));
    }
    return IRR_OK;
}

static irr_status run_boxed(const irr_call *call) {
    const irr_status status = refill(call, fold);
    const char *cause = status ? strstr(irr_last_error(), "): ") : NULL;
    if (cause && !strncmp(irr_last_error(), "layer ''", strlen("layer ''"))) /* the run names the real one */
        irr_error_set("%s", cause + strlen("): "));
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

static irr_status receive(const irr_call *call, contents *memory) {
    const irr_tensor *given = call->in[0];
    const irr_type type = *(const irr_type *)call->node->params;
    irr_tensor *box = call->out[0];
    IRR_TRY(irr_check_static(call->node->graph->context->options, type, given->rank, given->dims));
    *box = *given;
    if (given->type == type && given->layout == IRR_PLAIN)
        return IRR_OK;
    box->type = type;
    box->layout = IRR_PLAIN;
    IRR_TRY(irr_budget_take(&memory->budget, irr_tensor_bytes(box)));
    IRR_ALLOCATED(box->data = irr_region_alloc(&memory->region, irr_tensor_bytes(box), 1));
    return irr_tensor_copy(given, box);
}

static irr_status run_receive(const irr_call *call) {
    return refill(call, receive);
}

const irr_op irr_op_receive = {.type = "Receive",
                               .max_inputs = 1,
                               .params_size = sizeof(irr_type),
                               .infer = infer_receive,
                               .reference = run_receive,
                               .forget = forget};

static irr_status infer_unbox(irr_node *node) {
    irr_tensor like = {0};
    IRR_TRY(irr_attr_type(node, IRR_BOXED_TYPE, &like.type));
    return irr_declare_output(node->out[0], &like, true);
}

static irr_status run_unbox(const irr_call *call) {
    return irr_deliver_output(call, 0, call->in[0]);
}

const irr_op irr_op_unbox = {.type = "Unbox",
                             .max_inputs = 1,
                             .flags = IRR_OP_SIZED_AT_RUN_TIME,
                             .infer = infer_unbox,
                             .reference = run_unbox};
