"""A model compiled for this CPU."""

from __future__ import annotations

import threading
import weakref
from collections import deque
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn, cast

from .. import _core
from .._errors import ArgumentError
from .._state import states_of
from ._model import Model
from ._ports import HasPorts, OVDict
from ._request import InferRequest
from ._settings import Settings, key_of, precision_of, streams_of
from ._shapes import PartialShape
from ._state import VariableState
from ._subset import left_out
from ._types import Type


class CompiledModel(HasPorts):
    """Made by Core.compile_model(). Later changes of the model do not reach it."""

    def __init__(self, model: Model, settings: Settings) -> None:
        precision, threads = precision_of(settings), settings["INFERENCE_NUM_THREADS"]
        limits = settings["limits"] or model._source.limits
        self._source = replace(
            model._source, threads=threads, precision=precision, limits=limits
        )  # owns weights in memory
        self._plan = _core.create_plan(model._network, self._source.options())
        _, _, threads, _, self._is_stateful = _core.describe_plan(self._plan)
        self._model = model  # for the nodes of ports
        self._states = states_of(self._plan)
        self._inputs, self._outputs = model._inputs.snapshot(), model._outputs.snapshot()
        self._is_static = all(port._shape.is_static for port in self._inputs)
        for index, port in enumerate(self._outputs if self._is_static else ()):
            port._shape = PartialShape(_core.describe_port(self._plan, False, index)[2])
        streams = streams_of(settings, threads)
        self._settings: Settings = settings | {
            "NETWORK_NAME": model.get_friendly_name(),
            "EXECUTION_DEVICES": ["CPU"],
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": Type.f32 if precision == "f32" else Type.bf16,
            "NUM_STREAMS": streams,
            "OPTIMAL_NUMBER_OF_INFER_REQUESTS": streams,
            "LOADED_FROM_CACHE": False,
        }
        self._spare: deque[InferRequest] = deque()
        self._turn = threading.Lock()

    def create_infer_request(self) -> InferRequest:
        return InferRequest(self)

    @cached_property
    def _infer_request(self) -> InferRequest:
        return self._own_request()

    def _own_request(self) -> InferRequest:
        """Without a cycle of references, which would put off the freeing of the plan and its threads."""
        return InferRequest(cast(CompiledModel, weakref.proxy(self)))

    def __call__(
        self,
        inputs: Any = None,
        share_inputs: bool = True,
        share_outputs: bool = False,
        *,
        decode_strings: bool = True,
    ) -> OVDict:
        """Runs the model's own request, whose inputs and state last. Threads take turns."""
        with self._turn:
            if share_outputs:
                return self._infer_request.infer(inputs, share_inputs, share_outputs)
            return _run_and_hand_over(self._infer_request, inputs, share_inputs)

    def infer_new_request(self, inputs: Any = None) -> OVDict:
        """Runs from the initial state. Any number of threads may do so at once."""
        try:
            request = self._spare.pop()
        except IndexError:
            request = self._own_request()
        results = _run_and_hand_over(request, inputs, share_inputs=True)
        request.reset_state()
        for slot in request._input_slots:
            slot.forget()
        self._spare.append(request)
        return results

    def query_state(self) -> list[VariableState]:
        return self._infer_request.query_state()

    def reset_state(self) -> None:
        self._infer_request.reset_state()

    def release_memory(self) -> None:
        self._spare.clear()

    def get_property(self, property: Any) -> Any:
        key = key_of(property)
        if key == "SUPPORTED_PROPERTIES":
            return dict.fromkeys([key, *self._settings], "RO")
        if key not in self._settings:
            raise ArgumentError(f"a compiled model has no property {key}")
        return self._settings[key]

    def __reduce__(self) -> NoReturn:
        raise left_out("Copying a CompiledModel")


def _run_and_hand_over(request: InferRequest, inputs: Any, share_inputs: bool) -> OVDict:
    """The outputs need no copy, since the request gets new tensors."""
    for slot in request._output_slots:
        slot.forget()
    request._run(inputs, share_inputs)
    return OVDict(request._outputs, [slot.tensor._array for slot in request._output_slots])
