/* Running a custom layer in the layouts that it accepts. The tensors that it sees lie in the work memory:
 * inputs, then outputs. */
#include "runtime/api/custom.h"
#include <string.h>

typedef struct custom_run {
    irr_run_info info; /* first, so that the two convert */
    const irr_call *call;
} custom_run;

void irr_run_parallel(const irr_run_info *run, int64_t count, double cycles, irr_task_fn *task,
                      void *argument) {
    if (count > 0)
        irr_parallel(((const custom_run *)run)->call, count, cycles, task, argument);
}

static int port_count(const irr_node *node) {
    return node->input_count + node->output_count;
}

static const irr_value *port_value(const irr_node *node, int port) {
    return port < node->input_count ? node->in[port] : node->out[port - node->input_count];
}

static void *port_data(const irr_call *call, int port) {
    const int inputs = call->node->input_count;
    return port < inputs ? (void *)call->in[port] : call->out[port - inputs];
}

static bool accepts(const irr_node *node, irr_layout layout) {
    const unsigned layouts = irr_custom_type(node)->layouts;
    if (layouts & IRR_ACCEPTS_BLOCKED && layout == irr_layout_blocked(irr_node_lanes(node)))
        return true;
    return (layouts ? layouts : IRR_ACCEPTS_PLAIN) >> layout & 1;
}

static bool is_laid_out(const irr_node *node, int port) {
    if (port < node->input_count)
        return port < 31 && node->in[port]->rank >= 3 && !(irr_custom_type(node)->plain_inputs >> port & 1);
    for (int k = 0; k < node->output_count; k++)
        if (node->out[k]->rank < 3)
            return false;
    return true;
}

static void zero_tail(const irr_tensor *tensor) {
    const int64_t block = irr_layout_block(tensor->layout), size = irr_type_size(tensor->type);
    const int64_t used = block > 1 ? tensor->dims[1] % block : 0;
    if (!used)
        return;
    const irr_strides strides = irr_layout_strides(tensor->layout, tensor->rank, tensor->dims, 0);
    char *tail = (char *)tensor->data + irr_channel_offset(&strides, tensor->dims[1]) * size;
    for (int64_t image = 0; image < tensor->dims[0]; image++)
        for (int64_t pixel = 0; pixel < strides.group; pixel += block)
            memset(tail + (image * strides.image + pixel) * size, 0, (block - used) * size);
}

static irr_status call_layer(const irr_call *call, const irr_tensor *tensors) {
    const irr_node *node = call->node;
    const irr_layer_type *type = irr_custom_type(node);
    const irr_tensor *outputs = tensors + node->input_count;
    if (type->flags & IRR_LAYER_IN_PLACE && outputs[0].data != tensors[0].data)
        IRR_TRY(irr_tensor_copy(&tensors[0], &outputs[0]));
    const custom_run run = {
        {node->params, type->user, node->input_count, node->output_count, tensors, outputs, call->scratch},
        call};
    irr_error_set("the run function failed");
    IRR_TRY(type->run(&run.info));
    for (int k = 0; k < node->output_count; k++)
        zero_tail(&outputs[k]);
    return IRR_OK;
}

/* ---- Reference: plain tensors are copied to and from the first layout that the layer accepts ---- */

static irr_tensor reference_tensor(const irr_node *node, int port) {
    irr_tensor tensor = irr_value_tensor(port_value(node, port));
    tensor.layout = IRR_PLAIN;
    while (is_laid_out(node, port) && !accepts(node, tensor.layout))
        tensor.layout++;
    return tensor;
}

static int64_t copy_bytes(const irr_tensor *tensor) {
    const int64_t bytes = tensor->layout == IRR_PLAIN ? 0 : irr_tensor_bytes(tensor);
    return bytes < 0 ? IRR_TOO_LARGE : irr_round_up(bytes, IRR_ALIGNMENT);
}

int64_t irr_custom_work_bytes(const irr_node *node, bool reference) {
    int64_t bytes = irr_round_up(port_count(node) * (int64_t)sizeof(irr_tensor), IRR_ALIGNMENT);
    for (int port = 0; reference && port < port_count(node); port++) {
        const irr_tensor tensor = reference_tensor(node, port);
        bytes = irr_size_add(bytes, copy_bytes(&tensor));
    }
    return bytes;
}

static irr_status exchange(const irr_call *call, int port, const irr_tensor *seen) {
    if (seen->layout == IRR_PLAIN)
        return IRR_OK;
    irr_tensor plain = *seen;
    plain.layout = IRR_PLAIN;
    plain.data = port_data(call, port);
    return port < call->node->input_count ? irr_tensor_copy(&plain, seen) : irr_tensor_copy(seen, &plain);
}

irr_status irr_custom_reference(const irr_call *call) {
    const irr_node *node = call->node;
    irr_tensor *tensors = call->work;
    char *copies = (char *)call->work + irr_custom_work_bytes(node, false);
    for (int port = 0; port < port_count(node); port++) {
        tensors[port] = reference_tensor(node, port);
        tensors[port].data = tensors[port].layout == IRR_PLAIN ? port_data(call, port) : copies;
        copies += copy_bytes(&tensors[port]);
    }
    for (int port = 0; port < node->input_count; port++)
        IRR_TRY(exchange(call, port, &tensors[port]));
    IRR_TRY(call_layer(call, tensors));
    for (int port = node->input_count; port < port_count(node); port++)
        IRR_TRY(exchange(call, port, &tensors[port]));
    return IRR_OK;
}

/* ---- In the plan's layouts ---- */

static irr_status prepare(irr_node *node) {
    node->scratch_bytes = *(const int64_t *)node->state;
    node->work_bytes = irr_custom_work_bytes(node, false);
    return IRR_OK;
}

static irr_status run(const irr_call *call) {
    irr_tensor *tensors = call->work;
    for (int port = 0; port < port_count(call->node); port++) {
        tensors[port] = irr_value_tensor(port_value(call->node, port));
        tensors[port].data = port_data(call, port);
    }
    return call_layer(call, tensors);
}

void irr_custom_offer(const irr_node *node, irr_offers *offers) {
    static const irr_impl impl = {.name = "custom", .prepare = prepare, .run = run};
    const bool outputs_laid_out = is_laid_out(node, node->input_count);
    irr_offer offer = {.impl = &impl, .in_place_inputs = irr_custom_type(node)->flags & IRR_LAYER_IN_PLACE};
    for (int port = 0; port < node->input_count; port++)
        offer.laid_out_inputs |= is_laid_out(node, port) ? 1U << port : 0;
    for (int port = 0; port < port_count(node); port++)
        offer.cost += irr_cycles(node, (irr_work){.bytes = irr_bytes(port_value(node, port))});
    for (irr_layout layout = IRR_PLAIN; layout <= IRR_BLOCKED_16; layout++) {
        if (!accepts(node, layout))
            continue;
        offer.input_layout = offer.laid_out_inputs ? layout : IRR_PLAIN;
        offer.output_layout = outputs_laid_out ? layout : IRR_PLAIN;
        irr_offer_add(offers, offer);
        if (!offer.laid_out_inputs && !outputs_laid_out)
            return;
    }
}
