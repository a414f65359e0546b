"""ONNX files through the Python package."""

import pickle
import tracemalloc

import irrun
import irrun.openvino as ov
import pytest
from tiny_onnx import STORAGES, W, X, assert_product, product


@pytest.mark.parametrize("options", STORAGES)
def test_the_file_is_not_copied_until_a_pickle_needs_it(tmp_path, options):
    file = product(tmp_path / "source", **options)
    tracemalloc.start()
    network = irrun.Network(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < W.nbytes / 2
    file.parent.rename(tmp_path / "moved")
    assert_product(*pickle.loads(pickle.dumps(network))(X))


def test_from_memory_and_through_openvino_s_calls(tmp_path):
    file = product(tmp_path)
    assert_product(*irrun.Network(file.read_bytes())(X))
    assert_product(ov.Core().compile_model(file, "CPU")(X)["y"])
    irrun.upgrade(file, tmp_path / "model.xml")
    assert_product(*irrun.Network(tmp_path / "model.xml")(X))
