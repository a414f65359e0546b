"""Loaded networks and their requests."""

from __future__ import annotations

import copy
import threading
import traceback
from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np

from .._arrays import Array
from .._errors import ArgumentError, Error
from ..openvino import CompiledModel
from ..openvino._ports import Output
from ..openvino._subset import Subset, left_out
from ._network import PRECISIONS, Data, DataPtr, IENetwork, InputInfoPtr, by_name, find

Inputs = Mapping[str, Any] | None


class StatusCode(IntEnum):
    OK = 0
    GENERAL_ERROR = -1
    REQUEST_BUSY = -8
    RESULT_NOT_READY = -9
    INFER_NOT_STARTED = -11


class WaitMode(IntEnum):
    RESULT_READY = -1
    STATUS_ONLY = 0


class Blob(Subset):
    def __init__(self, buffer: Array, *more: object, **named: object) -> None:
        if not isinstance(buffer, np.ndarray) or more or named:
            raise left_out("Making a Blob")
        self._buffer = buffer

    @property
    def buffer(self) -> Array:
        return self._buffer


class InferRequest(Subset):
    """Inputs are assigned into buffers that last from run to run. Outputs are copies."""

    def __init__(
        self,
        compiled: CompiledModel,
        inputs: list[InputInfoPtr],
        outputs: list[DataPtr],
        ended: threading.Condition,
    ) -> None:
        self._request = compiled.create_infer_request()
        self._buffers = [np.zeros(info.shape, PRECISIONS[info.precision]) for info in inputs]
        self._by_name = dict(
            sorted(zip((info.name for info in inputs), self._buffers, strict=True), key=lambda pair: pair[0])
        )
        self._outputs = outputs
        self._ended = ended
        self._callback: Callable[[int], object] | None = None
        self._has_run = False

    @property
    def inputs(self) -> dict[str, Array]:
        return dict(self._by_name)

    @property
    def outputs(self) -> dict[str, Array]:
        pairs = zip(self._outputs, self._request.output_tensors, strict=True)
        arrays = {data.name: tensor.data.astype(PRECISIONS[data.precision]) for data, tensor in pairs}
        return {name: arrays[name] for name in sorted(arrays)}

    @property
    def input_blobs(self) -> dict[str, Blob]:
        return {name: Blob(array) for name, array in self._by_name.items()}

    @property
    def output_blobs(self) -> dict[str, Blob]:
        return {name: Blob(array) for name, array in self.outputs.items()}

    @property
    def latency(self) -> float:
        return self._request.latency

    @property
    def _is_idle(self) -> bool:
        return not self._request._busy.locked()

    def _fill(self, inputs: Inputs) -> list[Array]:
        if not self._is_idle:
            raise Error("[REQUEST_BUSY] the request is still running")
        for name, value in (inputs or {}).items():
            buffer = find(self._by_name, name)
            try:
                buffer[...] = value
            except ValueError as error:
                raise ArgumentError(f"input {name!r}: {error}") from None
        self._has_run = True
        return self._buffers

    def infer(self, inputs: Inputs = None) -> None:
        self._request._run(self._fill(inputs), share=True)

    def async_infer(self, inputs: Inputs = None) -> None:
        self._request._start(self._fill(inputs), True, partial(self._finish, self._callback))

    def _finish(self, callback: Callable[[int], object] | None, failure: Exception | None) -> None:
        try:
            if callback:
                callback(StatusCode.GENERAL_ERROR.value if failure else StatusCode.OK.value)
        except Exception:
            traceback.print_exc()  # since programs with callbacks seldom wait
            raise
        finally:
            with self._ended:
                self._ended.notify_all()

    def set_completion_callback(self, py_callback: Callable[[int, Any], object], py_data: Any = None) -> None:
        self._callback = lambda status: py_callback(status, py_data)

    def wait(self, timeout: int | None = None) -> int:
        """In milliseconds: 0 polls, and -1 or None is for ever. Raises a failure of the run or callback."""
        if not self._has_run:
            return StatusCode.INFER_NOT_STARTED.value
        ended = self._request.wait_for(-1 if timeout is None else timeout) or not self._request._was_started
        return (StatusCode.OK if ended else StatusCode.RESULT_NOT_READY).value

    def get_perf_counts(self) -> dict[str, dict[str, Any]]:
        """Times are in microseconds, and 0 unless the network was loaded with PERF_COUNT."""
        counts = {}
        for index, info in enumerate(self._request.get_profiling_info()):
            time = round(1e6 * info.real_time.total_seconds())
            counts[f"{info.node_name}/{index}" if info.node_name in counts else info.node_name] = {
                "status": info.status.name,
                "exec_type": info.exec_type,
                "layer_type": info.node_type,
                "real_time": time,
                "cpu_time": time,
                "execution_index": index,
            }
        return counts


def _as_loaded(data: Data, port: Output) -> Data:
    loaded = copy.copy(data)
    loaded._port = port
    return loaded


class ExecutableNetwork(Subset):
    """Made by IECore.load_network() or IEPlugin.load(). Later changes of the network do not reach it."""

    def __init__(self, network: IENetwork, compiled: CompiledModel, num_requests: int) -> None:
        if num_requests < 0:
            raise ArgumentError(f"num_requests is 0, for an automatic number, or more; not {num_requests}")
        for info in network._inputs:
            if info._port._shape.is_dynamic:
                raise ArgumentError(
                    f"input {info.name!r} has the dynamic shape {info._port._shape}; call reshape() first"
                )
        inputs = list(map(_as_loaded, network._inputs, compiled._inputs))
        outputs = list(map(_as_loaded, network._outputs, compiled._outputs))
        self._compiled, self._ended = compiled, threading.Condition()
        self.input_info = self.inputs = by_name(inputs)
        self.outputs = by_name(outputs)
        count = num_requests or compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self.requests = [InferRequest(compiled, inputs, outputs, self._ended) for _ in range(count)]

    def infer(self, inputs: Inputs = None) -> dict[str, Array]:
        self.requests[0].infer(inputs)
        return self.requests[0].outputs

    def start_async(self, request_id: int, inputs: Inputs = None) -> InferRequest:
        if not 0 <= request_id < len(self.requests):
            raise ArgumentError(f"there is no request {request_id}; there are {len(self.requests)}")
        self.requests[request_id].async_infer(inputs)
        return self.requests[request_id]

    def get_idle_request_id(self) -> int:
        """-1 if all are running."""
        return next((index for index, request in enumerate(self.requests) if request._is_idle), -1)

    def wait(self, num_requests: int | None = None, timeout: int | None = None) -> int:
        """Until that many requests are idle; by default all."""
        wanted = len(self.requests) if num_requests is None else min(num_requests, len(self.requests))
        seconds = None if timeout is None or timeout < 0 else timeout / 1000
        with self._ended:
            ended = self._ended.wait_for(
                lambda: sum(request._is_idle for request in self.requests) >= wanted, seconds
            )
        return (StatusCode.OK if ended else StatusCode.RESULT_NOT_READY).value

    def get_metric(self, metric_name: str) -> Any:
        return self._compiled.get_property(metric_name)

    def get_config(self, config_name: str) -> str:
        return config_text(self._compiled.get_property(config_name))


def config_text(value: Any) -> str:
    return ("NO", "YES")[value] if isinstance(value, bool) else str(getattr(value, "name", value))
