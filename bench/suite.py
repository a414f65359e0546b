"""The networks of the benchmark, with their inputs."""

from __future__ import annotations

import json
import runpy
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import architectures
import convert
import exports
import numpy as np
from convert import SHARED
from race import Agreement
from workers.tensors import Array

CORE = ("resnet50", "mobilenet-v2")  # counted with the published networks of the conformance set `core`

Selection = Callable[[str, list[str]], bool]  # by name and groups


@dataclass(frozen=True)
class Network:
    name: str
    groups: list[str]
    xml: Path
    inputs: list[Array]
    agreement: Agreement = field(default_factory=Agreement)
    kind: str = "values"  # of its outputs; or "labels", or "detections"

    @cached_property
    def settings(self) -> dict[str, object]:
        same = [x.shape for x in self.inputs] == [shape for _, _, shape in parameters(self.xml)]
        return {} if same else {"reshape": 1}


def parameters(xml: Path) -> Iterator[tuple[str, str, tuple[int, ...]]]:
    """The name, type and shape of each input."""
    for layer in ElementTree.parse(xml).iterfind("layers/layer[@type='Parameter']"):
        shape = tuple(int(dim.text or "") for dim in layer.iterfind("output/port/dim"))
        yield layer.attrib["name"], layer.findall("data")[0].attrib["element_type"], shape


def seeded_inputs(xml: Path, batch: int = 1) -> list[Array]:
    rng = np.random.default_rng(0)
    bounds = {"input_ids": (0, 30000), "attention_mask": (1, 2), "token_type_ids": (0, 2)}
    return [
        rng.integers(*bounds[name], (batch, *shape[1:]))
        if kind == "i64"
        else rng.standard_normal((batch, *shape[1:]), np.float32)
        for name, kind, shape in parameters(xml)
    ]


def named(selected: Selection, batch: int = 1) -> Iterator[Network]:
    for name, make in architectures.NAMED.items():
        groups = ["named", "core"] if name in CORE else ["named"]
        if selected(name, groups):
            xml = convert.to_ir(name, make)
            yield Network(name, groups, xml, seeded_inputs(xml, batch))


@cache
def conformance() -> dict[str, Any]:
    return runpy.run_path(str(SHARED / "conformance.py"))


def published_files() -> Iterator[tuple[str, Path, dict[str, Any] | None]]:
    """The name, file and conformance case of every network in the shared folder that OpenVINO reads."""
    if not SHARED.exists():
        print(f"{SHARED} is missing: no published networks", file=sys.stderr)
        return
    cases = json.loads((SHARED / "models/cases.json").read_text())
    for xml in sorted(SHARED.glob("models/*.v1[01].*/model.xml")):
        yield xml.parent.name, xml, cases.get(xml.parent.name)


def conformance_network(name: str, groups: list[str], xml: Path, case: dict[str, Any]) -> Network:
    agreement = Agreement(case["tolerance"], partial(conformance()["error"], kind=case["compare"]))
    return Network(
        name,
        groups,
        xml,
        [conformance()["make_input"](spec) for spec in case["inputs"]],
        agreement,
        case["compare"],
    )


def published(selected: Selection) -> Iterator[Network]:
    for name, xml, case in published_files():
        groups = ["published", "core"] if case and case["set"] == "core" else ["published"]
        if "int8" not in name and selected(name, groups):
            yield (
                conformance_network(name, groups, xml, case)
                if case
                else Network(name, groups, xml, seeded_inputs(xml))
            )


def held_out(export: exports.Export) -> list[list[Array]]:
    """The inputs of each trial. An encoder's further inputs say that all tokens count, as one sentence."""
    names = [name for name, _, _ in parameters(export.file(".xml"))]
    fills = {"attention_mask": 1, "token_type_ids": 0}
    with np.load(export.file(".npz")) as samples:
        return [
            [np.full_like(x, fills[name]) if name in fills else x for name in names] for x in samples.values()
        ]


def exported(selected: Selection) -> Iterator[Network]:
    for export in exports.NNCF:
        name, groups = f"{export.name}.export", ["exports"]
        if selected(name, groups) and exports.available(export):
            yield Network(name, groups, export.file(".xml"), held_out(export)[0])


def everything(selected: Selection) -> Iterator[Network]:
    """In floating point."""
    yield from named(selected)
    yield from published(selected)
    yield from exported(selected)
