"""Builds or finds the worker program of each runtime, when it is first needed."""

from __future__ import annotations

import importlib.metadata
import os
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import conda_peers
from convert import ROOT
from results import OPENVINO

WORKERS = Path(__file__).with_name("workers")
PYTHON_WORKER = ["-m", "workers.peers"]


class Runtimes:
    """Each property is the start of a worker's command line. `versions` holds those used so far."""

    def __init__(self, build: Path) -> None:
        self.build = build
        self.versions: dict[str, str] = {}

    def compile(self, name: str, headers: Path, library: Path) -> list[str]:
        program = self.build / "bench" / name
        program.parent.mkdir(exist_ok=True)
        sources = [WORKERS / "worker.c", WORKERS / f"{name}.c"]
        flags = ["-std=c11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-pthread", f"-isystem{headers}"]
        linking = [str(library), f"-Wl,-rpath,{library.parent}"]
        subprocess.run(
            [os.environ.get("CC", "cc"), *flags, *map(str, sources), *linking, "-o", str(program)], check=True
        )
        return [str(program)]

    def package(self, column: str, name: str) -> importlib.metadata.Distribution:
        distribution = importlib.metadata.distribution(name)
        self.versions[column] = distribution.version
        return distribution

    @property
    def library(self) -> Path:
        return self.build / "libirrun.so"

    @cached_property
    def irrun(self) -> list[str]:
        describe = subprocess.run(
            ["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True, check=False
        )
        self.versions["irrun"] = (
            f"{self.library.resolve().name.removeprefix('libirrun.so.')} {describe.stdout}".strip()
        )
        return self.compile("irrun", ROOT / "include", self.library)

    @cached_property
    def openvino(self) -> list[str]:
        wheel = Path(str(self.package(OPENVINO, "openvino").locate_file("openvino")))
        return self.compile("openvino", wheel / "include", next(wheel.glob("libs/libopenvino_c.so*")))

    @cached_property
    def onednn(self) -> list[str] | None:
        if not (version := conda_peers.onednn()):
            print("oneDNN is missing: backward-data is timed beside OpenVINO alone", file=sys.stderr)
            return None
        self.versions["oneDNN"] = version
        return self.compile("onednn", conda_peers.PREFIX / "include", conda_peers.PREFIX / "lib/libdnnl.so")

    @cached_property
    def megengine(self) -> list[str] | None:
        if not (version := conda_peers.megengine()):
            print("MegEngine is missing: numpy and scipy take its place", file=sys.stderr)
            return None
        self.versions["MegEngine"] = version
        return [str(conda_peers.PYTHON), *PYTHON_WORKER]

    def python(self, column: str, package: str) -> list[str]:
        self.package(column, package)
        return [sys.executable, *PYTHON_WORKER]
