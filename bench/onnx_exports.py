"""Networks that ONNX Runtime quantised, converted by OpenVINO. usage: onnx_exports.py SCRIPT FOLDER NAME...

SCRIPT is the shared exports.py. This runs in its environment, takes its samples, and writes the same files.
"""

from __future__ import annotations

import os
import runpy
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

Script = dict[str, Any]
TOKENS = 128


def save(stem: Path, exact: Path, quantised: Path, trials: list[Any], **options: object) -> None:
    openvino = import_module("openvino")
    for source, suffix in ((exact, ".xml"), (quantised, ".int8.xml")):
        openvino.save_model(openvino.convert_model(source, **options), f"{stem}{suffix}")
    np.savez(f"{stem}.npz", *trials)


def minilm_dynamic(stem: Path, script: Script) -> None:
    download = import_module("huggingface_hub").hf_hub_download
    exact, quantised = (
        Path(download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx"))
        for name in ("model", "model_quantized")
    )
    passages = script["passages"]("sentence-transformers/all-MiniLM-L6-v2")
    save(stem, exact, quantised, passages[script["CALIBRATION"] :], input=[[1, TOKENS]] * 3)


def resnet18_qdq(stem: Path, script: Script) -> None:
    torch, quantization = import_module("torch"), import_module("onnxruntime.quantization")
    module = import_module("timm").create_model("resnet18.a1_in1k", pretrained=True).eval()
    pictures, calibration = script["pictures"](), script["CALIBRATION"]
    feeds = ({"x": picture} for picture in pictures[:calibration])
    with tempfile.TemporaryDirectory() as folder:
        exact, quantised = Path(folder, "exact.onnx"), Path(folder, "quantised.onnx")
        torch.onnx.export(module, (torch.from_numpy(pictures[0]),), exact, input_names=["x"], dynamo=False)
        reader = SimpleNamespace(get_next=lambda: next(feeds, None))
        quantization.quantize_static(exact, quantised, reader, per_channel=True)
        save(stem, exact, quantised, pictures[calibration:])


EXPORTS = {export.__name__: export for export in (minilm_dynamic, resnet18_qdq)}

if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    shared = runpy.run_path(sys.argv[1])  # which turns the other packages' telemetry off
    for name in sys.argv[3:]:
        EXPORTS[name](Path(sys.argv[2], name), shared)
