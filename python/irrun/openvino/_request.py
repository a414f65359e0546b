"""Requests, which own their tensors and their state."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from .. import _core
from .._errors import ArgumentError, Error
from . import _background
from ._ports import HasPorts, Key, Output, OVDict
from ._profiling import ProfilingInfo, profiling_info
from ._slots import InputSlot, OutputSlot, Slot
from ._state import VariableState
from ._subset import left_out
from ._tensor import Tensor

if TYPE_CHECKING:
    from ._compiled import CompiledModel

Ended = Callable[[Exception | None], None]  # gets the failure of a started run, if any


class InferRequest(HasPorts):
    """Made by CompiledModel.create_infer_request(). Its inputs last from run to run."""

    def __init__(self, compiled: CompiledModel) -> None:
        self._compiled = compiled
        self._inputs, self._outputs = compiled._inputs, compiled._outputs
        self._handle = handle = _core.create_request(compiled._plan)
        self._input_slots = [InputSlot(handle, index, port) for index, port in enumerate(self._inputs)]
        self._output_slots = [
            OutputSlot(handle, index, port, compiled._is_static) for index, port in enumerate(self._outputs)
        ]
        self._busy = threading.Lock()  # held from the start of a run until its outputs are in their tensors
        self._was_started = False
        self._failure: Exception | None = None  # of the latest started run or its callback
        self._callback: Callable[[Any], object] | None = None
        self.userdata: Any = None
        self.latency = 0.0  # of the latest run, in milliseconds
        _core.profile(handle, compiled._settings["PERF_COUNT"])

    def get_compiled_model(self) -> CompiledModel:
        return self._compiled

    # ---- Running ----

    def _occupy(self) -> None:
        if not self._busy.acquire(blocking=False):
            raise Error("Infer Request is busy")

    def _await_callback(self) -> None:
        """A callback may have said that the request is free, and not have returned yet."""
        if self._was_started and not self._busy.locked():
            _background.wait(self._handle)

    @contextmanager
    def _idle_handle(self) -> Iterator[_core.Request]:
        self._occupy()
        try:
            yield self._handle
        finally:
            self._busy.release()

    def _feed(self, inputs: Any, share: bool) -> None:
        slots = self._input_slots
        if isinstance(inputs, Mapping):
            for key, value in inputs.items():
                slots[self._inputs.find(key)].take(value, share)
        elif isinstance(inputs, list | tuple) and not self._is_one_input(inputs):
            for index, value in enumerate(inputs):
                slots[self._inputs.find(index)].take(value, share)
        elif inputs is not None:
            slots[self._inputs.find(None)].take(inputs, share)
        for output in self._output_slots:
            output.bind()
        for slot in slots:
            slot.bind(self._output_slots)

    def _is_one_input(self, values: list[Any] | tuple[Any, ...]) -> bool:
        """Whether nested lists are the numbers of the only input, and not a list that holds that input."""
        depth, first = 0, values
        while isinstance(first, list | tuple) and first:
            depth, first = depth + 1, first[0]
        if len(self._inputs) != 1 or not isinstance(first, int | float):
            return False
        return len(values) > 1 or depth == len(self._inputs[0]._shape)

    def _collect(self, seconds: float) -> None:
        self.latency = 1000 * seconds
        for slot in self._output_slots:
            slot.collect()

    def _run(self, inputs: Any, share: bool) -> None:
        self._await_callback()
        self._occupy()
        try:
            self._failure = None
            self._feed(inputs, share)
            began = time.monotonic()
            _core.run(self._handle)
            self._collect(time.monotonic() - began)
        finally:
            self._busy.release()

    def infer(
        self,
        inputs: Any = None,
        share_inputs: bool = False,
        share_outputs: bool = False,
        *,
        decode_strings: bool = True,
    ) -> OVDict:
        """Takes an array or a Tensor, a list of those, or a dict by name, index or port."""
        self._run(inputs, share_inputs)
        return (
            OVDict(self._outputs, [slot.tensor.data for slot in self._output_slots])
            if share_outputs
            else self.results
        )

    def _start(self, inputs: Any, share: bool, ended: Ended) -> None:
        """`ended` is called on the library's thread, and what it raises is kept for wait()."""
        _background.check_open()
        self._await_callback()
        self._occupy()
        try:
            self._failure = None
            self._feed(inputs, share)
            self._was_started = True
        except BaseException:
            self._busy.release()
            raise
        try:
            _background.start(self._handle, partial(self._finish, ended, time.monotonic()))
        except Error:
            self._busy.release()
            raise

    def _finish(self, ended: Ended, began: float, failure: Exception | None, now: float) -> None:
        try:
            if failure is None:
                self._collect(now - began)
        except Exception as error:
            failure = error
        self._failure = failure
        self._busy.release()
        try:
            ended(failure)
        except Exception as error:
            self._failure = error

    def start_async(self, inputs: Any = None, userdata: Any = None, share_inputs: bool = False) -> None:
        userdata = self.userdata if userdata is None else userdata
        self._start(inputs, share_inputs, partial(self._call_back, self._callback, userdata))

    def _call_back(
        self, callback: Callable[[Any], object] | None, userdata: Any, failure: Exception | None
    ) -> None:
        self.userdata = userdata
        if callback and failure is None:
            callback(userdata)

    def set_callback(self, callback: Callable[[Any], object], userdata: Any = None) -> None:
        """It is called with `userdata` after each started run that succeeds."""
        self._callback, self.userdata = callback, userdata

    def wait_for(self, timeout: float) -> bool:
        """In milliseconds; below 0 for ever. Raises the failure of the run or of its callback."""
        if not _background.wait(self._handle, float("inf") if timeout < 0 else timeout / 1000):
            return False
        if self._failure:
            raise self._failure
        return self._was_started

    def wait(self) -> None:
        self.wait_for(-1)

    def cancel(self) -> None:
        """Stops the run before its next layer; wait() then raises an error."""
        _core.cancel(self._handle)

    # ---- Tensors ----

    def _slot(self, key: Output | str) -> Slot:
        """An input comes first, unless the key is the very port of an output."""
        if not (isinstance(key, Output) and any(port._origin is key._origin for port in self._outputs)):
            index = self._inputs.search(key)
            if index is not None:
                return self._input_slots[index]
        index = self._outputs.search(key)
        if index is None:
            labels = [port._label for port in (*self._inputs, *self._outputs)]
            raise ArgumentError(f"there is no input or output {key!r}; the ports are {labels}")
        return self._output_slots[index]

    def _get(self, slot: Slot) -> Tensor:
        if self._busy.locked():
            raise Error("Infer Request is busy")
        return slot.tensor

    def _set(self, slot: Slot, tensor: Tensor) -> None:
        with self._idle_handle():
            slot.set(tensor)

    def get_tensor(self, name: Output | str = "", *, port: Output | None = None) -> Tensor:
        return self._get(self._slot(port or name))

    def get_input_tensor(self, index: int | None = None) -> Tensor:
        return self._get(self._input_slots[self._inputs.find(index)])

    def get_output_tensor(self, index: int | None = None) -> Tensor:
        return self._get(self._output_slots[self._outputs.find(index)])

    def set_tensor(self, name: Output | str = "", tensor: Any = None, *, port: Output | None = None) -> None:
        self._set(self._slot(port or name), tensor)

    def set_input_tensor(self, index: Any = None, tensor: Any = None) -> None:
        index, tensor = (None, index) if tensor is None else (index, tensor)
        self._set(self._input_slots[self._inputs.find(index)], tensor)

    def set_output_tensor(self, index: Any = None, tensor: Any = None) -> None:
        index, tensor = (None, index) if tensor is None else (index, tensor)
        self._set(self._output_slots[self._outputs.find(index)], tensor)

    def set_tensors(self, inputs: Mapping[Output | str, Tensor]) -> None:
        for key, tensor in inputs.items():
            self.set_tensor(key, tensor)

    def set_input_tensors(self, inputs: Mapping[Key, Tensor]) -> None:
        if not isinstance(inputs, Mapping):
            raise left_out("InferRequest.set_input_tensors with a batch of tensors")
        for index, tensor in inputs.items():
            self.set_input_tensor(index, tensor)

    def set_output_tensors(self, outputs: Mapping[Key, Tensor]) -> None:
        for index, tensor in outputs.items():
            self.set_output_tensor(index, tensor)

    @property
    def input_tensors(self) -> list[Tensor]:
        return [self._get(slot) for slot in self._input_slots]

    @property
    def output_tensors(self) -> list[Tensor]:
        return [self._get(slot) for slot in self._output_slots]

    @property
    def results(self) -> OVDict:
        """Copies of the outputs."""
        return OVDict(self._outputs, [self._get(slot)._array.copy() for slot in self._output_slots])

    model_inputs = HasPorts.inputs
    model_outputs = HasPorts.outputs

    # ---- State and times ----

    def query_state(self) -> list[VariableState]:
        return [VariableState(self, index, state) for index, state in enumerate(self._compiled._states)]

    def reset_state(self) -> None:
        with self._idle_handle() as handle:
            _core.reset_state(handle)

    def get_profiling_info(self) -> list[ProfilingInfo]:
        """The times are 0 unless the model was compiled with PERF_COUNT."""
        with self._idle_handle() as handle:
            return profiling_info(handle)

    profiling_info = property(get_profiling_info)
