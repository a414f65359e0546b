"""How far apart the outputs of a quantised network are, and may be."""

from __future__ import annotations

import numpy as np
from race import WorkerError
from workers.tensors import Array

Outputs = list[list[Array]]  # of each trial

# Two right evaluations round some values to different levels, and each such step spreads through the later
# layers. At worst their errors are independent, which puts them sqrt(2) times either's error apart.
SPREAD = 1.5
# However much a network amplifies rounding: zeros are at a distance of 1, and unrelated values further.
FURTHEST = 0.7


def distance(got: Outputs, want: Outputs) -> float:
    """Relative, in the L2 norm, over all trials and outputs."""
    if [[y.size for y in trial] for trial in got] != [[y.size for y in trial] for trial in want]:
        raise WorkerError("the outputs differ in size")
    a, b = (
        np.concatenate([y for trial in each for y in trial], None, dtype=np.float64) for each in (got, want)
    )
    return float(np.linalg.norm(a - b) / np.linalg.norm(b))


def check_near(got: Outputs, literal: Outputs, exact: Outputs) -> None:
    """Outputs may be about as far from the literal ones as quantising put those from the float network's."""
    apart, limit = distance(got, literal), min(SPREAD * distance(literal, exact), FURTHEST)
    if not apart <= limit:
        raise WorkerError(f"the outputs are {apart:.1e} from the literal ones, and may be {limit:.1e}")
