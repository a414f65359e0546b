#include "runtime/api/bindings.h"
#include "runtime/graph/box.h"
#include <string.h>

irr_status irr_check_binding(const irr_tensor *tensor, const irr_tensor *declared) {
    IRR_TRY(irr_tensor_check(tensor));
    if (irr_type_is_narrow(tensor->type))
        return irr_fail(IRR_ERROR_ARGUMENT, "type %s is for constants only", irr_type_name(tensor->type));
    bool fits = declared->rank == IRR_DYNAMIC || declared->rank == tensor->rank;
    for (int i = 0; fits && i < declared->rank; i++)
        fits = declared->dims[i] == IRR_DYNAMIC || declared->dims[i] == tensor->dims[i];
    if (fits)
        return IRR_OK;
    return irr_fail(IRR_ERROR_ARGUMENT, "the network has shape %s, but the tensor has %s",
                    irr_dims_text(declared->rank, declared->dims).text,
                    irr_dims_text(tensor->rank, tensor->dims).text);
}

/* Converters fold arithmetic on shapes within these bounds, so results beyond them can be wrong. */
static irr_status check_bounds(const irr_tensor *tensor, const irr_port_info *port) {
    for (int i = 0; i < port->tensor.rank; i++) {
        const int64_t size = tensor->dims[i], least = port->min_dims[i], most = port->max_dims[i];
        if (size < least || (most && size > most))
            return irr_fail(IRR_ERROR_ARGUMENT,
                            "axis %d of %s must be at %s %lld, as the network declares; setting the input's "
                            "shape lifts that bound",
                            i, irr_dims_text(tensor->rank, tensor->dims).text,
                            size < least ? "least" : "most", (long long)(size < least ? least : most));
    }
    return IRR_OK;
}

static irr_status name_port(const char *kind, const irr_port_info *port, irr_status status) {
    if (status)
        irr_error_prepend("%s '%.200s'", kind, port->name);
    return status;
}

static irr_status blame_port(const irr_request *request, const char *kind, const irr_port_info *port,
                             irr_status status) {
    return irr_network_blame(request->plan->context.network, name_port(kind, port, status));
}

/* The next run would overwrite or free the request's own memory while reading it. */
static irr_status copy_if_own(irr_request *request, irr_buffer *copy, irr_tensor *tensor) {
    const bool own = irr_runner_owns(request->runner, tensor->data);
    irr_buffer_trim(copy, own ? irr_tensor_bytes(tensor) : 0);
    if (!own)
        return IRR_OK;
    IRR_TRY(irr_buffer_reserve(copy, &request->run.budget, irr_tensor_bytes(tensor), 0));
    tensor->data = memcpy(copy->data, tensor->data, (size_t)irr_tensor_bytes(tensor));
    return IRR_OK;
}

irr_status irr_bind_input(irr_request *request, int index, const irr_tensor *tensor) {
    const irr_port_info *port = irr_plan_input(request->plan, index);
    if (!port)
        return irr_fail(IRR_ERROR_ARGUMENT, "there is no input %d: the network has %d", index,
                        request->plan->input_count);
    IRR_TRY(blame_port(request, "input", port, irr_check_binding(tensor, &port->tensor)));
    IRR_TRY(blame_port(request, "input", port, check_bounds(tensor, port)));
    irr_tensor bound = *tensor;
    IRR_TRY(copy_if_own(request, &request->fed_back[index], &bound));
    request->inputs[index] = bound;
    request->bindings_checked = false;
    return IRR_OK;
}

