/* irrun._core: the C API with its handles in capsules. irrun/_core.pyi gives the signatures. */
#include "binding.h"

#include <irrun/layer.h>

/* Freeing a request waits for its callback, which needs the GIL. */
#define HANDLE(kind)                                                                                         \
    static void free_##kind(PyObject *capsule) {                                                             \
        irr_##kind *handle = PyCapsule_GetPointer(capsule, #kind);                                           \
        PyThreadState *thread = PyEval_SaveThread();                                                         \
        irr_##kind##_free(handle);                                                                           \
        PyEval_RestoreThread(thread);                                                                        \
    }                                                                                                        \
    PyObject *wrap_##kind(irr_status status, irr_##kind *handle) {                                           \
        PyObject *capsule = status ? raise_error(status) : PyCapsule_New(handle, #kind, free_##kind);        \
        if (!capsule)                                                                                        \
            irr_##kind##_free(handle);                                                                       \
        return capsule;                                                                                      \
    }                                                                                                        \
    int as_##kind(PyObject *capsule, void *handle) {                                                         \
        return (*(irr_##kind **)handle = PyCapsule_GetPointer(capsule, #kind)) != NULL;                      \
    }

PyObject *raise_error(irr_status status) {
    PyObject *message = PyUnicode_DecodeFSDefault(irr_last_error());
    if (message)
        Py_SETREF(message, PyObject_CallMethod(message, "replace", "ss", "(IRR_OPTION_SPARE_WEIGHTS)",
                                               "(spare_weights=True)"));
    PyObject *errors = message ? PyImport_ImportModule("irrun._errors") : NULL;
    PyObject *type = errors ? PyObject_CallMethod(errors, "error_type", "i", status) : NULL;
    if (type)
        PyErr_SetObject(type, message);
    Py_XDECREF(type);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return NULL;
}

PyObject *none_or_error(irr_status status) {
    return status ? raise_error(status) : Py_NewRef(Py_None);
}

HANDLE(options)
HANDLE(network)
HANDLE(plan)
HANDLE(request)

FUNCTION(version) {
    (void)args;
    return PyUnicode_FromString(irr_version());
}

static irr_status load_extensions(irr_options *options, PyObject *paths) {
    irr_registry *registry;
    irr_status status = irr_registry_create(&registry);
    for (Py_ssize_t i = 0; !status && i < PyTuple_GET_SIZE(paths); i++)
        status = irr_registry_load(registry, PyBytes_AS_STRING(PyTuple_GET_ITEM(paths, i)));
    irr_options_set_registry(options, registry);
    irr_registry_free(registry);
    return status;
}

FUNCTION(create_options) {
    long long threads;
    int winograd, fast, spare_weights;
    PyObject *extensions;
    if (!PyArg_ParseTuple(args, "LpppO!", &threads, &winograd, &fast, &spare_weights, &PyTuple_Type,
                          &extensions))
        return NULL;
    irr_options *options;
    irr_status status = irr_options_create(&options);
    status = status ? status : irr_options_set(options, IRR_OPTION_THREADS, threads);
    status = status ? status : irr_options_set(options, IRR_OPTION_WINOGRAD, winograd);
    const irr_precision precision = fast ? IRR_PRECISION_FAST : IRR_PRECISION_F32;
    status = status ? status : irr_options_set(options, IRR_OPTION_PRECISION, precision);
    status = status ? status : irr_options_set(options, IRR_OPTION_SPARE_WEIGHTS, spare_weights);
    return wrap_options(status ? status : load_extensions(options, extensions), options);
}

FUNCTION(set_limit) {
    static const struct {
        const char *name;
        irr_option option;
    } limits[] = {{"xml_bytes", IRR_OPTION_MAX_XML_BYTES}, {"nesting", IRR_OPTION_MAX_NESTING},
                  {"layers", IRR_OPTION_MAX_LAYERS},       {"rank", IRR_OPTION_MAX_RANK},
                  {"dimension", IRR_OPTION_MAX_DIMENSION}, {"loop_trips", IRR_OPTION_MAX_LOOP_TRIPS},
                  {"memory", IRR_OPTION_MAX_MEMORY}};
    irr_options *options;
    const char *name;
    long long value;
    if (!PyArg_ParseTuple(args, "O&sL", as_options, &options, &name, &value))
        return NULL;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        if (strcmp(name, limits[i].name) == 0)
            return none_or_error(irr_options_set(options, limits[i].option, value));
    return raise_error(irr_layer_fail(IRR_ERROR_ARGUMENT,
                                      "no limit is named '%s'; the limits are xml_bytes, nesting, layers, "
                                      "rank, dimension, loop_trips and memory",
                                      name));
}

FUNCTION(read_files) {
    const char *xml, *weights = NULL;
    irr_options *options;
    if (!PyArg_ParseTuple(args, "O&y|y", as_options, &options, &xml, &weights))
        return NULL;
    irr_network *network;
    PyThreadState *thread = PyEval_SaveThread();
    irr_status status = irr_network_read(xml, weights, options, &network);
    PyEval_RestoreThread(thread);
    return wrap_network(status, network);
}

FUNCTION(read_memory) {
    const char *xml, *weights;
    Py_ssize_t xml_size, weights_size;
    irr_options *options;
    if (!PyArg_ParseTuple(args, "O&y#y#", as_options, &options, &xml, &xml_size, &weights, &weights_size))
        return NULL;
    irr_network *network;
    PyThreadState *thread = PyEval_SaveThread();
    irr_status status = irr_network_read_memory(xml, xml_size, weights, weights_size, options, &network);
    PyEval_RestoreThread(thread);
    return wrap_network(status, network);
}

FUNCTION(copy_weights) {
    irr_network *network;
    if (!PyArg_ParseTuple(args, "O&", as_network, &network))
        return NULL;
    const size_t size = irr_network_weights_size(network);
    PyObject *copy = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!copy)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    irr_status status = irr_network_copy_weights(network, PyBytes_AS_STRING(copy), size);
    PyEval_RestoreThread(thread);
    if (status)
        Py_CLEAR(copy);
    return status ? raise_error(status) : copy;
}

