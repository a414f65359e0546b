"""Runs on the library's threads. All of them end before the interpreter does."""

from __future__ import annotations

import atexit
import os
import sys
import time
from collections.abc import Callable

from .. import _core
from .._errors import CancelledError, Error

# Gets the failure, if any, and the time.monotonic() at which the run ended.
Done = Callable[[Exception | None, float], None]

SIGNAL_MILLISECONDS = 50  # how long a wait keeps Python from acting on a signal

_running: dict[object, _core.Request] = {}
_exiting = _abandoned = False


def start(handle: _core.Request, done: Done) -> None:
    """`done` is called on the library's thread, and is kept alive until then, with all that it refers to."""
    if _abandoned:
        raise CancelledError("the program is exiting")

    def finish(error: Exception | None, ended: float) -> None:
        try:
            done(error, ended)
        finally:
            del _running[token]

    _running[token := object()] = handle
    try:
        _core.start(handle, finish)
    except Error:
        del _running[token]
        raise


def wait(handle: _core.Request, seconds: float = float("inf")) -> bool:
    """Whether the run and its callback have ended. True at once if none began, or from that callback."""
    deadline = time.monotonic() + seconds
    while True:
        left = 1000 * (deadline - time.monotonic())
        if _core.wait_for(handle, round(min(max(left, 0), SIGNAL_MILLISECONDS))):
            return True
        if left <= SIGNAL_MILLISECONDS:
            return False


def check_open() -> None:
    """For new work, so that callbacks which start further runs do not keep the program alive."""
    if _exiting:
        raise CancelledError("the program is exiting")


@atexit.register
def _finish_all() -> None:
    """Runs are cancelled if the program ends with an exception, or if this wait is interrupted."""
    global _exiting, _abandoned
    _exiting = True
    try:
        if not hasattr(sys, "last_value"):
            _wait_for_all()
    finally:
        _abandoned = True
        for handle in list(_running.values()):
            _core.cancel(handle)
        _wait_for_all()


def _wait_for_all() -> None:
    for handle in list(_running.values()):
        wait(handle)


os.register_at_fork(after_in_child=_running.clear)
