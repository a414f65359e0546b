/* What the files of irrun._core share. Each has a table of functions, which core.c adds to the module. */
#ifndef IRR_PYTHON_BINDING_H
#define IRR_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <irrun/irrun.h>

#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
#define METHOD(name)                                                                                         \
    { #name, name, METH_VARARGS, NULL }

extern PyMethodDef graph_methods[];
extern PyMethodDef running_methods[];

/* These raise the library's latest message as the exception for a status. */
PyObject *raise_error(irr_status status);
PyObject *none_or_error(irr_status status);

/* A capsule that owns the handle, unless the status is a failure. */
PyObject *wrap_options(irr_status status, irr_options *handle);
PyObject *wrap_network(irr_status status, irr_network *handle);
PyObject *wrap_plan(irr_status status, irr_plan *handle);
PyObject *wrap_request(irr_status status, irr_request *handle);

/* From a capsule to its handle, for PyArg_ParseTuple's "O&". */
int as_options(PyObject *capsule, void *handle);
int as_network(PyObject *capsule, void *handle);
int as_plan(PyObject *capsule, void *handle);
int as_request(PyObject *capsule, void *handle);

/* A tuple, or None for a dynamic rank. */
PyObject *dims_of(const irr_tensor *tensor);

/* Parses (request, index, array, type[, layout]). The array is dense in that layout, and the caller keeps it
 * alive while the library uses it. */
int parse_binding(PyObject *args, irr_request **request, int *index, irr_tensor *tensor);

extern PyMethodDef state_methods[];
extern PyMethodDef vision_methods[];

#endif
