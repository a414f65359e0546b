#include "runtime/cpu.h"
#include "runtime/plan.h"
#include "runtime/variables.h"
#include <string.h>

static irr_status equip(irr_request *request) {
    const irr_plan *plan = request->plan;
    IRR_ALLOCATED(request->inputs = IRR_NEW(&request->region, irr_tensor, plan->input_count));
    IRR_ALLOCATED(request->bound_outputs = IRR_NEW(&request->region, irr_tensor, plan->output_count));
    IRR_ALLOCATED(request->outputs = IRR_NEW(&request->region, irr_tensor, plan->output_count));
    for (int i = 0; i < plan->input_count; i++)
        request->inputs[i].rank = IRR_DYNAMIC;
    IRR_TRY(irr_runner_create(plan->program, &request->runner));
    return plan->compiled ? irr_runner_prepare(request->runner, NULL, plan->compiled->inputs, NULL) : IRR_OK;
}

irr_status irr_request_create(const irr_plan *plan, irr_request **request) {
    if (request)
        *request = NULL;
    if (!plan || !request)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_request_create: NULL argument");
    irr_request *created = irr_alloc_zeroed(sizeof *created);
    IRR_ALLOCATED(created);
    created->plan = (irr_plan *)plan;
    atomic_fetch_add(&created->plan->references, 1);
    const irr_status status = irr_network_blame(plan->context.network, equip(created));
    if (status)
        irr_request_free(created);
    else
        *request = created;
    return status;
}

void irr_request_free(irr_request *request) {
    if (!request)
        return;
    irr_background_stop(request);
    irr_variables_clear(&request->run);
    irr_runner_free(request->runner);
    irr_region_free(&request->region);
    irr_plan_free(request->plan);
    irr_free(request);
}

irr_status irr_request_check_idle(const irr_request *request) {
    if (!request)
        return irr_fail(IRR_ERROR_ARGUMENT, "the request is NULL");
    return irr_background_busy(request->background) ? irr_fail(IRR_ERROR_BUSY, "the request is still running")
                                                    : IRR_OK;
}

static irr_status check_binding(const irr_tensor *tensor, const irr_tensor *declared) {
    IRR_TRY(irr_tensor_check(tensor));
    if (irr_type_bits(tensor->type) < 8)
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

static irr_status blame_port(const irr_request *request, const char *kind, const irr_port_info *port,
                             irr_status status) {
    if (status)
        irr_error_prepend("%s '%.200s'", kind, port->name);
    return irr_network_blame(request->plan->context.network, status);
}

irr_status irr_request_set_input(irr_request *request, int index, const irr_tensor *tensor) {
    IRR_TRY(irr_request_check_idle(request));
    const irr_port_info *port = irr_plan_input(request->plan, index);
    if (!port)
        return irr_fail(IRR_ERROR_ARGUMENT, "there is no input %d: the network has %d", index,
                        request->plan->input_count);
    IRR_TRY(blame_port(request, "input", port, check_binding(tensor, &port->tensor)));
    request->inputs[index] = *tensor;
    return IRR_OK;
}

irr_status irr_request_set_output(irr_request *request, int index, const irr_tensor *tensor) {
    IRR_TRY(irr_request_check_idle(request));
    const irr_port_info *port = irr_plan_output(request->plan, index);
    if (!port)
        return irr_fail(IRR_ERROR_ARGUMENT, "there is no output %d: the network has %d", index,
                        request->plan->output_count);
    const irr_tensor any_shape = {.rank = IRR_DYNAMIC};
    if (tensor)
        IRR_TRY(blame_port(request, "output", port, check_binding(tensor, &any_shape)));
    request->bound_outputs[index] = tensor ? *tensor : (irr_tensor){0};
    if (tensor && !tensor->data) /* empty, but bound */
        request->bound_outputs[index].data = request;
    return IRR_OK;
}

irr_status irr_request_execute(irr_request *request) {
    const irr_plan *plan = request->plan;
    request->has_outputs = false;
    for (int i = 0; i < plan->input_count; i++)
        if (request->inputs[i].rank == IRR_DYNAMIC)
            return blame_port(request, "input", &plan->inputs[i],
                              irr_fail(IRR_ERROR_ARGUMENT, "nothing is bound to it"));
    memcpy(request->outputs, request->bound_outputs, (size_t)plan->output_count * sizeof(irr_tensor));
    const uint64_t mode = irr_float_mode_enter();
    request->run.trips = 0;
    request->run.job = irr_job_open(plan->context.pool);
    const irr_status status =
        irr_runner_run(request->runner, &request->run, request->inputs, request->outputs);
    irr_job_close(request->run.job);
    irr_float_mode_restore(mode);
    irr_variables_settle(&request->run, status == IRR_OK);
    request->has_outputs = status == IRR_OK;
    return irr_network_blame(plan->context.network, status);
}

irr_status irr_request_run(irr_request *request) {
    IRR_TRY(irr_request_check_idle(request));
    atomic_store(&request->run.cancelled, false);
    return irr_request_execute(request);
}

const irr_tensor *irr_request_output(const irr_request *request, int index) {
    return request->has_outputs && irr_plan_output(request->plan, index) ? &request->outputs[index] : NULL;
}

void irr_request_cancel(irr_request *request) {
    atomic_store(&request->run.cancelled, true);
}
void irr_request_reset_state(irr_request *request) {
    irr_variables_clear(&request->run);
}
void irr_request_profile(irr_request *request, int on) {
    irr_runner_profile(request->runner, on);
}

void irr_request_observe(irr_request *request, irr_observer_fn *observer, void *user) {
    request->run.observer = observer;
    request->run.observer_user = user;
}
