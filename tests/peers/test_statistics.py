"""Reductions, normalisation, softmax, ranking and quantisation."""

import numpy as np
from harness import boolean, case, const, f32, given, i32, i64, sweep, u8

X = f32(2, 6, 5, 9)
REDUCTIONS = [
    "ReduceSum",
    "ReduceMean",
    "ReduceL1",
    "ReduceL2",
    "ReduceProd",
    "ReduceMax",
    "ReduceMin",
]

test_reductions = sweep(
    [
        case(op, X, axes, keep_dims=keep)
        for op in REDUCTIONS
        for axes, keep in (
            ([2, 3], True),
            ([2, 3], False),
            ([1], True),
            (-1, False),
            ([0, 2], True),
            ([], False),
        )
    ],
    [case(op, i32(3, 4), [1], oracle="evaluate") for op in REDUCTIONS if op != "ReduceL2"],
    [
        case(op, f32(1, 5, 130, 140), axes)
        for op in ("ReduceMean", "ReduceMax")
        for axes in ([2, 3], [0, 1, 2, 3])
    ],
    [case(op, f32(2, 0), [1]) for op in ("ReduceSum", "ReduceProd")],
    [
        case(op, boolean(5, 2, 3), axes)
        for op in ("ReduceLogicalAnd", "ReduceLogicalOr")
        for axes in ([1], [0, 2])
    ],
    [
        case("CumSum", t(3, 4, 5), axis, exclusive=exclusive, reverse=reverse)
        for t, axis in ((f32, 1), (i64, -1))
        for exclusive in (True, False)
        for reverse in (True, False)
    ],
)

test_softmax = sweep(
    [case(op, X, axis=axis) for op in ("Softmax", "LogSoftmax") for axis in (0, 1, 2, -1)],
    [case("Softmax-1", f32(70, n, low=-30, high=30), axis=1) for n in (1, 2, 21, 100)],
)

C = f32(6, low=0.5)

test_normalisation = sweep(
    [
        case("MVN-2", X, across_channels=across, normalize_variance=divides, eps=0.01)
        for across in (True, False)
        for divides in (True, False)
    ],
    [
        case("MVN", X, axes, normalize_variance=True, eps=0.01, eps_mode=mode)
        for axes in ([-1], [2, 3], [1, 2, 3], [1], [0, 2])
        for mode in ("inside_sqrt", "outside_sqrt")
    ],
    [case("GroupNormalization", X, C, const(C), num_groups=groups, epsilon=1e-3) for groups in (1, 3, 6)],
    case("GroupNormalization", f32(3, 6), C, C, num_groups=2, epsilon=1e-3),
    [case("BatchNormInference", X, *[wrap(C)] * 4, epsilon=0.01) for wrap in (const, lambda x: x)],
    case(
        "BatchNormInference-1",
        const(C),
        const(C),
        f32(3, 6),
        const(C),
        const(C),
        epsilon=0.01,
    ),
    [
        case("NormalizeL2", X, axes, eps=3.0, eps_mode=mode)
        for axes in ([1], [1, 2, 3], [-1], [0, 2], [])
        for mode in ("add", "max")
    ],
    [case("GRN", x, bias=0.1) for x in (X, f32(3, 20))],
    [
        case("LRN", X, axes, alpha=0.3, beta=beta, bias=2.0, size=size)
        for axes in ([1], [2, 3])
        for beta, size in ((0.75, 5), (0.6, 3))
    ],
)

test_ranking = sweep(
    [
        case("TopK", X, k, axis=axis, mode=mode, sort=order, index_element_type=t)
        for k, axis, t in ((1, 1, "i32"), (1, -1, "i64"), (3, 2, "i32"), (9, 3, "i64"))
        for mode in ("max", "min")
        for order in ("value", "index")
    ],
    case("TopK", i32(4, 40), 7, axis=1, mode="max", sort="value", stable=True),
    case("TopK-1", f32(50), given(5), axis=0, mode="max", sort="value"),
    [
        case("NonZero", x, output_type=t)
        for x in (boolean(3, 4, 5), i32(30), given([0.0, 0.0]))
        for t in ("i32", "i64")
    ],
    [case("NonZero", given(x), output_type="i64", oracle="evaluate") for x in (0.0, 2.0)],
    [case("Unique", x, sorted=order) for x in (i32(5, 6), given([2.5, 1.0, 2.5])) for order in (True, False)],
    # Along an axis, the CPU plugin gets the indices and the counts wrong.
    case("Unique", u8(9, 2, high=1), 0, sorted=True, view=lambda outputs: outputs[:1]),
    [
        case("Bucketize", t(4, 9), given([-1, 0, 2], d), with_right_bound=r, output_type="i32")
        for t, d in ((f32, "f4"), (i32, "i4"))
        for r in (True, False)
    ],
    [case("SearchSorted", given([[1, 3, 3], [-4, 0, 5]]), i64(2, 30), right_mode=r) for r in (True, False)],
    case("SearchSorted", given([-1.0, 0.5]), f32(2, 3, 4), right_mode=False),
)

LOW, HIGH = (const(f32(1, 6, 1, 1, low=a, high=a + 1)) for a in (-2, 0.5))
TIES = given(np.arange(-2, 40, dtype=np.float32).reshape(1, 2, 3, 7) / 2)

test_quantisation = sweep(
    [case("FakeQuantize", X, -1.0, 1.5, -3.0, 4.0, levels=levels) for levels in (2, 16, 255, 256)],
    case("FakeQuantize", X, LOW, HIGH, LOW, HIGH, levels=256),
    case("FakeQuantize", X, LOW, HIGH, 0.0, 255.0, levels=256),
    case("FakeQuantize", X, 0.25, 0.25, 0.0, 1.0, levels=2, oracle="evaluate"),
    case("FakeQuantize", X, f32(9, high=-1), f32(5, 1, low=1), 0.0, 1.0, levels=5),
    case("FakeQuantize", TIES, 0.0, 15.0, 0.0, 15.0, levels=16),
)

test_inverse = sweep(
    case("Inverse", f32(*shape), adjoint=adjoint, tolerance=1e-3)
    for shape in ((1, 1), (2, 3, 4, 4))
    for adjoint in (True, False)
)
