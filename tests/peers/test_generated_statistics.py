"""Generated cases of reductions, normalisation and softmax."""

import numpy as np
from generated import generated
from harness import boolean, case, const, f32, i32, i64

# As ONNX and PyTorch. Of nothing, the CPU plugin gives a mean of 0 and the largest finite numbers.
OF_NOTHING = {"ReduceMean": np.nan, "ReduceMax": -np.inf, "ReduceMin": np.inf}


@generated(*(f"Reduce{name}" for name in "Sum Mean L1 L2 Prod Max Min LogicalAnd LogicalOr".split()))
def test_reduce(draw, operator):
    shape = draw.shape(ranks=(1, 5), sizes=(1, 4), empty=0.05)
    if "Logical" in operator:
        x = boolean(*shape)
    elif operator == "ReduceProd":
        x = draw.pick(f32(*shape, low=0.8, high=1.2), i32(*shape, low=-1, high=1))
    else:
        x = draw.pick(f32, f32, i32, i64)(*shape)
    axes = draw.axes(len(shape))
    axes += draw.sample(axes, bool(axes) and draw.chance(0.1))
    keep, oracle = draw.chance(), "cpu"
    along = tuple({axis % len(shape) for axis in axes})
    if operator in OF_NOTHING and not all(shape[axis] for axis in along):
        x, oracle = f32(*shape), lambda x, _: np.full_like(x.sum(along, keepdims=keep), OF_NOTHING[operator])
    if operator == "ReduceL2" and x.dtype.kind == "i":
        # ONNX truncates. The CPU plugin does so for some shapes, and rounds for others.
        def oracle(x, _):
            return np.sqrt((x * x).sum(along, keepdims=keep)).astype(x.dtype)

    return case(operator, draw.operand(x), draw.setting(axes), keep_dims=keep, tolerance=1e-4, oracle=oracle)


@generated()
def test_cumulative_sum(draw):
    shape = draw.shape(empty=0.05)
    axis = [draw.setting(draw.axis(len(shape)))] * draw.chance(0.9)
    x = draw.operand(draw.pick(f32, i32, i64)(*shape))
    return case("CumSum", x, *axis, exclusive=draw.chance(), reverse=draw.chance())


@generated("Softmax-1", "Softmax", "LogSoftmax")
def test_softmax(draw, operator):
    shape, reach = draw.shape(ranks=(1, 5), empty=0.05), draw.pick(1, 10, 100)
    axis = draw.randrange(len(shape)) if operator == "Softmax-1" else draw.axis(len(shape))
    return case(operator, draw.operand(f32(*shape, low=-reach, high=reach)), axis=axis)


def epsilon(draw):
    return draw.pick(1e-5, 0.01, 2.0)


@generated()
def test_mvn_by_attributes(draw):
    x = draw.operand(f32(*draw.shape(ranks=(2, 5))))
    flags = {"across_channels": draw.chance(), "normalize_variance": draw.chance()}
    return case("MVN-2", x, eps=epsilon(draw), tolerance=2e-4, **flags)


@generated()
def test_mvn(draw):
    shape = draw.shape(ranks=(1, 5))
    return case(
        "MVN",
        draw.operand(f32(*shape)),
        draw.pick(draw.axes(len(shape), 1), list(range(draw.randrange(len(shape)), len(shape)))),
        normalize_variance=draw.chance(0.8),
        eps=epsilon(draw),
        eps_mode=draw.pick("inside_sqrt", "outside_sqrt"),
        tolerance=2e-4,
    )


@generated()
def test_group_normalization(draw):
    shape, groups = draw.shape(ranks=(2, 5)), draw.randint(1, 4)
    shape[1] *= groups
    gain, bias = (draw.setting(f32(shape[1])) for _ in range(2))
    x = draw.operand(f32(*shape))
    return case("GroupNormalization", x, gain, bias, num_groups=groups, epsilon=epsilon(draw), tolerance=2e-4)


@generated()
def test_batch_normalization(draw):
    shape = draw.shape(ranks=(2, 5))
    statistics = [draw.setting(f32(shape[1], low=low)) for low in (-2, -2, -2, 0.1)]
    return case("BatchNormInference", draw.operand(f32(*shape)), *statistics, epsilon=epsilon(draw))


@generated()
def test_normalize(draw):
    shape = draw.shape(ranks=(1, 5))
    # For no axes, the CPU plugin follows the specification only at these ranks.
    axes = np.array(draw.axes(len(shape), least=len(shape) not in (2, 3, 4)), "i8")
    return case(
        "NormalizeL2", draw.operand(f32(*shape)), axes, eps=epsilon(draw), eps_mode=draw.pick("add", "max")
    )


@generated()
def test_grn(draw):
    return case("GRN", draw.operand(f32(*draw.shape(ranks=(2, 4)))), bias=epsilon(draw))


@generated()
def test_lrn(draw):
    shape = draw.shape(ranks=(3, 5))
    axes, size = draw.pick([1], [1], list(range(2, len(shape)))), draw.randint(1, 7)
    alpha, beta, bias = draw.pick(1e-4, 0.3, 2.0), draw.pick(0.5, 0.75, 1.0, 0.6), draw.pick(0.5, 1.0, 2.0)

    # The CPU plugin drops the fraction of the bias, unlike the specification and ONNX.
    def divided(x, _):
        sums = x.astype("f8") ** 2
        for axis in axes:
            places = np.arange(shape[axis])
            window = abs(places[:, None] - places) <= (size - 1) // 2
            sums = np.moveaxis(np.moveaxis(sums, axis, -1) @ window / size, -1, axis)
        return (x / (bias + alpha * sums) ** beta).astype("f4")

    x, oracle = draw.operand(f32(*shape)), divided if bias % 1 else "cpu"
    return case("LRN", x, axes, alpha=alpha, beta=beta, bias=bias, size=size, oracle=oracle)


def _softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


LONG_SUMS = {
    "ReduceSum": lambda x, axis: x.sum(axis),
    "ReduceMean": lambda x, axis: x.mean(axis),
    "ReduceL2": lambda x, axis: np.linalg.norm(x, axis=axis),
    "CumSum": lambda x, axis: x.cumsum(axis),
    "NormalizeL2": lambda x, axis: x / np.linalg.norm(x, axis=axis, keepdims=True),
    "MVN": lambda x, axis: (x - x.mean(axis, keepdims=True)) / x.std(axis, keepdims=True),
    "Softmax": _softmax,
}


@generated(*LONG_SUMS)
def test_long_sums(draw, operator):
    """Against double precision, since OpenVINO's own sums drift."""
    shape = draw.ints(2, 1, 2)
    axis = draw.randint(0, 2)
    shape.insert(axis, draw.randint(300, 60000))
    low = draw.uniform(0.1, 3)
    x = f32(*shape, low=low, high=low + (1 if operator == "MVN" else draw.pick(1e-4, 1)))
    operands, attributes = {
        "Softmax": ([], {"axis": axis}),
        "CumSum": ([axis], {}),
        "NormalizeL2": ([[axis]], {"eps": 1e-12, "eps_mode": "add"}),
        "MVN": ([[axis]], {"eps": 1e-12, "eps_mode": "inside_sqrt", "normalize_variance": True}),
    }.get(operator, ([[axis]], {}))

    def exact(x, *_):
        return LONG_SUMS[operator](x.astype("f8"), axis).astype("f4")

    return case(operator, x, *map(const, operands), oracle=exact, tolerance=1e-5, **attributes)
