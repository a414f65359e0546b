"""A pool of requests that run in the background."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from .._errors import ArgumentError
from ._compiled import CompiledModel
from ._request import InferRequest
from ._subset import Subset


class AsyncInferQueue(Subset):
    """Callbacks run one at a time, and with one stream in the order of the starts."""

    def __init__(self, model: CompiledModel, jobs: int = 0) -> None:
        if jobs < 0:
            raise ArgumentError(f"a queue cannot have {jobs} requests")
        count = jobs or model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._requests = [model.create_infer_request() for _ in range(count)]
        self._in_order = model.get_property("NUM_STREAMS") == 1
        self._callback: Callable[[InferRequest, Any], object] | None = None
        self._changed = threading.Condition()  # guards what follows
        self._idle = deque(range(count))
        self._started: list[int] = []
        self._calling_back = False
        self._failures: deque[Exception] = deque()

    def set_callback(self, callback: Callable[[InferRequest, Any], object]) -> None:
        """It gets the request and the userdata after each run that succeeds."""
        self._callback = callback

    def _await(self, condition: Callable[[], object]) -> None:
        """For the holder of the lock. Each failure of a run or a callback is raised once."""
        self._changed.wait_for(condition)
        if self._failures:
            raise self._failures.popleft()

    def is_ready(self) -> bool:
        with self._changed:
            self._await(lambda: True)
            return bool(self._idle)

    def get_idle_request_id(self) -> int:
        """Waits for the request that the next start_async() will use."""
        with self._changed:
            self._await(self._idle.__len__)
            return self._idle[0]

    def wait_all(self) -> None:
        with self._changed:
            self._await(lambda: not self._started)

    def start_async(self, inputs: Any = None, userdata: Any = None, share_inputs: bool = False) -> None:
        """Waits for an idle request."""
        with self._changed:
            self._await(self._idle.__len__)
            index = self._idle.popleft()
            self._started.append(index)
        request = self._requests[index]
        request.userdata = userdata
        try:
            request._start(inputs, share_inputs, partial(self._finish, index, userdata))
        except BaseException:
            if not request._busy.locked():
                self._retire(index, self._idle.appendleft)
            raise

    def _retire(self, index: int, make_idle: Callable[[int], None]) -> None:
        with self._changed:
            if index in self._started:
                self._started.remove(index)
                make_idle(index)
            self._changed.notify_all()

    def _has_turn(self, index: int) -> bool:
        return not self._calling_back and not (self._in_order and self._started[0] != index)

    def _finish(self, index: int, userdata: Any, failure: Exception | None) -> None:
        try:
            if failure:
                raise failure
            if self._callback:
                self._call_back(self._callback, index, userdata)
        except Exception as error:
            self._failures.append(error)
        finally:
            self._retire(index, self._idle.append)

    def _call_back(self, callback: Callable[[InferRequest, Any], object], index: int, userdata: Any) -> None:
        with self._changed:
            self._changed.wait_for(partial(self._has_turn, index))
            self._calling_back = True
        try:
            callback(self._requests[index], userdata)
        finally:
            self._calling_back = False

    @property
    def userdata(self) -> list[Any]:
        return [request.userdata for request in self._requests]

    def __len__(self) -> int:
        return len(self._requests)

    def __iter__(self) -> Iterator[InferRequest]:
        return iter(self._requests)

    def __getitem__(self, index: int) -> InferRequest:
        return self._requests[index]

    def __repr__(self) -> str:
        return f"<AsyncInferQueue: jobs: {len(self)}>"
