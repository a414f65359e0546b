#include "runtime/api/background.h"
#include "runtime/api/bindings.h"
#include "runtime/base/cpu.h"
#include "runtime/run/counters.h"
#include "runtime/run/variables.h"

static irr_status equip(irr_request *request) {
    const irr_plan *plan = request->plan;
    IRR_ALLOCATED(request->inputs = IRR_NEW(&request->region, irr_tensor, plan->input_count));
    IRR_ALLOCATED(request->passed = IRR_NEW(&request->region, irr_tensor, plan->input_count));
    IRR_ALLOCATED(request->bound_outputs = IRR_NEW(&request->region, irr_tensor, plan->output_count));
    IRR_ALLOCATED(request->outputs = IRR_NEW(&request->region, irr_tensor, plan->output_count));
    IRR_ALLOCATED(request->fed_back = IRR_NEW(&request->region, irr_buffer, plan->input_count));
    for (int i = 0; i < plan->input_count; i++)
        request->inputs[i].rank = IRR_DYNAMIC;
    request->run.budget = (irr_budget){.limit = irr_options_get(plan->context.options, IRR_OPTION_MAX_MEMORY),
                                       .plan_bytes = plan->context.held_bytes};
    IRR_TRY(irr_runner_create(plan->program, &request->run.budget, &request->runner));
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
    if (!request || !irr_background_stop(request))
        return;
    if (request->running) /* a fork left it half changed */
        return;
    irr_variables_clear(&request->run);
    irr_counters_clear(&request->run);
    irr_runner_free(request->runner);
    for (int i = 0; request->fed_back && i < request->plan->input_count; i++)
        irr_buffer_free(&request->fed_back[i]);
    irr_region_free(&request->region);
    irr_plan_free(request->plan);
    irr_free(request);
}

irr_status irr_request_check_idle(const irr_request *request) {
    if (!request)
        return irr_fail(IRR_ERROR_ARGUMENT, "the request is NULL");
    if (irr_background_busy(request->background) || request->running)
        return irr_fail(IRR_ERROR_BUSY, "the request is still running, or was when the process forked");
    return IRR_OK;
}

irr_status irr_request_set_input(irr_request *request, int index, const irr_tensor *tensor) {
    IRR_TRY(irr_request_check_idle(request));
    return irr_bind_input(request, index, tensor);
}

irr_status irr_request_set_output(irr_request *request, int index, const irr_tensor *tensor) {
    IRR_TRY(irr_request_check_idle(request));
    return irr_bind_output(request, index, tensor);
}

static irr_status execute(irr_request *request) {
    const irr_plan *plan = request->plan;
    request->has_outputs = false;
    if (!request->bindings_checked)
        IRR_TRY(irr_check_bindings(request));
    request->bindings_checked = true;
    request->running = true;
    const uint64_t mode = irr_float_mode_enter();
    request->run.trips = 0;
    request->run.job = irr_job_open(plan->context.pool);
    const irr_status status = irr_run_bound(request);
    irr_job_close(request->run.job);
    irr_float_mode_restore(mode);
    irr_variables_settle(&request->run, status == IRR_OK);
    if (status == IRR_ERROR_LIMIT) /* or what this run took would count against the next */
        irr_runner_shrink(request->runner);
    request->has_outputs = status == IRR_OK;
    request->running = false;
    return irr_network_blame(plan->context.network, status);
}

irr_status irr_request_run(irr_request *request) {
    IRR_TRY(irr_request_check_idle(request));
    atomic_store(&request->run.cancelled, false);
    return execute(request);
}

irr_status irr_request_start(irr_request *request, irr_done_fn *done, void *user) {
    IRR_TRY(irr_request_check_idle(request));
    return irr_background_start(request, execute, done, user);
}

const irr_tensor *irr_request_output(const irr_request *request, int index) {
    if (!request || !request->has_outputs || !irr_plan_output(request->plan, index))
        return NULL;
    return &request->outputs[index];
}

void irr_request_cancel(irr_request *request) {
    if (request)
        atomic_store(&request->run.cancelled, true);
}

void irr_request_profile(irr_request *request, int on) {
    if (request)
        irr_runner_profile(request->runner, on);
}

void irr_request_observe(irr_request *request, irr_observer_fn *observer, void *user) {
    if (!request)
        return;
    request->run.observer = observer;
    request->run.observer_user = user;
}
