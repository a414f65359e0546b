"""What a run of the benchmark measured, and its form as JSON."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

IRRUN, OPENVINO = "irrun", "OpenVINO"


@dataclass
class Measurement:
    value: float  # in the row's unit
    noise: float = 0  # as a share of the value
    settings: dict[str, str] = field(default_factory=dict)


@dataclass
class Row:
    table: str
    name: str
    threads: int
    groups: list[str] = field(default_factory=list)
    unit: str = "seconds"  # or "bytes"
    columns: dict[str, Measurement] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


@dataclass
class Results:
    facts: dict[str, str]  # CPU, versions and command
    rows: list[Row] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> Results:
        document = json.loads(path.read_text())
        for row in document["rows"]:
            row["columns"] = {name: Measurement(**column) for name, column in row["columns"].items()}
        return Results(document["facts"], [Row(**row) for row in document["rows"]])
