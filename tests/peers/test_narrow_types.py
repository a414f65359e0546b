"""Types of 8 bits and less, and the layers that choose or imitate a type."""

import itertools

import numpy as np
import openvino as ov
from harness import case, const, f32, given, layer, seeded, sweep

FLOATS = ["nf4", "f4e2m1", "f8e4m3", "f8e5m2", "f8e8m0"]
# Every f16, and values between them.
HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
HALVES = HALVES[np.isfinite(HALVES)].astype(np.float32)
REALS = given(np.concatenate([HALVES, HALVES * np.float32(1.0003), np.float32([np.inf, -np.inf])]))


def times_constant(x, element_type):
    tensor = ov.Tensor(getattr(ov.Type, element_type), x.shape)
    stored = tensor.data.view(np.uint8).reshape(-1)
    stored[:] = np.random.default_rng(0).permutation(stored.size) % 255 + 1
    return layer("Multiply", x, layer("Convert", ov.op.Constant(tensor), destination_type="f32"))


def rounded(x, element_type):
    return layer("Convert", layer("Convert", x, destination_type=element_type), destination_type="f32")


test_constants = sweep(
    case(times_constant, f32(*shape, low=1, high=1), element_type=name, tolerance=0)
    for name in ["u2", "u3", "u6", *FLOATS]
    for shape in ((5,), (3, 2999))
)


def flushed(outputs):
    """The least f8e8m0 is a denormal f32, which is 0 during a run."""
    return [np.where(np.abs(output) < np.finfo(np.float32).tiny, 0, output) for output in outputs]


test_rounding = sweep(case(rounded, REALS, element_type=name, tolerance=0, view=flushed) for name in FLOATS)

test_fake_convert = sweep(
    case("FakeConvert", *operands, destination_type=name)
    for name in ("f8e4m3", "f8e5m2")
    for operands in (
        [REALS, const(1.0)],
        [f32(2, 5, 3, 4), const(f32(1, 5, 1, 1, low=1, high=300)), const(f32(1, 5, 1, 1))],
        [f32(7, 19), f32(7, 1, low=1, high=300)],
    )
)

test_promotion = sweep(
    case(
        "ConvertPromoteTypes",
        seeded(a, 3),
        seeded(b, *shape, low=0, high=1),
        promote_unsafe=True,
        pytorch_scalar_promotion=True,
        u64_integer_promotion_target="f32",
    )
    for a, b in itertools.product(["f4", "i8", "i1", "u8", "u2", "u1", "?"], ["f4", "i4", "i1", "u4", "u1"])
    for shape in ((), (2,))
)
