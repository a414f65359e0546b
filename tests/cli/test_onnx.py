"""ONNX files as users have them: where their weights lie, and what is wrong with them."""

from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from program import as_json, irrun, outputs, refusal, saved
from tiny_onnx import PRODUCT, STORAGES, V, W, X, assert_product, external, model_of, product, written


def assert_runs(network, *words):
    assert_product(*outputs(network, "-i", saved(network.parent / "x.npy", X), *words))


@pytest.mark.parametrize("shift", range(4))
def test_weights_may_lie_at_any_address(tmp_path, shift):
    model = model_of(PRODUCT, w=W, v=V)
    model.producer_name = "p" * (1 + shift)
    assert_runs(written(tmp_path, model), "--limit", "xml-bytes=4096")


@pytest.mark.parametrize("options", STORAGES)
def test_running_and_converting(tmp_path, options):
    network = product(tmp_path / "source", **options)
    assert_runs(network)
    irrun("upgrade", network, tmp_path / "model.xml")
    assert_runs(tmp_path / "model.xml")


def test_the_description(tmp_path):
    network = product(tmp_path)
    assert "ONNX opset 18" in irrun("info", network).stdout
    described = as_json("info", network)
    assert [port["name"] for port in described["inputs"] + described["outputs"]] == ["x", "y"]
    assert "[?,600]" in irrun("info", tmp_path).stdout
    irrun("check", network)


def test_an_edited_file(tmp_path):
    """Its nodes are out of order, its numbers are listed, and its constants are also inputs."""
    model = model_of(PRODUCT, w=W)
    model.graph.node.reverse()
    model.graph.initializer.append(onnx.helper.make_tensor("v", onnx.TensorProto.FLOAT, V.shape, V.ravel()))
    model.graph.input.append(onnx.helper.make_tensor_value_info("v", onnx.TensorProto.FLOAT, V.shape))
    assert_runs(written(tmp_path, model).rename(tmp_path / "MODEL.bak"))


def test_links_as_in_a_download_cache(tmp_path):
    external(tmp_path / "blobs").rename(tmp_path / "blobs/1")
    (tmp_path / "blobs/weights.data").rename(tmp_path / "blobs/2")
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/model.onnx").symlink_to("../blobs/1")
    (tmp_path / "snapshot/weights.data").symlink_to("../blobs/2")
    assert_runs(tmp_path / "snapshot/model.onnx")


@pytest.mark.parametrize("location", ["../weights.data", "{outside}", "link", "sub/../../weights.data"])
def test_external_data_stays_below_the_model(tmp_path, location):
    network = external(tmp_path / "model")
    outside = (tmp_path / "model/weights.data").rename(tmp_path / "weights.data")
    (tmp_path / "model/link").symlink_to(outside)
    model = onnx.load(network, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = location.format(outside=outside)
    network.write_bytes(model.SerializeToString())
    assert "outside the model's folder" in refusal("check", network)
    assert_runs(network, "-w", outside)


def test_missing_or_short_external_data(tmp_path):
    network, data = external(tmp_path), tmp_path / "weights.data"
    data.write_bytes(data.read_bytes()[:-4])
    assert "external data 'weights.data': it has" in refusal("check", network)
    data.unlink()
    assert "external data 'weights.data': cannot open it" in refusal("check", network)
    assert as_json("info", network)["missing_weights"]
    irrun("check", network, "--random-weights")


def test_converting_spares_external_data(tmp_path):
    network = external(tmp_path, "model.bin")
    (tmp_path / "model.xml").write_text("an earlier conversion")
    assert "will not overwrite" in refusal("upgrade", network, tmp_path / "model.xml")
    assert_runs(network)


def test_all_that_is_unsupported_is_listed(tmp_path):
    graph = """(float[2,2] x) => (float[2,2] y) {
        a = Det(x) b = local.Mine(a) c = Relu<leak=1.0>(b) y = Resize<mode="area">(c, "", x) }"""
    message = refusal("check", written(tmp_path, model_of(graph)))
    for part in ("model.onnx", "Det", "local.Mine", "Relu (attribute leak)", "Resize (mode=area)"):
        assert part in message


PORTS = "(float[2] x) => (float[2] y)"
LOCAL = '<domain: "local", opset_import: ["": 18, "local": 1]>'
DOUBLING = "".join(
    f"{LOCAL} F{n} (a) => (c) {{ b = local.F{n + 1}(a) c = local.F{n + 1}(b) }}" for n in range(40)
)


@pytest.mark.parametrize(
    ("nodes", "functions", "cause"),
    [
        ("a = Add(x, y) y = Relu(a)", "", "lies on a cycle"),
        ("y = Add(x, z)", "", "layer 'y' (Add): nothing gives the tensor 'z'"),
        ("y = Relu(x) y = Neg(x)", "", "two tensors are named 'y'"),
        ("y = Add(x)", "", "input 1 is missing"),
        ("y = Softmax<axis=0.5>(x)", "", "attribute axis is not an integer"),
        ("i = Constant<value_ints=[0,2]>() y = Gather(x, i)", "", "index 2"),
        ("y = local.F(x)", f"{LOCAL} F (a) => (b) {{ b = local.F(a) }}", "functions call themselves"),
        ("y = local.F0(x)", DOUBLING, "the number of layers"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_graph(tmp_path, nodes, functions, cause):
    network = written(tmp_path, model_of(f"{PORTS} {{ {nodes} }}", functions=functions))
    message = refusal("check", network, "--limit", "layers=1000")
    assert "model.onnx" in message
    assert cause in message


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-1000], "cut short"),
        (lambda data: b"", "empty"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (
            lambda data: data.replace(b"\x08\xd8\x04\x08\x09", b"\x08\xd8\x04\x08\x0a"),
            "tensor 'v': it has 21600 bytes",
        ),
    ],
)
def test_a_wrong_download(tmp_path, damage, cause):
    network = product(tmp_path)
    network.write_bytes(damage(network.read_bytes()))
    assert cause in refusal("info", network)


@pytest.mark.parametrize("limit", ["layers=1", "rank=1", "dimension=599", "xml-bytes=100"])
def test_limits(tmp_path, limit):
    assert "limit" in refusal("info", product(tmp_path), "--limit", limit)


def test_the_angle_of_nothing_is_zero(tmp_path):
    graph = "(float[3] x) => (float[3] y) { a = Abs(x) q = Div(x, a) y = Atan(q) }"
    (y,) = outputs(
        written(tmp_path, model_of(graph)), "-i", saved(tmp_path / "x.npy", np.float32([-2, 0, 3]))
    )
    np.testing.assert_allclose(y, [-np.pi / 4, 0, np.pi / 4], 1e-6)


def test_names_stay_text(tmp_path):
    model = model_of(f"{PORTS} {{ y = Relu(x) }}")
    model.graph.output[0].name = model.graph.node[0].output[0] = name = 'a,b <"é"> & c'
    onnx.helper.set_model_props(model, {"note": "<b>"})
    irrun("upgrade", written(tmp_path, model), tmp_path / "model.xml")
    assert as_json("info", tmp_path / "model.xml")["outputs"][0]["name"] == name
    note = ElementTree.parse(tmp_path / "model.xml").find("rt_info/framework/info")
    assert note.attrib == {"name": "note", "value": "<b>"}
