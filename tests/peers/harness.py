"""Differential tests against OpenVINO. A case is one line:

    test_add = sweep(
        case("Add", f32(2, 3), const(f32(3)), auto_broadcast="numpy"),
        case("Gather-7", f32(4, 5), i32(2, low=0, high=3), 1),
        [case("Reshape", f32(2, 6), shape, special_zero=True) for shape in ([0, -1], [3, 4])],
        case(lambda x, y: ops.relu(ops.add(x, y)), f32(2, 3), f32(3)),
    )

The first argument is a type in the latest opset, "Type-N" for opset N, or a function from the operands' nodes
to a node, a list of outputs or a Model. An operand is
- a seeded input: f32(dims), i32(dims) and so on, or given(values) for an input with these values;
- a constant: const(input), a numpy array, or Python numbers (i64, f32 or boolean).
Other keywords are attributes, except for the fields of Case.

Each graph is saved as IR. OpenVINO's f32 result is compared with irrun's reference plan, its tuned plan,
and its tuned plan on channels-last inputs.
"""

import dataclasses
import zlib
from collections.abc import Callable
from functools import cache, partial

import binding
import numpy as np
import openvino as ov
import oracle
import pytest
from openvino.utils.node_factory import NodeFactory

LATEST_OPSET = 16
ALL_CASES = []


@dataclasses.dataclass(frozen=True)
class Operand:
    dtype: np.dtype
    shape: tuple
    low: float = 0
    high: float = 0  # inclusive
    values: np.ndarray | None = None
    constant: bool = False
    dynamic: bool = False  # declared with unknown dims

    def draw(self, random):
        if self.values is not None:
            return self.values
        if self.dtype.kind == "f":
            return np.asarray(random.uniform(self.low, self.high, self.shape), self.dtype)
        wide = np.uint64 if self.dtype == np.uint64 else np.int64
        return np.asarray(random.integers(self.low, self.high, self.shape, wide, endpoint=True), self.dtype)

    def __str__(self):
        if self.values is not None and self.values.size <= 12:
            return f"{'input:' * (not self.constant)}{self.values.tolist()}"
        return f"{'const:' * self.constant}{'dynamic:' * self.dynamic}{self.dtype}{list(self.shape)}"


def seeded(dtype, *shape, low=None, high=None, dynamic=False):
    dtype = np.dtype(dtype)
    default = {"f": (-2, 2), "i": (-9, 9), "u": (0, 15), "b": (0, 1)}[dtype.kind]
    limits = default[0] if low is None else low, default[1] if high is None else high
    return Operand(dtype, shape, *limits, dynamic=dynamic)


f32, f16, i64, i32, i8, u8, boolean = (partial(seeded, t) for t in ("f4", "f2", "i8", "i4", "i1", "u1", "?"))


def given(values, dtype=None):
    array = np.asarray(values, dtype)
    if dtype is None and not isinstance(values, np.ndarray | np.generic) and array.dtype == np.float64:
        array = array.astype(np.float32 if array.size else np.int64)
    return Operand(array.dtype, array.shape, values=array)


def const(operand, dtype=None):
    return dataclasses.replace(
        operand if isinstance(operand, Operand) else given(operand, dtype), constant=True
    )


@dataclasses.dataclass
class Case:
    operator: str | Callable
    operands: list
    attributes: dict
    tolerance: float = 2e-5  # for floats, of the value or, if that is more, of the output's mean magnitude
    # "evaluate" is OpenVINO's reference loops, where its CPU plugin departs from them. Where both are wrong,
    # a function gives the output, or a list of them, from the arrays of all operands.
    oracle: str | Callable = "cpu"
    runs: int = 1  # of one request, for state
    view: Callable = list  # maps the list of outputs to the arrays that are compared

    def __str__(self):
        name = getattr(self.operator, "__name__", self.operator)
        words = [*map(str, self.operands), *(f"{key}={value}" for key, value in self.attributes.items())]
        return f"{name}({','.join(words)})".replace(" ", "")

    def arrays(self):
        random = np.random.default_rng(zlib.crc32(str(self).encode()))
        return [operand.draw(random) for operand in self.operands]

    def computed(self):
        """The outputs of an oracle that is a function."""
        result = self.oracle(*self.arrays())
        return [np.asarray(array) for array in (result if isinstance(result, list | tuple) else [result])]

    def build(self):
        """The model and its inputs."""
        nodes, parameters, inputs = [], [], []
        for operand, array in zip(self.operands, self.arrays(), strict=True):
            if operand.constant:
                nodes.append(ov.op.Constant(np.array(array, order="C")))
                continue
            shape = ov.PartialShape([-1] * array.ndim if operand.dynamic else list(array.shape))
            nodes.append(ov.op.Parameter(ov.Type(array.dtype), shape))
            parameters.append(nodes[-1])
            inputs.append(array)
        result = self._apply(nodes)
        if isinstance(result, ov.Model):
            return result, inputs
        outputs = []
        for item in result if isinstance(result, list | tuple) else [result]:
            outputs += item.outputs() if isinstance(item, ov.Node) else [item]
        return ov.Model(outputs, parameters), inputs

    def _apply(self, nodes):
        if callable(self.operator):
            return self.operator(*nodes, **self.attributes)
        return layer(self.operator, *nodes, **self.attributes)


def layer(operator, *nodes, **attributes):
    """A node of "Type" or "Type-N", with attributes named as in IR."""
    name, _, opset = operator.partition("-")
    return _factory(opset or LATEST_OPSET).create(name, list(nodes), attributes)


def case(operator, *operands, **keywords):
    settings = {key: keywords.pop(key) for key in ("tolerance", "oracle", "runs", "view") if key in keywords}
    operands = [operand if isinstance(operand, Operand) else const(operand) for operand in operands]
    return Case(operator, operands, keywords, **settings)


def sweep(*cases):
    """A test of each case; an argument is a case or an iterable of them."""
    flat = [one for item in cases for one in ([item] if isinstance(item, Case) else item)]
    ALL_CASES.extend(flat)

    @pytest.mark.parametrize("one", flat, ids=str)
    def test(one, scratch):
        check(one, scratch / "case.xml")

    return test


@cache
def _factory(opset):
    return NodeFactory(f"opset{opset}")


def assert_close(actual, expected, tolerance, label):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), label
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, err_msg=label)
        return
    finite = np.abs(expected[np.isfinite(expected)].astype(np.float64))
    floor = max(finite.mean() if finite.size else 0, 0.01)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance * floor, err_msg=label)


def check(one, xml):
    model, inputs = one.build()
    ov.save_model(model, xml, compress_to_fp16=False)
    expected = one.computed() if callable(one.oracle) else oracle.results(model, inputs, one.oracle, one.runs)
    compare(one, xml, inputs, expected)


def compare(one, xml, inputs, expected):
    expected = one.view(expected)
    plans = {"reference": {"reference": True}, "tuned": {}, "channels-last": {"channels_last": True}}
    for name, settings in plans.items():
        actual = one.view(binding.run(xml, inputs, runs=one.runs, **settings))
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_close(*pair, one.tolerance, f"output {index} of the {name} plan")
