"""Small ONNX files."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

rng = np.random.default_rng(0)
SIDE = 600  # a matrix of over 1 MB, so that its file is read piece by piece
X, W, V = (rng.standard_normal(shape, np.float32) for shape in [(2, SIDE), (SIDE, SIDE), (SIDE, 9)])
PRODUCT = "(float[N,600] x) => (float[N,9] y) { h = MatMul(x, w) y = MatMul(h, v) }"
STORAGES = [
    {},
    {"save_as_external_data": True},
    {"save_as_external_data": True, "all_tensors_to_one_file": False},
]


def model_of(graph, opset=18, functions="", **constants):
    header = f'<ir_version: 9, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} test {graph} {functions}")
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in constants.items())
    return model


def written(folder, model, **options):
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "model.onnx", **options)
    return folder / "model.onnx"


def product(folder, **options):
    return written(folder, model_of(PRODUCT, w=W, v=V), **options)


def external(folder, location="weights.data"):
    return product(folder, save_as_external_data=True, location=location)


def assert_product(y):
    np.testing.assert_allclose(y, X @ W @ V, atol=0.01)
