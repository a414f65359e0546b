/* The part of irrun._core for irrun/vision.h. */
#include "binding.h"

#include <irrun/vision.h>

static void free_vision(PyObject *capsule) {
    irr_vision_free(PyCapsule_GetPointer(capsule, "vision"));
}

static int as_vision(PyObject *capsule, void *handle) {
    return (*(irr_vision **)handle = PyCapsule_GetPointer(capsule, "vision")) != NULL;
}

FUNCTION(find_network) {
    const char *path;
    char found[PATH_MAX];
    if (!PyArg_ParseTuple(args, "y", &path))
        return NULL;
    irr_status status = irr_find_network(path, found, sizeof found);
    return status ? raise_error(status) : PyUnicode_DecodeFSDefault(found);
}

FUNCTION(create_vision) {
    irr_network *network;
    int uses_metadata;
    if (!PyArg_ParseTuple(args, "O&p", as_network, &network, &uses_metadata))
        return NULL;
    irr_vision *vision;
    irr_status status =
        irr_vision_create(network, uses_metadata ? IRR_USE_METADATA : IRR_IGNORE_METADATA, &vision);
    PyObject *capsule = status ? raise_error(status) : PyCapsule_New(vision, "vision", free_vision);
    if (!capsule)
        irr_vision_free(vision);
    return capsule;
}

FUNCTION(set_setting) {
    irr_vision *vision;
    const char *key, *value;
    if (!PyArg_ParseTuple(args, "O&ss", as_vision, &vision, &key, &value))
        return NULL;
    return none_or_error(irr_vision_set(vision, key, value));
}

FUNCTION(set_labels) {
    irr_vision *vision;
    PyObject *labels;
    if (!PyArg_ParseTuple(args, "O&O!", as_vision, &vision, &PyTuple_Type, &labels))
        return NULL;
    const int count = (int)PyTuple_GET_SIZE(labels);
    const char **texts = PyMem_Calloc(count, sizeof *texts);
    int done = 0;
    while (texts && done < count && (texts[done] = PyUnicode_AsUTF8(PyTuple_GET_ITEM(labels, done))))
        done++;
    PyObject *result = !texts         ? PyErr_NoMemory()
                       : done < count ? NULL
                                      : none_or_error(irr_vision_set_labels(vision, count, texts));
    PyMem_Free(texts);
    return result;
}

/* Takes the item, which may be NULL after a failure, and drops the list if it cannot be added. */
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) != 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

FUNCTION(describe_vision) {
    irr_vision *vision;
    if (!PyArg_ParseTuple(args, "O&", as_vision, &vision))
        return NULL;
    PyObject *settings = PyList_New(0), *labels = PyList_New(0);
    const char *key;
    for (int i = 0; settings && (key = irr_vision_key(i)); i++)
        if (irr_vision_get(vision, key))
            append(&settings, Py_BuildValue("ss", key, irr_vision_get(vision, key)));
    const irr_vision_info *info = irr_vision_describe(vision);
    for (int i = 0; labels && i < info->label_count; i++)
        append(&labels, PyUnicode_FromString(info->labels[i]));
    return Py_BuildValue("NN", settings, labels);
}

/* From (array, type), where the array is dense and outlives the call. */
static int as_tensor(PyObject *pair, void *result) {
    PyObject *array;
    int type;
    Py_buffer view;
    if (!PyArg_ParseTuple(pair, "Oi", &array, &type) ||
        PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS) != 0)
        return 0;
    irr_tensor *tensor = result;
    *tensor = (irr_tensor){type, IRR_PLAIN, view.ndim, .data = view.buf};
    for (int axis = 0; axis < view.ndim && axis < IRR_MAX_RANK; axis++)
        tensor->dims[axis] = view.shape[axis];
    PyBuffer_Release(&view);
    return 1;
}

