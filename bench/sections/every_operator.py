"""Every layer type beside OpenVINO's, each as a network of its own."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from catalogue import FAMILIES
from race import Agreement, Budget, race
from results import Row
from suite import Network
from workers.tensors import Array

from .context import LATENCY_HINT, Context

SHARE_OF_A_TURN = 1 / 8  # there are hundreds of cases, and most take well under a millisecond
MOST_ROUNDS = 3


def error(got: Array, want: Array) -> float:
    """Relative to the largest value. Bytes may be rounded the other way."""
    gaps = np.abs(got.astype(np.float64) - want) - (want.dtype == np.uint8)
    return float(gaps.max(initial=0) / np.abs(want.astype(np.float64)).max(initial=1e-9))


def every_operator(context: Context) -> Iterator[Row]:
    """On the fewest threads of the run."""
    threads = min(context.threads)
    budget = Budget(min(context.budget.rounds, MOST_ROUNDS), context.budget.turn_seconds * SHARE_OF_A_TURN)
    with tempfile.TemporaryDirectory() as folder:
        xml = Path(folder, "case.xml")
        for family, cases in FAMILIES.items():
            for case in (case for case in cases() if context.selected(case.name, [family])):
                network = Network(case.name, [family], xml, case.write(xml))
                entries = [
                    *context.openvino(network, threads, LATENCY_HINT),
                    *context.builds(network, threads),
                ]
                yield race(
                    Row("every-operator", case.name, threads, [family]),
                    [replace(entry, checked=case.checked) for entry in entries],
                    budget,
                    Agreement(1e-3, error),
                )
