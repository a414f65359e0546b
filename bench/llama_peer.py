"""llama.cpp, compiled for this CPU among the exporters' packages, and SmolLM2 in its format."""

from __future__ import annotations

import sys
from functools import cache
from pathlib import Path

from exports import ENVIRONMENT, FOLDER, PYTHON, has_environment, succeeds

VERSION = "0.3.36"
LIKE = {"fp16": "F16", "int8": "Q8_0", "int4": "Q4_0"}


@cache
def is_installed() -> bool:
    stamp = ENVIRONMENT / f"installed-llama-{VERSION}"
    if not stamp.exists() and has_environment():
        print(f"compiling llama-cpp-python in {ENVIRONMENT}, which takes minutes", file=sys.stderr)
        install = ["install", "-q", "--no-binary", "llama-cpp-python", f"llama-cpp-python=={VERSION}", "gguf"]
        if succeeds("env", "CMAKE_ARGS=-DLLAVA_BUILD=OFF", PYTHON, "-m", "pip", *install):
            stamp.touch()
    return stamp.exists()


def model_like(export: str) -> Path | None:
    """Makes the file if it is missing, and says so if it cannot."""
    kind = LIKE[export.rpartition(".")[2]]
    file = FOLDER / f"smollm2.{kind}.gguf"
    if is_installed() and (
        file.exists() or succeeds(PYTHON, Path(__file__).with_name("gguf_export.py"), kind, file)
    ):
        return file
    print(f"{export} is timed without llama.cpp", file=sys.stderr)
    return None