FUNCTION(warning) {
    irr_network *network;
    int index;
    if (!PyArg_ParseTuple(args, "O&i", as_network, &network, &index))
        return NULL;
    const char *message = irr_network_warning(network, index);
    return message ? PyUnicode_DecodeFSDefault(message) : Py_NewRef(Py_None);
}

typedef irr_status port_finder(const irr_network *network, const char *name, int *index);

static PyObject *find_port(PyObject *args, port_finder *find) {
    irr_network *network;
    const char *name;
    int index;
    if (!PyArg_ParseTuple(args, "O&s", as_network, &network, &name))
        return NULL;
    irr_status status = find(network, name, &index);
    return status ? raise_error(status) : PyLong_FromLong(index);
}

FUNCTION(find_input) {
    return find_port(args, irr_network_find_input);
}

FUNCTION(find_output) {
    return find_port(args, irr_network_find_output);
}

FUNCTION(expose) {
    irr_network *network;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&s", as_network, &network, &name))
        return NULL;
    return none_or_error(irr_network_expose(network, name, NULL));
}

FUNCTION(set_batch) {
    irr_network *network;
    long long batch;
    if (!PyArg_ParseTuple(args, "O&L", as_network, &network, &batch))
        return NULL;
    return none_or_error(irr_network_set_batch(network, batch));
}

FUNCTION(take_pictures) {
    irr_network *network;
    int input;
    unsigned steps;
    float mean[3], scale[3];
    if (!PyArg_ParseTuple(args, "O&iI(fff)(fff)", as_network, &network, &input, &steps, &mean[0], &mean[1],
                          &mean[2], &scale[0], &scale[1], &scale[2]))
        return NULL;
    return none_or_error(irr_network_take_pictures(network, input, steps, mean, scale));
}

FUNCTION(create_plan) {
    irr_network *network;
    irr_options *options;
    if (!PyArg_ParseTuple(args, "O&O&", as_network, &network, as_options, &options))
        return NULL;
    irr_plan *plan;
    PyThreadState *thread = PyEval_SaveThread();
    irr_enable_amx();
    irr_status status = irr_plan_create(network, options, &plan);
    PyEval_RestoreThread(thread);
    return wrap_plan(status, plan);
}

FUNCTION(describe_plan) {
    irr_plan *plan;
    if (!PyArg_ParseTuple(args, "O&", as_plan, &plan))
        return NULL;
    return Py_BuildValue("iiisi", irr_plan_input_count(plan), irr_plan_output_count(plan),
                         irr_plan_threads(plan), irr_plan_isa(plan), irr_plan_is_stateful(plan));
}

