"""Makes the benchmark's own networks in each runtime's format, once, in the cache folder."""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import onnx

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("IRRUN_BENCH_CACHE", ROOT / "build-bench")).resolve()
SHARED = ROOT.parent / "shared"


def import_openvino() -> ModuleType:
    # Importing openvino reports to Intel, unless its telemetry package cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return importlib.import_module("openvino")


def to_ir(name: str, make: Callable[[], onnx.ModelProto]) -> Path:
    """Leaves NAME.onnx, and the f32 IR that OpenVINO's converter makes of it."""
    xml = CACHE / f"{name}.xml"
    if not xml.exists():
        print(f"making {xml}", file=sys.stderr)
        openvino = import_openvino()
        CACHE.mkdir(parents=True, exist_ok=True)
        onnx.save(make(), xml.with_suffix(".onnx"))
        partial = CACHE / f"{name}.partial.xml"
        openvino.save_model(openvino.convert_model(xml.with_suffix(".onnx")), partial, compress_to_fp16=False)
        partial.with_suffix(".bin").replace(xml.with_suffix(".bin"))
        partial.replace(xml)
    return xml


def pnnx() -> Path:
    """ncnn's converter, without the PyTorch that its package asks for and ONNX files do not need."""
    folder = CACHE / "pnnx"
    if not folder.exists():
        print(f"installing pnnx in {folder}", file=sys.stderr)
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, "pnnx"],
            check=True,
        )
    return folder / "pnnx/pnnx"


def to_ncnn(source: Path) -> Path | None:
    """Converts an ONNX file. None if that fails; ncnn/NAME.log says why."""
    param = CACHE / "ncnn" / f"{source.stem}.param"
    log = param.with_suffix(".log")
    if not log.exists():
        print(f"making {param}", file=sys.stderr)
        param.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:  # for the by-products that it leaves beside its input
            Path(scratch, "network.onnx").symlink_to(source)
            command = [
                str(pnnx()),
                "network.onnx",
                "fp16=0",
                f"ncnnparam={param}",
                f"ncnnbin={param.with_suffix('.bin')}",
            ]
            log.write_bytes(subprocess.run(command, cwd=scratch, capture_output=True, check=False).stderr)
    return param if param.exists() else None
