"""Submitted calls, as futures that can be cancelled while they run."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from . import _core
from ._arrays import Outputs
from ._errors import CancelledError

Runner = Callable[["_core.Request"], None]

CANCEL_SECONDS = 0.001  # a run forgets a cancellation from before its start, so that is repeated


class Call(Future[Outputs]):
    """To its base class it stays pending until its run has ended, so that it can be cancelled until then."""

    def __init__(self) -> None:
        super().__init__()
        self._turn = threading.Condition()
        self._handle: _core.Request | None = None  # while it runs
        self._unwanted = self._has_run = False

    def running(self) -> bool:
        return self._handle is not None

    def cancel(self) -> bool:
        """Stops a run before its next layer, and waits for that. False if the run got to its end."""
        with self._turn:
            self._unwanted = True
            while self._handle is not None:
                _core.cancel(self._handle)
                self._turn.wait(CANCEL_SECONDS)
        return not self._has_run and super().cancel()

    def _run(self, handle: _core.Request) -> None:
        with self._turn:
            if self._unwanted:
                raise CancelledError
            self._handle = handle
        try:
            _core.run(handle)
            self._has_run = True
        finally:
            with self._turn:
                self._handle = None
                self._turn.notify_all()

    def _carry_out(self, perform: Callable[[Runner], Outputs]) -> None:
        try:
            outputs = perform(self._run)
        except Exception as error:
            if isinstance(error, CancelledError):
                super().cancel()
            if self.set_running_or_notify_cancel():
                self.set_exception(error)
        else:
            self.set_result(outputs)


class Backlog:
    """Starts calls in order, `width` at a time. A forked child begins with none."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._executors: dict[int, ThreadPoolExecutor] = {}
        self._latest: tuple[int, Future[None]] | None = None  # with its process
        self._local = threading.local()

    def submit(self, perform: Callable[[Runner], Outputs]) -> Call:
        """`perform` binds a request, has it run by its argument, and collects the outputs."""
        process, call = os.getpid(), Call()
        if process not in self._executors:
            marking = (self._local, "is_worker", True)
            self._executors.setdefault(process, ThreadPoolExecutor(self._width, "irrun", setattr, marking))
        self._latest = process, self._executors[process].submit(call._carry_out, perform)
        return call

    def await_latest(self) -> None:
        """Returns at once to the calls themselves and their callbacks, since later calls wait for those."""
        if self._latest and self._latest[0] == os.getpid() and not hasattr(self._local, "is_worker"):
            wait([self._latest[1]])
