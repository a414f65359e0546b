/* Looking inside networks, changing their ends, and writing them. */
#include "binding.h"

#include <irrun/graph.h>
#include <irrun/layer.h>

/* Takes over `item`, which is NULL after an exception. */
static irr_status collect(PyObject *list, PyObject *item) {
    const int failed = !item || PyList_Append(list, item) != 0;
    Py_XDECREF(item);
    return failed ? IRR_ERROR_MEMORY : IRR_OK;
}

static PyObject *finish(PyObject *list, irr_status status) {
    if (!status)
        return list;
    Py_XDECREF(list);
    return PyErr_Occurred() ? NULL : raise_error(status);
}

static PyObject *text_or_none(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : Py_NewRef(Py_None);
}

/* A negative count stands for as many as come before a NULL. */
static PyObject *list_of_texts(const char *const *texts, int count) {
    PyObject *list = PyList_New(0);
    irr_status status = list ? IRR_OK : IRR_ERROR_MEMORY;
    for (int i = 0; !status && (count < 0 ? texts[i] != NULL : i < count); i++)
        status = collect(list, text_or_none(texts[i]));
    return finish(list, status);
}

static PyObject *port_record(const irr_port_info *port) {
    const int rank = port->tensor.rank < 0 ? 0 : port->tensor.rank;
    irr_tensor least = {.rank = rank}, most = {.rank = rank};
    memcpy(least.dims, port->min_dims, sizeof least.dims);
    memcpy(most.dims, port->max_dims, sizeof most.dims);
    return Py_BuildValue("NNsNNNN", text_or_none(port->name), list_of_texts(port->names, port->name_count),
                         irr_type_name(port->tensor.type), dims_of(&port->tensor), dims_of(&least),
                         dims_of(&most), text_or_none(port->declared_layout));
}

FUNCTION(list_ports) {
    irr_network *network;
    int is_input;
    if (!PyArg_ParseTuple(args, "O&p", as_network, &network, &is_input))
        return NULL;
    const irr_port_info *(*port_at)(const irr_network *, int) =
        is_input ? irr_network_input : irr_network_output;
    PyObject *list = PyList_New(0);
    irr_status status = list ? IRR_OK : IRR_ERROR_MEMORY;
    for (int i = 0; !status && port_at(network, i); i++)
        status = collect(list, port_record(port_at(network, i)));
    return finish(list, status);
}

FUNCTION(describe_network) {
    irr_network *network;
    if (!PyArg_ParseTuple(args, "O&", as_network, &network))
        return NULL;
    PyObject *missing = PyList_New(0);
    irr_status status = missing ? IRR_OK : IRR_ERROR_MEMORY;
    for (int i = 0; !status && irr_network_missing_type(network, i); i++)
        status = collect(missing, text_or_none(irr_network_missing_type(network, i)));
    return Py_BuildValue("NiN", text_or_none(irr_network_name(network)), irr_network_ir_version(network),
                         finish(missing, status));
}

static irr_status collect_layer(const irr_layer_info *layer, void *list) {
    PyObject *inputs = PyList_New(0), *outputs = PyList_New(0);
    irr_status status = inputs && outputs ? IRR_OK : IRR_ERROR_MEMORY;
    for (int i = 0; !status && i < layer->input_count; i++)
        status = collect(inputs, PyLong_FromLong(layer->inputs[i]));
    for (int i = 0; !status && i < layer->output_count; i++) {
        const irr_tensor_info *output = layer->outputs[i];
        status = collect(outputs,
                         Py_BuildValue("iNsN", output->id, list_of_texts(output->names, output->name_count),
                                       irr_type_name(output->tensor.type), dims_of(&output->tensor)));
    }
    if (!status)
        status =
            collect(list, Py_BuildValue("NNNiOO", text_or_none(layer->name), text_or_none(layer->type),
                                        list_of_texts(layer->attributes, -1), layer->port, inputs, outputs));
    Py_XDECREF(inputs);
    Py_XDECREF(outputs);
    return status;
}

FUNCTION(list_layers) {
    irr_network *network;
    PyObject *list = PyArg_ParseTuple(args, "O&", as_network, &network) ? PyList_New(0) : NULL;
    return list ? finish(list, irr_network_visit_layers(network, collect_layer, list)) : NULL;
}

static irr_status collect_entry(int depth, const char *key, const char *value, void *list) {
    return collect(list, Py_BuildValue("iNN", depth, text_or_none(key), text_or_none(value)));
}

FUNCTION(list_metadata) {
    irr_network *network;
    PyObject *list = PyArg_ParseTuple(args, "O&", as_network, &network) ? PyList_New(0) : NULL;
    return list ? finish(list, irr_network_visit_metadata(network, collect_entry, list)) : NULL;
}

/* For "O&": from a tuple of sizes, or None for a dynamic rank, to an irr_tensor's rank and dims. */
static int as_dims(PyObject *dims, void *result) {
    irr_tensor *tensor = result;
    tensor->rank = IRR_DYNAMIC;
    if (dims == Py_None)
        return 1;
    const Py_ssize_t rank = PyTuple_Size(dims);
    if (rank > IRR_MAX_RANK)
        raise_error(irr_layer_fail(IRR_ERROR_ARGUMENT, "a shape of %zd axes has too many", rank));
    for (tensor->rank = 0; !PyErr_Occurred() && tensor->rank < rank; tensor->rank++)
        tensor->dims[tensor->rank] = PyLong_AsLongLong(PyTuple_GET_ITEM(dims, tensor->rank));
    return !PyErr_Occurred();
}

