"""The networks of the benchmark, with their inputs."""

from __future__ import annotations

import json
import runpy
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import architectures
import convert
import numpy as np
from race import Agreement
from workers.tensors import Array

SHARED = convert.ROOT.parent / "shared"
CORE = ("resnet50", "mobilenet-v2")  # counted with the published networks of the conformance set `core`

Selection = Callable[[str, list[str]], bool]  # by name and groups


@dataclass(frozen=True)
class Network:
    name: str
    groups: list[str]
    xml: Path
    inputs: list[Array]
    agreement: Agreement = field(default_factory=Agreement)

    @property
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


def published(selected: Selection) -> Iterator[Network]:
    """Every network in the shared folder that OpenVINO reads and runs in floating point."""
    if not SHARED.exists():
        print(f"{SHARED} is missing: no published networks", file=sys.stderr)
        return
    conformance = runpy.run_path(str(SHARED / "conformance.py"))
    cases = json.loads((SHARED / "models/cases.json").read_text())
    for xml in sorted(SHARED.glob("models/*.v1[01].*/model.xml")):
        name, case = xml.parent.name, cases.get(xml.parent.name)
        groups = ["published", "core"] if case and case["set"] == "core" else ["published"]
        if "int8" in name or not selected(name, groups):
            continue
        if case:
            agreement = Agreement(case["tolerance"], partial(conformance["error"], kind=case["compare"]))
            yield Network(
                name, groups, xml, [conformance["make_input"](spec) for spec in case["inputs"]], agreement
            )
        else:
            yield Network(name, groups, xml, seeded_inputs(xml))


def everything(selected: Selection) -> Iterator[Network]:
    yield from named(selected)
    yield from published(selected)
