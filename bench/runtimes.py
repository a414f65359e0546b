"""Builds or finds the worker program of each runtime, when it is first needed."""

from __future__ import annotations

import importlib.metadata
import os
import re
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import conda_peers
from convert import ROOT, import_openvino
from results import BASELINE, IRRUN, OPENVINO

WORKERS = Path(__file__).with_name("workers")
PYTHON_WORKER = ["-m", "workers.peers"]
LIBRARY = "libirrun.so"


def sources_of(build: Path) -> Path:
    """The tree that a build was configured from, if it is still there. Otherwise this one."""
    cache = build / "CMakeCache.txt"
    found = re.search(r"^CMAKE_HOME_DIRECTORY:\w+=(.*)", cache.read_text() if cache.exists() else "", re.M)
    return Path(found[1]) if found and Path(found[1], "include/irrun").exists() else ROOT


class Runtimes:
    """Each property is the start of a worker's command line. `versions` holds those used so far."""

    def __init__(self, build: Path, baseline_builds: list[Path]) -> None:
        self.build = build
        self.baseline_builds = baseline_builds
        self.versions: dict[str, str] = {}

    def compile(self, name: str, headers: Path, library: Path, suffix: str = "") -> list[str]:
        program = self.build / "bench" / f"{name}{suffix}"
        program.parent.mkdir(exist_ok=True)
        sources = [WORKERS / "worker.c", WORKERS / f"{name}.c"]
        flags = ["-std=c11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-pthread", f"-isystem{headers}"]
        flags += ["-DBASELINE"] if suffix else []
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
        return self.build / LIBRARY

    def irrun_of(self, build: Path, column: str) -> list[str]:
        sources, library = sources_of(build), build / LIBRARY
        describe = subprocess.run(
            ["git", "describe", "--always", "--dirty"],
            cwd=sources,
            capture_output=True,
            text=True,
            check=False,
        )
        release = library.resolve().name.removeprefix(f"{LIBRARY}.")
        self.versions[column] = f"{release} {describe.stdout}".strip()
        return self.compile("irrun", sources / "include", library, "" if column == IRRUN else f"-{column}")

    @cached_property
    def irrun(self) -> list[str]:
        return self.irrun_of(self.build, IRRUN)

    @cached_property
    def baselines(self) -> dict[str, list[str]]:
        """By column."""
        several = len(self.baseline_builds) > 1
        builds = {
            f"{BASELINE} {n}" if several else BASELINE: b for n, b in enumerate(self.baseline_builds, 1)
        }
        return {column: self.irrun_of(build, column) for column, build in builds.items()}

    @cached_property
    def openvino_precision(self) -> str:
        """What it computes float networks in on this CPU, unless told otherwise."""
        return str(import_openvino().Core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name())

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
