/* Running requests: on the caller's thread, where Ctrl-C cancels, and in the background. Also their reports.
 */
#include "binding.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

/* ---- Ctrl-C ----
 * Python acts on a signal only between its own instructions. So for the length of a run on the main thread, a
 * handler of ours stands in front of Python's and cancels the run. */

static struct sigaction python_action;
static _Atomic(irr_request *) foreground;
static atomic_int handlers_running;
static atomic_bool interrupted;

static void on_interrupt(int number) {
    handlers_running++;
    python_action.sa_handler(number);
    interrupted = true;
    irr_request_cancel(foreground);
    handlers_running--;
}

static bool watch_interrupts(irr_request *request) {
    struct sigaction action;
    if (gettid() != getpid() || sigaction(SIGINT, NULL, &action) != 0 || action.sa_flags & SA_SIGINFO ||
        action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return false;
    if (action.sa_handler != on_interrupt) /* which a child inherits if it is forked during a run */
        python_action = action;
    interrupted = false;
    foreground = request;
    action.sa_handler = on_interrupt;
    return sigaction(SIGINT, &action, NULL) == 0;
}

/* Returns whether there was one. */
static bool unwatch_interrupts(void) {
    sigaction(SIGINT, &python_action, NULL);
    foreground = NULL;
    while (handlers_running)
        sched_yield();
    return interrupted;
}

/* If the program's own handler raises nothing, the run is made again: a cancelled one changes no state. */
FUNCTION(run) {
    irr_request *request;
    if (!PyArg_ParseTuple(args, "O&", as_request, &request))
        return NULL;
    while (PyErr_CheckSignals() == 0) {
        const bool watching = watch_interrupts(request);
        PyThreadState *thread = PyEval_SaveThread();
        const irr_status status = irr_request_run(request);
        const bool again = watching && unwatch_interrupts() && status == IRR_ERROR_CANCELLED;
        PyEval_RestoreThread(thread);
        if (!again)
            return none_or_error(status);
    }
    return NULL;
}

FUNCTION(cancel) {
    irr_request *request;
    if (!PyArg_ParseTuple(args, "O&", as_request, &request))
        return NULL;
    irr_request_cancel(request);
    Py_RETURN_NONE;
}

/* ---- In the background ---- */

static PyObject *exception_for(irr_status status) {
    if (!status)
        Py_RETURN_NONE;
    PyObject *type, *error, *traceback;
    raise_error(status);
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return error;
}

static void call_back(irr_request *Py_UNUSED(request), irr_status status, void *callable) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(callable, "Nd", exception_for(status),
                                             (double)now.tv_sec + 1e-9 * (double)now.tv_nsec);
    if (!result)
        PyErr_WriteUnraisable(callable);
    Py_XDECREF(result);
    Py_DECREF(callable);
    PyGILState_Release(state);
}

FUNCTION(start) {
    irr_request *request;
    PyObject *callable;
    if (!PyArg_ParseTuple(args, "O&O", as_request, &request, &callable))
        return NULL;
    const irr_status status = irr_request_start(request, call_back, Py_NewRef(callable));
    if (status)
        Py_DECREF(callable);
    return none_or_error(status);
}

FUNCTION(wait_for) {
    irr_request *request;
    long long milliseconds;
    if (!PyArg_ParseTuple(args, "O&L", as_request, &request, &milliseconds))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const irr_status status = irr_request_wait(request, milliseconds);
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(status != IRR_ERROR_BUSY);
}

/* ---- Reports ---- */

FUNCTION(profile) {
    irr_request *request;
    int on;
    if (!PyArg_ParseTuple(args, "O&p", as_request, &request, &on))
        return NULL;
    irr_request_profile(request, on);
    Py_RETURN_NONE;
}

FUNCTION(report_nodes) {
    irr_request *request;
    if (!PyArg_ParseTuple(args, "O&", as_request, &request))
        return NULL;
    irr_report *report;
    const irr_status status = irr_request_report(request, &report);
    PyObject *nodes = status ? raise_error(status) : PyList_New(irr_report_node_count(report));
    for (int i = 0; nodes && i < irr_report_node_count(report); i++) {
        const irr_node_info *node = irr_report_node(report, i);
        PyObject *item = Py_BuildValue("ssssNsdd", node->name, node->type, node->kernel, node->fused,
                                       dims_of(&node->output), irr_layout_name(node->output.layout),
                                       node->flops, node->seconds);
        if (item)
            PyList_SET_ITEM(nodes, i, item);
        else
            Py_CLEAR(nodes);
    }
    irr_report_free(report);
    return nodes;
}

FUNCTION(default_threads) {
    (void)args;
    return PyLong_FromLong(irr_default_threads());
}

PyMethodDef running_methods[] = {
    METHOD(run),     METHOD(cancel),       METHOD(start),           METHOD(wait_for),
    METHOD(profile), METHOD(report_nodes), METHOD(default_threads), {0},
};
