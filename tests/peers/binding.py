"""Just enough of libirrun.so, through ctypes, to run an IR file without starting a process."""

import ctypes
import itertools
import os
from contextlib import ExitStack
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from functools import cache
from pathlib import Path

import numpy as np

# In the order of irr_type; numpy has no bf16.
TYPES = [np.dtype(t) for t in "f4 f2 V2 f8 i8 i4 i2 i1 u8 u4 u2 u1 ?".split()]
PLAIN, CHANNELS_LAST = 0, 1
OPTION_THREADS, OPTION_REFERENCE = 0, 2


class IrrunError(Exception):
    pass


class Tensor(ctypes.Structure):
    _fields_ = [
        ("type", c_int),
        ("layout", c_int),
        ("rank", c_int),
        ("dims", c_int64 * 8),
        ("data", c_void_p),
    ]


@cache
def library():
    build = Path(os.environ.get("IRRUN_BUILD", Path(__file__).parents[2] / "build"))
    loaded = ctypes.CDLL(str(build / "libirrun.so"))
    loaded.irr_last_error.restype = loaded.irr_builtin_type.restype = c_char_p
    loaded.irr_request_output.restype = POINTER(Tensor)
    return loaded


def layer_types():
    names = map(library().irr_builtin_type, itertools.count())
    return [name.decode() for name in itertools.takewhile(bool, names)]


def _call(name, *arguments):
    if getattr(library(), name)(*arguments):
        raise IrrunError(library().irr_last_error().decode())


def _create(stack, kind, function, *arguments):
    handle = c_void_p()
    _call(function, *arguments, byref(handle))
    stack.callback(getattr(library(), f"irr_{kind}_free"), handle)
    return handle


def _bind(request, index, array, channels_last):
    """Returns the bound memory, which the caller keeps alive."""
    layout = CHANNELS_LAST if channels_last and array.ndim >= 3 else PLAIN
    memory = np.array(np.moveaxis(array, 1, -1) if layout else array, order="C")
    tensor = Tensor(TYPES.index(array.dtype), layout, array.ndim, array.shape, memory.ctypes.data)
    _call("irr_request_set_input", request, index, byref(tensor))
    return memory


def _output(request, index):
    tensor = library().irr_request_output(request, index).contents
    array = np.empty(tensor.dims[: tensor.rank], TYPES[tensor.type])
    ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return array


def run(xml, inputs, *, reference=False, channels_last=False, runs=1):
    """The outputs of the last of `runs` runs of one request."""
    with ExitStack() as stack:
        options = _create(stack, "options", "irr_options_create")
        _call("irr_options_set", options, OPTION_THREADS, c_int64(2))
        _call("irr_options_set", options, OPTION_REFERENCE, c_int64(reference))
        network = _create(stack, "network", "irr_network_read", os.fsencode(xml), None, options)
        plan = _create(stack, "plan", "irr_plan_create", network, options)
        request = _create(stack, "request", "irr_request_create", plan)
        bound = [_bind(request, index, array, channels_last) for index, array in enumerate(inputs)]
        for _ in range(runs):
            _call("irr_request_run", request)
        del bound
        return [_output(request, index) for index in range(library().irr_plan_output_count(plan))]
