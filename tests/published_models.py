"""Checks irrun against OpenVINO on published models that `openvino.convert_model` converts.

    python tests/published_models.py build/irrun [NAME_PART ...] [--cache DIR]

Needs numpy and openvino and, for a model that is not in the cache yet, torch, torchvision, timm,
transformers and access to Hugging Face.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# Importing openvino reports to Intel, unless its telemetry package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

TOLERANCE = 1e-3  # of an output's largest value

Inputs = dict[str, np.ndarray]


def noise(name: str, *shape: int) -> Inputs:
    return {name: np.random.default_rng(0).standard_normal(shape, dtype=np.float32)}


def tokens(length: int) -> Inputs:
    """Two sentences, the second of them padded."""
    mask = np.ones((2, length), np.int64)
    mask[1, length * 2 // 3 :] = 0
    words = np.random.default_rng(length).integers(1000, 30000, mask.shape)
    return {
        "input_ids": words * mask,
        "attention_mask": mask,
        "token_type_ids": np.zeros_like(mask),
    }


def from_timm(name: str):
    import timm

    return timm.create_model(name.removeprefix("timm/"), pretrained=True)


def from_transformers(class_name: str, part: str | None = None):
    def load(name: str):
        import transformers

        model = getattr(transformers, class_name).from_pretrained(name)
        return getattr(model, part) if part else model

    return load


def detr(name: str):
    import transformers

    # The checkpoint holds the backbone's weights too.
    return transformers.DetrForObjectDetection.from_pretrained(name, use_pretrained_backbone=False)


def speech(length: int) -> Inputs:
    """Phonemes, and scales that turn the noise off."""
    return {
        "input": np.random.default_rng(length).integers(1, 100, (1, length)),
        "input_lengths": np.array([length]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def piper_voice(name: str) -> str:
    import huggingface_hub

    return huggingface_hub.hf_hub_download(name, "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")


@dataclass
class Model:
    name: str
    load: Callable  # gives a PyTorch module, or the path of an ONNX file
    cases: list[Inputs]  # the first is also the example for the conversion


MODELS = [
    Model(
        "sentence-transformers/all-MiniLM-L6-v2",
        from_transformers("AutoModel"),
        [tokens(n) for n in (16, 77, 128)],
    ),
    Model(
        "google/vit-base-patch16-224",
        from_transformers("AutoModelForImageClassification"),
        [noise("pixel_values", 1, 3, 224, 224)],
    ),
    Model(
        "openai/whisper-tiny",
        from_transformers("WhisperModel", "encoder"),
        [noise("input_features", 1, 80, 3000)],
    ),
    Model("facebook/detr-resnet-50", detr, [noise("pixel_values", 1, 3, 480, 640)]),
    Model("timm/resnet50.a1_in1k", from_timm, [noise("x", 1, 3, 224, 224)]),
    Model("rhasspy/piper-voices", piper_voice, [speech(n) for n in (9, 60)]),
]


def convert(model: Model, cache: Path) -> Path:
    path = cache / (model.name.split("/")[1] + ".xml")
    if not path.exists():
        source = model.load(model.name)
        cache.mkdir(parents=True, exist_ok=True)
        if isinstance(source, str):
            converted = ov.convert_model(source)
        else:
            import torch

            example = {name: torch.from_numpy(array) for name, array in model.cases[0].items()}
            converted = ov.convert_model(source.eval(), example_input=example)
        ov.save_model(converted, path)
    return path


def run_irrun(irrun: Path, network: Path, inputs: Inputs) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        command = [irrun, "run", network, "--json", "-o", f"{folder}/outputs/"]
        for name, array in inputs.items():
            np.save(f"{folder}/{name}.npy", array)
            command += ["-i", f"{name}={folder}/{name}.npy"]
        report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return [np.load(output["file"]) for output in report["outputs"]]


def relative_error(actual: np.ndarray, expected: np.ndarray) -> float:
    if actual.shape != expected.shape:
        return np.inf
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("irrun", type=Path)
    parser.add_argument("names", nargs="*", default=[""], help="only models whose name has one of these")
    parser.add_argument("--cache", type=Path, default=Path("build/published"), help="for the IR files")
    arguments = parser.parse_args()
    models = [model for model in MODELS if any(part in model.name for part in arguments.names)]
    if not models:
        parser.error("the models are " + ", ".join(model.name for model in MODELS))

    failures = 0
    for model in models:
        network = convert(model, arguments.cache)
        peer = ov.Core().compile_model(network, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        for inputs in model.cases:
            pairs = zip(
                run_irrun(arguments.irrun, network, inputs),
                peer(inputs).to_tuple(),
                strict=True,
            )
            error = np.max([relative_error(*pair) for pair in pairs])
            passed = error <= TOLERANCE
            failures += not passed
            shape = list(next(iter(inputs.values())).shape)
            print(
                f"{'ok' if passed else 'FAILED':6} {model.name} {shape}: error {error:.1e}",
                flush=True,
            )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
