"""Arithmetic, comparison, logic, activations and conversions."""

import numpy as np
from harness import boolean, case, const, f16, f32, given, i8, i32, i64, seeded, sweep, u8

BROADCASTS = [
    ((2, 5, 3, 7), (2, 5, 3, 7)),
    ((2, 19, 3, 7), (2, 19, 1, 1)),
    ((2, 1, 3, 7), (2, 5, 3, 7)),
    ((3, 1, 11), (4, 1)),
    ((), (3, 17)),
    ((), ()),
]
ARITHMETIC = ["Add", "Subtract", "Multiply", "Maximum", "Minimum", "SquaredDifference"]
COMPARISONS = ["Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"]
DIVISORS = given([3, -3, 2, -2, 1, -1, 7], np.int32)
SPECIAL = given([np.nan, np.inf, -np.inf, 0.0, 1.5])
HALVES = given([-2.5, -1.5, -0.5, 0.0, 0.5, 1.5, 2.5, 2.4, -2.6, 1e10])

test_arithmetic = sweep(
    [case(op, f32(*a), f32(*b)) for op in [*ARITHMETIC, "Divide"] for a, b in BROADCASTS],
    [case(op, t(3, 4), t(4)) for op in ARITHMETIC for t in (i32, i64)],
    [case(op, t(3, 4), t(4), oracle="evaluate") for op in ("Add", "Subtract") for t in (u8, i8)],
    case("Add", f32(2, 3), f32(2, 3), auto_broadcast="none"),
    case("Add", f32(2, 3, 4), f32(2, 3), auto_broadcast="pdpd", oracle="evaluate"),
    case("Add", f32(2, 0, 3), f32(3)),
    case("Add", f32(2, 3, 4, dynamic=True), const(f32(3, 1))),
    case("Divide", i32(5, 7), DIVISORS, m_pythondiv=False),
    [case(op, i32(5, 7), DIVISORS, oracle="evaluate") for op in ("Mod", "FloorMod")],
    [case(op, f32(4, 2), given([0.75, -0.5])) for op in ("Mod", "FloorMod")],
    [case("Power", f32(2, 3, 9, low=0.1), exponent) for exponent in (2.0, 3.0, 0.5, -1.0, -0.5, 1.7, f32(9))],
    case("Power", i32(3, 4), i32(4, low=0, high=4), oracle="evaluate"),
    [
        case("PRelu", f32(2, 3, 4, 3), slope)
        for slope in (f32(1), const(f32(3)), f32(3, 1, 1), f32(1, 3, 4, 3))
    ],
    case("PRelu", f32(2, 3, 5), f32(5)),
)

test_comparison_and_logic = sweep(
    [case(op, t(5, 6, low=-2, high=2), t(6, low=-2, high=2)) for op in COMPARISONS for t in (f32, i32, i64)],
    [case(op, SPECIAL, given([[1.5], [np.nan]]), oracle="evaluate") for op in COMPARISONS],
    [case(op, boolean(3, 1, 5), boolean(4, 1)) for op in ("LogicalAnd", "LogicalOr", "LogicalXor", "Xor-1")],
    [case(op, t(3, 5), t(5)) for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor") for t in (i32, u8, boolean)],
    [
        case(op, t(3, 5), t(5, low=0, high=3))
        for op in ("BitwiseLeftShift", "BitwiseRightShift")
        for t in (i32, u8)
    ],
    [case("BitwiseNot", t(9)) for t in (i32, u8, boolean)],
    case("LogicalNot", boolean(9)),
    [case(op, SPECIAL) for op in ("IsNaN", "IsFinite", "IsInf")],
    [
        case("IsInf", SPECIAL, detect_negative=a, detect_positive=b)
        for a in (True, False)
        for b in (True, False)
    ],
    [case("Select", boolean(2, 1, 4), t(3, 1), t(2, 3, 4)) for t in (f32, i64, u8)],
    case("Select", boolean(), f32(2, 3), f32(2, 3)),
)

ANY_REAL = (
    "Abs Asinh Atan Cos Cosh Erf Exp Negative Sin Sinh SoftPlus SoftSign Relu Sigmoid Tanh Swish".split()
)
X = f32(2, 3, 5, 7, low=-6, high=6)

test_functions = sweep(
    [case(op, X) for op in [*ANY_REAL, "HSigmoid", "HSwish", "Mish", "Gelu-2"]],
    [case(op, f32(40, low=-0.95, high=0.95)) for op in ("Acos", "Asin", "Atanh", "Tan")],
    [case(op, f32(40, low=1.1, high=90)) for op in ("Acosh", "Log", "Sqrt")],
    [case(op, HALVES) for op in ("Floor", "Ceiling", "Sign")],
    [case("Round", HALVES, mode=mode) for mode in ("half_to_even", "half_away_from_zero")],
    [
        case(op, i32(20), oracle="evaluate")
        for op in ("Abs", "Negative", "Sign", "Floor", "Ceiling", "Relu", "Erf")
    ],
    [case(op, i32(20, low=1), oracle="evaluate") for op in ("Sqrt", "Exp", "Log")],
    [case("Gelu", X, approximation_mode=mode) for mode in ("erf", "tanh")],
    [case("Clamp", x, min=-1.5, max=2.5) for x in (X, i32(30))],
    case("Elu", X, alpha=0.3),
    [case("Swish", X, beta) for beta in (0.7, given(1.3))],
    case("HardSigmoid", X, 0.2, 0.4),
    case("Selu", X, [1.67], [1.05]),
)


test_conversion = sweep(
    [
        case("Convert", source(2, 3, 11, low=0, high=100), destination_type=to)
        for source in (f32, f16, i64, i32, i8, u8)
        for to in ("f32", "i64", "i32", "i8", "u8")
    ],
    [case("Convert", t(20), destination_type="boolean") for t in (i32, u8)],
    case("Convert", given([-1.7, -0.3, 0.0, 0.3, 1.7]), destination_type="i32"),
    case("Convert", boolean(20), destination_type="f32"),
    case("Convert", f32(20), destination_type="f16", tolerance=1e-3),
    case("Convert", seeded("f8", 20), destination_type="f32"),
    case("ConvertLike", i32(2, 3), f32(1)),
)


def plane(*shape):
    return f32(2, *shape, low=0, high=255)


test_colour = sweep(
    [case(op, plane(6, 6, 1)) for op in ("NV12toRGB", "NV12toBGR", "I420toRGB", "I420toBGR")],
    case("NV12toBGR", plane(4, 6, 1), plane(2, 3, 2)),
    case("I420toRGB", plane(4, 6, 1), plane(2, 3, 1), plane(2, 3, 1)),
)