FUNCTION(set_shape) {
    irr_network *network;
    int input;
    irr_tensor tensor;
    if (!PyArg_ParseTuple(args, "O&iO&", as_network, &network, &input, as_dims, &tensor))
        return NULL;
    return none_or_error(irr_network_set_shape(network, input, tensor.rank, tensor.dims));
}

/* `tensors` has room for the inputs, and then for the results. */
static PyObject *infer_into(const irr_network *network, PyObject *inputs, const irr_id *ids, int count,
                            irr_tensor *tensors) {
    const int input_count = irr_network_input_count(network);
    for (int i = 0; i < input_count; i++) {
        PyObject *dims = PyList_GetItem(inputs, i);
        if (!dims || !as_dims(dims, &tensors[i]))
            return NULL;
    }
    PyObject *list = PyList_New(0);
    irr_status status = list ? irr_network_infer_shapes(network, tensors, count, ids, tensors + input_count)
                             : IRR_ERROR_MEMORY;
    for (int i = 0; !status && i < count; i++)
        status = collect(list, dims_of(&tensors[input_count + i]));
    return finish(list, status);
}

FUNCTION(infer_shapes) {
    irr_network *network;
    PyObject *inputs;
    const char *ids;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&O!y#", as_network, &network, &PyList_Type, &inputs, &ids, &size))
        return NULL;
    const int count = (int)((size_t)size / sizeof(irr_id));
    irr_tensor *tensors =
        PyMem_Calloc((size_t)count + (size_t)irr_network_input_count(network), sizeof *tensors);
    PyObject *list =
        tensors ? infer_into(network, inputs, (const irr_id *)ids, count, tensors) : PyErr_NoMemory();
    PyMem_Free(tensors);
    return list;
}

/* A network whose one input has the id 0. */
FUNCTION(begin_steps) {
    int type;
    irr_tensor tensor = {0};
    if (!PyArg_ParseTuple(args, "iO&", &type, as_dims, &tensor))
        return NULL;
    tensor.type = type;
    irr_network *steps;
    const irr_status status = irr_network_create(NULL, &steps);
    return wrap_network(status ? status : irr_network_add_input(steps, "input", &tensor, NULL), steps);
}

static PyObject *id_or_error(irr_status status, const irr_id *id) {
    return status ? raise_error(status) : PyLong_FromLong(*id);
}

FUNCTION(add_constant) {
    irr_network *steps;
    int type;
    const char *data;
    Py_ssize_t size;
    irr_tensor tensor = {0};
    if (!PyArg_ParseTuple(args, "O&iO&y#", as_network, &steps, &type, as_dims, &tensor, &data, &size))
        return NULL;
    tensor.type = type;
    tensor.data = (void *)data;
    if (irr_tensor_bytes(&tensor) != size)
        return PyErr_Format(PyExc_ValueError, "the data does not fit the shape");
    irr_id id;
    return id_or_error(irr_network_add_constant(steps, "constant", &tensor, &id), &id);
}

FUNCTION(add_layer) {
    enum { MOST_TEXTS = 16 };
    irr_network *steps;
    const char *type, *inputs, *attributes[MOST_TEXTS + 1] = {0};
    Py_ssize_t size;
    PyObject *texts;
    if (!PyArg_ParseTuple(args, "O&sO!y#", as_network, &steps, &type, &PyList_Type, &texts, &inputs, &size))
        return NULL;
    if (PyList_GET_SIZE(texts) > MOST_TEXTS)
        return PyErr_Format(PyExc_ValueError, "a step has too many attributes");
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(texts); i++) {
        attributes[i] = PyUnicode_AsUTF8(PyList_GET_ITEM(texts, i));
        if (!attributes[i])
            return NULL;
    }
    irr_id id;
    const int count = (int)((size_t)size / sizeof id);
    return id_or_error(
        irr_network_add_layer(steps, type, type, attributes, count, (const irr_id *)inputs, 1, &id), &id);
}

FUNCTION(splice_steps) {
    irr_network *network, *steps;
    int is_input, index, end;
    if (!PyArg_ParseTuple(args, "O&piO&i", as_network, &network, &is_input, &index, as_network, &steps, &end))
        return NULL;
    const irr_status status = irr_network_add_output(steps, end);
    return none_or_error(
        status ? status : (is_input ? irr_network_prepend : irr_network_append)(network, index, steps));
}

FUNCTION(write_files) {
    irr_network *network;
    const char *xml;
    if (!PyArg_ParseTuple(args, "O&y", as_network, &network, &xml))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const irr_status status = irr_network_write(network, xml, NULL);
    PyEval_RestoreThread(thread);
    return none_or_error(status);
}

PyMethodDef graph_methods[] = {
    METHOD(list_ports), METHOD(describe_network), METHOD(list_layers), METHOD(list_metadata),
    METHOD(set_shape),  METHOD(infer_shapes),     METHOD(begin_steps), METHOD(add_constant),
    METHOD(add_layer),  METHOD(splice_steps),     METHOD(write_files), {0},
};
