"""OpenVINO loads what `irrun upgrade` writes, and gets the same results."""

import importlib
import importlib.util
import json
import os
import re
import subprocess
from pathlib import Path

import binding
import harness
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


def test_every_modern_layer(tmp_path):
    """The first and the last case of each type: OpenVINO reads the same ports, and the results stay."""
    for path in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(path.stem)
    by_type = {}
    for one in harness.ALL_CASES:
        by_type.setdefault((one.operator, one.attributes.get("element_type")), []).append(one)
    assert len(by_type) > 200
    core, old, new = ov.Core(), tmp_path / "old.xml", tmp_path / "new.xml"
    for one in (cases[index] for cases in by_type.values() for index in {0, len(cases) - 1}):
        model, inputs = one.build()
        ov.save_model(model, old, compress_to_fp16=False)
        irrun("upgrade", old, new)
        print(one)  # shown if OpenVINO refuses the file
        ports = [[(p.element_type, p.partial_shape) for p in core.read_model(x).outputs] for x in (old, new)]
        assert ports[0] == ports[1], str(one)
        for before, after in zip(binding.run(old, inputs), binding.run(new, inputs), strict=True):
            harness.assert_close(after, before, 0, str(one))


def metadata(model):
    def plain(info):
        return {key: str(value.value if hasattr(value, "value") else value) for key, value in info.items()}

    def port(output):
        return output.names, str(output.partial_shape), str(ov.layout_helpers.get_layout(output))

    layers = {op.friendly_name: sorted(op.rt_info) for op in model.get_ops() if len(op.rt_info)}
    names = {name for op in model.get_ops() for output in op.outputs() for name in output.names}
    ports = [port(output) for output in (*model.inputs, *model.outputs)]
    return model.friendly_name, plain(model.get_rt_info()), ports, names, layers


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_metadata_that_openvino_wrote(dtype, tmp_path):
    x = ov.opset13.parameter([ov.Dimension(1, 8), 3, -1, 4], dtype)
    x.set_layout(ov.Layout("NC??"))
    x.output(0).set_names({"data", "größe"})
    y = ov.opset13.relu(x)
    results = [ov.opset13.result(y), ov.opset13.result(y)]
    results[0].output(0).set_names({"scores", "a,b"})
    results[1].output(0).set_names({"copy"})
    results[0].set_layout(ov.Layout("[N,...,C]"))
    model = ov.Model(results, [x], "mine")
    model.set_rt_info("cat \x1b<dog>\n", ["model_info", "labels"])
    model.set_rt_info("1", ["odd key", "2 x"])
    old, new = tmp_path / "old.xml", tmp_path / "new.xml"
    ov.save_model(model, old)
    irrun("upgrade", old, new)
    assert metadata(ov.Core().read_model(new)) == metadata(ov.Core().read_model(old))