PyObject *dims_of(const irr_tensor *tensor) {
    if (tensor->rank == IRR_DYNAMIC)
        Py_RETURN_NONE;
    PyObject *dims = PyTuple_New(tensor->rank);
    for (int axis = 0; dims && axis < tensor->rank; axis++) {
        PyObject *size = PyLong_FromLongLong(tensor->dims[axis]);
        if (size)
            PyTuple_SET_ITEM(dims, axis, size);
        else
            Py_CLEAR(dims);
    }
    return dims;
}

FUNCTION(describe_port) {
    irr_plan *plan;
    int is_input, index;
    if (!PyArg_ParseTuple(args, "O&pi", as_plan, &plan, &is_input, &index))
        return NULL;
    const irr_port_info *port = is_input ? irr_plan_input(plan, index) : irr_plan_output(plan, index);
    if (!port)
        return PyErr_Format(PyExc_IndexError, "there is no port %d", index);
    return Py_BuildValue("siN", port->name, port->tensor.type, dims_of(&port->tensor));
}

FUNCTION(create_request) {
    irr_plan *plan;
    if (!PyArg_ParseTuple(args, "O&", as_plan, &plan))
        return NULL;
    irr_request *request;
    irr_status status = irr_request_create(plan, &request);
    return wrap_request(status, request);
}

int parse_binding(PyObject *args, irr_request **request, int *index, irr_tensor *tensor) {
    PyObject *array;
    int type, layout = IRR_PLAIN;
    Py_buffer view;
    if (!PyArg_ParseTuple(args, "O&iOi|i", as_request, request, index, &array, &type, &layout) ||
        PyObject_GetBuffer(array, &view, PyBUF_STRIDES) != 0)
        return 0;
    *tensor = (irr_tensor){type, layout, view.ndim, .data = view.buf};
    for (int axis = 0; axis < view.ndim && axis < IRR_MAX_RANK; axis++)
        tensor->dims[axis] = view.shape[axis];
    PyBuffer_Release(&view);
    if (tensor->rank > IRR_MAX_RANK)
        raise_error(irr_layer_fail(IRR_ERROR_ARGUMENT, "an array of %d axes has too many", tensor->rank));
    return tensor->rank <= IRR_MAX_RANK;
}

typedef irr_status binder(irr_request *request, int index, const irr_tensor *tensor);

static PyObject *bind_array(PyObject *args, binder *bind) {
    irr_request *request;
    int index;
    irr_tensor tensor;
    return parse_binding(args, &request, &index, &tensor) ? none_or_error(bind(request, index, &tensor))
                                                          : NULL;
}

static irr_status copy_from_request(irr_request *request, int index, const irr_tensor *tensor) {
    return irr_tensor_copy(irr_request_output(request, index), tensor);
}

FUNCTION(set_input) {
    return bind_array(args, irr_request_set_input);
}

FUNCTION(set_output) {
    return bind_array(args, irr_request_set_output);
}

FUNCTION(copy_output) {
    return bind_array(args, copy_from_request);
}

FUNCTION(describe_output) {
    irr_request *request;
    int index;
    if (!PyArg_ParseTuple(args, "O&i", as_request, &request, &index))
        return NULL;
    const irr_tensor *output = irr_request_output(request, index);
    if (!output)
        return PyErr_Format(PyExc_IndexError, "there is no output %d", index);
    return Py_BuildValue("iN", output->type, dims_of(output));
}

FUNCTION(reset_state) {
    irr_request *request;
    if (!PyArg_ParseTuple(args, "O&", as_request, &request))
        return NULL;
    irr_request_reset_state(request);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    METHOD(version),         METHOD(create_options),
    METHOD(read_files),      METHOD(read_memory),
    METHOD(find_input),      METHOD(find_output),
    METHOD(expose),          METHOD(set_batch),
    METHOD(take_pictures),   METHOD(create_plan),
    METHOD(describe_plan),   METHOD(describe_port),
    METHOD(create_request),  METHOD(set_input),
    METHOD(set_output),      METHOD(copy_output),
    METHOD(describe_output), METHOD(reset_state),
    METHOD(set_limit),       METHOD(warning),
    METHOD(copy_weights),    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "irrun._core", .m_size = -1};

PyMODINIT_FUNC PyInit__core(void) {
    PyMethodDef *const tables[] = {
        methods, state_methods, vision_methods, graph_methods, running_methods,
    };
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof tables / sizeof(PyMethodDef *); i++)
        if (PyModule_AddFunctions(module, tables[i]) != 0)
            Py_CLEAR(module);
    return module;
}
