"""Published models as their users export and quantise them, made once in the cache folder."""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from convert import CACHE, SHARED

FOLDER, ENVIRONMENT = CACHE / "exports", CACHE / "exports-venv"
PYTHON = ENVIRONMENT / "bin/python"
SCRIPT, ONNX_SCRIPT = SHARED / "exports.py", Path(__file__).with_name("onnx_exports.py")
MODELS_SCRIPT = Path(__file__).with_name("onnx_models.py")
QUIET = ["NNCF_CI=1", "HF_HUB_DISABLE_TELEMETRY=1"]
GENAI_VERSION = "2026.4.1.0"
REQUIREMENTS = [
    "torch==2.9.1",
    "torchvision==0.24.1",
    "timm",
    "optimum-intel[openvino]==2.4.0",
    "nncf==3.4.0",
    "onnx",
    "onnxruntime",
]


@dataclass(frozen=True)
class Export:
    name: str
    quantiser: str = "nncf"  # or one of ONNX Runtime's: "dynamic", "qdq"; or "" for none
    trained: bool = True

    def file(self, suffix: str) -> Path:
        """.xml is the float network, .int8.xml the quantised one, and .npz has held-out inputs."""
        return FOLDER / f"{self.name}{suffix}"


NNCF = (
    Export("resnet18"),
    Export("resnet50"),
    Export("mobilenet_v2", trained=False),
    Export("efficientnet_b0", trained=False),
    Export("vit"),
    Export("minilm"),
)
ONNX = (Export("minilm_dynamic", "dynamic"), Export("resnet18_qdq", "qdq"))
# These have an .onnx file and its .xml, and the .npz has one array for each input.
ONNX_FILES = (
    Export("onnx-minilm", ""),
    Export("onnx-minilm-quantised", "dynamic"),
    *(Export(f"onnx-{name}", "") for name in ("piper", "resnet50", "vit", "detr", "whisper-encoder")),
)
LANGUAGE_MODELS, WHISPER = ("smollm2.fp16", "smollm2.int8", "smollm2.int4"), "whisper-tiny"


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, stdout=sys.stderr, check=False).returncode == 0


@cache
def has_environment() -> bool:
    if not SCRIPT.exists():
        print(f"{SCRIPT} is missing: no exports", file=sys.stderr)
        return False
    stamp = ENVIRONMENT / "installed"
    if not stamp.exists():
        print(f"installing in {ENVIRONMENT}: {' '.join(REQUIREMENTS)}", file=sys.stderr)
        if not (
            succeeds(sys.executable, "-m", "venv", ENVIRONMENT)
            and succeeds(PYTHON, "-m", "pip", "install", "-q", "--no-compile", *REQUIREMENTS)
            and succeeds(
                PYTHON, "-m", "pip", "install", "-q", "--no-deps", f"openvino-genai=={GENAI_VERSION}"
            )
            and succeeds(PYTHON, "-m", "pip", "uninstall", "-qy", "openvino-telemetry")
        ):
            print("that failed: no exports", file=sys.stderr)
            return False
        stamp.touch()
    return True


@cache
def available(export: Export) -> bool:
    """Makes the files if they are missing, and says so if it cannot."""
    last = export.file(".npz")
    if not last.exists() and has_environment():
        print(f"making {export.file('.xml')}", file=sys.stderr)
        FOLDER.mkdir(exist_ok=True)
        script = [SCRIPT] if export in NNCF else [ONNX_SCRIPT if export in ONNX else MODELS_SCRIPT, SCRIPT]
        if not succeeds(PYTHON, *script, FOLDER, export.name):
            print(f"that failed: {export.name} is left out", file=sys.stderr)
    return last.exists()


def folder_available(name: str) -> bool:
    """The same for a language or speech model."""
    last = FOLDER / name / ("openvino_decoder_model.bin" if name == WHISPER else "openvino_model.bin")
    if not last.exists() and has_environment():
        print(f"making {last.parent}", file=sys.stderr)
        FOLDER.mkdir(exist_ok=True)
        speech = ["export", "openvino", "-m", f"openai/{WHISPER}", "--weight-format", "fp16"]
        command: list[str | Path] = [PYTHON.with_name("optimum-cli"), *speech, last.parent]
        if not succeeds("env", *QUIET, *(command if name == WHISPER else [PYTHON, SCRIPT, FOLDER, name])):
            print(f"that failed: {name} is left out", file=sys.stderr)
    return last.exists()
