"""The times of a request's nodes."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from enum import Enum

from .. import _core
from .._profile import read_profile


@dataclass(frozen=True)
class ProfilingInfo:
    class Status(Enum):
        NOT_RUN = 0
        OPTIMIZED_OUT = 1
        EXECUTED = 2

    NOT_RUN, OPTIMIZED_OUT, EXECUTED = Status.NOT_RUN, Status.OPTIMIZED_OUT, Status.EXECUTED

    status: Status
    real_time: timedelta
    cpu_time: timedelta
    node_name: str
    exec_type: str
    node_type: str


def profiling_info(handle: _core.Request) -> list[ProfilingInfo]:
    infos = []
    for node in read_profile(handle):
        status = ProfilingInfo.EXECUTED if node.seconds else ProfilingInfo.NOT_RUN
        time = timedelta(seconds=node.seconds)
        infos.append(ProfilingInfo(status, time, time, node.name, node.kernel, node.type))
    return infos