/* Without `dst` it gives the type and the dims that are needed; else the framing. */
FUNCTION(prepare_picture) {
    irr_vision *vision;
    irr_network *network;
    int index, bgr;
    irr_tensor src, dst = {0};
    if (!PyArg_ParseTuple(args, "O&O&iO&p|O&", as_vision, &vision, as_network, &network, &index, as_tensor,
                          &src, &bgr, as_tensor, &dst))
        return NULL;
    const irr_port_info *input = irr_network_input(network, index);
    const irr_picture picture = {src.dims[1], src.dims[0], (int)src.dims[2], src.type, src.data, .bgr = bgr};
    if (!dst.data) {
        irr_status status = irr_vision_shape(vision, input, &picture, &dst);
        return status ? raise_error(status) : Py_BuildValue("iN", dst.type, dims_of(&dst));
    }
    irr_framing at;
    PyThreadState *thread = PyEval_SaveThread();
    irr_status status = irr_vision_prepare(vision, input, &picture, &dst, &at);
    PyEval_RestoreThread(thread);
    return status ? raise_error(status)
                  : Py_BuildValue("LLLLLLLL", at.picture_width, at.picture_height, at.input_width,
                                  at.input_height, at.left, at.top, at.width, at.height);
}

static PyObject *describe_finding(const irr_findings *findings, int index) {
    const irr_finding_info *found = irr_findings_get(findings, index);
    PyObject *mask = PyBytes_FromStringAndSize(NULL, found->mask_width * found->mask_height);
    if (mask)
        irr_findings_mask(findings, index, (uint8_t *)PyBytes_AS_STRING(mask));
    const int has_box = irr_findings_content(findings, found->output)->content == IRR_CONTENT_DETECTIONS;
    return Py_BuildValue("iLLzfNy#i(LLLL)N", found->output, found->item, found->class_id, found->label,
                         found->score,
                         has_box ? Py_BuildValue("ffff", found->left, found->top, found->right, found->bottom)
                                 : Py_NewRef(Py_None),
                         found->points, (Py_ssize_t)(found->point_count * sizeof(irr_point)), found->turned,
                         found->mask_left, found->mask_top, found->mask_width, found->mask_height, mask);
}

static PyObject *describe_findings(const irr_findings *findings) {
    PyObject *contents = PyList_New(0), *items = PyList_New(0);
    const irr_content_info *held;
    for (int i = 0; contents && (held = irr_findings_content(findings, i)); i++)
        append(&contents, Py_BuildValue("iLi", held->content, held->class_count, held->labelled));
    for (int i = 0; items && irr_findings_get(findings, i); i++)
        append(&items, describe_finding(findings, i));
    return Py_BuildValue("NN", contents, items);
}

FUNCTION(decode_outputs) {
    irr_vision *vision;
    PyObject *pairs;
    irr_framing at;
    if (!PyArg_ParseTuple(args, "O&O!(LLLLLLLL)", as_vision, &vision, &PyTuple_Type, &pairs,
                          &at.picture_width, &at.picture_height, &at.input_width, &at.input_height, &at.left,
                          &at.top, &at.width, &at.height))
        return NULL;
    const int count = (int)PyTuple_GET_SIZE(pairs);
    irr_tensor *outputs = PyMem_Calloc(count, sizeof *outputs);
    if (!outputs)
        return PyErr_NoMemory();
    int done = 0;
    while (done < count && as_tensor(PyTuple_GET_ITEM(pairs, done), &outputs[done]))
        done++;
    PyObject *result = NULL;
    if (done == count) {
        irr_findings *findings;
        PyThreadState *thread = PyEval_SaveThread();
        irr_status status = irr_vision_decode(vision, count, outputs, &at, &findings);
        PyEval_RestoreThread(thread);
        result = status ? raise_error(status) : describe_findings(findings);
        irr_findings_free(findings);
    }
    PyMem_Free(outputs);
    return result;
}

PyMethodDef vision_methods[] = {
    METHOD(find_network),    METHOD(create_vision),   METHOD(set_setting),    METHOD(set_labels),
    METHOD(describe_vision), METHOD(prepare_picture), METHOD(decode_outputs), {0},
};
