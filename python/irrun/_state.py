"""What a network's ReadValue and Assign layers keep from call to call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from . import _core
from ._arrays import DTYPES, Port

Kind = Literal["recurrent", "growing", "kept"]
KINDS: tuple[Kind, ...] = ("recurrent", "growing", "kept")  # by irr_state_kind


@dataclass(frozen=True)
class State(Port):
    """Each call replaces a recurrent state, and appends to a growing one along `axis`. A kept one stays."""

    kind: Kind
    axis: int | None


def states_of(plan: _core.Plan) -> tuple[State, ...]:
    states: list[State] = []
    while described := _core.describe_state(plan, len(states)):
        name, element_type, shape, code, axis = described
        kind = KINDS[code]
        states.append(State(name, DTYPES[element_type], shape, kind, axis if kind == "growing" else None))
    return tuple(states)
