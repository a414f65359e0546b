"""MatMul, Einsum and attention."""

import numpy as np
import openvino.opset13 as ops
from harness import boolean, case, const, f16, f32, i32, i64, layer, sweep

MATRICES = [
    ((5, 5), (5, 5)),
    ((2, 1, 7, 7), (3, 7, 7)),
    ((6,), (2, 6, 6)),
    ((2, 6, 6), (6,)),
    ((9,), (9,)),
]
EQUATIONS = {
    "ab,bc->ac": [(3, 4), (4, 5)],
    "bqhd,bkhd->bhqk": [(2, 5, 3, 8), (2, 7, 3, 8)],
    "...ij,...jk": [(2, 1, 3, 4), (5, 4, 2)],
    "a...b,b...->a...": [(3, 1, 4, 2), (2, 5, 1)],
    "ab,bcd,bc->ca": [(2, 5), (5, 3, 6), (5, 3)],
    "kii->ki": [(2, 3, 3)],
    "iij,jk->ik": [(3, 3, 4), (4, 2)],
    "dbB": [(2, 3, 4)],
    "ab,ab->": [(3, 4), (3, 4)],
    "a,b->ba": [(3,), (4,)],
}


def half_weights(x, weights, bias):
    product = ops.matmul(x, ops.convert(weights, np.float32), False, True)
    return ops.add(ops.gelu(ops.add(product, bias), "erf"), x)


def spelt_out_attention(query, key, value, mask):
    def heads(x, order):
        return ops.transpose(ops.reshape(x, [0, 0, 4, -1], True), order)

    scores = ops.matmul(heads(query, [0, 2, 1, 3]), heads(key, [0, 2, 3, 1]), False, False)
    weights = ops.softmax(ops.add(ops.divide(scores, np.float32(3)), mask), -1)
    return ops.transpose(ops.matmul(weights, heads(value, [0, 2, 1, 3]), False, False), [0, 2, 1, 3])


def einsum(*operands, equation):
    return layer("Einsum", *operands, equation=equation)


test_matmul = sweep(
    [
        case("MatMul", f32(*a), kind(f32(*b)), transpose_a=left, transpose_b=right)
        for a, b in MATRICES
        for left in (False, True)
        for right in (False, True)
        for kind in (const, lambda operand: operand)
    ],
    [case("MatMul", t(2, 3, 4), t(4, 5), oracle="evaluate") for t in (i32, i64)],
    case("MatMul", f32(3, 70, 33, dynamic=True), const(f32(33, 90))),
    case(
        half_weights,
        f32(1, 101, 512),
        const(f16(512, 512, low=-0.1, high=0.1)),
        const(f32(512)),
    ),
)

test_einsum = sweep(
    [case(einsum, *(f32(*shape) for shape in shapes), equation=text) for text, shapes in EQUATIONS.items()],
    case(einsum, i32(3, 4), i32(4, 2), equation="ab,bc"),
)

QKV = [f32(2, 3, 10, 8), f32(2, 3, 10, 8), f32(2, 3, 10, 8)]
CROSS = [f32(2, 3, 5, 8), f32(2, 1, 21, 8), f32(2, 1, 21, 6)]

test_attention = sweep(
    [case("ScaledDotProductAttention", *QKV, causal=causal) for causal in (False, True)],
    case(
        "ScaledDotProductAttention",
        f32(2, 5, 8),
        f32(2, 9, 8),
        f32(2, 9, 4),
        causal=True,
    ),
    [
        case("ScaledDotProductAttention", *CROSS, mask, *scale, causal=False)
        for mask in (f32(2, 1, 1, 21), f32(5, 21), boolean(2, 3, 5, 21), 0.0)
        for scale in ([], [0.7])
    ],
    case(
        "ScaledDotProductAttention",
        *QKV,
        f32(10, 10),
        0.5,
        f32(2, 3, 10, 1),
        causal=False,
    ),
    case(
        spelt_out_attention,
        f32(2, 11, 32),
        f32(2, 13, 32),
        f32(2, 13, 32),
        f32(2, 1, 1, 13),
    ),
)
