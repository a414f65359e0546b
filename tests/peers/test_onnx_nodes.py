"""The node tests of the onnx package: each is right, or refused as unsupported."""

import copy
import re
import warnings

import irrun
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_harness import serialized

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    CASES = collect_testcases(None)

LEAST_ACCEPTED = 1800
COARSE = {"bfloat16": 2e-2, "float16": 3e-3}  # the expected values were rounded at every step
DEPARTURES = {
    "bernoulli": "the numbers are random",
    "dynamicquantizelinear(_zero_input)?$": "as in OpenVINO, a tie rounds down, and zeros have the scale 0",
    "log1p_near_negative_one_float64": "f64 is computed in f32",
    "averagepool_3d_dilations_large.*pad_is_1_ceil_mode_is_True": "it counts the overhang as padding",
    "optional_has_element_empty_optional_input": "an optional input must be given",
}


def array_of(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def widened(array):
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def check(case, model, inputs):
    outputs = irrun.Network(serialized(model), threads=1)(*(widened(array_of(x)) for x in inputs))
    for got, want in zip(outputs, map(array_of, case.data_sets[0][1]), strict=True):
        assert (got.shape, got.dtype) == (want.shape, widened(want).dtype), case.name
        rtol = max(case.rtol, COARSE.get(want.dtype.name, 1e-3))
        atol = COARSE.get(want.dtype.name, 4e-5) / 4
        np.testing.assert_allclose(got.astype(float), want.astype(float), rtol, atol, err_msg=case.name)


def with_constants(case):
    """All inputs but the first become initializers, as they are in real files."""
    model, (first, *others) = copy.deepcopy(case.model), case.data_sets[0][0]
    for port, value in zip(model.graph.input[1:], others, strict=True):
        model.graph.initializer.append(numpy_helper.from_array(array_of(value), port.name))
    return model, [first]


def has_tensor_inputs(case):
    return len(case.model.graph.input) > 1 and all(
        p.type.HasField("tensor_type") for p in case.model.graph.input
    )


@pytest.mark.parametrize("constants", [False, True])
def test_each_is_right_or_refused(constants):
    accepted, wrong = 0, {}
    for case in CASES:
        if any(re.match(f"test_{pattern}", case.name) for pattern in DEPARTURES):
            continue
        try:
            if constants and has_tensor_inputs(case):
                check(case, *with_constants(case))
            else:
                check(case, case.model, case.data_sets[0][0])
            accepted += 1
        except irrun.UnsupportedError:
            pass
        except (irrun.Error, AssertionError) as failure:
            wrong[case.name] = " ".join(str(failure).split())[:300]
    assert not wrong, "\n".join(f"{name}: {why}" for name, why in wrong.items())
    assert accepted >= LEAST_ACCEPTED
