"""Published models as ONNX files. usage: onnx_models.py SCRIPT FOLDER NAME...

SCRIPT is the shared exports.py. This runs in its environment, and writes NAME.onnx, the f32 IR that
OpenVINO's converter makes of it, and NAME.npz with one set of inputs.
"""

from __future__ import annotations

import os
import runpy
import shutil
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

Script = dict[str, Any]
Maker = Callable[[Path, Script], list[Any]]  # writes the file, and gives its inputs
PIPER = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def download(repository: str, file: str, target: Path) -> None:
    shutil.copyfile(import_module("huggingface_hub").hf_hub_download(repository, file), target)


def minilm(file: str, target: Path, script: Script) -> list[Any]:
    download("Xenova/all-MiniLM-L6-v2", file, target)
    ids = script["passages"]("sentence-transformers/all-MiniLM-L6-v2")[-1]
    return [ids, np.ones_like(ids), np.zeros_like(ids)]


def piper(target: Path, _: Script) -> list[Any]:
    """Seeded phonemes with the usual blanks between them, and both noise scales at 0."""
    download("rhasspy/piper-voices", PIPER, target)
    ids = np.zeros((1, 81), np.int64)
    ids[0, 2::2] = np.random.default_rng(0).integers(14, 60, 40)
    ids[0, 0], ids[0, -1] = 1, 2
    return [ids, np.array([ids.size], np.int64), np.array([0, 1, 0], np.float32)]


def export(module: Any, example: Any, target: Path, outputs: int = 1) -> list[Any]:
    torch = import_module("torch")
    wrapper = torch.nn.Module()
    wrapper.inner = module

    def forward(x: Any) -> Any:
        y = module(x)
        return tuple(y.values())[:outputs] if isinstance(y, dict) else y

    wrapper.forward = forward
    with torch.no_grad():
        torch.onnx.export(wrapper.eval(), (torch.from_numpy(example),), target, dynamo=False)
    return [example]


def noise(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def resnet50(target: Path, script: Script) -> list[Any]:
    module = import_module("timm").create_model("resnet50.a1_in1k", pretrained=True)
    return export(module, script["pictures"]()[-1], target)


def vit(target: Path, script: Script) -> list[Any]:
    kind = import_module("transformers").AutoModelForImageClassification
    return export(kind.from_pretrained("google/vit-base-patch16-224"), script["pictures"]()[-1], target)


def detr(target: Path, _: Script) -> list[Any]:
    kind = import_module("transformers").DetrForObjectDetection
    module = kind.from_pretrained("facebook/detr-resnet-50")
    return export(module, noise(1, 3, 480, 640), target, outputs=2)


def whisper_encoder(target: Path, _: Script) -> list[Any]:
    module = import_module("transformers").WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    return export(module, noise(1, 80, 3000), target)


MAKERS: dict[str, Maker] = {
    "onnx-minilm": partial(minilm, "onnx/model.onnx"),
    "onnx-minilm-quantised": partial(minilm, "onnx/model_quantized.onnx"),
    "onnx-piper": piper,
    "onnx-resnet50": resnet50,
    "onnx-vit": vit,
    "onnx-detr": detr,
    "onnx-whisper-encoder": whisper_encoder,
}

if __name__ == "__main__":
    shared = runpy.run_path(sys.argv[1])  # which turns the packages' telemetry off
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    openvino = import_module("openvino")
    for name in sys.argv[3:]:
        file = Path(sys.argv[2], f"{name}.onnx")
        inputs = MAKERS[name](file, shared)
        openvino.save_model(openvino.convert_model(file), file.with_suffix(".xml"), compress_to_fp16=False)
        np.savez(file.with_suffix(".npz"), *inputs)
