"""Generated cases of arithmetic, rounding and conversion."""

import math

import numpy as np
from generated import generated
from harness import boolean, case, const, f32, given, i32, i64, layer, seeded, u8

TYPE_NAMES = {
    "f4": "f32",
    "i8": "i64",
    "i4": "i32",
    "i2": "i16",
    "i1": "i8",
    "u4": "u32",
    "u2": "u16",
    "u1": "u8",
}


def part_of(draw, shape):
    """A shape that broadcasts to this one."""
    return [draw.pick(size, size, 1) for size in shape[draw.randint(0, len(shape)) * draw.chance() :]]


def shapes(draw, count=2):
    shape = draw.shape(ranks=(0, 5), sizes=(1, 4), empty=0.05)
    return [part_of(draw, shape) for _ in range(count)]


def among(draw, shape, values, dtype):
    return given(np.reshape(draw.choices(values, k=math.prod(shape)), shape), dtype)


@generated("arithmetic", "comparison")
def test_broadcasting(draw, kind):
    names = {
        "arithmetic": "Add Subtract Multiply Maximum Minimum SquaredDifference",
        "comparison": "Equal NotEqual Less LessEqual Greater GreaterEqual",
    }[kind]
    dtype = draw.pick("f4", "f4", "i4", "i8")
    operands = [draw.operand(among(draw, shape, np.arange(-3, 3, 0.5), dtype)) for shape in shapes(draw)]
    return case(draw.choice(names.split()), *operands)


@generated("Divide", "Mod", "FloorMod")
def test_division(draw, operator):
    dtype = draw.pick("f4", "i4", "i4", "i8")
    unit = 0.25 if dtype == "f4" else 1
    first, second = shapes(draw)
    a = among(draw, first, np.arange(-30, 30) * unit, dtype)
    b = among(draw, second, np.array([-8, -4, -3, -2, -1, 1, 2, 3, 4, 7]) * unit, dtype)
    # With m_pythondiv, OpenVINO's answer for integers depends on its version: see the next test.
    attributes = {"m_pythondiv": False} if operator == "Divide" else {}
    return case(operator, draw.operand(a), draw.operand(b), **attributes)


def floor_divide(a, b):
    return layer("Floor", layer("Divide", a, b))


def truncated(a, b):
    return (a - np.fmod(a, b)) // b


WIDE = {
    "Divide": truncated,
    floor_divide: np.floor_divide,
    "Mod": np.fmod,
    "FloorMod": np.mod,
    "Add": np.add,
    "Multiply": np.multiply,
    "Maximum": np.maximum,
    "Less": np.less,
    "Equal": np.equal,
}


