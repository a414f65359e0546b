/* The caller's side of a request's variables. */
#include "runtime/api/bindings.h"
#include "runtime/run/counters.h"
#include "runtime/run/variables.h"

int irr_plan_state_count(const irr_plan *plan) {
    return plan ? plan->state_count : 0;
}

int irr_plan_is_stateful(const irr_plan *plan) {
    return irr_plan_state_count(plan) > 0;
}

const irr_state_info *irr_plan_state(const irr_plan *plan, int index) {
    return index >= 0 && index < irr_plan_state_count(plan) ? &plan->states[index] : NULL;
}

static irr_status find_state(const irr_request *request, int index, const irr_state_info **state) {
    IRR_TRY(irr_request_check_idle(request));
    if (!(*state = irr_plan_state(request->plan, index)))
        return irr_fail(IRR_ERROR_ARGUMENT, "there is no state %d: the network has %d", index,
                        request->plan->state_count);
    return IRR_OK;
}

static irr_status blame(const irr_request *request, const irr_state_info *state, irr_status status) {
    if (status)
        irr_error_prepend("state '%.200s'", state->name);
    return irr_network_blame(request->plan->context.network, status);
}

static irr_status copy_out(const irr_run *run, const char *name, const irr_tensor *tensor) {
    const irr_tensor *stored = irr_variable_read(run, name);
    if (!stored)
        return irr_fail(IRR_ERROR_ARGUMENT, "it has no value");
    if (stored->data)
        return irr_tensor_copy(stored, tensor);
    irr_tensor dense = *stored;
    IRR_ALLOCATED(dense.data = irr_alloc(irr_tensor_bytes(stored)));
    irr_variable_copy(run, name, dense.data);
    const irr_status status = irr_tensor_copy(&dense, tensor);
    irr_free(dense.data);
    return status;
}

irr_status irr_request_get_state(const irr_request *request, int index, irr_tensor *tensor) {
    const irr_state_info *state;
    IRR_TRY(find_state(request, index, &state));
    if (!tensor)
        return irr_fail(IRR_ERROR_ARGUMENT, "irr_request_get_state: NULL argument");
    if (tensor->data)
        return blame(request, state, copy_out(&request->run, state->name, tensor));
    const irr_tensor *stored = irr_variable_read(&request->run, state->name);
    *tensor = stored ? *stored : (irr_tensor){.type = state->tensor.type, .rank = IRR_DYNAMIC};
    tensor->data = NULL;
    return IRR_OK;
}

static irr_status copy_in(irr_run *run, const irr_state_info *state, const irr_tensor *tensor) {
    IRR_TRY(irr_check_binding(tensor, &state->tensor));
    const irr_status status = irr_variable_write(run, state->name, tensor, state->tensor.type);
    irr_variables_settle(run, status == IRR_OK);
    return status;
}

irr_status irr_request_set_state(irr_request *request, int index, const irr_tensor *tensor) {
    const irr_state_info *state;
    IRR_TRY(find_state(request, index, &state));
    if (tensor)
        return blame(request, state, copy_in(&request->run, state, tensor));
    irr_variable_forget(&request->run, state->name);
    return IRR_OK;
}

void irr_request_reset_state(irr_request *request) {
    if (!request || request->running)
        return;
    irr_variables_clear(&request->run);
    irr_counters_clear(&request->run);
}

irr_status irr_request_trim_state(irr_request *request, int64_t length) {
    IRR_TRY(irr_request_check_idle(request));
    if (length < 0)
        return irr_fail(IRR_ERROR_ARGUMENT, "a state cannot be trimmed to a length of %lld",
                        (long long)length);
    const irr_plan *plan = request->plan;
    for (const irr_state_info *state = plan->states; state - plan->states < plan->state_count; state++)
        if (state->kind == IRR_STATE_RECURRENT && irr_variable_read(&request->run, state->name))
            return blame(request, state,
                         irr_fail(IRR_ERROR_UNSUPPORTED, "each run replaces it, so it cannot be trimmed"));
    for (const irr_state_info *state = plan->states; state - plan->states < plan->state_count; state++) {
        const irr_tensor *stored = irr_variable_read(&request->run, state->name);
        const int axis = stored && state->axis < 0 ? state->axis + stored->rank : state->axis;
        if (stored && state->kind == IRR_STATE_GROWING && axis >= 0 && axis < stored->rank)
            irr_variable_trim(&request->run, state->name, axis, length);
    }
    return IRR_OK;
}
