"""Where the time of a run goes."""

from __future__ import annotations

from dataclasses import dataclass

from . import _core


@dataclass(frozen=True)
class Node:
    """A step of the plan: a layer, with those that were fused into it."""

    name: str
    type: str
    kernel: str
    fused: str  # types joined by "+"
    shape: tuple[int, ...] | None  # of its first output; None if that depends on data
    layout: str
    flops: float
    seconds: float  # the mean of the profiled runs


class Profile(list[Node]):
    """The nodes in order of execution. It prints as a table."""

    @property
    def seconds(self) -> float:
        return sum(node.seconds for node in self)

    def __str__(self) -> str:
        rows = [("ms", "type", "kernel", "name")]
        for node in self:
            types = "+".join(filter(None, (node.type, node.fused)))
            rows.append((f"{1000 * node.seconds:.3f}", types, node.kernel, ascii(node.name)[1:-1]))
        rows.append((f"{1000 * self.seconds:.3f}", "total", "", ""))
        widths = [max(len(row[column]) for row in rows) for column in range(3)]
        return "\n".join(
            f"{time:>{widths[0]}}  {types:{widths[1]}}  {kernel:{widths[2]}}  {name}".rstrip()
            for time, types, kernel, name in rows
        )


def read_profile(handle: _core.Request) -> Profile:
    return Profile(Node(*fields) for fields in _core.report_nodes(handle))