@generated("division", "others")
def test_integers_of_full_width(draw, kind):
    """As ONNX and PyTorch compute, since OpenVINO narrows i64 and takes some integers through f32.

    Up to OpenVINO 2026.4, ONNX's Div became a Divide with m_pythondiv, and the CPU plugin truncated. Later
    versions round that down, and so change the meaning of those files. PyTorch's // has a Floor after it.
    """
    operator = draw.choice(list(WIDE)[:4] if kind == "division" else list(WIDE)[4:])
    dtype = np.dtype(draw.pick("i8", "i8", "i4", "i4", "i2", "i1", "u8", "u4", "u1"))
    limits = np.iinfo(dtype)
    first, second = shapes(draw)
    a = seeded(dtype, *first, low=limits.min + 1, high=limits.max)
    sizes = [1, 2, 3, 7, limits.max // 3, limits.max]
    b = among(draw, second, np.array(sizes + [-size for size in sizes if limits.min], dtype), dtype)
    return case(operator, draw.operand(a), draw.operand(b), oracle=WIDE[operator])


@generated("floats", "integers")
def test_power(draw, kind):
    first, second = shapes(draw)
    if kind == "integers":
        return case(
            "Power", draw.operand(i32(*first, low=-5, high=5)), draw.operand(i32(*second, low=0, high=6))
        )
    exponents = draw.pick([2], [3], [0], [1], [-1], [-2], [0.5], [-0.5], [1.5], [-2, 0, 1, 3, 0.3])
    whole = all(exponent == int(exponent) for exponent in exponents)
    base = among(draw, first, [0.25, 1, 1.7, 30, *([-0.5, -1, -3] if whole else [])], "f4")
    return case("Power", base, draw.setting(among(draw, draw.pick([], second), exponents, "f4")))


@generated("BitwiseLeftShift", "BitwiseRightShift")
def test_shift(draw, operator):
    dtype = np.dtype(draw.pick("i4", "i2", "i1", "u2", "u1"))
    first, second = shapes(draw)
    a = seeded(dtype, *first, low=np.iinfo(dtype).min, high=np.iinfo(dtype).max)
    return case(operator, a, draw.operand(seeded(dtype, *second, low=0, high=8 * dtype.itemsize - 1)))


@generated()
def test_rounding(draw):
    operator = draw.pick("Round", "Round", "Floor", "Ceiling", "Sign")
    values = [
        *np.arange(-4, 4, 0.25),
        0.49999997,
        -0.49999997,
        2**23 - 0.5,
        2**23 + 1,
        -(2**23) - 1,
        3e9,
        -1e20,
    ]
    mode = {"mode": draw.pick("half_to_even", "half_away_from_zero")} if operator == "Round" else {}
    # The CPU plugin rounds away from zero by adding a half, which is wrong for 0.49999997 and 2**23 + 1.
    oracle = "evaluate" if mode.get("mode") == "half_away_from_zero" else "cpu"
    x = draw.operand(among(draw, draw.shape(), values, "f4"))
    return case(operator, x, tolerance=0, oracle=oracle, **mode)


@generated()
def test_clamp(draw):
    low, high = sorted(draw.randint(-24, 24) / 4 for _ in range(2))
    x = draw.pick(f32, i32, i64, u8)(*draw.shape())
    return case("Clamp", draw.operand(x), min=low, max=abs(high) + 1)


@generated()
def test_select(draw):
    condition, *choices = shapes(draw, 3)
    kind = draw.pick(f32, i64, u8)
    return case(
        "Select", draw.operand(boolean(*condition)), *(draw.operand(kind(*shape)) for shape in choices)
    )


@generated()
def test_prelu(draw):
    shape = draw.shape(ranks=(1, 5), sizes=(2, 4))
    slope = draw.pick([1], shape[1:2] or [1], part_of(draw, shape) or [1])
    return case("PRelu", draw.operand(f32(*shape)), draw.setting(f32(*slope)))


@generated("in range", "from floats out of range", "between integers")
def test_convert(draw, kind):
    source, target = (draw.choice(list(TYPE_NAMES)[kind == "between integers" :]) for _ in range(2))
    shape, oracle = draw.shape(), "cpu"
    if kind == "in range":
        x = seeded(source, *shape, low=0 if "u" in source + target else -127, high=127)
    elif kind == "from floats out of range":
        x, target = f32(*shape, low=-1e5, high=1e5), draw.pick("i2", "i1", "u2", "u1")

        # The specification and ONNX leave this undefined, and irrun saturates.
        def oracle(x):
            return x.clip(np.iinfo(target).min, np.iinfo(target).max).astype(target)
    else:
        # ONNX and PyTorch keep the low bits. OpenVINO narrows i64 first.
        x = seeded(source, *shape, low=np.iinfo(source).min, high=np.iinfo(source).max)
        x, oracle = draw.operand(x), lambda x: x.astype(target)
    return case("Convert", x, destination_type=TYPE_NAMES[target], oracle=oracle)


def round_trip(x, through):
    return layer("Convert", layer("Convert", x, destination_type=through), destination_type="f32")


@generated()
def test_convert_through_16_bits(draw):
    x = f32(*draw.shape(), low=-1e4, high=1e4)
    through = draw.pick("f16", "bf16")

    # PyTorch and ONNX round to the nearest, and ties to even. The CPU plugin drops the pair of layers.
    def rounded(x):
        bits = x.view("u4")
        return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view("f4")

    return case(round_trip, x, through=through, oracle=rounded if through == "bf16" else "cpu", tolerance=0)


@generated()
def test_fake_quantize(draw):
    shape = draw.shape(ranks=(1, 5), sizes=(1, 4))
    by_channel = [size if axis == 1 else 1 for axis, size in enumerate(shape)]
    dims = draw.pick([], by_channel, part_of(draw, shape))
    spans = [(-2, -0.5), (0.5, 2), *draw.sample([(-3, 0), (0.5, 3)], 2)]
    bounds = [f32(*dims, low=low, high=high) for low, high in spans]
    bounds = map(const, bounds) if draw.chance(0.8) else bounds
    # With limits along other axes, the CPU plugin gives values that are not among the levels.
    oracle = "cpu" if dims in ([], by_channel) else "evaluate"
    return case("FakeQuantize", f32(*shape), *bounds, levels=draw.pick(2, 3, 15, 16, 255, 256), oracle=oracle)


@generated("NV12toRGB", "NV12toBGR", "I420toRGB", "I420toBGR")
def test_colour(draw, operator):
    batch, rows, columns = draw.randint(1, 2), draw.randint(1, 5), draw.randint(1, 20)
    chroma = [[rows, columns, 2]] if "NV12" in operator else [[rows, columns, 1]] * 2
    planes = draw.pick([[3 * rows, 2 * columns, 1]], [[2 * rows, 2 * columns, 1], *chroma])
    # Multiples of 8 never give a half, which OpenVINO rounds one way in its vectors and another after them.
    dtype = draw.pick("f4", "u1")
    frames = [among(draw, [batch, *plane], range(0, 256, 8), dtype) for plane in planes]
    return case(operator, *frames, tolerance=1e-4)