irr_status irr_bind_output(irr_request *request, int index, const irr_tensor *tensor) {
    const irr_port_info *port = irr_plan_output(request->plan, index);
    if (!port)
        return irr_fail(IRR_ERROR_ARGUMENT, "there is no output %d: the network has %d", index,
                        request->plan->output_count);
    const irr_tensor any_shape = {.rank = IRR_DYNAMIC};
    if (tensor)
        IRR_TRY(blame_port(request, "output", port, irr_check_binding(tensor, &any_shape)));
    if (tensor && irr_runner_owns(request->runner, tensor->data))
        return blame_port(request, "output", port,
                          irr_fail(IRR_ERROR_ARGUMENT, "the tensor's memory is the request's own"));
    request->bindings_checked = false;
    request->bound_outputs[index] = tensor ? *tensor : (irr_tensor){0};
    if (tensor && !tensor->data) /* empty, but bound */
        request->bound_outputs[index].data = request;
    return IRR_OK;
}

static bool overlaps_any(const irr_tensor *tensor, const irr_tensor *others, int count) {
    const uintptr_t begin = (uintptr_t)tensor->data, end = begin + (uintptr_t)irr_tensor_bytes(tensor);
    for (const irr_tensor *other = others; begin < end && other < others + count; other++) {
        const uintptr_t first = (uintptr_t)other->data;
        const int64_t bytes = first && first < end ? irr_tensor_bytes(other) : 0;
        if (bytes && begin < first + (uintptr_t)bytes)
            return true;
    }
    return false;
}

/* Not done while binding, since swapping two buffers passes through an overlap. */
irr_status irr_check_bindings(const irr_request *request) {
    const irr_plan *plan = request->plan;
    for (int i = 0; i < plan->input_count; i++)
        if (request->inputs[i].rank == IRR_DYNAMIC)
            return blame_port(request, "input", &plan->inputs[i],
                              irr_fail(IRR_ERROR_ARGUMENT, "nothing is bound to it"));
    for (int i = 0; i < plan->output_count; i++) {
        const irr_tensor *output = &request->bound_outputs[i];
        if (output->data && (overlaps_any(output, request->inputs, plan->input_count) ||
                             overlaps_any(output, request->bound_outputs, i)))
            return blame_port(request, "output", &plan->outputs[i],
                              irr_fail(IRR_ERROR_ARGUMENT, "its memory overlaps other bound memory"));
    }
    return IRR_OK;
}

/* In every run, since the caller may have changed the memory. */
static irr_status check_input_values(const irr_request *request, int index) {
    const irr_plan *plan = request->plan;
    const irr_value *input = plan->program->source.graph->inputs[index]->out[0];
    const irr_type type = plan->inputs[index].tensor.type;
    if (type != IRR_F64)
        return irr_check_values(&request->inputs[index], irr_type_computed(type));
    return irr_input_keeps_f64(input, IRR_F64, plan->context.dialect)
               ? IRR_OK
               : irr_check_whole_parts(&request->inputs[index]);
}

/* Whether the run leaves this output in its own type, to be checked and copied to the bound memory. */
static bool is_copied(const irr_request *request, int index) {
    const irr_tensor *bound = &request->bound_outputs[index];
    const irr_type offered = request->plan->outputs[index].tensor.type;
    return bound->data && bound->type != offered && !irr_type_holds(bound->type, offered);
}

irr_status irr_run_bound(irr_request *request) {
    const irr_plan *plan = request->plan;
    for (int i = 0; i < plan->input_count; i++) {
        IRR_TRY(name_port("input", &plan->inputs[i], check_input_values(request, i)));
        const bool boxed = irr_attr_text(plan->program->source.graph->inputs[i], IRR_BOXED_ATTRIBUTE);
        request->passed[i] = boxed ? irr_box_of(&request->inputs[i]) : request->inputs[i];
    }
    for (int i = 0; i < plan->output_count; i++)
        request->outputs[i] = is_copied(request, i) ? (irr_tensor){0} : request->bound_outputs[i];
    IRR_TRY(irr_runner_run(request->runner, &request->run, request->passed, request->outputs));
    for (int i = 0; i < plan->output_count; i++)
        if (is_copied(request, i)) {
            IRR_TRY(name_port("output", &plan->outputs[i],
                              irr_tensor_copy(&request->outputs[i], &request->bound_outputs[i])));
            request->outputs[i] = request->bound_outputs[i];
        }
    return IRR_OK;
}
