"""What a run of the benchmark measured, and its form as JSON."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

IRRUN, IRRUN_FLOAT, BASELINE, OPENBLAS = "irrun", "irrun, float network", "baseline", "OpenBLAS"
OPENVINO, OPENVINO_DEFAULT = "OpenVINO", "OpenVINO, default"  # held to f32, and left to choose
IRRUN_FAST = "irrun, fast"  # beside its default precision
IRRUN_F32 = "irrun, f32"  # beside its fast precision
IRRUN_IR = "irrun, converted IR"
ONNX_RUNTIME, NCNN, LITERAL = "ONNX Runtime", "ncnn", "literal"
GENAI, LLAMA, BANDWIDTH = "OpenVINO GenAI", "llama.cpp", "at memory bandwidth"
DEFAULT_PRECISION = "OpenVINO's default precision"  # one of the facts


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
    unit: str = "seconds"  # or "bytes", or "share"
    columns: dict[str, Measurement] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    cap: str = ""  # the instruction set to which every runtime was held, if any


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

    @staticmethod
    def merged(runs: list[Results]) -> Results:
        """A later run's row replaces an earlier one of the same case."""
        facts: dict[str, dict[str, None]] = {}
        for run in runs:
            for name, fact in run.facts.items():
                facts.setdefault(name, {}).update(
                    dict.fromkeys(fact.split(", ") if name == "Versions" else [fact])
                )
        if len(facts["CPU"]) > 1:
            raise ValueError(f"the runs are from different CPUs: {'; '.join(facts['CPU'])}")
        rows = {(row.table, row.name, row.threads, row.cap): row for run in runs for row in run.rows}
        return Results({name: ", ".join(parts) for name, parts in facts.items()}, list(rows.values()))
