"""OpenVINO loads what `irrun upgrade` writes, and gets the same results."""

import importlib.util
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import openvino as ov
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("IRRUN_BUILD", ROOT / "build"))
SHARED = ROOT.parent / "shared"
LEGACY = sorted(path.name for path in SHARED.glob("models/*") if re.search(r"\.v[2-7]\.", path.name))
EXACT = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}


def irrun(*arguments):
    return subprocess.run([BUILD / "irrun", *arguments], check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module")
def conformance():
    spec = importlib.util.spec_from_file_location("conformance", SHARED / "conformance.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("name", LEGACY)
def test_published_network(name, conformance, tmp_path):
    folder, upgraded = SHARED / "models" / name, tmp_path / "new.xml"
    irrun("upgrade", folder / "model.xml", upgraded)
    assert upgraded.with_suffix(".bin").stat().st_size < 1.05 * (folder / "model.bin").stat().st_size + 4096
    model = ov.Core().read_model(upgraded)
    described = json.loads(irrun("info", folder / "model.xml", "--json"))
    for ports, side in ((model.inputs, "inputs"), (model.outputs, "outputs")):
        assert [(port.any_name, list(port.shape)) for port in ports] == [
            (port["name"], port["shape"]) for port in described[side]
        ]
    case = json.loads((SHARED / "models" / "cases.json").read_text()).get(name)
    if case:
        inputs = [conformance.make_input(spec) for spec in case["inputs"]]
        outputs = ov.Core().compile_model(model, "CPU", EXACT)(inputs).to_tuple()
        with np.load(folder / "expected.npz") as expected:
            for i, output in enumerate(outputs):
                error = conformance.error(conformance.sample(output), expected[f"arr_{i}"], case["compare"])
                assert error <= case["tolerance"]


def difference(core, xml):
    """How OpenVINO's outputs differ from those kept beside the file; None if they do not."""
    model = core.compile_model(xml, "CPU", EXACT)
    inputs = [
        np.fromfile(xml.with_suffix(f".in{i}"), port.element_type.to_dtype()).reshape(list(port.shape))
        for i, port in enumerate(model.inputs)
    ]
    for i, theirs in enumerate(model(inputs).to_tuple()):
        ours = np.fromfile(xml.with_suffix(f".out{i}"), theirs.dtype)
        if ours.size != theirs.size or not np.allclose(ours, theirs.ravel(), rtol=1e-4, atol=1e-5):
            return f"{re.findall(' type=.([A-Za-z]+)', xml.read_text())}: {theirs.ravel()}, not {ours}"
    return None


@pytest.mark.parametrize("program", ["test_legacy_math", "test_legacy_movement"])
def test_every_legacy_layer(program, tmp_path):
    """The C tests leave the upgraded file of each of their cases."""
    environment = {**os.environ, "IRRUN_KEEP_UPGRADES": str(tmp_path)}
    subprocess.run([BUILD / "tests" / program], env=environment, check=True, capture_output=True)
    core = ov.Core()
    differences = [difference(core, xml) for xml in sorted(tmp_path.glob("*.xml"))]
    assert len(differences) > 50
    assert [text for text in differences if text] == []
