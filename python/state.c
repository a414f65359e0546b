/* The state of a request. */
#include "binding.h"

FUNCTION(describe_state) {
    irr_plan *plan;
    int index;
    if (!PyArg_ParseTuple(args, "O&i", as_plan, &plan, &index))
        return NULL;
    const irr_state_info *state = irr_plan_state(plan, index);
    if (!state)
        Py_RETURN_NONE;
    return Py_BuildValue("siNii", state->name, state->tensor.type, dims_of(&state->tensor), state->kind,
                         state->axis);
}

FUNCTION(describe_state_value) {
    irr_request *request;
    int index;
    if (!PyArg_ParseTuple(args, "O&i", as_request, &request, &index))
        return NULL;
    irr_tensor value = {0};
    const irr_status status = irr_request_get_state(request, index, &value);
    return status ? raise_error(status) : Py_BuildValue("iN", value.type, dims_of(&value));
}

FUNCTION(copy_state) {
    irr_request *request;
    int index;
    irr_tensor tensor;
    if (!parse_binding(args, &request, &index, &tensor))
        return NULL;
    return none_or_error(irr_request_get_state(request, index, &tensor));
}

FUNCTION(set_state) {
    irr_request *request;
    int index;
    irr_tensor tensor;
    if (!parse_binding(args, &request, &index, &tensor))
        return NULL;
    return none_or_error(irr_request_set_state(request, index, &tensor));
}

FUNCTION(forget_state) {
    irr_request *request;
    int index;
    if (!PyArg_ParseTuple(args, "O&i", as_request, &request, &index))
        return NULL;
    return none_or_error(irr_request_set_state(request, index, NULL));
}

FUNCTION(trim_state) {
    irr_request *request;
    long long length;
    if (!PyArg_ParseTuple(args, "O&L", as_request, &request, &length))
        return NULL;
    return none_or_error(irr_request_trim_state(request, length));
}

FUNCTION(keep_last_position) {
    irr_network *network;
    int output;
    if (!PyArg_ParseTuple(args, "O&i", as_network, &network, &output))
        return NULL;
    return none_or_error(irr_network_keep_last_position(network, output));
}

PyMethodDef state_methods[] = {
    METHOD(describe_state), METHOD(describe_state_value), METHOD(copy_state),         METHOD(set_state),
    METHOD(forget_state),   METHOD(trim_state),           METHOD(keep_last_position), {0},
};
