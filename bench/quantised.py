"""The benchmark's INT8 networks, with their inputs and float twins."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import exports
import numpy as np
import suite
from race import Agreement
from suite import Network, Selection
from workers.tensors import Array

# For a detector whose proposals change places at the least rounding: a score, a gap, and a share.
CONFIDENT, ALIKE, UNMATCHED = 0.5, 0.1, 0.4


@dataclass(frozen=True)
class Quantised:
    network: Network  # on the first trial
    trials: list[list[Array]]
    twin: Network | None  # the float network that it was made from
    published: bool = False  # judged by the network's agreement, and not by the distance from its twin
    trained: bool = False


def exported(selected: Selection) -> Iterator[Quantised]:
    for export in (*exports.NNCF, *exports.ONNX):
        name = f"{export.name}.int8"
        groups = ["int8", "exports", "calibrated"] if export in exports.NNCF else ["int8", export.quantiser]
        if selected(name, groups) and exports.available(export):
            trials = suite.held_out(export)
            network = Network(name, groups, export.file(".int8.xml"), trials[0])
            yield Quantised(
                network, trials, replace(network, xml=export.file(".xml")), trained=export.trained
            )


def pictured(name: str, groups: list[str], xml: Path) -> Network:
    """A detector without a conformance case, on a picture of people. A second input describes the picture."""
    (_, _, shape), *others = suite.parameters(xml)
    inputs = [suite.conformance()["make_input"]({"shape": shape, "image": "people.png"})]
    inputs += [
        np.array([*shape[2:], *[1] * (size[1] - 2)], np.float32).reshape(size) for _, _, size in others
    ]
    return Network(name, groups, xml, inputs, Agreement(UNMATCHED, unmatched))


def unmatched(got: Array, want: Array) -> float:
    """The share of either side's confident detections that have no like on the other."""
    a, b = (suite.conformance()["detections"](y.astype(np.float32)) for y in (got, want))
    gaps = [
        np.abs(others - row).max(1).min(initial=np.inf)
        for rows, others in ((a, b), (b, a))
        for row in rows[rows[:, 2] > CONFIDENT]
    ]
    return float(np.mean([not gap <= ALIKE for gap in gaps])) if gaps else np.inf


def published(selected: Selection) -> Iterator[Quantised]:
    files = list(suite.published_files())
    by_name = {name: xml for name, xml, _ in files}
    groups = ["int8", "published", "calibrated"]
    for name, xml, case in files:
        if name.endswith("-int8") and selected(name, groups):
            network = (
                suite.conformance_network(name, groups, xml, case) if case else pictured(name, groups, xml)
            )
            source = by_name.get(name.removesuffix("-int8"))
            twin = replace(network, xml=source) if source else None
            yield Quantised(network, [network.inputs], twin, published=True)


def everything(selected: Selection) -> Iterator[Quantised]:
    yield from exported(selected)
    yield from published(selected)
